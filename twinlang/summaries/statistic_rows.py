"""The rows of a summary table: each one's group, type, name and numbers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.binding import bind_columns
from twinlang.data.column import Cells, cell_text
from twinlang.data.extract import SourceTable
from twinlang.data.families import Account, label_key
from twinlang.data.grouping import BLANK, assign_groups
from twinlang.data.names import Names
from twinlang.data.numerals import BLANKS, column_numbers, is_number, number
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.rows import Rows
from twinlang.data.selection import select
from twinlang.data.summary_layout import ROW_TYPES, summary_columns
from twinlang.data.wording import listing, printable, suggestion
from twinlang.errors import DataError

TIMES = "*"
"""Joins the columns of a higher moment in a row's name."""
PARTNER = "with"
"""The column that names the second moment of an `acov` row."""

_NOT_NEEDED = {"sscp", "csscp", "ucov", "ucorr", "ustd", "sumwgt", "dfe", "mse", "count"}
"""What else SAS and SPSS write."""
_EMPTY = BLANKS | {"-", "--", "–", "—"}


@dataclass(frozen=True)
class SummaryRow:
    type: str
    name: tuple[int, ...]
    """Among the columns that the model reads: one for a row of a matrix, and several for a higher moment."""
    partner: tuple[int, ...]
    numbers: Floats
    """For each column that the model reads. NaN where the cell is empty."""
    place: str


@dataclass(frozen=True)
class SummaryRows:
    headings: tuple[str, ...]
    """Of the columns that the model reads, by trait and then member."""
    by_sample: Mapping[tuple[int, str], list[SummaryRow]]
    """By the model's group and the table's label. `--group MZ=MZF,MZM` gives a group two samples."""
    account: Account
    warnings: tuple[str, ...]


def read_rows(table: SourceTable, required: Requirements, options: DataOptions) -> SummaryRows:
    names, layout = Names(table), summary_columns(table)
    assert layout is not None
    type_column, name_column = layout
    binding = bind_columns(names, required, options)
    selection = select(table, names, binding, required, options)
    if selection.failing is not None:
        raise DataError(f"--where cannot choose people by their values: {table.source} has only their moments.")
    rows, extract = selection.rows, selection.extract
    grouping = assign_groups([selection.columns[k] for k in binding.groups], rows, extract.rows, required, options)
    if (unlabelled := np.flatnonzero(grouping.index[rows.index] == BLANK)).size:
        raise rows.error(unlabelled[0], f"{grouping.reasons[BLANK]}. In a summary, give the group on every row.")
    for code, reason in grouping.reasons.items():
        rows = rows.keep(grouping.index[rows.index] != code, reason)
    rows.require_some()

    read = [k for trait in required.traits for k in binding.variables[trait]]
    partner = names.find(PARTNER)
    labels = table.read([*layout, *([] if partner is None else [partner])]).cells
    texts = {k: _texts(cells, rows) for k, cells in labels.items()}
    types = [_row_type(text, rows, at) for at, text in enumerate(texts[type_column])]
    numbers = _numbers([extract.cells[k] for k in read], types, rows, options.decimal)
    by_sample: dict[tuple[int, str], list[SummaryRow]] = defaultdict(list)
    left_out = Counter(rows.left_out)
    for at, row in enumerate(rows.index):
        if types[at] is None:
            left_out["a type of row that no fit needs"] += 1
            continue
        is_named = types[at] not in ("n", "mean", "sd")
        text = texts[name_column][at]  # SPSS names its rows of n too, and other such rows may hold a remark
        name = _named(text, names, rows, at) if is_named or text in table.names else []
        other = _named(texts[partner][at], names, rows, at) if types[at] == "acov" and partner is not None else []
        if is_named and not name:
            raise rows.error(at, f"{table.names[name_column]} is empty. Say which variable this row belongs to.")
        if not set(read).issuperset([*name, *other]):
            left_out["a variable that the model does not read"] += 1
            continue
        sample = int(grouping.index[row]), grouping.column.label(row) if grouping.column else ""
        found = SummaryRow(
            str(types[at]), tuple(map(read.index, name)), tuple(map(read.index, other)), numbers[at], rows.place(at)
        )
        by_sample[next((each for each in by_sample if _is_same(each, sample)), sample)].append(found)

    columns = {name: tuple(table.names[k] for k in own) for name, own in binding.variables.items()}
    if grouping.column is not None:
        columns.setdefault("group", (grouping.column.name,))
    total = len(rows.index) + sum(rows.left_out.values())
    account = Account(table.source, total, dict(left_out), columns, sheet=table.sheet)
    headings = tuple(table.names[k] for k in read)
    return SummaryRows(headings, dict(by_sample), account, (*binding.warnings, *grouping.warnings))


def _is_same(one: tuple[int, str], other: tuple[int, str]) -> bool:
    return one[0] == other[0] and label_key(one[1]) == label_key(other[1])


def _texts(cells: Cells, rows: Rows) -> list[str]:
    texts = (cell_text(cells.values[row]) for row in rows.index)
    return ["" if text == "None" or label_key(text) in _EMPTY else text for text in texts]


def _row_type(text: str, rows: Rows, at: int) -> str | None:
    key = label_key(text)
    if key not in ROW_TYPES and key not in _NOT_NEEDED:
        known = list(dict.fromkeys(ROW_TYPES.values()))
        raise rows.error(at, f'the type is "{printable(text)}".{suggestion(key, known)} Use one of {listing(known)}.')
    return ROW_TYPES.get(key)


def _named(text: str, names: Names, rows: Rows, at: int) -> list[int]:
    """The table's columns that a row's name lists."""
    parts = [] if not text else [text] if names.find(text) is not None else text.split(TIMES)
    found = [names.find(part) for part in parts]
    if None in found:
        lacking = parts[found.index(None)]
        raise rows.error(
            at,
            f'the row is named "{printable(lacking)}", and no column is.{suggestion(lacking, names.names)} '
            "Name each row of a matrix as its column is named.",
        )
    return [k for k in found if k is not None]


def _numbers(columns: Sequence[Cells], types: Sequence[str | None], rows: Rows, decimal: str | None) -> Floats:
    """Rows by columns. The counts are read apart, because a 534 beside 1.201 is here no sign of a thousands mark."""
    texts = np.array([_texts(cells, rows) for cells in columns], dtype=object).T
    is_count = np.array([kind == "n" for kind in types])
    is_moment = np.array([kind not in ("n", None) for kind in types])
    moments, usual = list(texts[is_moment].ravel()), columns[0].usual_mark
    marks = [mark for mark in ".," if any(mark in text for text in moments)]
    mark = decimal or (marks[0] if len(marks) == 1 else None)
    numbers = np.full(texts.shape, np.nan)
    numbers[is_moment] = np.reshape(column_numbers(moments, mark, usual), (-1, len(columns)))
    counts = [number(text, mark or usual) for text in texts[is_count].ravel()]
    numbers[is_count] = np.reshape(counts, (-1, len(columns)))
    for at, k in zip(*np.nonzero((texts != "") & ~np.isfinite(numbers) & (is_count | is_moment)[:, None]), strict=True):
        is_ambiguous = is_number(texts[at, k]) and np.isnan(numbers[at, k])
        cure = "Give the decimal mark with --decimal." if is_ambiguous else "Leave only the number, with no star."
        raise rows.error(at, f'{columns[k].name} is "{printable(texts[at, k])}", which cannot be read. {cure}')
    return numbers
