"""Draw data from a model."""

import argparse
import re
import sys
import warnings
from typing import Any

from twinlang.api.keywords import SimulateKeywords
from twinlang.cli import common
from twinlang.errors import TwinlangError, TwinlangWarning
from twinlang.files import check_file, save_file
from twinlang.report.saving import model_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    add_population(parser)
    add = common.described_adder(parser, SimulateKeywords)
    add("--sample", metavar="CHANCE")
    add("--group-accuracy", type=float, metavar="P")
    add("--tabulate", action="store_true")
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same data (default: a new one)")
    parser.add_argument("-o", "--output", metavar="FILE.csv", help="default: standard output")


def add_population(parser: argparse.ArgumentParser, default_families: str = "1000") -> None:
    common.add_values(parser, "--set", "the true value of each parameter; thresholds are P_t1, P_t2, ...")
    add = common.described_adder(parser, SimulateKeywords)
    add(
        "--families",
        action="append",
        metavar="GROUP=N",
        help=f"as in MZ=1000,DZ=1000, or a total to divide equally (default: {default_families})",
    )
    add("--covariate", action="append", metavar="NAME=DISTRIBUTION")
    add("--covariates-from", metavar="DATA")
    add("--bind", action="append", metavar="NAME=COLUMN", help="a covariate's columns in that table")
    add("--define", action="append", metavar="'NAME = VALUE'", help="a new column of that table, as for fit")
    add("--group-column", metavar="COLUMN", help="that table's column of group labels")
    add("--group", action="append", metavar="GROUP=CODES", help="the codes that make a group in that table")
    add("--limit", action="append", metavar="NAME=DISTRIBUTION")
    add("--missing-rate", action="append", metavar="[NAME=]CHANCE")


def population_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of the Python API, for the options that were given."""
    options = {
        "families": _one_or_named("--families", args.families),
        "missing": _one_or_named("--missing-rate", args.missing_rate),
        "covariates": _named_texts("--covariate", args.covariate),
        "limits": _named_texts("--limit", args.limit),
        "covariates_from": args.covariates_from,
        "bind": _named_texts("--bind", args.bind),
        "define": args.define,
        "groups": _named_texts("--group", args.group),
        "group_column": args.group_column,
    }
    return {name: value for name, value in options.items() if value is not None}


def _one_or_named(flag: str, texts: list[str] | None) -> float | dict[str, float] | None:
    if texts and len(texts) == 1 and re.fullmatch(r"-?\d*\.?\d+", texts[0]):
        return float(texts[0])
    return common.named_numbers(flag, texts) if texts else None


def _named_texts(flag: str, texts: list[str] | None) -> dict[str, str] | None:
    named = {name.strip(): text for name, _, text in (each.partition("=") for each in texts or ())}
    if len(named) < len(texts or ()) or not all(named.values()):
        raise TwinlangError(f"Write {flag} NAME=..., once for each name.")
    return named or None


def run(args: argparse.Namespace) -> int:
    from twinlang.spreadsheet import data_csv

    model = common.load_model(args)
    to_file = args.output not in (None, "-")
    inputs = [*model_files(model.spec), *filter(None, [args.covariates_from])]
    if to_file:
        check_file(args.output, "csv", inputs)
    values = common.named_numbers("--set", args.set)
    with warnings.catch_warnings(record=True, action="always", category=TwinlangWarning) as caught:
        design = {"sample": args.sample, "group_accuracy": args.group_accuracy, "tabulate": args.tabulate}
        text = data_csv(model.simulate(values, seed=args.seed, **design, **population_options(args)))
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    if to_file:
        save_file(args.output, text, "csv", inputs)
    else:
        sys.stdout.write(text)
    return 0
