"""CSV in which no cell is run as a formula when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
import re
from typing import Any

import pandas as pd

from twinlang.errors import TwinlangError

_FORMULA = re.compile(r"(?![+-][\d.]*$)\s*[=+@＝＋－＠-]")
"""A sign alone, or before digits, is a common label and harmless."""


def table_csv(table: pd.DataFrame) -> str:
    """For results. Text is quoted, and where it would be run it gains the apostrophe that a spreadsheet hides."""
    stream = io.StringIO()
    rows = [list(table.columns), *table.astype(object).to_numpy().tolist()]
    csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return stream.getvalue()


def data_csv(data: pd.DataFrame) -> str:
    """For data that will be read again. Their labels must not change, so one that would be run is refused."""
    for name, column in data.select_dtypes(exclude="number").items():
        for label in column.dropna().unique():
            if _is_formula(label):
                raise TwinlangError(f"A spreadsheet would run `{label}` in {name} as a formula. Give it another label.")
    return data.to_csv(index=False, lineterminator="\n")


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and _FORMULA.match(cell) is not None


def _inert(cell: Any) -> Any:
    if _is_formula(cell):
        return f"'{cell}"
    return None if pd.isna(cell) else cell
