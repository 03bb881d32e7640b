"""Fit a model to data."""

import argparse

from twinlang.cli import common, outputs
from twinlang.cli.data_options import add_data_options, data_options
from twinlang.cli.summary_options import add_summary_options, summary_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("data", nargs="?", metavar="DATA", help=common.DATA_HELP)
    common.add_values(parser, "--start", "start values, tried besides the automatic ones")
    add_data_options(parser)
    add_summary_options(parser)
    common.add_estimation(parser)
    outputs.add_outputs(parser, diagram=True)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.model import load

    outputs.check_outputs(args)
    start = common.named_numbers("--start", args.start)
    options = data_options(args) | summary_options(args) | common.estimation_options(args)
    fit = load(args.model).fit(args.data, fix=common.fixes(args.fix), adjust=args.adjust, start=start, **options)
    common.show(fit, args)
    outputs.write_outputs(fit, args)
    return 0 if fit.converged else 1
