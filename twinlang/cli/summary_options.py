"""The options for published figures: `fit` and `compare` take them, and `describe` writes them."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, Any

from twinlang.cli.common import named_numbers
from twinlang.errors import TwinlangError
from twinlang.files import check_file, save_file

if TYPE_CHECKING:
    from twinlang.api.description import Description


def add_summary_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("without raw data (DATA may also be a table of means and covariances)")
    for flag, metavar, text in (
        ("--correlations", "GROUP=R", "twin correlations in place of DATA, as in MZ=0.8,DZ=0.5"),
        ("--families", "GROUP=N", "the numbers of pairs behind them, or behind a table of covariances"),
    ):
        group.add_argument(flag, action="append", metavar=metavar, help=text)


def summary_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in ("correlations", "families")}
    return {name: named_numbers(f"--{name}", texts) for name, texts in given.items() if texts}


def add_summary_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a summary to publish")
    group.add_argument("--summary", metavar="FILE.csv", help="write the means and covariances, which `fit` can read")
    text = "add the moments up to this order with their sampling covariance; 3 serves models with skewness"
    group.add_argument("--moments", type=int, choices=(2, 3, 4), help=text)


def check_summary_output(args: argparse.Namespace) -> None:
    if args.summary is not None:
        check_file(args.summary, "csv", [args.data])
    elif args.moments:
        raise TwinlangError("--moments needs --summary, the file to write them in.")


def write_summary(description: Description, args: argparse.Namespace) -> None:
    from twinlang.spreadsheet import data_csv

    if args.summary is not None:
        table = description.summary(args.moments)
        save_file(args.summary, data_csv(table), "csv", [args.data])
        complete = int(table[table.type == "n"].iloc[:, -1].sum())
        note = f"{complete:,} of {description.n_families:,} families have every value, and only those are in it"
        print(f"Wrote {args.summary}: {note}.", file=sys.stderr)
