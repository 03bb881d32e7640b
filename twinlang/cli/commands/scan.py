"""Fit one model to each of many traits."""

import argparse
import logging
import sys

from twinlang.cli import common
from twinlang.cli.data_options import add_data_options, data_options
from twinlang.errors import TwinlangError
from twinlang.files import check_file
from twinlang.report.formats import PICTURE_FORMATS, format_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("data", metavar="DATA", help=common.DATA_HELP)
    group = parser.add_argument_group("the scan")
    text = "the variable that takes each trait in turn, and their names or stems, as in 'P=roi*'"
    group.add_argument("--each", required=True, metavar="'NAME=PATTERN'", help=text)
    text = "a Parquet or NumPy .npy file that holds the traits, with a row for each row of DATA"
    group.add_argument("--matrix", metavar="FILE", help=text)
    group.add_argument("--null-fix", action="append", metavar="NAME=VALUE", help="test against the model with this fix")
    text = "family-wise p-values from N shuffles of zygosity, which --seed decides"
    group.add_argument("--permutations", type=int, default=0, metavar="N", help=text)
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    text = "for the whole table; a scan that was stopped then resumes"
    group.add_argument("-o", "--output", metavar="FILE.csv", help=text)
    group.add_argument("--plot", metavar="FILE", help="the summary plot: .png, .svg or .pdf")
    add_data_options(parser)
    common.add_estimation(parser)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.model import load

    variable, _, pattern = (part.strip() for part in args.each.partition("="))
    if not pattern:
        raise TwinlangError(f"--each {args.each}: write it as --each 'NAME=PATTERN', as in --each 'P=roi*'.")
    if "" in (args.output, args.plot):
        raise TwinlangError("The name of a file to write is empty. Give one, or leave the option out.")
    if args.plot:
        check_file(args.plot, format_of(args.plot, PICTURE_FORMATS), filter(None, (args.data, args.matrix)))
    if args.scheduler:
        logging.disable(logging.ERROR)  # Dask logs a traceback for each failure that we report in a sentence
    result = load(args.model).scan(
        args.data,
        each={variable: pattern},
        matrix=args.matrix,
        fix=common.fixes(args.fix),
        adjust=args.adjust,
        null_fix=common.fixes(args.null_fix),
        permutations=args.permutations,
        scheduler=args.scheduler,
        output=args.output,
        **data_options(args),
        **common.estimation_options(args),
    )
    common.show(result, args)
    if args.plot:
        result.save_plot(args.plot)
    if args.output is None and args.format != "json":
        print("For every row and column, add -o table.csv.", file=sys.stderr)
    return 0 if result.table.converged.any() else 1
