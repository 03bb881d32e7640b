"""Rows of text cells, from a text file or a sheet, to a table: the header, and the rows that hold no data."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinlang.data.column import Cells
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.families import label_key
from twinlang.data.names import GROUP_COLUMNS
from twinlang.data.numerals import BLANKS, is_number
from twinlang.data.options import DataOptions
from twinlang.data.wording import counted
from twinlang.errors import DataError

HEAD_ROWS = 100
_HEAD_COLUMNS = 60
_CHUNK_ROWS = 8192
NOT_DATA = "a description or a note, not data"

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    source: str
    rows: Callable[[], Iterator[Row]]
    """Each row with its number, from the start."""
    unit: str = "line"
    spaced: bool = False
    """Whether spaces part the cells, so that an empty cell leaves no trace."""
    usual_mark: str = "."

    def head(self) -> list[Row]:
        stripped = ((line, [cell.strip() for cell in cells]) for line, cells in self.rows())
        return list(islice((row for row in stripped if any(row[1])), HEAD_ROWS))


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    ends: int
    """The number of the last row before the data."""
    descriptions: int
    fits: bool
    """Whether it has as many cells as most rows."""
    expected: bool
    """Whether it names a group or family column."""


def find_header(grid: Grid, options: DataOptions) -> Header | None:
    """Among the rows that hold words where the rest hold numbers, the header is the first of the fullest."""
    head = grid.head()
    if not head:
        return None
    sample = [cells for _, cells in head[len(head) // 2 :]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    numeric = _numeric_columns(sample, width)
    if options.columns:
        above = _descriptions(head, numeric)
        ends = head[above - 1][0] if above else 0
        return Header(options.columns, ends, 0, len(options.columns) == width, expected=True)
    hints = {label_key(name) for name in (*GROUP_COLUMNS, options.group_column, options.family) if name}

    def merit(at: int) -> tuple[bool, bool, int]:
        cells = head[at][1]
        full = sum(map(bool, cells))
        plausible = len(cells) in (width, width - 1) if grid.spaced else 2 * full > width
        return plausible, any(label_key(cell) in hints for cell in cells), 0 if grid.spaced else min(full, width)

    candidates = [at for at, (_, cells) in enumerate(head) if _wordy(cells, numeric) and not _is_note(cells)]
    if not candidates:
        return None
    at = max(candidates, key=merit)
    names, body = head[at][1], head[at + 1 :]
    skipped = _descriptions(body, numeric)
    if len(names) == width - 1 and _has_row_names([cells for _, cells in body if len(cells) == width]):
        names = ["", *names]
    names = [names[0].removeprefix("# "), *names[1:]]
    return Header(tuple(names), head[at + skipped][0], skipped, len(names) == width, merit(at)[1])


def grid_table(grid: Grid, header: Header | None, options: DataOptions) -> SourceTable:
    if header is None:
        if not grid.head():
            raise DataError(f"{grid.source} is empty.")
        raise DataError(
            f"{grid.source} has no row of column names. Give them with --columns, as in --columns zyg,P1,P2."
        )
    if options.columns and not header.fits:
        line, cells = grid.head()[-1]
        raise DataError(
            f"--columns names {counted(len(options.columns), 'column')}, "
            f"but {grid.unit} {line} of {grid.source} has {len(cells)}. Name every column, in order."
        )
    return SourceTable(grid.source, header.names, partial(_read, grid, header))


def _filled(cell: str) -> bool:
    return label_key(cell) not in BLANKS


def _numeric_columns(sample: list[list[str]], width: int) -> list[int]:
    columns = ([row[k] for row in sample if k < len(row) and _filled(row[k])] for k in range(min(width, _HEAD_COLUMNS)))
    return [k for k, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(cells)]


def _wordy(cells: list[str], numeric: list[int]) -> bool:
    found = [is_number(cells[k]) for k in numeric if k < len(cells) and _filled(cells[k])]
    return not numeric or 2 * sum(found) < len(found)


def _descriptions(rows: list[Row], numeric: list[int]) -> int:
    """How many of the first rows describe the columns: they hold no number, and no label that the data hold."""
    for at, (_, cells) in enumerate(rows):
        own = {(k, label_key(cell)) for k, cell in enumerate(cells[:_HEAD_COLUMNS]) if _filled(cell)}
        below = ((k, label_key(cell)) for _, row in rows[at + 1 :] for k, cell in enumerate(row[:_HEAD_COLUMNS]))
        if _is_note(cells):
            continue
        if not own or any(is_number(key) for _, key in own) or at + 1 == len(rows) or not own.isdisjoint(below):
            return at
        if not any(k in numeric for k, _ in own) and not any(" " in cell for cell in cells):
            return at
    return 0


def _has_row_names(body: list[list[str]]) -> bool:
    """R leaves the name of that column out of the header."""
    return any(row[-1] for row in body) and len({row[0] for row in body}) == len(body)


def _is_note(cells: list[str]) -> bool:
    """A comment, a rule, or a sentence alone on its row."""
    first = cells[0].strip()
    if any(cell.strip() for cell in cells[1:]):
        return first.startswith("# ") and len(first.split()) > 2
    return first.startswith(("#", "--", "==", "\x1a")) or len(cells) > 1 and " " in first


def _read(grid: Grid, header: Header, positions: Sequence[int]) -> Extract:
    lines, short = array("q"), array("q")
    left_out = Counter({NOT_DATA: header.descriptions})
    picked = map(itemgetter(*positions, positions[0]), _data_rows(grid, header, lines, short, left_out))
    chunks: list[list[NDArray[Any]]] = [[] for _ in positions]
    while rows := list(islice(picked, _CHUNK_ROWS)):
        for chunk, texts in zip(chunks, zip(*rows, strict=True), strict=False):
            chunk.append(np.array(texts, dtype="T"))
    cells = {
        k: Cells(header.names[k], np.concatenate(chunks.pop(0) or [np.empty(0)]), usual_mark=grid.usual_mark)
        for k in positions
    }
    warnings = [
        f"{grid.source} has {counted(len(short), grid.unit)} with fewer cells than the header, first {grid.unit} "
        f"{first}. The cells at the end are taken as missing."
        for first in short[:1]
    ]
    return Extract(cells, len(lines), lambda row: f"{grid.unit} {lines[row]}", +left_out, tuple(warnings))


def _data_rows(
    grid: Grid, header: Header, lines: array[int], short: array[int], left_out: Counter[str]
) -> Iterator[list[str]]:
    """The rows of data, each as wide as the header. Their numbers go to `lines`, and to `short` if they were padded."""
    names, width = list(header.names), len(header.names)
    for line, cells in grid.rows():
        if line <= header.ends:
            continue
        if len(cells) != width or not cells[-1].strip() or cells[-1] == names[-1]:
            if not "".join(cells).strip():
                continue
            if _is_note(cells if len(cells) == width else [*cells, ""]) or cells == names:
                left_out[NOT_DATA] += 1
                continue
            if "".join(cells[width:]).strip() or (grid.spaced and len(cells) < width):
                cure = (
                    "Write a missing value as . or NA"
                    if len(cells) < width
                    else "Quote a cell that holds the separator"
                )
                raise DataError(
                    f"{grid.source}, {grid.unit} {line}: {counted(len(cells), 'cell')} under {width} column names, "
                    f"so it is not clear which is which. {cure}, or remove the {grid.unit}."
                )
            if len(cells) < width:
                short.append(line)
                cells += [""] * (width - len(cells))
        lines.append(line)
        yield cells
