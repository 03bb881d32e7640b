"""What all the traits of a scan have in common: the table's other columns, and who sits where in which family.

The table is read once with a stand-in for the trait, whose values are the numbers of their rows. The families that come
back then say where each member's value is to be found, under the very rules by which `fit` reads a table.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.arrange import read_families
from twinlang.data.coding import Coded, Variable, code_continuous, code_ordinal
from twinlang.data.column import Cells
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.families import Families
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements

_NO_CODE = 0.3183
"""Added to a row's number, so that no missing code can be it."""


@dataclass(frozen=True)
class Background:
    """A table without its traits, small enough to send to other processes."""

    source: str
    names: tuple[str, ...]
    cells: Mapping[int, Cells]
    """Those of the columns that are read."""
    places: Sequence[str]
    """Where the user finds each row."""

    def with_trait(self, columns: Sequence[Cells]) -> SourceTable:
        added = [each for each in columns if each.name not in self.names]  # --where may already read them
        cells = {**self.cells, **dict(enumerate(added, len(self.names)))}

        def read(positions: Sequence[int]) -> Extract:
            return Extract({at: cells[at] for at in positions}, len(self.places), self.places.__getitem__)

        return SourceTable(self.source, (*self.names, *(each.name for each in added)), read)


def has_one_row_a_person(table: SourceTable, members: Sequence[str], options: DataOptions) -> bool:
    """`fit` goes by the trait's name, which a pattern leaves open: roi1 and roi2 may be two traits or two twins."""
    if options.pedigree or options.member_column or len(members) == 1:
        return True
    if options.family is None or options.double_entry:
        return False
    at = Names(table).require(options.family, "--family")
    identities = table.read([at]).cells[at].identities()
    return bool(np.bincount(identities + 1)[1:].max(initial=0) > 1)


class StandIn:
    """The whole table with the stand-in as further columns. It remembers which of its own are read."""

    def __init__(self, table: SourceTable, width: int, is_ordinal: bool) -> None:
        self._table, self._first = table, table.read([0])
        self.rows = self._first.rows
        numbers = np.arange(width * self.rows).reshape(width, -1)
        if is_ordinal:  # such a trait is always read afresh, and its stand-in need only be possible
            numbers = np.random.default_rng(0).integers(0, 2, numbers.shape)
        self.columns = [Cells(f"(scanned {at + 1})", own + _NO_CODE) for at, own in enumerate(numbers)]
        self.names = tuple(each.name for each in self.columns)
        self.read_cells: dict[int, Cells] = {}
        self.table = replace(table, names=table.names + self.names, read=self._read)

    def _read(self, positions: Sequence[int]) -> Extract:
        count = len(self._table.names)
        if unread := [at for at in positions if at < count and at not in self.read_cells]:
            self.read_cells |= self._table.read(unread).cells
        cells = self.read_cells | dict(enumerate(self.columns, count))
        return replace(self._first, cells={at: cells[at] for at in positions})

    def background(self, traits: set[int]) -> Background:
        """Without the columns of `traits`, except those that something else reads."""
        names = self._table.names
        kept = [at for at in range(len(names)) if at in self.read_cells or at not in traits]
        cells = {new: self.read_cells[old] for new, old in enumerate(kept) if old in self.read_cells}
        places = [self._first.place(row) for row in range(self.rows)]
        return Background(self._table.source, tuple(names[at] for at in kept), cells, places)


def _coded(scanned: str, required: Requirements, variable: Variable, options: DataOptions) -> Coded:
    if variable.name == scanned:
        return Coded(np.array([column.numbers for column in variable.columns]))
    return (code_ordinal if variable.name in required.ordinal else code_continuous)(variable, options)


def seated(table: SourceTable, variable: str, required: Requirements, options: DataOptions) -> Families:
    """Of a table in which `variable` is bound to the stand-in."""
    return read_families(table, required, options, partial(_coded, variable, required))


def values_in(seats: Floats, numbers: Floats) -> Floats:
    """Members by traits by families, from the stand-in's values and a block's numbers."""
    values = np.empty((len(seats), numbers.shape[1], seats.shape[1]))
    for member, (own, seat) in enumerate(zip(values, seats, strict=True)):
        rows = np.nan_to_num(seat).astype(np.intp) % numbers.shape[2]
        np.take(numbers[member % len(numbers)], rows, axis=1, out=own, mode="clip")
        own[:, np.isnan(seat)] = np.nan
    return values
