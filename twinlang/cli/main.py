"""Parses the command line, runs one command, and turns errors into messages and exit statuses."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn

from twinlang import __version__
from twinlang.api.flags import command_line
from twinlang.cli.activity import announcing_long_work
from twinlang.cli.common import join_values
from twinlang.cli.streams import guard_streams
from twinlang.errors import ModelError, TwinlangError, TwinlangWarning

COMMANDS = (
    "check",
    "explain",
    "bias",
    "diagram",
    "describe",
    "fit",
    "compare",
    "scan",
    "export",
    "simulate",
    "power",
    "study",
    "models",
    "new",
    "play",
    "lsp",
)


def _parser(name: str | None) -> argparse.ArgumentParser:
    """With a command's name, that command's own parser, which lets options stand between its arguments."""
    if name in COMMANDS:
        command = import_module(f"twinlang.cli.commands.{name}")
        parser = argparse.ArgumentParser(f"twinlang {name}", description=command.__doc__, allow_abbrev=False)
        command.add_arguments(parser)
        parser.set_defaults(run=command.run)
        return parser
    parser = argparse.ArgumentParser(
        "twinlang",
        description="A language and compiler for twin and family models.",
        epilog="Exit status: 0 done; 1 not identified or not converged; 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"twinlang {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for each in COMMANDS:
        commands.add_parser(each, help=import_module(f"twinlang.cli.commands.{each}").__doc__)
    return parser


def main(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments else None
    parser = _parser(name)
    args = (
        parser.parse_intermixed_args(join_values(arguments[1:])) if name in COMMANDS else parser.parse_args(arguments)
    )
    try:
        with command_line(), warnings.catch_warnings():
            warnings.simplefilter("ignore", TwinlangWarning)  # each command prints its result's warnings itself
            return int(args.run(args))
    except TwinlangError as error:
        located = isinstance(error, ModelError) and "^" in str(error) and "\n" in str(error)
        print(error if located else f"error: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(
            f"error: {place}{error.strerror or error}. Check the name, its permissions and the disk.", file=sys.stderr
        )
        return 2
    except MemoryError:
        print("error: there is not enough memory. Use fewer families, variables or moments.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        return 130


def run() -> NoReturn:
    """The process around `main`."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # the matrices are small, and threads only slow them
    gc.set_threshold(800_000, 50, 50)  # loading SymPy and pandas makes many objects and no garbage
    bytes(30_000_000)  # once glibc has freed so large a block, it keeps arrays' memory from one evaluation to the next
    outlet = guard_streams()
    is_server = sys.argv[1:2] in (["play"], ["lsp"])
    with nullcontext() if is_server else announcing_long_work():
        status = main(sys.argv[1:])
    sys.stdout.flush()
    if outlet.failure:
        print(f"error: cannot write to standard output: {outlet.failure}. Send it elsewhere.", file=sys.stderr)
        status = 2
    gc.freeze()
    sys.exit(status)
