"""The likelihood family by family. It serves every model, and gives each family's own score.

The information is estimated by the scores' sum of squares (BHHH: Berndt, Hall, Hall and Hausman 1974), and the Hessian
by differences of the exact gradient. Families with the same data are computed once.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from twinlang.algebra.layouts import GroupLayout, LikelihoodLayout
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.batches import Batch, Contribution
from twinlang.estimators.pooled import narrowest_pivot
from twinlang.estimators.quadrature import IntegratedBatch, finest, node_count
from twinlang.estimators.sweep import chunk_length
from twinlang.observed.group_data import GroupData, patterns, runs
from twinlang.observed.units import Units
from twinlang.optimise.differences import differenced_hessian
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective


class FamilyLikelihood(Objective):
    """`level` is the fineness of the quadrature, where the model needs one: for all families, or for each."""

    has_quick_hessian = False
    noise = 1e-8

    def __init__(self, layout: LikelihoodLayout, families: Families, units: Units, level: int | Ints = 0) -> None:
        self._layout, self._units, self.levels = layout, units, np.zeros(len(families), dtype=int) + level
        """For each family, as far as it can afford what was asked."""
        self._centres = units.inputs(layout.coefficients.paths.inputs, {})
        self.roughness = float((1e-3 / 5.0**self.levels).sum()) if layout.integrates else 0.0
        self._batches: list[Batch] = []
        self.rows = 0
        """How many densities one evaluation takes."""
        self._copy_of = np.empty(len(families), dtype=int)
        """For each family, the one that is computed in its place because their data are the same."""
        for index, group in enumerate(layout.groups):
            which = (families.group == index).nonzero()[0]
            if len(which):
                part = GroupData.of(families, which, group.columns, (group.mean, group.covariance), units)
                for block in (group.mean, group.covariance):
                    if not block.terms.involved and not layout.integrates:
                        part.fixed_terms(block, units)
                self._batches += self._divide(group, self._distinct(part))
        ordinal = sum(column.name in layout.thresholds for column in layout.groups[0].columns)
        self.size = self.rows * len(layout.groups[0].columns) ** 2 * 5**ordinal
        self.levels = self.levels[self._copy_of]
        self._order = np.concatenate([batch.families.which for batch in self._batches])
        self._counts = np.bincount(self._copy_of, families.weights, len(families))[self._order]

    def _distinct(self, part: GroupData) -> GroupData:
        order, starts = runs(np.array([*part.values, *patterns(part.seen), *part.data.values()]))
        self._copy_of[part.which[order]] = part.which[order[starts]].repeat(np.diff(starts, append=len(order)))
        return part.take(order[starts])

    def _divide(self, group: GroupLayout, part: GroupData) -> Iterator[Batch]:
        stand_ins = np.array([group.columns.index(column) for column in group.stand_ins], dtype=int)
        kinds = 2 ** np.arange(len(stand_ins)) @ part.seen[stand_ins] + 2 ** len(stand_ins) * self.levels[part.which]
        for kind in np.unique(kinds):
            alike = part.take(kinds == kind)
            hidden = [*stand_ins[~alike.seen[stand_ins, 0]].tolist(), *range(len(part.values), len(group.columns))]
            level = min(int(self.levels[alike.which[0]]), finest(len(hidden))) if hidden else 0
            self.levels[alike.which], nodes = level, node_count(len(hidden), level) if hidden else 1
            self.rows += nodes * len(alike)
            length = max(chunk_length(len(group.columns)) * (6 if hidden else 1) // nodes, 1)
            for start in range(0, len(alike), length):
                arguments = (group, self._layout.thresholds, self._units, alike.take(slice(start, start + length)))
                yield IntegratedBatch(*arguments, hidden, level) if hidden else Batch(*arguments)

    def _contributions(self, theta: Floats, basis: Floats) -> Iterator[Contribution | None]:
        expansion = self._layout.coefficients.at(theta, self._centres, basis)
        return (batch.evaluate(theta, basis, expansion) for batch in self._batches)

    def _distinct_families(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
        values, scores = [], []
        for part in self._contributions(theta, basis):
            if part is None or not np.isfinite(part.values.sum() + part.scores.sum()):
                return None
            values.append(part.values)
            scores.append(part.scores)
        return np.concatenate(values), np.concatenate(scores)

    def by_family(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
        """Minus twice each family's log-likelihood, and its gradient."""
        if (found := self._distinct_families(theta, basis)) is None:
            return None
        place = np.empty(len(self._copy_of), dtype=int)
        place[self._order] = np.arange(len(self._order))
        return found[0][place[self._copy_of]], found[1][place[self._copy_of]]

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        if (found := self._distinct_families(theta, basis)) is None:
            return IMPOSSIBLE
        values, scores = found
        gradient, information = self._counts @ scores, (scores.T * self._counts) @ scores / 2
        hessian = self._hessian(theta, basis, gradient) if curvature == "observed" else information
        return Evaluation(float(self._counts @ values), gradient, hessian, information)

    def _hessian(self, theta: Floats, basis: Floats, gradient: Floats) -> Floats:
        def gradient_at(point: Floats) -> Floats | None:
            found = self.evaluate(point, basis)
            return found.gradient if found.value < np.inf else None

        return differenced_hessian(gradient_at, theta, basis, gradient, central=not self._layout.integrates)

    def narrowest(self, theta: Floats) -> float:
        if self._layout.integrates:
            return 1.0
        parts = self._contributions(theta, np.zeros((len(theta), 0)))
        return min(0.0 if part is None else narrowest_pivot(part.pivots) for part in parts)
