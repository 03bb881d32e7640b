"""Pairs that are entered twice, once in each order.

Rows are sorted into cells by their group and their two members' values, whichever comes first. With coarse scores
many rows mirror each other by chance, but then as many repeat each other in the same order. Double entry shows as
more mirrored than repeated rows, or as cells that all hold the two orders exactly equally often.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.column import Cells
from twinlang.data.occurrences import occurrence_numbers
from twinlang.data.options import GENUINE, KEEP_ONE
from twinlang.data.rows import Rows
from twinlang.errors import DataError

_LOG_CHANCE = math.log(1e-6)
_EXCESS_IN_SDS = 4.5
_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_CURE = f"Double entry makes standard errors too small. Keep one row of each pair with --double-entry {KEEP_ONE}"


@dataclass(frozen=True)
class _Pairs:
    cell: Ints
    order: Ints
    """For each row: 1 or 2 for the two orders, and 0 where the members' values are the same."""
    counts: Ints
    """Orders by cells."""

    @staticmethod
    def of(group: Ints, traits: Sequence[Floats]) -> _Pairs:
        first, second = _row_hashes(group, traits)
        cell, distinct = pd.factorize(first + second)
        order = (first > second) + 2 * (first < second)
        return _Pairs(
            cell, order, np.bincount(order * len(distinct) + cell, minlength=3 * len(distinct)).reshape(3, -1)
        )

    @property
    def balanced(self) -> bool:
        same, one, other = self.counts
        return bool((one == other).all() and not (same % 2).any())

    def coincidences(self) -> tuple[float, float]:
        """How many pairs of rows mirror each other, and how many repeat each other."""
        _, one, other = self.counts
        return float(one @ other), float(one @ (one - 1) + other @ (other - 1)) / 2

    def double_entered(self) -> bool:
        mirrored, repeated = self.coincidences()
        if mirrored - repeated > _EXCESS_IN_SDS * math.sqrt(mirrored + repeated):
            return True
        if not mirrored or not self.balanced:
            return False
        same, one, _ = self.counts
        log_chance = -np.log(np.pi * one[one > 0]).sum() / 2 - math.log(2) * np.count_nonzero(same)
        half = len(self.cell) // 2
        in_step = (self.cell[::2] == self.cell[1::2]).all() and (
            self.order[::2] + self.order[1::2] == 3
        ).sum() == one.sum()
        in_halves = (self.cell[:half] == self.cell[half:]).all()
        return bool(log_chance < _LOG_CHANCE or (half >= 5 and in_halves) or (one.sum() >= 10 and in_step))

    def copied(self) -> bool:
        """Whether every row occurs an even number of times, among too many kinds of row for that to be chance."""
        return not (self.counts & 1).any() and -math.log(2) * int(np.count_nonzero(self.counts)) < _LOG_CHANCE

    def first_entries(self) -> Bools:
        """The k-th row of a cell in one order is the partner of its k-th row in the other; the earlier is kept."""
        turn = occurrence_numbers(3 * self.cell + self.order)
        couple = np.where(self.order == 0, turn // 2, turn)
        return occurrence_numbers(self.cell * len(turn) + couple) == 0


def single_entries(
    group: Ints, traits: Sequence[Floats], covariates: Sequence[Floats], rows: Rows, choice: str | None
) -> Bools | None:
    """The rows to keep, or None for all. Each array has a row for each of at least two members."""
    if choice == GENUINE:
        return None
    pairs = _Pairs.of(group, traits)
    # Coarse scores may balance by chance; then the covariates, or the user's word, decide.
    if not pairs.double_entered() and not (
        pairs.balanced and (choice == KEEP_ONE or _Pairs.of(group, [*traits, *covariates]).double_entered())
    ):
        if pairs.copied():
            raise DataError(
                f"{rows.source}: every row occurs twice, as in double entry. Remove the copies, or keep one row of "
                f"each family with --family COLUMN --double-entry {KEEP_ONE}. "
                f"If they are different families, say --double-entry {GENUINE}."
            )
        return None
    if choice != KEEP_ONE:
        _, one, other = pairs.counts
        row = int(((one * other > 0)[pairs.cell]).argmax())
        mirror = int(((pairs.cell == pairs.cell[row]) & (pairs.order != pairs.order[row])).argmax())
        raise DataError(
            f"{rows.source} looks double-entered: {2 * np.minimum(one, other).sum():,} of {len(group):,} rows repeat "
            f"another with the members swapped, such as {rows.place(row)} and {rows.place(mirror)}. {_CURE}. "
            f"If they are different families, say --double-entry {GENUINE}."
        )
    detailed = _Pairs.of(group, [*traits, *covariates])
    # Where only some pairs are entered twice, a row that mirrors another by chance would be lost.
    if not detailed.balanced:
        raise DataError(
            f"--double-entry {KEEP_ONE}: the values in {rows.source} do not tell which rows are the same pair. "
            "Name the family identifier with --family, or choose the rows with --where."
        )
    return detailed.first_entries()


def one_row_a_family(
    family: Ints, identifiers: Cells, group: Ints, traits: Sequence[Floats], rows: Rows, choice: str | None
) -> Bools | None:
    """The rows to keep of wide data in which an identifier recurs, or None if none does."""
    family = np.where(family < 0, family.max() + 1 + np.arange(len(family)), family)
    _, first, own = np.unique(family, return_index=True, return_inverse=True)
    earlier = first[own]
    kept = earlier == np.arange(len(family))
    if kept.all() or choice == GENUINE:
        return None
    cell = _Pairs.of(group, traits).cell
    differing = cell != cell[earlier]
    if not differing.any() and choice == KEEP_ONE:
        return kept
    row = int(differing.argmax() if differing.any() else kept.argmin())
    start = f"family {identifiers.text(rows.index[row])} is also on {rows.place(earlier[row])}"
    if differing.any():
        raise rows.error(
            row,
            f"{start}, with other values, though each row holds a whole family. Choose one row of each with --where. "
            "If there is one row a person, name each variable's one column with --bind.",
        )
    raise rows.error(row, f"{start}, so the data are double-entered. {_CURE}.")


def _row_hashes(group: Ints, variables: Sequence[Floats]) -> NDArray[Any]:
    """A 64-bit hash of each of the first two members' values."""
    state = (group.astype(np.uint64) + np.uint64(1)) * _ODD_FACTOR
    for values in variables:
        pair = values[[0, min(1, len(values) - 1)]]
        state = state ^ np.where(np.isnan(pair), np.inf, pair + 0.0).view(np.uint64)
        for _ in range(2):
            state = (state ^ (state >> np.uint64(32))) * _ODD_FACTOR
    return state
