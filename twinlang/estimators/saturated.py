"""The saturated model of one group: a free mean for every column, and a free covariance for every pair of them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.observed.group_data import GroupData
from twinlang.observed.sufficient import SufficientStatistics, pool
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum, minimise


class _Itself(NamedTuple):
    """Coefficients that are the parameters themselves, after the zero in slot 0."""

    values: Floats
    jacobian: Floats

    @classmethod
    def at(cls, theta: Floats, basis: Floats) -> _Itself:
        return cls(np.append(0.0, theta), np.insert(basis, 0, 0.0, axis=0))

    def weighted_hessian(self, weights: Floats) -> float:
        return 0.0


class Saturated:
    """Its parameters are the `entries`: (a,) is a mean and (a, b) a covariance. `centres` and `scales` are columns."""

    def __init__(self, statistics: SufficientStatistics, centres: Floats, scales: Floats) -> None:
        size = len(centres)
        pairs = [(a, b) for a in range(size) for b in range(a, size)]
        self.entries: list[tuple[int, ...]] = [*((a,) for a in range(size)), *pairs]
        slots = np.zeros((size, size, 1), dtype=int)
        for number, (a, b) in enumerate(pairs, size + 1):
            slots[a, b] = slots[b, a] = number
        own = replace(statistics, mean_slots=np.arange(1, size + 1)[:, None], covariance_slots=slots)
        self.objective = PooledLikelihood(_Itself.at, [own], centres, scales)
        self._space = Space.unconstrained(np.diag([scales[list(entry)].prod() for entry in self.entries]))
        jointly_seen = 1.0 * statistics.seen @ statistics.seen.T > 0
        self.shown = [number for number, entry in enumerate(self.entries) if jointly_seen[entry[0], entry[-1]]]
        """The entries that some family shows. The others do not count as statistics."""

    @classmethod
    def of(cls, data: GroupData, centres: Floats, scales: Floats) -> Saturated:
        ones, no_slots = np.ones((1, len(data))), np.zeros(0, dtype=int)
        return cls(pool(data, no_slots, ones, no_slots, ones), centres, scales)

    def fit(self, start: Floats) -> Optimum:
        return minimise(self.objective, self._space, start, limit=80)
