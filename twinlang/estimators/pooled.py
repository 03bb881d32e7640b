"""The normal likelihood with missing values, with its exact gradient and Hessian, from sufficient statistics.

With W the inverse covariance of a pattern of n families, u = W (y - mean) for each of its rows, and U the sum of u u':

    d(-2LL)  = tr((nW - U) dS) - 2 u' dm
    d2(-2LL) = tr(W dS (2U - nW) dS) + 4 dm' W dS u + 2 dm' W dm

Under moderation every family is a pattern of its own, and a loop over them would be slow. But the mean and covariance
are sums of coefficients times terms. For `P = mu + (a + b*M)*A + e*E`, twin 1's variance is

    (a^2 + e^2) * 1  +  2ab * M1  +  b^2 * M1^2

with three coefficients, which hold the parameters, and three terms, which hold the data. The derivative by the
coefficient of M1 in entry (1, 1) is then the sum over families of (nW - U)[1, 1] * M1. All such sums at once are one
matrix product: entries by families, times families by terms. So are those of the Hessian. `pooled_sums` takes the
products, and `pooled_places` says where in them each coefficient finds its own derivatives.

Paths that differ among 20 sites give thousands of coefficients for a few dozen parameters. The Hessian by coefficients
would then be huge, so the gradient is differentiated along the parameters instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Protocol

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimators.gaps import shortcut_for
from twinlang.estimators.pooled_places import places_for
from twinlang.estimators.pooled_sums import Chunk, MomentCoefficients, Sums
from twinlang.estimators.sweep import LOG_2PI, chunk_length
from twinlang.observed.sufficient import SufficientStatistics, merge
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective

_SMALL = 300_000
"""Multiplications in a Hessian, below which calling NumPy once for each group costs more than merging them."""
_LONGER_WITH_GAPS = 12
"""Patterns with a shortcut are not swept whole, so that many more of them can be taken at once."""
ROWS_AS_A_PATTERN = 4
"""So many rows take about the room of one pattern, whose inverse needs several arrays of its size."""
_ELEMENTWISE = 20
"""How many multiplications in a matrix product take the time of one in many small matrices."""


class Differentiated(Protocol):
    """The coefficients at a point, with their derivatives along a basis."""

    @property
    def values(self) -> Floats: ...

    @property
    def jacobian(self) -> Floats: ...

    def values_at(self, theta: Floats) -> Floats: ...

    def weighted_hessian(self, weights: Floats) -> Floats | float: ...


class PooledGroup:
    """Works in standard units. `weights` turn a coefficient's derivative into those."""

    def __init__(self, statistics: SufficientStatistics, centres: Floats, scales: Floats) -> None:
        size, mean_slots, covariance_slots = len(scales), statistics.mean_slots, statistics.covariance_slots
        self.places = places = places_for(mean_slots, covariance_slots)
        self._width = mean_slots.size + len(places.upper[0]) * covariance_slots.shape[2]
        """Of the sums' matrix products."""
        self.mean_slots, self.covariance_slots = mean_slots, covariance_slots.reshape(size * size, -1)
        self.origin = centres * statistics.constant
        self.scales, self.areas = scales, (scales * scales.T).reshape(-1, 1)
        self.slots = np.concatenate([mean_slots[places.mean], covariance_slots[places.covariance]])
        unit = scales[:, 0]
        column, _ = places.mean
        a, b, _ = places.covariance
        self.weights = places.multiplicity / np.concatenate([unit[column], unit[a] * unit[b]])
        shortcut = shortcut_for(statistics.seen) if len(statistics.covariance_terms) == 1 else None
        ends = np.append(0, statistics.lengths.cumsum())
        length = chunk_length(size) * (_LONGER_WITH_GAPS if shortcut else 1)
        work = np.maximum(statistics.lengths / ROWS_AS_A_PATTERN, 1).cumsum()
        stops = np.searchsorted(work, np.arange(length, work[-1], length), "right").tolist()
        self.chunks = [
            Chunk(statistics, slice(start, stop), slice(ends[start], ends[stop]), shortcut)
            for start, stop in pairwise(dict.fromkeys([0, *stops, len(work)]))
        ]
        self.constants = (LOG_2PI + 2 * np.log(unit)) @ statistics.seen
        """Of each pattern's -2 log-density."""
        self._constant = float(self.constants @ statistics.counts)

    def moments(self, coefficients: Floats) -> MomentCoefficients:
        mean = (coefficients[self.mean_slots] - self.origin) / self.scales
        return MomentCoefficients(mean, coefficients[self.covariance_slots] / self.areas)

    def jacobian(self, expansion: Differentiated) -> Floats:
        """Of the coefficients in `slots`."""
        return expansion.jacobian[self.slots] * self.weights[:, None]

    def _moves(self, jacobian: Floats) -> MomentCoefficients | None:
        """The coefficients' changes along each direction, if that is the quicker way to the Hessian."""
        size, directions = len(self.scales), jacobian.shape[1]
        if not 0 < directions * (4 * self._width + 2 * _ELEMENTWISE * size**3) < self._width**2:
            return None
        return MomentCoefficients(
            jacobian.T[:, self.mean_slots] / self.scales, jacobian.T[:, self.covariance_slots] / self.areas
        )

    def evaluate(self, expansion: Differentiated, jacobian: Floats, curvature: Curvature, rough: bool) -> Evaluation:
        """By the coefficients in `slots`, which have this `jacobian`. The curvature has a row for each direction."""
        at, places, total = self.moments(expansion.values), self.places, None
        moves = None if curvature == "none" else self._moves(expansion.jacobian)
        for chunk in self.chunks:
            sums = chunk.sums(at, places, curvature, rough, moves)
            if sums is None:
                return IMPOSSIBLE
            total = sums if total is None else Sums(*map(add, total, sums))
        assert total is not None
        value = total.value + self._constant
        gradient = np.concatenate(
            [-2 * total.by_mean.take(places.by_mean), total.by_covariance.take(places.by_covariance)]
        )
        if curvature == "none":
            return Evaluation(value, gradient, NOTHING)
        if moves is None:
            return Evaluation(value, gradient, jacobian.T @ self._hessian(total, curvature))
        of_mean = total.by_mean_along.reshape(len(moves.mean), -1)[:, places.by_mean]
        of_covariance = total.by_covariance_along.reshape(len(moves.mean), -1)[:, places.by_covariance]
        return Evaluation(value, gradient, np.concatenate([-2 * of_mean, of_covariance], axis=1))

    def _hessian(self, total: Sums, curvature: Curvature) -> Floats:
        places, count = self.places.hessian, len(self.places.by_mean)
        hessian = np.zeros((len(self.slots), len(self.slots)))
        means, covariances = slice(count), slice(count, None)
        hessian[means, means] = 2 * total.mean_mean.take(places.mean_mean)
        hessian[covariances, covariances] = sum(map(total.covariance_covariance.take, places.covariance_covariance)) / 4
        if curvature == "observed":
            hessian[means, covariances] = sum(map(total.mean_covariance.take, places.mean_covariance))
            hessian[covariances, means] = hessian[means, covariances].T
        return hessian


def merged_if_small(groups: Sequence[SufficientStatistics]) -> Sequence[SufficientStatistics]:
    rows = sum(len(group.counts) + group.values.shape[1] / ROWS_AS_A_PATTERN for group in groups)
    width = sum(group.mean_slots.size + group.covariance_slots.size / 2 for group in groups)
    return [merge(groups)] if len(groups) > 1 and rows * width**2 < _SMALL else groups


class PooledLikelihood(Objective):
    """`expand` takes the parameters and a basis. `centres` and `scales` are those of the columns."""

    def __init__(
        self,
        expand: Callable[[Floats, Floats], Differentiated],
        groups: Sequence[SufficientStatistics],
        centres: Floats,
        scales: Floats,
    ) -> None:
        self._expand, self._rough = expand, False
        self.size = sum(len(group.counts) for group in groups) * len(centres) ** 2
        self._groups = [PooledGroup(group, centres, scales) for group in merged_if_small(groups)]

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion = self._expand(theta, basis)
        value, by_coefficient = 0.0, np.zeros(len(expansion.values))
        hessian, by_both = np.zeros((basis.shape[1],) * 2), []
        for group in self._groups:
            jacobian = NOTHING if curvature == "none" else group.jacobian(expansion)
            part = group.evaluate(expansion, jacobian, curvature, self._rough)
            if not part.value < np.inf:
                return IMPOSSIBLE
            value += part.value
            by_coefficient += np.bincount(group.slots, part.gradient * group.weights, len(by_coefficient))
            if curvature != "none":
                by_both.append(part.curvature)
                hessian += part.curvature @ jacobian
        if curvature == "observed":
            hessian += expansion.weighted_hessian(by_coefficient)
        valley = partial(self._off_the_valley, expansion, by_both) if by_both else None
        return Evaluation(float(value), by_coefficient @ expansion.jacobian, hessian, NOTHING, valley)

    def _off_the_valley(self, expansion: Differentiated, by_both: list[Floats], theta: Floats, step: Floats) -> Floats:
        """The likelihood is nearly quadratic in the coefficients, so a valley bends only as they do."""
        bent = expansion.values_at(theta) - expansion.values - expansion.jacobian @ step
        parts = (each @ (bent[group.slots] * group.weights) for each, group in zip(by_both, self._groups, strict=True))
        return reduce(add, parts)

    def roughly(self) -> Objective:
        """The curvature's matrix product is most of an evaluation, and takes half the time in single precision."""
        other = copy(self)
        other._rough = True
        other.noise = 1e-8  # about the rounding of single precision
        return other

    def narrowest(self, theta: Floats) -> float:
        coefficients = self._expand(theta, np.zeros((len(theta), 0))).values
        ratios = []
        for group in self._groups:
            covariance = group.moments(coefficients).covariance
            ratios += [narrowest_pivot(chunk.swept(covariance)[1]) for chunk in group.chunks]
        return min(ratios)


def narrowest_pivot(pivots: Floats) -> float:
    return float((pivots.min(1) / np.median(pivots, axis=1)).min(initial=1.0))
