"""Text files: cells parted by tabs, semicolons, bars, commas or spaces."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial

from twinlang.data.extract import SourceTable
from twinlang.data.grid import Grid, Header, Row, find_header, grid_table
from twinlang.data.options import DataOptions
from twinlang.errors import DataError

_DELIMITERS = "\t;|, "


def text_table(source: str, text: str, options: DataOptions) -> SourceTable:
    """The delimiter is the first under which the header is as wide as the data."""
    data, start = text.encode(), text[:200_000]
    readings: list[tuple[Grid, Header | None]] = []
    errors = []
    for delimiter in [delimiter for delimiter in _DELIMITERS if delimiter in start] or [","]:
        rows = partial(_rows, source, data, delimiter)
        grid = Grid(source, rows, spaced=delimiter == " ", usual_mark="," if delimiter == ";" else ".")
        try:
            readings.append((grid, find_header(grid, options)))
        except DataError as error:
            errors.append(error)
            continue
        if all(_merit(readings[-1])):
            break
    if errors and not any(_merit(reading)[0] for reading in readings):
        raise errors[0]
    return grid_table(*max(readings, key=_merit), options)


def _merit(reading: tuple[Grid, Header | None]) -> tuple[bool, ...]:
    header = reading[1]
    if header is None:
        return False, False, False, False
    several = len(header.names) > 1
    return several, header.expected, several and header.fits, True


def _rows(source: str, data: bytes, delimiter: str) -> Iterator[Row]:
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")
    if delimiter == " ":
        lines = map(_spaced, lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, delimiter):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(f"{source}, line {line}: a quotation mark is not closed. Close or remove it.") from None


def _spaced(line: str) -> str:
    """A comment stays one cell."""
    line = line.replace("\t", " ").strip()
    return "#" if line.startswith("# ") else line


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """A quoted cell may hold line breaks, but not whole rows of the table."""
    inner = [line for cell in cells for line in cell.split("\n")[1:]]
    return delimiter == " " or any(line.count(delimiter) >= max(len(cells) - 1, 2) for line in inner)
