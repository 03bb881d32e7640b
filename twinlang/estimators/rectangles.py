"""Normal probabilities of rectangles, with exact derivatives and without random numbers.

Two dimensions use Owen's (1956) T function. More use Plackett's (1954) identity: an integral along the line from
independence to the given correlations. Both subtract, so far in a tail a sum of positive terms takes over.
"""

from itertools import combinations, product

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, owens_t

from twinlang.arrays import Floats
from twinlang.estimators.sweep import sweep

_FAR = 35.0
_LINE, _WINDOW = leggauss(24), leggauss(40)


def _face(limits: Floats, correlation: Floats, rows: list[int]) -> Floats:
    """The density of `rows` at their limits, times the probability that the others are below theirs."""
    matrix = correlation.copy()
    pivots = sweep(matrix, rows)
    fitted = np.einsum("abn,bn->an", matrix[:, rows], limits[rows])
    density = np.exp((fitted[rows] * limits[rows]).sum(0) / 2) / np.sqrt((2 * np.pi * pivots).prod(0))
    rest = [row for row in range(len(limits)) if row not in rows]
    if not rest:
        return density
    spread = np.sqrt(matrix[rest, rest])
    return density * orthant((limits - fitted)[rest] / spread, matrix[rest][:, rest] / (spread[:, None] * spread))


def _at_nodes(array: Floats, count: int) -> Floats:
    return array.repeat(count, axis=-1)


def _two(h: Floats, k: Floats, r: Floats) -> tuple[Floats, Floats]:
    h, k = np.where(h == 0, -1e-150, h), np.where(k == 0, -1e-150, k)
    root, lower, upper = np.sqrt((1 - r) * (1 + r)), ndtr(np.minimum(h, k)), np.maximum(h, k)
    margins = (lower + np.where((h < 0) == (k < 0), ndtr(upper), -ndtr(-upper))) / 2
    first, second = owens_t(h, (k - r * h) / (h * root)), owens_t(k, (h - r * k) / (k * root))
    return margins - first - second, 1e-5 * (np.abs(margins) + np.abs(first) + np.abs(second))


def _more(limits: Floats, correlation: Floats) -> tuple[Floats, Floats]:
    size, count = limits.shape
    u = (_LINE[0] + 1) / 2
    along, weights = 1 - u**3, 1.5 * u**2 * _LINE[1]
    matrix = _at_nodes(correlation, len(u)) * np.tile(along, count)
    matrix[range(size), range(size)] = 1.0
    repeated = _at_nodes(limits, len(u))
    parts = [ndtr(limits).prod(0)]
    for i, j in combinations(range(size), 2):
        if correlation[i, j].any():
            parts.append(correlation[i, j] * (_face(repeated, matrix, [i, j]).reshape(count, -1) @ weights))
    return np.sum(parts, axis=0), 1e-4 * np.abs(parts).sum(0)


def _tail(limits: Floats, correlation: Floats) -> Floats:
    """Integrates over the variable whose limit binds most. The integrand is log-concave, which tells where it lives."""
    size, count = limits.shape
    binding = np.argmax([_face(limits, correlation, [row]) for row in range(size)], axis=0)
    order, each = (np.arange(size)[:, None] + binding) % size, np.arange(count)
    limits, correlation = limits[order, each], correlation[order[:, None], order, each]

    def below(depths: Floats) -> Floats:
        moved = _at_nodes(limits, depths.shape[1])
        moved[0] -= depths.ravel()
        return _face(moved, _at_nodes(correlation, depths.shape[1]), [0]).reshape(count, -1)

    step = 0.02
    edge, near, far = np.log(below(np.tile([0, step, 2 * step], (count, 1))) + 1e-305).T
    slope, curvature = (edge - near) / step, np.maximum((2 * near - edge - far) / (4 * step**2), 1.0)
    width = (np.sqrt(slope**2 + 64 * curvature) - slope) / curvature
    return below(width[:, None] * (_WINDOW[0] + 1) / 2) @ _WINDOW[1] * width / 2


def orthant(limits: Floats, correlation: Floats) -> Floats:
    """The probability that standard normal variables are all below their limits."""
    limits = limits.clip(-_FAR, _FAR)
    if len(limits) == 1:
        return ndtr(limits[0])
    result, trusted = _two(limits[0], limits[1], correlation[0, 1]) if len(limits) == 2 else _more(limits, correlation)
    if (doubtful := (result < trusted) & (trusted > 1e-200)).any():
        result[doubtful] = _tail(limits[:, doubtful], correlation[..., doubtful])
    return result


def _reflections(low: Floats, high: Floats, correlation: Floats) -> Floats:
    """Signs that put the bulk of each rectangle's probability at its upper corner, so that little is subtracted."""
    signs = np.where(np.isinf(high) & np.isfinite(low), -1.0, 1.0)
    if (closed := np.isfinite(low) & np.isfinite(high)).any():
        inside = np.where(closed, (low + high) / 2, np.clip(0, low + 0.3, high - 0.3))
        inverse = correlation.copy()
        sweep(inverse, range(len(low)))
        signs[closed & (np.einsum("abn,bn->an", inverse, inside) < 0)] = -1.0
    return signs


def rectangle(lower: Floats, upper: Floats, covariance: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The probability for normal variables of mean zero, and its derivatives by `lower`, `upper` and `covariance`."""
    size, count = lower.shape
    rows = range(size)
    spread = np.sqrt(covariance[rows, rows])
    signs = _reflections(lower / spread, upper / spread, covariance / (spread[:, None] * spread))
    unit = signs / spread
    correlation = covariance * (unit[:, None] * unit)
    sides = np.sort([lower * unit, upper * unit], axis=0)

    corners = np.array(list(product((0, 1), repeat=size)))
    corner, family = np.nonzero((sides[corners, rows] > -np.inf).all(1))
    side, parity = corners[corner].T, 1 - 2 * ((size - corners[corner].sum(1)) % 2)
    limits, matrix = sides[side, np.arange(size)[:, None], family].clip(-_FAR, _FAR), correlation[..., family]

    def total(values: Floats) -> Floats:
        return np.bincount(family, parity * values, count)

    by_side, by_covariance = np.zeros_like(sides), np.zeros_like(covariance)
    for i in rows:
        face = _face(limits, matrix, [i])
        by_side[:, i] = total(face * (side[i] == 0)), total(face * side[i])
        by_covariance[i, i] = -total(face * limits[i]) / 2
    for i, j in combinations(rows, 2):
        by_covariance[i, j] = by_covariance[j, i] = half = total(_face(limits, matrix, [i, j])) / 2
        by_covariance[[i, j], [i, j]] -= half * correlation[i, j]
    by_lower, by_upper = np.where(signs > 0, by_side, by_side[::-1]) * unit
    return total(orthant(limits, matrix)), by_lower, by_upper, by_covariance * (unit[:, None] * unit)
