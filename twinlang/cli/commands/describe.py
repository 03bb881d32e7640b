"""Count pairs, and give twin correlations, skewness and tests of equal means and variances."""

import argparse

from twinlang.cli import common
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
    add_data_options(parser)
    add_summary_output(parser)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.description import describe

    lists = {name: ",".join(getattr(args, name)) for name in ("traits", *_SCALES)}
    check_summary_output(args)
    description = describe(args.data, **lists, **data_options(args))
    write_summary(description, args)
    common.show(description, args)
    return 0
