"""The second stage of WLSMV: the correlation of two residuals, from the families that have both.

It is polychoric (Olsson 1979), polyserial (Olsson, Drasgow and Dorans 1982) or Pearson's. Each solves an equation in
which the margins are held at their estimates, and its influence allows for that (Muthén 1984).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.rectangles import rectangle
from twinlang.estimators.wlsmv.margins import Margin, log_slopes

FEWEST_PAIRS = 10
"""Families with both values, below which a correlation's sampling variance cannot be estimated."""
_EDGE = float(np.arctanh(0.998))
_CONVERGED = 1e-7
"""In Fisher's z."""


class _Scores(NamedTuple):
    """Of each kind of pair: by the correlation, and by each margin's bounds."""

    own: Floats
    by_bounds: tuple[Floats, Floats]


def _polychoric(first: Floats, second: Floats, r: float) -> _Scores:
    lower, upper = np.stack([first, second], axis=1)
    found = rectangle(lower, upper, np.array([[1.0, r], [r, 1.0]])[..., None])
    chance = np.maximum(found.probability, 1e-300)
    by_first, by_second = np.stack([found.by_lower, found.by_upper], axis=1) / chance
    return _Scores(2 * found.by_covariance[0, 1] / chance, (by_first, by_second))


def _polyserial(bounds: Floats, residuals: Floats, r: float) -> _Scores:
    """From the chance of the category, given the continuous value."""
    spread = np.sqrt(1 - r * r)
    by_bounds = log_slopes((bounds - r * residuals) / spread) / spread
    by_r = (r * np.where(np.isfinite(bounds), bounds, 0.0) - residuals) / spread**2
    return _Scores((by_bounds * by_r).sum(0), (by_bounds, -r * by_bounds.sum(0, keepdims=True)))


def _scores(first: Floats, second: Floats, r: float) -> _Scores:
    """From the two margins' bounds."""
    if len(first) == len(second) == 1:
        return _Scores((first * second - r * (first**2 + second**2) / 2)[0], (0 * first, 0 * second))
    if len(first) == len(second):
        return _polychoric(first, second, r)
    if len(first) == 2:
        return _polyserial(first, second, r)
    own, (by_second, by_first) = _polyserial(second, first, r)
    return _Scores(own, (by_first, by_second))


def _paired(first: Margin, second: Margin, which: slice) -> tuple[Ints, Ints, Ints]:
    """The families that have both values; each one's kind of pair; and, in two rows, the margins' kinds in those."""
    one, other, width = first.kind[which], second.kind[which], second.bounds.shape[1]
    both = ((one >= 0) & (other >= 0)).nonzero()[0]
    keys = one[both] * width + other[both]
    if first.bounds.shape[1] * width <= len(keys):
        occurs = np.bincount(keys) > 0
        distinct, kind = occurs.nonzero()[0], (occurs.cumsum() - 1)[keys]
    else:
        distinct, kind = np.unique(keys, return_inverse=True)
    return both, kind, np.array(np.divmod(distinct, width))


def _solve(first: Floats, second: Floats, counts: Floats, start: float) -> tuple[float, _Scores]:
    """A step of scoring, then secants, on Fisher's z and within a bracket."""
    z, low, high = float(np.arctanh(np.clip(start, -0.95, 0.95))), -_EDGE, _EDGE
    before = None
    for _ in range(60):
        scores = _scores(first, second, np.tanh(z))
        total, fall = counts @ scores.own, counts @ scores.own**2 / np.cosh(z) ** 2
        if before is not None and (before[1] - total) * (z - before[0]) > 0:
            fall = (before[1] - total) / (z - before[0])
        low, high = (z, high) if total > 0 else (low, z)
        step = float(np.clip(total / (fall + 1e-300), -0.5, 0.5))
        if abs(step) < _CONVERGED or high - low < _CONVERGED:
            break
        before = z, total
        z = z + step if low < z + step < high else (low + high) / 2
    return float(np.tanh(z)), scores


def _rough(first: Floats, second: Floats, counts: Floats) -> float:
    """From each residual's expectation within its bounds, corrected for the variance that this loses."""
    one, other = (each[0] if len(each) == 1 else -log_slopes(each).sum(0) for each in (first, second))
    return float(counts.sum() * (counts @ (one * other)) / ((counts @ one**2) * (counts @ other**2)))


def _empty_cells(first: Margin, second: Margin, kinds: Ints) -> tuple[Floats, Floats]:
    """The two margins' bounds, at average covariates, for each pair of categories that no family has."""
    assert first.category is not None and second.category is not None
    is_empty = np.ones((first.category.max() + 1, second.category.max() + 1), dtype=bool)
    is_empty[first.category[kinds[0]], second.category[kinds[1]]] = False

    def typical(margin: Margin, categories: Ints) -> Floats:
        return np.array([margin.bounds[:, margin.category == each].mean(1) for each in categories]).reshape(-1, 2).T

    one, other = is_empty.nonzero()
    return typical(first, one), typical(second, other)


@dataclass(frozen=True)
class PairCorrelation:
    first: Margin
    second: Margin
    estimate: float
    information: float
    through_margins: tuple[Floats, Floats]
    """How the estimate moves with each margin's estimates."""
    has_empty_cell: bool
    added_variance: float
    """From half a family that was put in an empty cell, to keep the estimate off 1 or -1. Otherwise 0."""

    @classmethod
    def of(cls, first: Margin, second: Margin, weights: Floats) -> PairCorrelation:
        both, kind, kinds = _paired(first, second, slice(None))
        counts = np.bincount(kind, weights[both])
        one, other = first.bounds[:, kinds[0]], second.bounds[:, kinds[1]]
        if not first.is_ordinal and not second.is_ordinal:
            information = float(counts @ (one**2 + other**2)[0]) / 2
            unmoved = np.zeros(len(first.estimates)), np.zeros(len(second.estimates))
            return cls(first, second, float(counts @ (one * other)[0]) / information, information, unmoved, False, 0.0)

        start, added = _rough(one, other, counts), 0.0
        estimate, scores = _solve(one, other, counts, start)
        empty = _empty_cells(first, second, kinds) if first.is_ordinal and second.is_ordinal else (one[:, :0],) * 2
        is_two_by_two = all(each.category is not None and each.category.max() == 1 for each in (first, second))
        if empty[0].size and (is_two_by_two or abs(estimate) > 0.995):
            lower, upper = np.stack(empty, axis=1)
            r = np.copysign(0.9, estimate)
            likeliest = [rectangle(lower, upper, np.array([[1, r], [r, 1]])[..., None]).probability.argmax()]
            one, other = np.hstack([one, empty[0][:, likeliest]]), np.hstack([other, empty[1][:, likeliest]])
            counts = np.append(counts, 0.5)
            estimate, scores = _solve(one, other, counts, start)
            added = 0.5 * scores.own[-1] ** 2
        information, real = float(counts @ scores.own**2), slice(kinds.shape[1])
        by_first, by_second = (
            -np.einsum("bpk,bk->p", margin.slopes[..., own], (by_bounds * counts * scores.own)[:, real]) / information
            for margin, own, by_bounds in zip((first, second), kinds, scores.by_bounds, strict=True)
        )
        return cls(
            first, second, estimate, information, (by_first, by_second), bool(empty[0].size), added / information**2
        )

    def direct_influence(self, which: slice) -> Floats:
        """Of each of these families, at weight 1 and with the margins held."""
        both, kind, kinds = _paired(self.first, self.second, which)
        influence = np.zeros(len(self.first.kind[which]))
        if len(both):
            scores = _scores(self.first.bounds[:, kinds[0]], self.second.bounds[:, kinds[1]], self.estimate)
            influence[both] = scores.own[kind] / self.information
        return influence
