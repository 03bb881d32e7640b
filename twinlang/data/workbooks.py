"""Excel workbooks, read as their sheets look on the screen."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from zipfile import ZipFile

import numpy as np

from twinlang.data.archives import ZIP_OPENING
from twinlang.data.column import cell_text
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.grid import Grid, Row, find_header, grid_table
from twinlang.data.libraries import chosen_part, reading
from twinlang.data.options import DataOptions
from twinlang.data.wording import listing
from twinlang.errors import DataError

_UNCALCULATED = "(formula)"
"""What stands in a cell whose formula has no stored value."""

_Cell = tuple[int, int]


def workbook_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    """A hidden sheet is read only if --sheet names it."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with reading(source, "Excel"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        every = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in every if sheet.visible == SheetVisibleEnum.Visible]
        hidden = [sheet.name for sheet in every if sheet.name not in names]
        if options.sheet is not None:
            names = [chosen_part(source, [sheet.name for sheet in every], options.sheet, "sheet")]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
        cells = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
        grids = {name: Grid(source, partial(_rows, own), unit="row") for name, own in cells.items()}
        headers = {name: find_header(grid, options) for name, grid in grids.items()}
        tables = {name: header for name, header in headers.items() if header}
        if not tables and hidden and options.sheet is None:
            raise DataError(
                f"{source} shows no table. To read a hidden sheet ({listing(hidden)}), name it with --sheet."
            )
        likely = [name for name, header in tables.items() if header.expected] or list(tables) or names[:1]
        name = chosen_part(source, likely, None, "sheet of data")
        if content.startswith(ZIP_OPENING):
            for row, column in _uncalculated(ZipFile(io.BytesIO(content)), name):
                _put(cells[name], row, column, _UNCALCULATED)
        header = find_header(grids[name], options)
        _spread_merged(cells[name], sheets[name].merged_cell_ranges, header.ends if header else 0)
    table = grid_table(grids[name], header, options)
    return replace(table, read=partial(_read, table, name), sheet=name)


def _rows(cells: list[list[Any]]) -> Iterator[Row]:
    return ((k + 1, [cell_text(cell) for cell in row]) for k, row in enumerate(cells))


def _read(table: SourceTable, sheet: str, positions: Sequence[int]) -> Extract:
    extract = table.read(positions)
    for cells in extract.cells.values():
        rows = np.flatnonzero(np.asarray(cells.values, dtype="T") == _UNCALCULATED)
        if rows.size:
            raise DataError(
                f"{table.source}, sheet {sheet}, {extract.place(int(rows[0]))}: {cells.name} holds a formula whose "
                "value was never stored. Open the workbook in Excel or LibreOffice, let it calculate, and save it."
            )
    return replace(extract, place=lambda row: f"{extract.place(row)} of sheet {sheet}")


def _put(cells: list[list[Any]], row: int, column: int, value: Any) -> None:
    """The cell may lie beyond the last that has a value."""
    width = len(cells[0]) if cells else 0
    if column >= width:
        for each in cells:
            each.extend([""] * (column + 1 - width))
    cells.extend([""] * max(width, column + 1) for _ in range(row + 1 - len(cells)))
    cells[row][column] = value


def _spread_merged(cells: list[list[Any]], merged: Sequence[tuple[_Cell, _Cell]], first_row: int) -> None:
    """A merged cell's value is stored in its first corner, and belongs to all of it. Titles and notes stay single."""
    for (top, left), (bottom, right) in merged:
        if not (first_row <= top < len(cells) and left < len(cells[top])):
            continue
        is_note = right > left and sum(cell != "" for cell in cells[top]) == 1
        if not is_note:
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])


def _uncalculated(book: ZipFile, sheet: str) -> list[_Cell]:
    """The cells whose formulas were written by a program that cannot calculate. The reader shows them as empty, or 0.

    Such a program stores no value, or stores 0 for every formula and asks Excel to calculate on opening.
    """
    from xml.etree import ElementTree

    if "xl/workbook.xml" not in book.namelist():
        return []
    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    (entry,) = [each for each in workbook.iterfind(".//{*}sheet") if each.get("name") == sheet]
    (link,) = [value for key, value in entry.items() if key.endswith("}id")]
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    (target,) = [each.attrib["Target"] for each in links if each.get("Id") == link]
    text = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not re.search(rb"[<:]f[ >/]", text):
        return []
    stored = {}
    for _, element in ElementTree.iterparse(io.BytesIO(text)):
        if element.tag.endswith("}row"):
            for cell in element.iterfind("{*}c[{*}f]"):
                value = cell.findtext("{*}v")
                # An empty text is a true result, as of IF(A1 < 0, "", A1).
                stored[cell.attrib["r"]] = None if not value and (value is None or cell.get("t") != "str") else value
            element.clear()
    asks_to_calculate = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))
    placeholders = asks_to_calculate and set(stored.values()) <= {None, "0"}
    return [_position(reference) for reference, value in stored.items() if value is None or placeholders]


def _position(reference: str) -> _Cell:
    """B3 is (2, 1)."""
    letters = reference.rstrip("0123456789")
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1
