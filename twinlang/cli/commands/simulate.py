"""Draw data from a model."""

import argparse
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinlang.cli import common
from twinlang.errors import TwinlangError, TwinlangWarning
from twinlang.files import check_writable, write_file

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    add_population(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same data (default: a new one)")
    parser.add_argument("-o", "--output", metavar="FILE.csv", help="default: standard output")


def add_population(parser: argparse.ArgumentParser) -> None:
    common.add_values(parser, "--set", "the true value of each parameter; thresholds are P_t1, P_t2, ...")
    add = parser.add_argument
    add(
        "--families",
        action="append",
        metavar="GROUP=N",
        help="as in MZ=1000,DZ=1000, or a total to divide equally (default: 1000)",
    )
    add("--covariate", action="append", metavar="NAME=DISTRIBUTION", help="as in 'age=normal(40, 10) per family'")
    add("--covariates-from", metavar="DATA", help="draw the other covariates from the families in this wide table")
    add("--bind", action="append", metavar="NAME=COLUMN", help="a covariate's columns in that table")
    add("--group-column", metavar="COLUMN", help="that table's column of group labels")
    add("--group", action="append", metavar="GROUP=CODES", help="the codes that make a group in that table")
    add("--missing-rate", action="append", metavar="[NAME=]CHANCE", help="as in 0.1 for every trait, or 'P[sib]=0.6'")


def population_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of the Python API, for the options that were given."""
    options = {
        "families": _one_or_named("--families", args.families),
        "missing": _one_or_named("--missing-rate", args.missing_rate),
        "covariates": _named_texts("--covariate", args.covariate),
        "covariates_from": args.covariates_from,
        "bind": _named_texts("--bind", args.bind),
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
    if args.output:
        _check_output(args)
    values = common.named_numbers("--set", args.set)
    with warnings.catch_warnings(record=True, action="always", category=TwinlangWarning) as caught:
        text = _csv(common.load_model(args).simulate(values, seed=args.seed, **population_options(args)))
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    if args.output in (None, "-"):
        sys.stdout.write(text)
    else:
        write_file(args.output, text)
    return 0


def _check_output(args: argparse.Namespace) -> None:
    target = check_writable(args.output)
    if target.suffix.lower() in (".xlsx", ".xls", ".sav", ".dta", ".gz", ".twin"):
        raise TwinlangError(f"Simulated data are written as CSV, so {target} is the wrong name. End it in .csv.")
    inputs = [Path(name) for name in (args.model, args.covariates_from) if name]
    if target.exists() and any(each.exists() and target.samefile(each) for each in inputs):
        raise TwinlangError(f"{target} is also an input, and would be lost. Name another file to write.")


def _csv(frame: "pd.DataFrame") -> str:
    for name, column in frame.select_dtypes(exclude="number").items():
        for label in column.dropna().unique():
            if re.match(r"\s*[=+@-]", label) and not re.fullmatch(r"[+-][\d.]*", label):
                raise TwinlangError(f"A spreadsheet would run `{label}` in {name} as a formula. Give it another label.")
    return frame.to_csv(index=False, lineterminator="\n")
