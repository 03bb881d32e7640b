"""Fit several models to the same observations, and test those that are nested."""

import argparse

from twinlang.cli import common, outputs
from twinlang.cli.data_options import add_data_options, data_options
from twinlang.cli.summary_options import add_summary_options, summary_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help=common.MODEL_HELP)
    parser.add_argument("data", nargs="?", metavar="DATA", help=common.DATA_HELP)
    common.add_fix(parser)
    common.add_adjust(parser)
    parser.add_argument("--submodels", action="store_true", help="add those that drop kinds of factor: AE, CE and E")
    common.add_values(parser, "--start", "start values, tried besides the automatic ones")
    parser.add_argument("--bootstrap", type=int, default=0, metavar="N", help="p-values from N samples of each null")
    add_data_options(parser)
    add_summary_options(parser)
    common.add_estimation(parser)
    outputs.add_outputs(parser)
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.comparison import compare

    if not args.correlations and len(args.models) > 1:  # argparse gives all the arguments to the models
        args.data = args.models.pop()
    outputs.check_outputs(args)
    options = data_options(args) | summary_options(args) | common.estimation_options(args)
    options |= {"adjust": args.adjust, "submodels": args.submodels}
    start = common.named_numbers("--start", args.start)
    comparison = compare(
        args.models, args.data, fix=common.fixes(args.fix), start=start, bootstrap=args.bootstrap, **options
    )
    common.show(comparison, args)
    outputs.write_outputs(comparison, args)
    return 0 if all(fit.converged for fit in comparison.fits) else 1
