"""A result's tables, and their text as CSV, Markdown or LaTeX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from twinlang.inference.comparison import ComparisonResult
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.intervals import Estimate
from twinlang.report.agreement import Agreement
from twinlang.report.document import Table
from twinlang.report.fits import estimates_table
from twinlang.report.formats import FIT_TABLES
from twinlang.report.journal_table import as_table, journal_frame
from twinlang.report.numbers import fixed, probability
from twinlang.spreadsheet import table_csv

_SUMMARY = ("name", "estimator", "converged", "n_families", "n_parameters", "minus2ll", "chi2", "df", "p", "aic", "bic")
_CRITERIA = ("minus2ll", "chi2", "aic", "bic", "bic_difference", "statistic")


def with_rows(tables: Mapping[str, pd.DataFrame], warnings: list[str]) -> dict[str, pd.DataFrame]:
    everything = {**tables, "warnings": pd.DataFrame({"warning": warnings})}
    return {name: table for name, table in everything.items() if len(table)}


def fit_tables(fit: ExtendedResult, agreement: Agreement) -> dict[str, pd.DataFrame]:
    summary = {name: getattr(fit, name) for name in _SUMMARY} | fit.fit_indices._asdict()
    made = {"summary": pd.DataFrame([summary]), "moments": agreement.table}
    return with_rows({name: made[name] if name in made else getattr(fit, name) for name in FIT_TABLES}, fit.warnings)


def comparison_tables(
    comparison: ComparisonResult, by_model: Mapping[str, Mapping[str, pd.DataFrame]]
) -> dict[str, pd.DataFrame]:
    """The models' own tables are stacked, with the model's name first."""
    tables = {
        "comparison": journal_frame(comparison, comparison.results),
        "models": comparison.table,
        "tests": comparison.tests,
    }
    for name in FIT_TABLES:
        if parts := {model: each[name] for model, each in by_model.items() if name in each}:
            stacked = pd.concat(parts, names=["model"]).drop(columns="name", errors="ignore")
            tables[name] = stacked if stacked.index.names[-1] else stacked.droplevel(-1)
    return with_rows(tables, comparison.warnings)


def table_text(table: pd.DataFrame, form: str) -> str:
    """CSV has every digit. Markdown and LaTeX are rounded for reading."""
    return table_csv(_flat(table)) if form == "csv" else getattr(readable(table), form)() + "\n"


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=not table.index.names[0]).astype(object)


def readable(table: pd.DataFrame) -> Table:
    if table.columns[0] == "Model":
        return as_table(table)
    if tuple(table.columns) == Estimate._fields:
        return estimates_table(table, proportions="kind" in table.index.names)
    flat = _flat(table).dropna(axis="columns", how="all")
    rows = [[_rounded(name, cell) for name, cell in row.items()] for row in flat.to_dict("records")]
    sides = ("l" if any(isinstance(cell, str) for cell in flat[name]) else "r" for name in flat)
    return Table(list(flat.columns), rows, "".join(sides))


def _rounded(column: object, cell: Any) -> str:
    if pd.isna(cell) or not isinstance(cell, float):
        return "" if pd.isna(cell) else str(cell)
    return (
        probability(cell) if column in ("p", "p_bootstrap") else fixed(cell) if column in _CRITERIA else f"{cell:.5g}"
    )
