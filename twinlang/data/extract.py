"""What every kind of table offers: its column names, and chosen columns on request."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from twinlang.data.column import Cells
from twinlang.data.row_expressions import RowExpression


@dataclass(frozen=True)
class Extract:
    """Some columns of a table, by position."""

    cells: Mapping[int, Cells]
    rows: int
    place: Callable[[int], str]
    """Where the user finds a row, as in "line 12"."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Further rows under the header that hold no data."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Definition:
    """One --define."""

    expression: RowExpression
    inputs: Mapping[str, tuple[int, ...]]
    """The columns of each name in the expression."""
    positions: tuple[int, ...]
    """The columns that it makes."""


@dataclass(frozen=True)
class SourceTable:
    """An open table. It can be read many times, even if it came from standard input."""

    source: str
    names: tuple[str, ...]
    read: Callable[[Sequence[int]], Extract]
    sheet: str | None = None
    """Which sheet, data frame or zipped file it is, of a source that may hold several."""
    definitions: Mapping[int, Definition] = field(default_factory=dict)
    """By the position of each column that is computed and not stored."""
