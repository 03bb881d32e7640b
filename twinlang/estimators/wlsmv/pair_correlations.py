"""The second stage of WLSMV: the correlation of two residuals, from the families that have both.

It is polychoric (Olsson 1979), polyserial (Olsson, Drasgow and Dorans 1982) or Pearson's. Each solves an equation in
which the margins are held at their estimates, and its influence allows for that (Muthén 1984).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.rectangles import Rectangle, rectangle
from twinlang.estimators.wlsmv.margins import Margin, log_slopes

Pair = tuple[Margin, Margin]

FEWEST_PAIRS = 10
"""Families with both values, below which a correlation's sampling variance cannot be estimated."""
_EDGE = float(np.arctanh(0.998))
_CONVERGED = 1e-7
"""In Fisher's z."""
_LARGE = 300
"""Kinds of pair, above which a table is quicker alone, where all its kinds share one correlation."""
_FAMILIES_HELD = 1_000_000
"""Summed over the tables of one stack. This bounds the memory."""


class _Scores(NamedTuple):
    """Of each kind of pair: by the correlation, and by each margin's bounds."""

    own: Floats
    by_first: Floats
    by_second: Floats


def _rectangles(first: Floats, second: Floats, r: Floats) -> Rectangle:
    lower, upper = np.stack([first, second], axis=1)
    return rectangle(lower, upper, np.array([[np.ones_like(r), r], [r, np.ones_like(r)]]))


def _polychoric(first: Floats, second: Floats, r: Floats) -> _Scores:
    found = _rectangles(first, second, r)
    chance = np.maximum(found.probability, 1e-300)
    return _Scores(2 * found.by_covariance[0, 1] / chance, *np.stack([found.by_lower, found.by_upper], axis=1) / chance)


def _polyserial(bounds: Floats, residuals: Floats, r: Floats) -> _Scores:
    """From the chance of the category, given the continuous value."""
    spread = np.sqrt(1 - r * r)
    by_bounds = log_slopes((bounds - r * residuals) / spread) / spread
    by_r = (r * np.where(np.isfinite(bounds), bounds, 0.0) - residuals) / spread**2
    return _Scores((by_bounds * by_r).sum(0), by_bounds, -r * by_bounds.sum(0, keepdims=True))


def _scores(first: Floats, second: Floats, r: Floats) -> _Scores:
    """From the two margins' bounds. Pearson's correlation does not move with the margins, to the first order."""
    if len(first) == len(second) == 1:
        return _Scores((first * second - r * (first**2 + second**2) / 2)[0], 0 * first, 0 * second)
    if len(first) == len(second):
        return _polychoric(first, second, r)
    if len(first) == 2:
        return _polyserial(first, second, r)
    own, by_second, by_first = _polyserial(second, first, r)
    return _Scores(own, by_first, by_second)


class _Table:
    """The kinds of pair that some families have of two values."""

    def __init__(self, first: Margin, second: Margin, weights: Floats, which: slice) -> None:
        one, other, width = first.kind[which], second.kind[which], second.bounds.shape[1]
        self.margins, self.families = (first, second), ((one >= 0) & (other >= 0)).nonzero()[0]
        keys = one[self.families] * width + other[self.families]
        if first.bounds.shape[1] * width <= len(keys):
            occurs = np.bincount(keys) > 0
            distinct, self.kind = occurs.nonzero()[0], (occurs.cumsum() - 1)[keys]
        else:
            distinct, self.kind = np.unique(keys, return_inverse=True)
        self.own_kinds = np.divmod(distinct, width)
        self.bounds = [margin.bounds[:, own] for margin, own in zip(self.margins, self.own_kinds, strict=True)]
        self.counts = np.bincount(self.kind, weights[which][self.families])

    def empty_cells(self) -> tuple[Ints, ...]:
        """The pairs of categories that no family has."""
        first, second = (margin.category for margin in self.margins)
        if first is None or second is None:
            return np.zeros(0, dtype=int), np.zeros(0, dtype=int)
        is_empty = np.ones((first.max() + 1, second.max() + 1), dtype=bool)
        is_empty[first[self.own_kinds[0]], second[self.own_kinds[1]]] = False
        return is_empty.nonzero()

    def add_half_a_family(self, sign: float) -> None:
        """With average covariates, to the empty cell that a strong correlation of this sign makes likeliest."""
        empty = [
            np.array([margin.bounds[:, margin.category == each].mean(1) for each in categories]).T
            for margin, categories in zip(self.margins, self.empty_cells(), strict=True)
        ]
        likeliest = _rectangles(empty[0], empty[1], np.array([np.copysign(0.9, sign)])).probability.argmax()
        self.bounds = [np.column_stack([own, new[:, likeliest]]) for own, new in zip(self.bounds, empty, strict=True)]
        self.counts = np.append(self.counts, 0.5)


class _Stack:
    """Tables of one type, side by side, so that small ones share the cost of each NumPy call."""

    def __init__(self, tables: Sequence[_Table]) -> None:
        self._first, self._second = (np.hstack([each.bounds[side] for each in tables]) for side in (0, 1))
        self._counts, self._sizes = np.hstack([each.counts for each in tables]), [len(each.counts) for each in tables]
        self._starts = np.cumsum(self._sizes) - self._sizes

    def _totals(self, values: Floats) -> Floats:
        return np.add.reduceat(self._counts * values, self._starts)

    def scores(self, correlations: Floats) -> _Scores:
        return _scores(self._first, self._second, correlations.repeat(self._sizes))

    def by_table(self, scores: _Scores) -> Iterator[_Scores]:
        return starmap(_Scores, zip(*(np.split(each, self._starts[1:], axis=-1) for each in scores), strict=True))

    def solve(self) -> tuple[Floats, _Scores]:
        """A step of scoring, then secants, on Fisher's z and within a bracket."""
        one, other = (each[0] if len(each) == 1 else -log_slopes(each).sum(0) for each in (self._first, self._second))
        if len(self._first) == len(self._second) == 1:
            pearson = 2 * self._totals(one * other) / self._totals(one**2 + other**2)
            return pearson, self.scores(pearson)
        # The start is from each residual's expectation within its bounds, corrected for the variance that this loses.
        start = self._totals(np.ones(1)) * self._totals(one * other) / (self._totals(one**2) * self._totals(other**2))
        z, low, high = np.arctanh(start.clip(-0.95, 0.95)), np.full(len(start), -_EDGE), np.full(len(start), _EDGE)
        last_z, last_total = z, np.zeros(len(z))
        for _ in range(60):
            scores = self.scores(np.tanh(z))
            total, fall = self._totals(scores.own), self._totals(scores.own**2) / np.cosh(z) ** 2
            np.divide(last_total - total, z - last_z, out=fall, where=(last_total - total) * (z - last_z) > 0)
            low, high = np.where(total > 0, z, low), np.where(total > 0, high, z)
            trial = z + (total / (fall + 1e-300)).clip(-0.5, 0.5)
            is_done = np.minimum(np.abs(trial - z), high - low) < _CONVERGED
            if is_done.all():
                break
            last_z, last_total = np.where(is_done, last_z, z), np.where(is_done, last_total, total)
            z = np.where(is_done, z, np.where((low < trial) & (trial < high), trial, (low + high) / 2))
        return np.tanh(z), scores


def _stacked(pairs: Sequence[Pair], weights: Floats, which: slice) -> Iterator[dict[int, _Table]]:
    """The tables that hold any family, by their places among the pairs, in sets that make one stack."""
    waiting: dict[tuple[bool, bool], dict[int, _Table]] = defaultdict(dict)
    for place, (first, second) in enumerate(pairs):
        table, kind = _Table(first, second, weights, which), (first.is_ordinal, second.is_ordinal)
        if len(table.counts) > _LARGE:
            yield {place: table}
        elif len(table.counts):
            waiting[kind][place] = table
            if len(waiting[kind]) * len(table.families) > _FAMILIES_HELD:
                yield waiting.pop(kind)
    yield from waiting.values()


class PairCorrelation(NamedTuple):
    estimate: float
    information: float
    through_margins: list[Floats]
    """How the estimate moves with each margin's estimates."""
    has_empty_cell: bool
    added_variance: float
    """From half a family that was put in an empty cell, to keep the estimate off 1 or -1. Otherwise 0."""


def _correlation(table: _Table, estimate: float, scores: _Scores) -> PairCorrelation:
    has_empty_cell, real, added = bool(table.empty_cells()[0].size), len(table.counts), 0.0
    is_two_by_two = all(each.category is not None and each.category.max() == 1 for each in table.margins)
    if has_empty_cell and (is_two_by_two or abs(estimate) > 0.995):
        table.add_half_a_family(estimate)
        (estimate,), scores = _Stack([table]).solve()
        added = 0.5 * scores.own[-1] ** 2
    is_pearson = not any(margin.is_ordinal for margin in table.margins)
    information = table.counts @ (np.square(table.bounds).mean((0, 1)) if is_pearson else scores.own**2)
    through = [
        -np.einsum("bpk,bk->p", margin.slopes[..., own], (slopes * table.counts * scores.own)[:, :real]) / information
        for margin, own, slopes in zip(table.margins, table.own_kinds, (scores.by_first, scores.by_second), strict=True)
    ]
    return PairCorrelation(float(estimate), float(information), through, has_empty_cell, added / information**2)


def pair_correlations(pairs: Sequence[Pair], weights: Floats) -> list[PairCorrelation]:
    found = {}
    for tables in _stacked(pairs, weights, slice(None)):
        stack = _Stack(list(tables.values()))
        estimates, scores = stack.solve()
        for (place, table), estimate, own in zip(tables.items(), estimates, stack.by_table(scores), strict=True):
            found[place] = _correlation(table, estimate, own)
    return [found[place] for place in range(len(pairs))]


def direct_influences(pairs: Sequence[Pair], found: Sequence[PairCorrelation], weights: Floats, which: slice) -> Floats:
    """Pairs by these families: each family's influence at weight 1, with the margins held."""
    influences = np.zeros((len(pairs), len(weights[which])))
    for tables in _stacked(pairs, weights, which):
        stack = _Stack(list(tables.values()))
        scores = stack.scores(np.array([found[place].estimate for place in tables]))
        for (place, table), own in zip(tables.items(), stack.by_table(scores), strict=True):
            influences[place, table.families] = own.own[table.kind] / found[place].information
    return influences
