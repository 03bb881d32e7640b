"""Write a model and its data as an OpenMx script, which checks twinlang's fit."""

import argparse
import shlex
import sys

from twinlang.cli import common
from twinlang.cli.data_options import add_data_options, data_options
from twinlang.errors import TwinlangError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    parser.add_argument("data", metavar="DATA", help=common.DATA_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder for model.R and its data")
    common.add_values(parser, "--start", "start values for twinlang's fit, whose estimates start OpenMx")
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.model import load
    from twinlang.export.folder import holds_earlier_export
    from twinlang.export.refusals import require_expressible

    if not args.output:
        raise TwinlangError("The name of the folder to write in is empty. Give one after -o.")
    holds_earlier_export(args.output)
    model, start = load(args.model), common.named_numbers("--start", args.start)
    fixes = common.fixes(args.fix)
    if not args.adjust:  # otherwise a fix may name a parameter that only the data's levels make
        require_expressible(model.fix(fixes).structure)
    fit = model.fit(args.data, fix=fixes, adjust=args.adjust, start=start, **data_options(args))
    script, table = fit.export(args.output)
    print(f"Wrote {script} and {table}, with {fit.n_families:,} families.")
    print(f"twinlang's -2LL is {fit.minus2ll:.3f}. For that of OpenMx, run: Rscript {shlex.quote(str(script))}")
    for warning in fit.first_warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return 0 if fit.converged else 1
