"""Show what a wrong model estimates in large samples."""

import argparse

from twinlang.cli import common
from twinlang.cli.commands.simulate import population_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("--truth", required=True, metavar="MODEL", help="the model that makes the data")
    common.add_values(parser, "--set", "the value of each true parameter, for limits as numbers")
    parser.add_argument("--families", action="append", metavar="GROUP=N", help="in proportion (default: equal)")
    parser.add_argument("--covariate", action="append", metavar="NAME=DISTRIBUTION", help="as for simulate")
    parser.set_defaults(missing_rate=None, limit=None)
    parser.set_defaults(covariates_from=None, bind=None, define=None, group=None, group_column=None)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    values = common.named_numbers("--set", args.set)
    common.show(common.load_model(args).bias(args.truth, values, **population_options(args)), args)
    return 0
