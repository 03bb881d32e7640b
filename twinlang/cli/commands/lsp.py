"""Serve errors, the verdict, hover and completion to an editor, on standard input and output."""

import argparse
from importlib.util import find_spec

from twinlang.errors import TwinlangError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing, but some editors pass it")


def run(args: argparse.Namespace) -> int:
    if not find_spec("pygls"):
        raise TwinlangError("lsp needs the extra `editor`. In twinlang's folder, run: pip install '.[editor]'")
    from twinlang.editor.server import make_server

    make_server().start_io()
    return 0
