"""Data frames that R saved with saveRDS or save. Nothing in such a file is run."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from twinlang.data.column import Cells
from twinlang.data.dates import Calendar
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.frames import series_cells
from twinlang.data.libraries import chosen_part, column_names, reading
from twinlang.data.options import DataOptions
from twinlang.errors import DataError

_Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class _Labelled:
    """A column that the haven package brought from SPSS or Stata."""

    values: pd.Series
    labels: Mapping[Any, str]


def r_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    import rdata

    is_workspace = content.startswith(b"RD")
    with reading(source, "R"), warnings.catch_warnings():
        # A class that we have no use for, such as a tibble's, is read as the plain values under it.
        warnings.filterwarnings("ignore", "Missing constructor")
        parsed = rdata.parser.parse_data(content, extension=".rda" if is_workspace else ".rds")
        converter = rdata.conversion.SimpleConverter(_CLASSES, default_encoding=parsed.extra.encoding or "utf-8")
        frame, name = parsed.object, None
        if is_workspace:
            frames = dict(_saved_frames(parsed.object, converter))
            name = chosen_part(source, list(frames), options.sheet, "data frame")
            frame = frames[name]
        if not _is_frame(frame, converter):
            raise DataError(f"{source} holds no data frame. In R, save one with saveRDS(as.data.frame(x), file).")
        columns = converter.convert(frame)
    names = column_names(source, [own for own, _ in columns], options)

    def read(positions: Sequence[int]) -> Extract:
        cells = {k: _cells(source, names[k], columns[k][1]) for k in positions}
        return Extract(cells, len(cells[positions[0]].values), lambda row: f"row {row + 1}")

    return replace(SourceTable(source, names, read), sheet=name)


def _pairs(node: Any, converter: Any) -> Iterator[tuple[str, Any]]:
    """The names and unconverted values of one of R's linked lists."""
    while node is not None and node.tag is not None:
        yield str(converter.convert(node.tag)), node.value[0]
        node = node.value[1]


def _saved_frames(workspace: Any, converter: Any) -> Iterator[tuple[str, Any]]:
    """Only these are converted, since a workspace may hold functions and fitted models that cannot be."""
    return ((name, value) for name, value in _pairs(workspace, converter) if _is_frame(value, converter))


def _is_frame(value: Any, converter: Any) -> bool:
    classes = dict(_pairs(value.attributes, converter)).get("class")
    return classes is not None and "data.frame" in converter.convert(classes)


def _cells(source: str, name: str, column: Any) -> Cells:
    if isinstance(column, _Labelled):
        return series_cells(name, column.values, column.labels)
    if isinstance(column, list | dict) or np.size(column) != len(column):
        raise DataError(f"{source}: {name} is a list or a matrix. In R, make a column of each of its parts.")
    return series_cells(name, _series(column))


def _series(values: Any) -> pd.Series:
    """R's scale() leaves a matrix of one column, and the library masks an integer or logical NA."""
    if isinstance(values, pd.Series | pd.Categorical):
        return pd.Series(values)
    if np.ma.is_masked(values):
        return pd.Series(np.ravel(values.data), dtype="boolean" if values.dtype == bool else "Int64").mask(
            np.ravel(values.mask)
        )
    return pd.Series(np.ravel(np.asarray(values)))


def _columns(columns: Mapping[str, Any], attributes: _Attributes) -> list[tuple[str, Any]]:
    """A name that R has twice stays twice, so that it is refused if it is asked for."""
    return [(str(name), columns[name]) for name in attributes["names"]]


def _factor(codes: Any, attributes: _Attributes) -> Any:
    levels = pd.Series(attributes["levels"], dtype=object).fillna("NA")
    positions = _series(codes).fillna(0).to_numpy(int) - 1
    return pd.Categorical.from_codes(positions, pd.Index(levels), ordered="ordered" in attributes["class"])


def _floats(values: Any) -> Any:
    return _series(values).to_numpy(float, na_value=np.nan)


def _date(days: Any, _: _Attributes) -> pd.Series:
    return pd.Series(Calendar("1970-01-01", "D").dates(_floats(days)))


def _date_and_time(seconds: Any, attributes: _Attributes) -> pd.Series:
    """With no zone of its own, a time is shown in the machine's, as R shows it."""
    from dateutil import tz

    zone = str(attributes.get("tzone", [""])[0])
    times = pd.Series(Calendar("1970-01-01", "s").dates(_floats(seconds)))
    return times.dt.tz_localize("UTC").dt.tz_convert(zone or tz.tzlocal())


def _labelled(codes: Any, attributes: _Attributes) -> _Labelled:
    values, labels = _series(codes), attributes.get("labels")
    values = values.mask(values.isin(np.asarray(attributes.get("na_values", []))))
    if "na_range" in attributes:
        values = values.mask(values.between(*attributes["na_range"]))
    if labels is None or not hasattr(labels, "coords"):
        return _Labelled(values, {})
    (texts,) = labels.coords.values()
    return _Labelled(values, dict(zip(labels.values.tolist(), texts.values.tolist(), strict=True)))


def _long_integers(stored: Any, _: _Attributes) -> pd.Series:
    """data.table's long identifiers, whose bits R keeps in a double. The lowest stands for NA."""
    values = pd.Series(np.ascontiguousarray(stored, dtype=float).view(np.int64), dtype="Int64")
    return values.mask(values == np.iinfo(np.int64).min)


_CLASSES: dict[Any, Any] = {
    "data.frame": _columns,
    "factor": _factor,
    "Date": _date,
    "POSIXct": _date_and_time,
    "haven_labelled": _labelled,
    "integer64": _long_integers,
}
