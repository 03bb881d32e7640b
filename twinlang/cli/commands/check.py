"""Say whether a model is identified, and why."""

import argparse

from twinlang.cli import common
from twinlang.cli.commands.simulate import add_population, population_options
from twinlang.errors import TwinlangError
from twinlang.files import check_file
from twinlang.report.formats import PICTURE_FORMATS, format_of
from twinlang.report.saving import model_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("--details", action="store_true", help="every equation, count, cure and special value")
    parser.add_argument("--plot", metavar="FILE", help="draw the ridge of equally good values: .svg, .png or .pdf")
    parser.add_argument("--along", metavar="PARAMETER", help="the plot's horizontal axis (default: the weakest)")
    common.add_format(parser)
    add_population(parser, default_families="none")
    parser.epilog = "--set gives the verdict at those values, and --families the standard errors to expect there."


def run(args: argparse.Namespace) -> int:
    model = common.load_model(args)
    if args.along and args.plot is None:
        raise TwinlangError("--along needs --plot, the file to draw in.")
    if args.plot is not None:
        check_file(args.plot, format_of(args.plot, PICTURE_FORMATS), model_files(model.spec))
    values = common.named_numbers("--set", args.set) or None
    check = model.check(values, details=args.details, **population_options(args))
    if args.plot is not None:
        check.ridge(args.along).save(args.plot)
    common.show(check, args)
    return 0 if check.identified else 1
