"""Normal probabilities of rectangles, with exact derivatives.

A rectangle is a signed sum of the orthants at its corners. Families with the same covariates share their corners, so
each is computed once. The sum loses the digits of a very small probability; such a rectangle is reflected so that
little is subtracted, and computed again.
"""

from functools import cache, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.orthants import Orthant, faces, in_passes, orthant, small_orthant
from twinlang.estimators.sweep import sweep

_FAR = 35.0
"""Standard deviations, beyond which the normal distribution has nothing that a float can hold."""
_SMALL, _TINY = 1e-5, 1e-9
"""A probability above these keeps six digits when its corners have 11 decimals, or 15 from a rule twice as fine."""
_FEW = 150
"""Corners, below which NumPy's cost for each call outweighs the arithmetic."""


class Rectangle(NamedTuple):
    probability: Floats
    by_lower: Floats
    by_upper: Floats
    by_covariance: Floats


@cache
def _pairs(size: int) -> list[tuple[int, ...]]:
    return list(combinations(range(size), 2))


@cache
def _pair_rows(size: int) -> tuple[Ints, ...]:
    return np.triu_indices(size, 1)


@cache
def _pair_places(size: int) -> Ints:
    places = np.zeros((size, size), dtype=int)
    places[_pair_rows(size)] = range(len(_pairs(size)))
    return places


def _with_slopes(below: Orthant, limits: Floats, correlation: Floats) -> Floats:
    """Rows: the orthant, its derivative by each limit, and that by each correlation."""
    size = len(limits)
    rows = [below(limits, correlation)[None], faces(limits, correlation, [(row,) for row in range(size)], below)]
    return np.concatenate([*rows, faces(limits, correlation, _pairs(size), below)] if size > 1 else rows)


def _at_corners(below: Orthant, limits: Floats, correlation: Floats) -> Floats:
    """The same rows where some limits are infinite, which takes those variables out."""
    size, count = limits.shape
    table = np.zeros((1 + size + len(_pairs(size)), count))
    table[0] = 1.0
    is_finite, is_shared = limits < _FAR, correlation.shape[-1] == 1
    kinds = 2 ** np.arange(size) @ is_finite
    # Corners with the same variables share their correlations. A few are better done with all of their dimension.
    sets = np.where(is_shared & (np.bincount(kinds)[kinds] > _FEW), size + kinds, is_finite.sum(0))
    for each in np.unique(sets[kinds > 0]):
        which = (sets == each).nonzero()[0]
        rows = is_finite[:, which].T.nonzero()[1].reshape(len(which), -1).T
        if is_shared and (rows == rows[:, :1]).all():
            rows = rows[:, :1]
        own = correlation[rows[:, None], rows, 0 if is_shared else which]
        first, second = _pair_rows(len(rows))
        places = np.concatenate([0 * rows[:1], 1 + rows, 1 + size + _pair_places(size)[rows[first], rows[second]]])
        table[places, which] = in_passes(partial(_with_slopes, below), limits[rows, which], own)
    return table


def _distinct(sides: Floats, side: Ints, family: Ints) -> tuple[Floats, Ints]:
    """The corners that differ, and the place of each corner among them."""
    ranked = [np.unique(sides[:, row], return_inverse=True) for row in range(len(side))]
    shape = [len(values) for values, _ in ranked]
    codes = [ranks.reshape(2, -1)[own, family] for (_, ranks), own in zip(ranked, side, strict=True)]
    keys, place = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
    return np.array([values[at] for (values, _), at in zip(ranked, np.unravel_index(keys, shape), strict=True)]), place


def _standard(below: Orthant, sides: Floats, correlation: Floats) -> tuple[Floats, Floats, Floats]:
    """The probability, and its derivatives by `sides` (lower and upper) and by each pair's correlation."""
    _, size, count = sides.shape
    corners = np.array(list(product((1, 0), repeat=size)))
    open_below = 2 ** np.arange(size) @ (sides[0] <= -_FAR)
    family, corner = np.nonzero(open_below[:, None] & ((1 - corners) @ 2 ** np.arange(size)) == 0)
    side, starts = corners.T[:, corner], np.searchsorted(family, np.arange(count))
    is_shared = correlation.shape[-1] == 1
    if is_shared and len(family) > _FEW * (size < 3):  # a few bivariate corners are quicker done than compared
        limits, place = _distinct(sides, side, family)
        table = _at_corners(below, limits, correlation)[:, place]
    else:
        own = correlation if is_shared else correlation[..., family]
        table = _at_corners(below, sides[side, np.arange(size)[:, None], family], own)
    table *= (2 * corners - 1).prod(1)[corner]
    totals = np.add.reduceat(table, starts, axis=1)
    by_lower = np.add.reduceat(table[1 : 1 + size] * (1 - side), starts, axis=1)
    return totals[0], np.array([by_lower, totals[1 : 1 + size] - by_lower]), totals[1 + size :]


def _reflections(low: Floats, high: Floats, correlation: Floats) -> Floats:
    """Signs that put the bulk of each rectangle's probability at its upper corner, so that little is subtracted."""
    signs = np.where((high >= _FAR) & (low > -_FAR), -1.0, 1.0)
    closed = (low > -_FAR) & (high < _FAR)
    if closed.any():
        inside = np.where(closed, (low + high) / 2, np.clip(0, low + 0.3, high - 0.3))
        inverse = correlation.copy()
        sweep(inverse, range(len(low)))
        signs[closed & (np.einsum("abn,bn->an", inverse, inside) < 0)] = -1.0
    return signs


def _small(sides: Floats, correlation: Floats) -> tuple[Floats, Floats, Floats]:
    signs = _reflections(sides[0], sides[1], correlation)
    flips = signs[:, None] * signs
    probability, by_sides, by_pairs = _standard(small_orthant, np.sort(sides * signs, axis=0), correlation * flips)
    by_pairs *= flips[_pair_rows(len(signs))]
    return probability, np.where(signs > 0, by_sides, -by_sides[::-1]), by_pairs


def rectangle(lower: Floats, upper: Floats, covariance: Floats) -> Rectangle:
    """For normal variables of mean zero. Families are on the last axis; `covariance` may have one for them all."""
    size, count = lower.shape
    rows = range(size)
    if (covariance == covariance[..., :1]).all():
        covariance = covariance[..., :1]
    unit = 1 / np.sqrt(covariance[rows, rows])
    areas = unit[:, None] * unit
    correlation, sides = covariance * areas, (np.array([lower, upper]) * unit).clip(-_FAR, _FAR)
    probability, by_sides, by_pairs = _standard(orthant, sides, correlation)
    for least, method in ((_SMALL, partial(_standard, partial(orthant, fineness=2))), (_TINY, _small)):
        again = probability < least
        if again.any():
            own = np.broadcast_to(correlation, (size, size, count))[..., again]
            probability[again], by_sides[..., again], by_pairs[:, again] = method(sides[..., again], own)

    by_covariance = np.zeros((size, size, count))
    for (first, second), slope in zip(_pairs(size), by_pairs / 2, strict=True):
        by_covariance[first, second] = by_covariance[second, first] = slope
    # A larger variance shrinks that variable's limits and its correlations alike.
    by_covariance[rows, rows] = -(by_sides * sides).sum(0) / 2 - (by_covariance * correlation).sum(1)
    return Rectangle(probability, by_sides[0] * unit, by_sides[1] * unit, by_covariance * areas)
