"""The normal likelihood with missing values, with its exact gradient and Hessian.

With W the inverse covariance of a cell of n families, u = W (y - mean) for each of its rows, and U the sum of u u':

    d(-2LL)  = tr((nW - U) dS) - 2 u' dm
    d2(-2LL) = tr(W dS (2U - nW) dS) + 4 dm' W dS u + 2 dm' W dm

Since dS and dm are coefficients times terms, each sum over families is one matrix product.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.sweep import LOG_2PI, SMALLEST_VARIANCE, chunk_length, hide_missing, sweep
from twinlang.observed.sufficient import SufficientStatistics, merge
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective

_SMALL = 300_000


class Expansion(Protocol):
    @property
    def values(self) -> Floats: ...
    @property
    def jacobian(self) -> Floats: ...
    def weighted_hessian(self, weights: Floats) -> Floats | float: ...


class _Items:
    """Index tables for the coefficients that are present: the mean's, then the covariance's upper triangle."""

    def __init__(self, mean: Bools, covariance: Bools) -> None:
        size, self.mean_count, self.covariance_count = len(mean), mean.shape[1], covariance.shape[2]
        self.upper = np.triu_indices(size)
        entries = len(self.upper[0])
        packed = np.empty((size, size), dtype=np.int32)
        packed[self.upper] = packed.T[self.upper] = np.arange(entries)
        self.mean = m, k = mean.nonzero()
        self.covariance = a, b, t = (covariance & np.triu(np.ones((size, size), dtype=bool))[..., None]).nonzero()
        self.multiplicity = np.concatenate([np.ones(len(m)), 2.0 - (a == b)])
        self.gradient = (m * self.mean_count + k, packed[a, b] * self.covariance_count + t)

        def place(left: Ints, right: Ints, term: Ints) -> Ints:
            return (term * entries + packed[left, right]).astype(np.int32)

        width, i = entries * self.covariance_count, (slice(None), None)
        self.covariance_pairs = [
            place(one[i], two, t[i]) * width + place(three[i], four, t)
            for one, two, three, four in ((a, b, b, a), (a, a, b, b))
        ]
        self.mixed_pairs = [
            place(m[i], one, t) * (self.mean_count * size) + k[i] * size + two for one, two in ((a, b), (b, a))
        ]
        self.covariance_pairs += [
            place(one[i], two, t[i]) * width + place(three[i], four, t)
            for one, two, three, four in ((b, b, a, a), (b, a, a, b))
        ]
        self.mean_pairs = (k[i] * self.mean_count + k) * entries + packed[m[i], m]


@lru_cache(maxsize=16)
def _items(size: int, mean: bytes, covariance: bytes) -> _Items:
    return _Items(np.frombuffer(mean, bool).reshape(size, -1), np.frombuffer(covariance, bool).reshape(size, size, -1))


class _Chunk:
    """As many cells as are worth handling together."""

    def __init__(self, cells: SufficientStatistics, some: slice, rows: slice) -> None:
        self.mean_terms, self.values = cells.mean_terms[:, rows].copy(), cells.values[:, rows].copy()
        self.covariance_terms, self.counts = cells.covariance_terms[:, some].copy(), 1.0 * cells.counts[some]
        seen, lengths = 1.0 * cells.seen[:, some], cells.lengths[some]
        self.both_seen = None if seen.all() else seen[:, None] * seen
        shared = len(lengths) < self.values.shape[1]
        self.lengths: Ints | None = lengths if shared else None
        self.starts: Ints | None = lengths.cumsum() - lengths if shared else None
        sizes = np.abs(self.covariance_terms).max(1)
        worthwhile = len(lengths) > 100 and sizes.min() > 1e-8 and sizes.max() < 1e8
        self.short_terms = self.covariance_terms.astype(np.float32) if worthwhile else self.covariance_terms
        self.mean_squares = self.by_cell(_outer(self.mean_terms, self.mean_terms))

    def by_cell(self, rows: Floats) -> Floats:
        return rows if self.starts is None else np.add.reduceat(rows, self.starts, axis=-1)

    def swept(self, covariance: Floats) -> tuple[Floats, Floats]:
        size = len(self.values)
        matrix = (covariance @ self.covariance_terms).reshape(size, size, -1)
        hide_missing(matrix, self.both_seen)
        return matrix, sweep(matrix, range(size))

    def sums(
        self, mean: Floats, covariance: Floats, items: _Items, curvature: Curvature, rough: bool
    ) -> list[Any] | None:
        """The value, then the sums from which the gradient and the curvature are read."""
        inverse, pivots = self.swept(covariance)
        if not (narrowest := pivots.min()) > SMALLEST_VARIANCE:
            return None
        inverse *= -1.0 if self.both_seen is None else -self.both_seen
        residuals = self.values - mean @ self.mean_terms
        by_row = inverse if self.lengths is None else inverse.repeat(self.lengths, axis=-1)
        u = np.einsum("abn,bn->an", by_row, residuals)
        packed, scatter = inverse[items.upper], self.by_cell(u[items.upper[0]] * u[items.upper[1]])
        expected = packed if self.lengths is None else packed * self.counts
        value = np.log(pivots).sum(0) @ self.counts + np.vdot(u, residuals)
        sums = [value, u @ self.mean_terms.T, (expected - scatter) @ self.covariance_terms.T]
        if curvature != "none":
            terms = self.short_terms if rough and narrowest > 1e-3 else self.covariance_terms
            other = expected if curvature == "expected" else 2 * scatter - expected
            weighted = _outer(terms, packed)
            both = weighted @ (weighted if other is packed else _outer(terms, other)).T
            sums += [self.mean_squares @ packed.T, both]
            if curvature == "observed":
                sums.append(weighted @ self.by_cell(_outer(self.mean_terms, u)).T.astype(terms.dtype, copy=False))
        return sums


def _outer(left: Floats, right: Floats) -> Floats:
    return (left[:, None] * right.astype(left.dtype, copy=False)).reshape(-1, right.shape[-1])


class _Group:
    def __init__(self, cells: SufficientStatistics, centres: Floats, scales: Floats) -> None:
        size = len(cells.values)
        self.items = items = _items(size, (cells.mean_slots != 0).tobytes(), (cells.covariance_slots != 0).tobytes())
        self.mean_slots, self.covariance_slots = cells.mean_slots, cells.covariance_slots.reshape(size * size, -1)
        self.origin, self.scales, self.areas = centres * cells.constant, scales, (scales * scales.T).reshape(-1, 1)
        self.slots = np.concatenate([cells.mean_slots[items.mean], cells.covariance_slots[items.covariance]])
        unit, (a, b, _) = scales[:, 0], items.covariance
        self.weights = items.multiplicity / np.concatenate([unit[items.mean[0]], unit[a] * unit[b]])
        ends, length = np.append(0, cells.lengths.cumsum()), chunk_length(size)
        self.chunks = [
            _Chunk(cells, slice(start, start + length), slice(ends[start], ends[min(start + length, len(ends) - 1)]))
            for start in range(0, len(cells.counts), length)
        ]
        self.constant = float((LOG_2PI + 2 * np.log(unit)) @ cells.seen @ cells.counts)

    def evaluate(self, coefficients: Floats, curvature: Curvature, rough: bool) -> Evaluation:
        """With derivatives by the items, in standard units."""
        mean = (coefficients[self.mean_slots] - self.origin) / self.scales
        covariance = coefficients[self.covariance_slots] / self.areas
        items, total = self.items, None
        for chunk in self.chunks:
            if (sums := chunk.sums(mean, covariance, items, curvature, rough)) is None:
                return IMPOSSIBLE
            total = sums if total is None else [one + other for one, other in zip(total, sums, strict=True)]
        assert total is not None
        gradient = np.concatenate([-2 * total[1].take(items.gradient[0]), total[2].take(items.gradient[1])])
        if curvature == "none":
            return Evaluation(total[0] + self.constant, gradient, NOTHING)
        hessian, split = np.zeros((len(gradient), len(gradient))), len(items.mean_pairs)
        hessian[:split, :split] = 2 * total[3].take(items.mean_pairs)
        hessian[split:, split:] = sum(total[4].take(pairs) for pairs in items.covariance_pairs) / 4
        if curvature == "observed":
            hessian[:split, split:] = total[5].take(items.mixed_pairs[0]) + total[5].take(items.mixed_pairs[1])
            hessian[split:, :split] = hessian[:split, split:].T
        return Evaluation(total[0] + self.constant, gradient, hessian)


class PooledLikelihood(Objective):
    """`expand` gives the coefficients at a point, with derivatives along a basis."""

    def __init__(
        self,
        expand: Callable[[Floats, Floats], Expansion],
        groups: Sequence[SufficientStatistics],
        centres: Floats,
        scales: Floats,
    ) -> None:
        self._expand, self._rough = expand, False
        cells = sum(len(group.counts) for group in groups)
        width = sum(group.covariance_slots.size for group in groups) / 2
        self.size = cells * len(centres) ** 2
        if len(groups) > 1 and cells * width**2 < _SMALL:
            groups = [merge(groups)]
        self._groups = [_Group(group, centres, scales) for group in groups]

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion = self._expand(theta, basis)
        value, weights, hessian = 0.0, np.zeros(len(expansion.values)), np.zeros((basis.shape[1],) * 2)
        for group in self._groups:
            part = group.evaluate(expansion.values, curvature, self._rough)
            if not part.value < np.inf:
                return IMPOSSIBLE
            value += part.value
            weights += np.bincount(group.slots, part.gradient * group.weights, len(weights))
            if curvature != "none":
                jacobian = expansion.jacobian[group.slots] * group.weights[:, None]
                hessian += jacobian.T @ part.curvature @ jacobian
        if curvature == "observed":
            hessian += expansion.weighted_hessian(weights)
        return Evaluation(float(value), weights @ expansion.jacobian, hessian)

    def roughly(self) -> Objective:
        """The curvature's matrix product is most of an evaluation, and takes half the time in single precision."""
        other = copy(self)
        other._rough, other.noise = True, 1e-8
        return other

    def narrowest(self, theta: Floats) -> float:
        coefficients = self._expand(theta, np.zeros((len(theta), 0))).values
        ratios = []
        for group in self._groups:
            covariance = coefficients[group.covariance_slots] / group.areas
            ratios += [narrowest_pivot(chunk.swept(covariance)[1]) for chunk in group.chunks]
        return min(ratios)


def narrowest_pivot(pivots: Floats) -> float:
    return float((pivots.min(1) / np.median(pivots, axis=1)).min(initial=1.0))
