"""Print the expected moments as formulas."""

import argparse

from twinlang.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_values(parser, "--set", "values of parameters, covariates or moderators, to put into the formulas")
    parser.add_argument("--moment", help="derive one moment term by term, as in 'P[1] P[1] P[2]' or 'DZ: P[1] P[2]'")
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    common.show(common.load_model(args).explain(common.named_numbers("--set", args.set), args.moment), args)
    return 0
