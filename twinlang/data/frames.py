"""DataFrames and Parquet files."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from twinlang.data.column import Cells
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.libraries import column_names, reading
from twinlang.data.numerals import is_number, number
from twinlang.data.options import DataOptions, code_text
from twinlang.errors import DataError


def series_cells(name: str, series: pd.Series, value_labels: Mapping[Any, str] | None = None) -> Cells:
    values: Any = series.array
    if series.dtype.kind == "M":
        values = pd.Categorical(series)
    elif not isinstance(values, pd.Categorical):
        # Nullable integers would become floats, which cannot hold every identifier.
        nullable = not isinstance(series.dtype, np.dtype) and series.dtype.kind in "iu"
        values = np.asarray(values, dtype=object if nullable and series.abs().gt(2**53).any() else None)
    labels = {code_text(code): label.strip() for code, label in (value_labels or {}).items()}
    of_numbers = {number(code): label for code, label in labels.items() if is_number(code)}
    return Cells(name, values, of_numbers, word_labels=labels)


def frame_table(frame: pd.DataFrame, options: DataOptions) -> SourceTable:
    """Named levels of the index count as columns, and the parts of a pivoted name are joined by `_`."""
    labels = frame.columns.tolist()
    own = ["_".join(filter(None, map(code_text, name))) if type(name) is tuple else code_text(name) for name in labels]
    indexed = [name for name in frame.index.names if name is not None and name not in labels]
    source = "the DataFrame"
    names = column_names(source, own, options) + tuple(map(code_text, indexed))

    def series(k: int) -> pd.Series:
        if k >= len(labels):
            return pd.Series(frame.index.get_level_values(indexed[k - len(labels)]))  # type: ignore[arg-type]
        return frame[labels[k]] if type(labels[k]) is str and frame.columns.is_unique else frame.iloc[:, k]

    def read(positions: Sequence[int]) -> Extract:
        cells = {k: series_cells(names[k], series(k)) for k in positions}
        return Extract(cells, len(frame), lambda row: f"row {frame.index[row]}")

    return SourceTable(source, names, read)


def parquet_table(source: str, content: bytes | str, options: DataOptions) -> SourceTable:
    """Given a path in place of its content, only the columns that are asked for are ever in memory."""
    try:
        from pyarrow import parquet
    except ImportError:
        raise DataError(
            f"{source} is a Parquet file, which needs the extra `parquet`. Install it with: pip install pyarrow"
        ) from None
    with reading(source, "Parquet"):
        file = parquet.ParquetFile(content if isinstance(content, str) else io.BytesIO(content))
    own = file.schema_arrow.names
    names = column_names(source, own, options)

    def cells_of(name: str, column: Any) -> Cells:
        if str(column.type) in ("float", "double"):  # several times quicker than through pandas
            return Cells(name, column.to_numpy())
        return series_cells(name, column.to_pandas(integer_object_nulls=True))

    def read(positions: Sequence[int]) -> Extract:
        with reading(source, "Parquet"):
            table = file.read([own[k] for k in positions])
            cells = {k: cells_of(names[k], table[own[k]]) for k in positions}
        return Extract(cells, table.num_rows, lambda row: f"row {row + 1}")

    return SourceTable(source, names, read)
