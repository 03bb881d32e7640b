"""From one row a person to families."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.data.column import Cells
from twinlang.data.grouping import BLANK, OTHER, Grouping
from twinlang.data.occurrences import occurrence_numbers
from twinlang.data.requirements import Requirements
from twinlang.data.roles import Roles
from twinlang.data.rows import Rows
from twinlang.data.wording import counted, listing
from twinlang.errors import DataError


@dataclass(frozen=True)
class PersonRows:
    """The rows in use. Families are in the order of their identifiers."""

    rows: Rows
    family: Ints
    """For each row."""
    group: Ints
    """For each family."""
    roles: Roles
    identifiers: Cells
    warnings: tuple[str, ...]

    def seats(self, values: Sequence[Floats], required: Requirements) -> Ints:
        """Members by families: an index into the rows, or -1 for an absent member. `values` hold each row's data."""
        seats = np.full((len(required.members), len(self.group)), -1)
        role = self.roles.role[self.rows.index]
        for k, members in enumerate(self.roles.members):
            own = np.flatnonzero(role == k)
            turn = occurrence_numbers(self.family[own])
            if own.size and turn.max() >= len(members):
                raise self._crowded(own, own[(turn >= len(members)).argmax()], [required.members[m] for m in members])
            block = np.full((len(self.group), len(members)), -1)
            block[self.family[own], turn] = own
            seats[list(members)] = (self._in_order(block, values) if len(members) > 1 else block).T
        return seats

    def _in_order(self, block: Ints, values: Sequence[Floats]) -> Ints:
        """An order within each family that depends neither on the order of rows nor on who scores higher.

        Sorting by value removes the first. It would give the first member the lower mean, so a fixed shuffle follows.
        """
        keys = [own[block] for own in reversed(values)]
        if self.roles.column is not None:
            keys.append(self.roles.column.numbers[self.rows.index][block])
        block = np.take_along_axis(block, np.lexsort([*keys, block < 0]), axis=1)
        lots = np.random.default_rng(0).random(block.shape) + (block < 0)
        return np.take_along_axis(block, lots.argsort(), axis=1)

    def _crowded(self, own: Ints, row: int, members: list[str]) -> DataError:
        relatives = own[self.family[own] == self.family[row]]
        return DataError(
            f"{self.rows.source}: family {self.identifiers.text(self.rows.index[row])} has {len(relatives)} rows "
            f"({listing(map(self.rows.place, relatives), 6)}) for {' and '.join(members)}. Remove repeated rows, "
            "choose one visit with --where, or say which rows are which members with --member-column and --member."
        )


def gather_people(rows: Rows, identity: Ints, identifiers: Cells, grouping: Grouping, roles: Roles) -> PersonRows:
    """`identity` ranks each row's family among the `identifiers`."""
    rows = rows.keep(identity[rows.index] >= 0, f"{identifiers.name} is missing")
    if roles.column is not None:
        rows = rows.keep(roles.column.filled()[rows.index], f"{roles.column.name} is missing")
    rows.require_some()
    family, label = identity[rows.index], grouping.index[rows.index]
    seated, named = roles.role[rows.index] >= 0, roles.named[rows.index]
    group = np.full(identity.max() + 1, BLANK)
    known = seated & (label >= 0)
    group[family[known]] = label[known]
    ours = group[family]
    foreign = seated & (label == OTHER) & (ours >= 0)
    conflict = (known & (label != ours)) | (foreign & named)
    if foreign.any():
        # Beside a full family, a row of another group is a further relative. If there is none such, it is an error.
        full = np.bincount(family, weights=known)[family] >= sum(map(len, roles.members))
        if not (foreign & full).any():
            conflict |= foreign
        foreign &= ~full
    if conflict.any():
        raise _conflict(rows, family, int(conflict.argmax()), identifiers, grouping)
    blank = seated & ~named & (label == BLANK) & (ours >= 0)
    warnings = [
        f"In {counted(int(cases.sum()), 'row')} of families that are used, such as {rows.place(cases.argmax())}, "
        f"{grouping.reasons[code]}. {fate}. If that is wrong, correct the file or choose the rows with --where."
        for code, cases, fate in (
            (OTHER, foreign, "They are left out, and the rest of the family stays"),
            (BLANK, blank, "They are taken as members of their family, in its group"),
        )
        if cases.any()
    ]
    rows = rows.keep(label != OTHER, grouping.reasons[OTHER])
    if roles.column is not None:
        rows = rows.keep(roles.role[rows.index] >= 0, f"{roles.column.name} is in no --member")
    rows = rows.keep(group[identity[rows.index]] >= 0, grouping.reasons[BLANK])
    used = group >= 0
    return PersonRows(
        rows, (np.cumsum(used) - 1)[identity[rows.index]], group[used], roles, identifiers, tuple(warnings)
    )


def _conflict(rows: Rows, family: Ints, row: int, identifiers: Cells, grouping: Grouping) -> DataError:
    column = grouping.column
    assert column is not None
    relatives = [r for r in np.flatnonzero(family == family[row]) if grouping.index[rows.index[r]] != BLANK]
    labels = listing((f"{column.label(rows.index[r])} on {rows.place(r)}" for r in relatives), 6)
    return DataError(
        f"{rows.source}: family {identifiers.text(rows.index[row])} has conflicting {column.name}: {labels}. "
        "Correct it, or leave the family out with --where. If a label marks a relative and not a group, "
        f"declare it with --missing {column.name}=LABEL."
    )
