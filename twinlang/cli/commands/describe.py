"""Count pairs, and give twin correlations, skewness and tests of equal means and variances."""

import argparse
from typing import Any

from twinlang.cli import common, outputs
from twinlang.cli.data_options import add_data_options, data_options
from twinlang.cli.summary_options import add_summary_output, check_summary_output, write_summary

_SCALES = {
    "ordinal": "traits to treat as ordered categories (default: those with up to 5 values)",
    "continuous": "traits to treat as continuous, though they have few values",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=common.DATA_HELP)
    parser.add_argument("traits", metavar="TRAIT", nargs="*", help="a stem or column (default: the first 8 found)")
    for name, text in _SCALES.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar="TRAITS", help=text)
    parser.add_argument("--adjust", action="append", metavar="COVARIATES", help="remove their effects, as in age,sex")
    parser.add_argument("--no-sex", action="store_true", help="do not divide the groups by a sex or gender column")
    add_data_options(parser)
    outputs.add_outputs(parser)
    add_summary_output(parser)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.description import describe

    outputs.check_outputs(args)
    lists: dict[str, Any] = {name: ",".join(getattr(args, name)) for name in ("traits", *_SCALES)}
    check_summary_output(args)
    description = describe(args.data, **lists, adjust=args.adjust, by_sex=not args.no_sex, **data_options(args))
    write_summary(description, args)
    common.show(description, args)
    outputs.write_outputs(description, args)
    return 0
