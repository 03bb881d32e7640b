"""Dates. Whatever the format, a column holds them as text such as 1970-01-31, and they are compared as days."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinlang.arrays import Floats

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_SECONDS_A_DAY = 86_400
_SECONDS = {"D": _SECONDS_A_DAY, "s": 1, "ms": 0.001}
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_TIME = r"(?:[ T:](?P<time>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?(?:Z| UTC|[+-]\d\d:?\d\d)?)?"
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _TIME)
_NAMED_MONTH = re.compile(r"(?P<day>\d\d?)[- ]?(?P<month>[A-Za-z]{3})[a-z]*[- ]?(?P<year>\d{4})" + _TIME)
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})" + _TIME)
_MONTH_FIRST = re.compile(r"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4})" + _TIME)
_SHORT_YEAR = re.compile(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d")


@dataclass(frozen=True)
class Calendar:
    """How a program counts dates: in steps of so many of NumPy's units, from an origin."""

    origin: str
    unit: str
    step: float = 1

    def dates(self, counts: Floats) -> NDArray[np.datetime64]:
        """To the second. A count that is beyond any calendar, as some missing codes are, gives no date."""
        origin = np.datetime64(self.origin)
        if self.unit in _SECONDS:
            dates = origin + _span(counts * self.step * _SECONDS[self.unit], "s")
        else:  # months and years differ in length. Stata's weeks start again with each year.
            whole, fraction = np.divmod(counts, 1 / self.step) if self.step < 1 else (counts * self.step, 0 * counts)
            dates = (origin + _span(whole, self.unit)).astype("M8[s]") + _span(7 * fraction, "D")
        known = (dates >= np.datetime64("0001-01-01")) & (dates <= np.datetime64("9999-12-31"))
        return np.where(known, dates, np.datetime64("NaT", "s"))


def _span(counts: Floats, unit: str) -> NDArray[Any]:
    return np.where(np.abs(counts) < 1e12, counts.round(), np.nan).astype(f"m8[{unit}]")


def date_text(value: date) -> str:
    """As the clock on the wall showed it."""
    if isinstance(value, datetime) and value.time() != time():
        return value.isoformat(" ", "seconds")[:19]
    return value.isoformat()[:10]


def looks_like_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _NAMED_MONTH, _DAY_FIRST, _SHORT_YEAR))


def days_since_1970(texts: Sequence[str]) -> tuple[Floats, Floats]:
    """One column's dates read with the day before the month, and after it. NaN where a text is no such date.

    A text that starts with the year, or names its month, reads the same both ways.
    """
    plain = np.array([_days(_YEAR_FIRST.fullmatch(text) or _NAMED_MONTH.fullmatch(text)) for text in texts])
    day_first, month_first = plain.copy(), plain.copy()
    for k in np.flatnonzero(np.isnan(plain)).tolist():
        day_first[k] = _days(_DAY_FIRST.fullmatch(texts[k]))
        month_first[k] = _days(_MONTH_FIRST.fullmatch(texts[k]))
    return day_first, month_first


def _days(match: re.Match[str] | None) -> float:
    if match is not None:
        with suppress(ValueError):
            month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"].lower()) + 1
            clock = time(*map(int, match["time"].split(":"))) if match["time"] else time()  # type: ignore[arg-type]
            moment = datetime.combine(date(int(match["year"]), month, int(match["day"])), clock)
            return (moment - _EPOCH).total_seconds() / _SECONDS_A_DAY
    return np.nan
