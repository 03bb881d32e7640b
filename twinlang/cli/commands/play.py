"""Open a local page on which a class can change a model and see what follows."""

import argparse
from importlib.util import find_spec

from twinlang.cli import common
from twinlang.errors import TwinlangError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", nargs="?", help=f"{common.MODEL_HELP} (default: the first lesson)")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> int:
    if not find_spec("shiny"):
        raise TwinlangError("play needs the extra `teach`. In twinlang's folder, run: pip install '.[teach]'")
    from twinlang.classroom.serving import serve

    serve(args.model, args.port, open_browser=not args.no_browser)
    return 0
