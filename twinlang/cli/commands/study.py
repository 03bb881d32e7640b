"""Run a simulation study, or resume one."""

import argparse
import logging
import sys
from pathlib import Path

from twinlang.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY.toml", help="a study file, or a folder of results to sum up")
    parser.add_argument("--replicates", type=int, metavar="N", help="for every cell; more than before extends a run")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: every core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", help="for records, tables and plots (default: STUDY.results)"
    )
    parser.add_argument("--no-plots", action="store_true", help="write no plots")
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.study import study

    if args.scheduler:
        logging.disable(logging.ERROR)  # Dask logs a traceback for each failure that we report in a sentence
    result = study(args.study, args.replicates, args.jobs, args.scheduler, args.output, plots=not args.no_plots)
    common.show(result, args)
    if result.folder != Path(args.study):
        print(f"Records, tables and plots are in {result.folder}", file=sys.stderr)
    return 0
