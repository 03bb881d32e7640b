"""List the library's models, or print one."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the model to print")


def run(args: argparse.Namespace) -> int:
    from twinlang.api.library import models
    from twinlang.language import library
    from twinlang.report.document import Table

    print(library.text(args.name).rstrip() if args.name else Table(["", ""], list(models().items()), "ll").text())
    return 0
