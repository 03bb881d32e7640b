"""What a table holds, found with no model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinlang.data.binding import default_group_columns
from twinlang.data.coding import distinct_labels
from twinlang.data.column import Column
from twinlang.data.extract import Table
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.sources import Data, open_table
from twinlang.errors import DataError

_PAIR = ("twin1", "twin2")


@dataclass(frozen=True)
class Contents:
    table: Table
    """Pass this to `read_families`, so that the input is read once."""
    groups: tuple[str, ...]
    """The names that `groups` gives, or else the group column's labels. Empty if there is no such column."""
    long: bool
    numeric: Mapping[str, int]
    """The stems (wide) or columns (long) that hold mostly numbers, with how many distinct numbers each holds."""
    text: tuple[str, ...]
    """Those that hold mostly words."""


def table_contents(data: Data, options: DataOptions) -> Contents:
    """Covers every row, whatever `where` says. A stem that matches two sets of columns is passed over."""
    table = open_table(data, options)
    names = Names(table)
    keys = {
        "--group-column": options.group_column,
        "--family": options.family,
        "--member-column": options.member_column,
    }
    given = {flag: names.require(name, flag) for flag, name in keys.items() if name is not None}
    grouping = [given["--group-column"]] if "--group-column" in given else list(default_group_columns(names))
    long = "--family" in given and options.double_entry is None and _recurs(table, given["--family"])
    found: dict[str, tuple[int, ...]]
    if long:
        found = {name: (k,) for k, name in enumerate(table.names) if name and k not in (*given.values(), *grouping)}
    else:
        found = {stem: columns for stem in names.stems() if (columns := _pair_columns(names, stem))}
    wanted = sorted({*grouping, *(k for columns in found.values() for k in columns)})
    cells = table.read(wanted).cells if wanted else {}
    read = {k: own.column(options.decimal).unordered() for k, own in cells.items()}
    read = {k: column.blanked(column.matches(options.missing)) for k, column in read.items()}
    numeric, text = {}, []
    for name, columns in found.items():
        numbers = np.concatenate([read[k].numbers for k in columns])
        numbers = numbers[~np.isnan(numbers)]
        if 2 * len(numbers) < sum(int(read[k].filled().sum()) for k in columns):
            text.append(name)
        elif len(numbers):
            numeric[name] = len(np.unique(numbers))
    groups = tuple(options.groups) or _group_labels([read[k] for k in grouping])
    return Contents(table, groups, long, numeric, tuple(text))


def _recurs(table: Table, family: int) -> bool:
    identity = table.read([family]).cells[family].identities()
    return bool((np.bincount(identity[identity >= 0]) > 1).any())


def _pair_columns(names: Names, stem: str) -> tuple[int, ...] | None:
    try:
        return names.suffixed(stem, _PAIR)
    except DataError:
        return None


def _group_labels(candidates: list[Column]) -> tuple[str, ...]:
    """Words say more than numbers, so a column of words is preferred."""
    best = sorted(candidates, key=lambda column: not (column.words or column.value_labels))[:1]
    return tuple(distinct_labels(best).values())
