"""The rows still in use, with the count of those left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.column import SourceColumn
from twinlang.data.dates import days_since_1970, looks_like_date
from twinlang.data.numerals import is_number
from twinlang.data.wording import counted, listing, printable, typed
from twinlang.errors import DataError

_LARGEST = 1e70
"""Its fourth power is finite. Some programs export a missing value as about 1e308."""

_DASHES = ("-", "--", "–", "—")
_YEARS = """--define 'years = ({} - "1970-01-01") / 365.25'"""


@dataclass(frozen=True)
class Rows:
    source: str
    index: Ints
    """Their positions in the table."""
    left_out: Mapping[str, int]
    locate: Callable[[int], str]

    def keep(self, kept: Bools, reason: str) -> Rows:
        dropped = len(kept) - np.count_nonzero(kept)
        if not dropped:
            return self
        left_out = {**self.left_out, reason: self.left_out.get(reason, 0) + int(dropped)}
        return replace(self, index=self.index[kept], left_out=left_out)

    def place(self, row: int | np.integer) -> str:
        return self.locate(int(self.index[row]))

    def error(self, row: int | np.integer, message: str) -> DataError:
        return DataError(f"{self.source}, {self.place(row)}: {message}")

    def require_some(self) -> None:
        if not len(self.index):
            reasons = "; ".join(f"{reason}: {counted(n, 'row')}" for reason, n in Counter(self.left_out).most_common())
            raise DataError(f"{self.source} has no rows of data" + (f" to use ({reasons})." if reasons else "."))

    def numbers(self, column: SourceColumn, if_categories: str = "") -> Floats:
        """A column of these rows, which must hold finite numbers. A dash is taken as missing."""
        column = column.unordered()
        if column.word is not None:
            wrong = np.array([word not in _DASHES for word in column.words] + [False])[column.word]
            if wrong.any():
                raise self._not_numbers(column, np.flatnonzero(wrong), if_categories)
        infinite = np.abs(column.numbers) > _LARGEST
        if infinite.any():
            row = int(infinite.argmax())
            raise self.error(
                row,
                f"{column.name} is infinite or too large. Correct it, or declare it missing with "
                f"{typed('--missing', column.label(row))}.",
            )
        return column.numbers

    def days(self, column: SourceColumn) -> Floats:
        """A column of dates, as days since 1970. Whether the day or the month comes first must show in some cell."""
        filled = column.blanked(column.matches(_DASHES)).filled()
        word = np.full(len(filled), -1) if column.word is None else column.word
        readings = [np.append(days, np.nan)[word] for days in days_since_1970(column.words)]
        unread = [filled & np.isnan(days) for days in readings]
        whole = [days for days, cells in zip(readings, unread, strict=True) if not cells.any()]
        if not whole:
            row = int(min(unread, key=np.count_nonzero).argmax())
            raise self.error(
                row,
                f'{column.name} is "{printable(column.label(row))}", which is not a whole date like the others. '
                f"Write it as 1970-01-31, or declare it missing with {typed('--missing', column.label(row))}.",
            )
        differing = filled & (whole[0] != whole[-1])
        if differing.any():
            row = int(differing.argmax())
            raise self.error(
                row,
                f'{column.name} is "{column.label(row)}", and no cell shows whether the day or the month comes first. '
                "Save the dates as 1970-01-31.",
            )
        return whole[0]

    def _not_numbers(self, column: SourceColumn, wrong: Ints, if_categories: str) -> DataError:
        text = column.label(wrong[0])
        if is_number(text):
            cure = "which can be read in two ways. Give the decimal mark with --decimal point or --decimal comma."
        elif looks_like_date(text) and np.isnan(column.numbers).all():
            cure = f"a date, where a number is needed. Make one with {_YEARS.format(column.name)}."
        elif looks_like_date(text):
            cure = "a date among numbers. A spreadsheet may have made it from a number such as 12.5. Correct it."
        elif if_categories and np.isnan(column.numbers).all():
            cure = f"but it must hold numbers. Its values are {listing(column.categories()[1], 6)}. {if_categories}"
        else:
            others = f" ({counted(len(wrong) - 1, 'more cell')} of it hold text)" if len(wrong) > 2 else ""
            cure = f"which is not a number{others}. Correct it, or declare it missing with {typed('--missing', text)}."
        return self.error(wrong[0], f'{column.name} is "{printable(text)}", {cure}')
