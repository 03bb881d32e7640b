"""SPSS, Stata and SAS files. Their own missing codes are applied, and their value labels and dates kept."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from twinlang.data.dates import Calendar
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.frames import series_cells
from twinlang.data.libraries import column_names, reading
from twinlang.data.options import DataOptions

# A date is stored as a count, and only its display format says so. The library converts some of these formats, turns
# durations into times of day and fails on a missing code among dates, so the counts are converted here.
_SPSS_DATES = {r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": Calendar("1582-10-14", "s")}
_STATA_DATES = {
    r"%-?t?d": Calendar("1960-01-01", "D"),
    r"%-?tc": Calendar("1960-01-01", "ms"),
    r"%-?tw": Calendar("1960", "Y", 1 / 52),
    r"%-?tm": Calendar("1960-01", "M"),
    r"%-?tq": Calendar("1960-01", "M", 3),
    r"%-?th": Calendar("1960-01", "M", 6),
}
_SAS_DATES = {
    r"DATETIME|DATEAMPM|DT|MDYAMPM|NLDATM|(B|E|IS)8601D[NTXZ]": Calendar("1960-01-01", "s"),
    r"DATE|DDMMYY|MMDDYY|YY|MMYY|MONYY|YEAR|WEEKDAT|WORDDAT|JULIAN|NLDATE|EURDF|(B|E|IS)8601DA": Calendar(
        "1960-01-01", "D"
    ),
}


def spss_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    return _table(source, content, options, "SPSS", "read_sav", _SPSS_DATES)


def stata_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    return _table(source, content, options, "Stata", "read_dta", _STATA_DATES)


def sas_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    reader = "read_xport" if content.startswith(b"HEADER") else "read_sas7bdat"
    return _table(source, content, options, "SAS", reader, _SAS_DATES)


def _table(
    source: str, content: bytes, options: DataOptions, kind: str, reader: str, calendars: Mapping[str, Calendar]
) -> SourceTable:
    import pyreadstat

    def load(**keywords: Any) -> Any:
        with reading(source, kind):
            return getattr(pyreadstat, reader)(io.BytesIO(content), disable_datetime_conversion=True, **keywords)

    own = load(metadataonly=True)[1].column_names
    names = column_names(source, own, options)

    def read(positions: Sequence[int]) -> Extract:
        frame, meta = load(usecols=[own[k] for k in positions])
        cells = {}
        for k in positions:
            series = _typed(frame[own[k]], meta.original_variable_types.get(own[k]) or "", calendars)
            cells[k] = series_cells(names[k], series, meta.variable_value_labels.get(own[k]))
        return Extract(cells, len(frame), lambda row: f"case {row + 1}")

    return SourceTable(source, names, read)


def _typed(series: pd.Series, display_format: str, calendars: Mapping[str, Calendar]) -> pd.Series:
    """Stata's integer columns arrive as objects when they have gaps."""
    series = series.infer_objects() if series.dtype == object else series
    for formats, calendar in calendars.items():
        if re.match(formats, display_format, re.IGNORECASE) and series.dtype.kind in "fiu":
            return pd.Series(calendar.dates(series.to_numpy(float)))
    return series
