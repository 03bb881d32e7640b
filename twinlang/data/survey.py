"""What a table holds, found with no model."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from twinlang.data.binding import default_group_columns
from twinlang.data.coding import distinct_labels
from twinlang.data.column import SourceColumn
from twinlang.data.extract import SourceTable
from twinlang.data.families import label_key
from twinlang.data.names import Names
from twinlang.data.numerals import is_number, number
from twinlang.data.options import DataOptions
from twinlang.errors import DataError

PAIR = ("twin1", "twin2")


def group_labels(table: SourceTable, options: DataOptions) -> tuple[str, list[str]] | None:
    """The group column and its labels, numbers first. A column of words is preferred: they say more."""
    names = Names(table)
    candidates = _group_candidates(names, options)
    if not candidates:
        return None
    cells = table.read(sorted(candidates)).cells
    columns = (_without_codes(cells[k].column(options.decimal), options) for k in candidates)
    best = min(columns, key=lambda column: not (column.words or column.value_labels))
    labels = distinct_labels([best]).values()
    return best.name, sorted(labels, key=lambda label: number(label) if is_number(label) else np.inf)


def variables(table: SourceTable, options: DataOptions) -> Mapping[str, tuple[str, ...]]:
    """The stems of a wide table or the columns of a long one, each as --bind would name it."""
    names = Names(table)
    keys = {*_group_candidates(names, options)}
    for flag, name in (("--family", options.family), ("--member-column", options.member_column)):
        keys |= set() if name is None else {names.require(name, flag)}
    stems = names.stems()
    if _is_long(table, names, stems, options):
        return {name: (name,) for k, name in enumerate(table.names) if name and k not in keys}
    return {stem: _as_bound(names, stem) for stem in stems}


def _group_candidates(names: Names, options: DataOptions) -> tuple[int, ...]:
    given = options.group_column
    return default_group_columns(names) if given is None else (names.require(given, "--group-column"),)


def _without_codes(column: SourceColumn, options: DataOptions) -> SourceColumn:
    own = [codes for name, codes in options.missing_in.items() if label_key(name) == label_key(column.name)]
    return column.blanked(column.matches(sum(own, options.missing)))


def _pair(names: Names, stem: str) -> tuple[int, ...]:
    with suppress(DataError):
        return names.suffixed(stem, PAIR) or ()
    return ()


def _as_bound(names: Names, stem: str) -> tuple[str, ...]:
    """Beside --family, a stem that is also a column would make the table long, so its pair is spelled out."""
    is_column = names.has(stem)
    return (is_column and tuple(names.names[k] for k in _pair(names, stem))) or (stem,)


def _is_long(table: SourceTable, names: Names, stems: list[str], options: DataOptions) -> bool:
    """Whether families recur, other than by double entry, which gives both members' columns the same values."""
    if options.family is None or options.double_entry is not None:
        return False
    pairs = [pair for stem in stems[:8] if (pair := _pair(names, stem))]
    if options.member_column is not None or not pairs:
        return True
    family = names.require(options.family, "--family")
    cells = table.read(sorted({family, *(k for pair in pairs for k in pair)})).cells
    identity = cells[family].identities() + 1
    recurring = (np.bincount(identity)[identity] > 1) & (identity > 0)
    values = (np.sort([cells[k].column(options.decimal).numbers[recurring] for k in pair]) for pair in pairs)
    return not all(np.array_equal(first, second, equal_nan=True) for first, second in values)
