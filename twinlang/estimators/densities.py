"""Each family's density under its group's model. Families with the same data are computed once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import methodcaller

import numpy as np

from twinlang.algebra.coefficients import Expansion
from twinlang.algebra.layouts import GroupLayout, LikelihoodLayout
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.estimators.batches import Batch, Contribution
from twinlang.estimators.integrated_batch import IntegratedBatch
from twinlang.estimators.joined_batches import MOST_JOINED, can_join, in_lots, joined_contributions
from twinlang.estimators.quadrature import finest, node_count
from twinlang.estimators.sweep import chunk_length
from twinlang.observed.group_data import GroupData, duplicates, patterns, runs
from twinlang.observed.units import Units

MAX_LIMITS = 4
"""Ordinal or censored values in one family. Each adds a dimension to a normal integral."""
_MOST_HELD = 10_000
"""Families whose scores are held for all the points of a Hessian at once."""
_LONGER_WITH_NODES = 24
"""A node has only a small matrix of its own, so a batch may have this many times as many rows."""


class Densities:
    """`sides` mark the values that are only limits. `levels` are each family's fineness of quadrature."""

    def __init__(
        self, layout: LikelihoodLayout, families: Families, sides: Mapping[str, Ints], units: Units, levels: Ints
    ) -> None:
        self._units, self.levels = units, levels.copy()
        """For each family, as far as it can afford what was asked."""
        self._batches: list[Batch] = []
        self.rows = 0
        """How many densities one evaluation takes."""
        copy_of = np.arange(len(families))
        for index, group in enumerate(layout.groups):
            which = (families.group == index).nonzero()[0]
            if len(which):
                part = GroupData.of(families, which, group.columns, group.blocks, units, sides)
                for block in group.blocks:
                    if not block.terms.involved and not layout.integrates:
                        part.fixed_terms(block, units)
                # Normal families are seldom alike, and are only evaluated here for their scores.
                if not layout.is_plain:
                    limited = () if part.sides is None else part.sides
                    keys = np.array([*part.values, *limited, *patterns(part.seen), *part.data.values()])
                    order, starts = duplicates(keys)
                    copy_of[which[order]] = which[order[starts]].repeat(np.diff(starts, append=len(order)))
                    part = part.take(order[starts])
                self._batches += self._divide(group, part)
        self._lots = in_lots(self._batches)
        self._batches = list(chain.from_iterable(self._lots))
        self.levels = self.levels[copy_of]
        computed = np.concatenate([batch.families.which for batch in self._batches])
        place = np.empty(len(families), dtype=int)
        place[computed] = np.arange(len(computed))
        self.place = place[copy_of]
        """Of each family among the distinct ones."""
        joined = [sum(len(batch.families) for batch in lot) for lot in self._lots if can_join(lot[0])]
        is_small = joined and self.rows < _MOST_HELD
        self.at_once = MOST_JOINED // max(joined) if is_small else 1
        """How many sets of parameters are best evaluated in one call."""
        self.dimensions = max(len(batch.limits.rows) for batch in self._batches)
        if self.dimensions > MAX_LIMITS:
            raise DataError(
                f"A family has {self.dimensions} ordinal or censored values, and maximum likelihood allows "
                f"{MAX_LIMITS}. Model fewer traits or members, or cut the censored traits into ordinal categories."
            )

    def _divide(self, group: GroupLayout, part: GroupData) -> Iterator[Batch]:
        """A batch's families have the same values to integrate over, by the same rule."""
        stand_ins = np.array([group.columns.index(column) for column in group.stand_ins], dtype=int)
        censored = () if part.sides is None else patterns(part.sides != 0)
        kinds = [part]
        if len(censored) or group.nodes or group.stand_ins:
            order, starts = runs(np.array([*part.seen[stand_ins], *censored, self.levels[part.which]]))
            kinds = [part.take(some) for some in np.split(order, starts[1:])]
        for alike in kinds:
            hidden = [*stand_ins[~alike.seen[stand_ins, 0]].tolist(), *range(len(part.values), len(group.columns))]
            level = min(int(self.levels[alike.which[0]]), finest(len(hidden))) if hidden else 0
            self.levels[alike.which], nodes = level, node_count(len(hidden), level) if hidden else 1
            self.rows += nodes * len(alike)
            length = max(chunk_length(len(group.columns)) * (_LONGER_WITH_NODES if hidden else 1) // nodes, 1)
            for start in range(0, len(alike), length):
                arguments = (group, self._units, alike.take(slice(start, start + length)))
                yield IntegratedBatch(*arguments, hidden, level) if hidden else Batch(*arguments)

    def contributions(self, theta: Floats, basis: Floats, expansion: Expansion) -> Iterator[Contribution | None]:
        return (batch.evaluate(theta, basis, expansion) for batch in self._batches)

    def information(self, theta: Floats, basis: Floats, expansion: Expansion, counts: Floats) -> Floats:
        """Of normal families. `counts` are those of the distinct ones."""
        parts = np.split(counts, np.cumsum([len(batch.families) for batch in self._batches[:-1]]))
        pairs = zip(self._batches, parts, strict=True)
        return np.sum([batch.information(theta, basis, expansion, own) for batch, own in pairs], axis=0)

    def distinct(
        self, thetas: Sequence[Floats], basis: Floats, expansions: Sequence[Expansion]
    ) -> list[tuple[Floats, Floats] | None]:
        """At each of `thetas`: minus twice each distinct family's log-density, and its gradient."""
        by_lot = [_contributions(lot, thetas, basis, expansions) for lot in self._lots]
        return [_stacked(chain.from_iterable(parts)) for parts in zip(*by_lot, strict=True)]


def _contributions(
    lot: Sequence[Batch], thetas: Sequence[Floats], basis: Floats, expansions: Sequence[Expansion]
) -> Sequence[Iterable[Contribution | None]]:
    """For each of `thetas`. Batches that are not joined are evaluated only as their results are read."""
    if can_join(lot[0]):
        joined = joined_contributions(lot, thetas, basis, expansions)
        if joined is not None or len(thetas) == 1:
            return joined or [[None]]
    pairs = zip(thetas, expansions, strict=True)
    return [map(methodcaller("evaluate", theta, basis, expansion), lot) for theta, expansion in pairs]


def _stacked(parts: Iterable[Contribution | None]) -> tuple[Floats, Floats] | None:
    values, scores = [], []
    for part in parts:
        if part is None or not np.isfinite(part.values.sum() + part.scores.sum()):
            return None
        values.append(part.values)
        scores.append(part.scores)
    return np.concatenate(values), np.concatenate(scores)
