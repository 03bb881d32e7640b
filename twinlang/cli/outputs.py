"""The files that `fit` and `compare` can write besides their printed result."""

import argparse
from typing import Any

from twinlang.files import check_writable


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("files to write")
    group.add_argument("--report", metavar="FILE.html", help="a self-contained page with everything about the result")


def check_outputs(args: argparse.Namespace) -> None:
    if args.report:
        check_writable(args.report)


def write_outputs(result: Any, args: argparse.Namespace) -> None:
    if args.report:
        result.report(args.report)
