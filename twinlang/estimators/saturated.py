"""The saturated model of one group, and the test of a normal likelihood against it.

Each column has a free mean, with a free slope for each covariate term that the model gives it. Each pair of columns has
a free covariance.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.estimators.pooled_families import PooledFamilies
from twinlang.observed.group_data import GroupData
from twinlang.observed.sufficient import SufficientStatistics, pool
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum, minimise

_RIDGE = 1e-10
"""Added to the information, as a share of its largest entry, since a pair never seen together has none."""


class _Itself(NamedTuple):
    """Coefficients that are the parameters themselves, after the zero in slot 0."""

    values: Floats
    jacobian: Floats

    @classmethod
    def at(cls, theta: Floats, basis: Floats) -> _Itself:
        return cls(np.append(0.0, theta), np.insert(basis, 0, 0.0, axis=0))

    def values_at(self, theta: Floats) -> Floats:
        return np.append(0.0, theta)

    def weighted_hessian(self, weights: Floats) -> float:
        return 0.0


class Saturated:
    """Its parameters are the coefficients of the `means`, as (columns, terms), then the `covariances`, as (rows,
    columns).

    `centres` and `scales` are columns. `terms` says which terms each column's mean has, besides the constant.
    """

    def __init__(
        self, statistics: SufficientStatistics, centres: Floats, scales: Floats, terms: Bools | None = None
    ) -> None:
        size = len(centres)
        self._centres, self._scales = centres, scales
        present = np.zeros((size, 1), dtype=bool) if terms is None else terms.copy()
        present[:, 0] = True
        self.means, self.covariances = present.nonzero(), np.triu_indices(size)
        numbers = np.arange(1, present.sum() + len(self.covariances[0]) + 1)
        mean_slots, covariance_slots = np.zeros(present.shape, dtype=int), np.zeros((size, size), dtype=int)
        mean_slots[self.means] = numbers[: present.sum()]
        covariance_slots[self.covariances] = covariance_slots.T[self.covariances] = numbers[present.sum() :]
        self._statistics = replace(statistics, mean_slots=mean_slots, covariance_slots=covariance_slots[..., None])
        self.objective = PooledLikelihood(_Itself.at, [self._statistics], centres, scales)
        term_sizes = np.sqrt((statistics.mean_terms**2).sum(1) / statistics.counts.sum())
        columns, which_terms = self.means
        mean_units = scales[columns, 0] / np.where(term_sizes > 0, term_sizes, 1)[which_terms]
        self.units = np.concatenate([mean_units, (scales * scales.T)[self.covariances]])
        """Each parameter's natural size."""

    @classmethod
    def of(cls, data: GroupData, centres: Floats, scales: Floats) -> Saturated:
        ones, no_slots = np.ones((1, len(data))), np.zeros(0, dtype=int)
        return cls(pool(data, no_slots, ones, no_slots, ones), centres, scales)

    def fit(self, start: Floats) -> Optimum:
        """Fisher scoring comes first: with many values missing, the Hessian far from the optimum leads astray."""
        theta, basis = start, np.diag(self.units)
        point = self.objective.evaluate(theta, basis, "expected")
        for _ in range(200):  # with step halving
            ridge = _RIDGE * point.curvature.diagonal().max() * np.eye(len(theta))
            step = -np.linalg.solve(point.curvature + ridge, point.gradient)
            for share in 0.5 ** np.arange(12):
                trial = self.objective.evaluate(theta + share * self.units * step, basis, "expected")
                if trial.value < point.value:
                    break
            gained = point.value - trial.value
            if gained > 0:
                theta, point = theta + share * self.units * step, trial
            if not gained > 0.01:
                break
        return minimise(self.objective, Space.unconstrained(basis), theta, limit=80)

    def information(self, theta: Floats) -> Floats:
        """Expected, of the log-likelihood, by parameters in their `units`."""
        return self.objective.evaluate(theta, np.diag(self.units), "expected").curvature / 2

    def scores(self, theta: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Some families at a time, with the gradients of their log-likelihoods by parameters in their `units`."""
        families = PooledFamilies(_Itself.at, [self._statistics], self._centres, self._scales)
        for part in families.parts(theta, np.diag(-self.units / 2)):
            assert part is not None
            yield part.which, part.scores
