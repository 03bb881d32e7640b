"""Say whether a model is identified, and why."""

import argparse

from twinlang.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    check = common.load_model(args).check()
    common.show(check, args)
    return 0 if check.identified else 1
