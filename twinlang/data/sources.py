"""Opening a DataFrame, a local file or standard input as a table."""

import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from twinlang.data.column import Cells, cell_text
from twinlang.data.delimited import text_table
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.families import label_key
from twinlang.data.grid import Grid, Row, find_header, grid_table
from twinlang.data.options import DataOptions, code_text
from twinlang.data.wording import listing
from twinlang.errors import DataError, TwinlangError
from twinlang.text import decode

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str] | SourceTable

MOST_UNPACKED_BYTES = 4 << 30

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(data: Data, options: DataOptions) -> SourceTable:
    """A file's kind is told by its first bytes. A table that is already open is returned as it is."""
    if isinstance(data, SourceTable):
        return data
    if isinstance(data, pd.DataFrame):
        return _frame_table(data, options)
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"The data must be a pandas DataFrame or the path of a file, not a {type(data).__name__}.")
    path = os.fspath(data)
    source = "standard input" if path == "-" else path
    content = _content(source, path)
    if content.startswith(_WORKBOOKS):
        return _workbook_table(source, content, options)
    if options.sheet is not None:
        raise DataError(f"--sheet: {source} is not an Excel workbook.")
    if content.startswith((b"$FL2", b"$FL3")):
        return _labelled_table(source, content, "SPSS", options)
    # Before version 13, a Stata file starts with its format number, its byte order and a 1.
    if content.startswith(b"<stata_dta>") or content[1:3] in (b"\x01\x01", b"\x02\x01"):
        return _labelled_table(source, content, "Stata", options)
    return text_table(source, _text(source, content), options)


def _content(source: str, path: str) -> bytes:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        if content.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(content)) as packed:
                blocks = zip(range(MOST_UNPACKED_BYTES >> 24), iter(partial(packed.read, 1 << 24), b""), strict=False)
                content = b"".join(block for _, block in blocks)
                if packed.read(1):
                    raise DataError(f"{source} unpacks to more than {MOST_UNPACKED_BYTES >> 30} GB. Unpack it first.")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cure = " Only local files are read: download it first." if "://" in path else ""
        raise DataError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.{cure}") from None
    return content


def _text(source: str, content: bytes) -> str:
    try:
        text = decode(content)
    except TwinlangError as error:
        raise DataError(f"{source} is no Excel, SPSS or Stata file, and {error}") from None
    if "\0" in text:
        raise DataError(f"{source} is no Excel, SPSS or Stata file, and holds NUL bytes. Export it as CSV.")
    return text


@contextmanager
def _reading(source: str, kind: str) -> Iterator[None]:
    """The libraries raise errors of many types for a damaged file, and warn of features that hold no data."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).rstrip(".")
        raise DataError(
            f"Cannot read {source} in {kind} format: {reason}. Save it again, or export it as CSV."
        ) from None


def _renamed(source: str, names: Sequence[str], options: DataOptions) -> tuple[str, ...]:
    if options.columns and len(options.columns) != len(names):
        raise DataError(f"--columns names {len(options.columns)} columns, but {source} has {len(names)}.")
    return options.columns or tuple(names)


def _cells(name: str, series: pd.Series, value_labels: Mapping[Any, str] | None = None) -> Cells:
    values: Any = series.array
    if not isinstance(values, pd.Categorical):
        # Nullable integers would become floats, which cannot hold every identifier.
        nullable = not isinstance(series.dtype, np.dtype) and series.dtype.kind in "iu"
        values = np.asarray(values, dtype=object if nullable and series.abs().gt(2**53).any() else None)
    labels = {float(code): label.strip() for code, label in (value_labels or {}).items() if not isinstance(code, str)}
    return Cells(name, values, labels)


def _frame_table(frame: pd.DataFrame, options: DataOptions) -> SourceTable:
    """Named levels of the index count as columns, and the parts of a pivoted name are joined by `_`."""
    labels = frame.columns.tolist()
    own = ["_".join(filter(None, map(code_text, name))) if type(name) is tuple else code_text(name) for name in labels]
    indexed = [name for name in frame.index.names if name is not None and name not in labels]
    names = _renamed("the DataFrame", own, options) + tuple(map(code_text, indexed))

    def series(k: int) -> pd.Series:
        if k >= len(labels):
            return pd.Series(frame.index.get_level_values(indexed[k - len(labels)]))  # type: ignore[arg-type]
        return frame[labels[k]] if type(labels[k]) is str and frame.columns.is_unique else frame.iloc[:, k]

    def read(positions: Sequence[int]) -> Extract:
        cells = {k: _cells(names[k], series(k)) for k in positions}
        return Extract(cells, len(frame), lambda row: f"row {frame.index[row]}")

    return SourceTable("the DataFrame", names, read)


def _labelled_table(source: str, content: bytes, kind: str, options: DataOptions) -> SourceTable:
    """The file's own missing codes are applied, and its value labels kept."""
    import pyreadstat

    def load(**keywords: Any) -> Any:
        reader = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
        with _reading(source, kind):
            return reader(io.BytesIO(content), disable_datetime_conversion=True, **keywords)

    own = load(metadataonly=True)[1].column_names
    names = _renamed(source, own, options)

    def read(positions: Sequence[int]) -> Extract:
        frame, meta = load(usecols=[own[k] for k in positions])
        labels = meta.variable_value_labels
        cells = {k: _cells(names[k], _numeric_if_possible(frame[own[k]]), labels.get(own[k])) for k in positions}
        return Extract(cells, len(frame), lambda row: f"case {row + 1}")

    return SourceTable(source, names, read)


def _numeric_if_possible(series: pd.Series) -> pd.Series:
    """Stata's integer columns arrive as objects when they have gaps."""
    return series.infer_objects() if series.dtype == object else series


def _workbook_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    with _reading(source, "Excel"), pd.ExcelFile(io.BytesIO(content)) as book:
        sheets = [str(name) for name in book.sheet_names]
        if options.sheet is not None:
            sheets = [_named_sheet(source, sheets, options.sheet)]
        grids = {
            name: _sheet_grid(source, book.parse(name, header=None, dtype=object, na_filter=False)) for name in sheets
        }
    headers = {name: find_header(grid, options) for name, grid in grids.items()}
    tables = {name: header for name, header in headers.items() if header}
    likely = [name for name, header in tables.items() if header.expected] or list(tables) or sheets[:1]
    if len(likely) > 1:
        raise DataError(f"{source} has more than one sheet of data: {listing(likely)}. Choose one with --sheet.")
    return grid_table(grids[likely[0]], headers[likely[0]], options)


def _named_sheet(source: str, sheets: list[str], wanted: str) -> str:
    by_key = {str(k + 1): name for k, name in enumerate(sheets)} | {label_key(name): name for name in sheets}
    if label_key(wanted) not in by_key:
        raise DataError(f"--sheet: {source} has no sheet {wanted}. Its sheets are {listing(sheets)}.")
    return by_key[label_key(wanted)]


def _sheet_grid(source: str, sheet: Any) -> Grid:
    cells = sheet.to_numpy()

    def rows() -> Iterator[Row]:
        return ((k + 1, [cell_text(cell) for cell in row]) for k, row in enumerate(cells))

    return Grid(source, rows, unit="row")
