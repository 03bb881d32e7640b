"""The probability that correlated standard normal variables are all below their limits, without random numbers.

Plackett (1954) showed that its derivative by a correlation is the density of that pair at their limits, times the
probability for the others given them. So it is the probability with one variable made independent, plus an integral
along the line on which that variable's correlations grow back (Genz 2004). Each step removes two dimensions.

Variables are on the first axes: `limits` is variables by ..., and `correlation` is variables by variables by ....
The other axes broadcast, and a correlation that all points share costs almost nothing.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr

from twinlang.arrays import Floats

Orthant = Callable[[Floats, Floats], Floats]

_ROOT_2PI = np.sqrt(2 * np.pi)
_CANCELLED = 1e-7
"""A result below this share of its largest term has lost half of its digits to cancellation."""
_DEEP_TAIL = 1e-13
"""Where even the largest term is below this, the quadrature's absolute error is no longer small beside it."""
_VANISHED = 1e-200
"""Below this the likelihood treats a family as impossible anyway, so no more digits are needed."""
_LARGEST_R = 1 - 1e-14
_NUMBERS = 150_000
"""In the largest array of one pass. This bounds the memory, and keeps the work in the processor's cache."""
_WINDOW_NODES = 32


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre on (0, 1)."""
    nodes, weights = leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _line(reach: Floats, fineness: float) -> tuple[Floats, Floats]:
    """Nodes and weights, on a new first axis, for Fisher's z of a correlation that grows from 0 to `reach`.

    On that scale the integrand is equally smooth everywhere, so nodes in proportion to the length give 11 decimals.
    """
    length = np.arctanh(reach.clip(-_LARGEST_R, _LARGEST_R))
    nodes, weights = _rule(int(fineness * (4 + 4.8 * np.fmax.reduce(np.abs(length), axis=None, initial=0.0))))
    return np.multiply.outer(nodes, length), np.multiply.outer(weights, length)


def _given_first(limits: Floats, correlation: Floats) -> tuple[Floats, Floats, Floats]:
    """The others' limits, correlations and former SDs, in standard units, given that the first is at its limit."""
    slopes = correlation[0, 1:]
    spread = np.sqrt((1 - slopes) * (1 + slopes))
    partial = (correlation[1:, 1:] - slopes[:, None] * slopes) / (spread[:, None] * spread)
    return (limits[1:] - slopes * limits[0]) / spread, partial, spread


def _face(limits: Floats, correlation: Floats, held: int, below: Orthant) -> Floats:
    """The density of the first `held` variables at their limits, times the probability that the rest are below."""
    exponent, scale = 0.0, 1.0
    for step in range(held):
        exponent = exponent + limits[0] * limits[0]
        limits, correlation, spread = _given_first(limits, correlation)
        scale = scale * _ROOT_2PI * (spread[0] if step + 1 < held else 1.0)
    density = np.exp(-0.5 * exponent) / scale
    return density * below(limits, correlation) if len(limits) else density


@cache
def _orders(size: int, leading: tuple[tuple[int, ...], ...]) -> Floats:
    return np.array([[*first, *(row for row in range(size) if row not in first)] for first in leading]).T


def faces(limits: Floats, correlation: Floats, held: Sequence[tuple[int, ...]], below: Orthant) -> Floats:
    """The orthant's derivative by each limit, or each correlation, that `held` lists. They are on a new first axis."""
    order = _orders(len(limits), tuple(held))
    return _face(limits[order], correlation[order[:, None], order], len(held[0]), below)


def _bivariate(h: Floats, k: Floats, r: Floats, fineness: float) -> Floats:
    z, weights = _line(r, fineness)
    cosh = np.cosh(z)
    integrand = (-0.5 * cosh * cosh) * (h * h + k * k)
    integrand += (np.sinh(z) * cosh) * (h * k)
    np.exp(integrand, out=integrand)
    return ndtr(h) * ndtr(k) + np.einsum("z...,z...->...", integrand, weights / (2 * np.pi * cosh))


def _multiple_correlations(correlation: Floats) -> Floats:
    """Of each variable with all the others."""
    inverse = np.linalg.inv(np.moveaxis(correlation, (0, 1), (-2, -1)))
    return np.sqrt(np.maximum(1 - 1 / np.einsum("...ii->i...", inverse), 1e-30))


def orthant(limits: Floats, correlation: Floats, fineness: float = 1.0) -> Floats:
    """To an absolute error of about 1e-11. The limits must be finite."""
    size = len(limits)
    if size == 1:
        return ndtr(limits[0])
    if size == 2:
        return _bivariate(limits[0], limits[1], correlation[0, 1], fineness)
    multiple = _multiple_correlations(correlation)
    loosest = int(multiple.reshape(size, -1).max(1).argmin())
    others = [row for row in range(size) if row != loosest]
    z, weights = _line(multiple[loosest], fineness)
    shares, weights = np.tanh(z) / multiple[loosest], weights / (np.cosh(z) ** 2 * multiple[loosest])
    on_the_way = np.repeat(correlation[:, :, None], len(z), axis=2)
    on_the_way[loosest, others] *= shares
    on_the_way[others, loosest] *= shares

    def below(limits: Floats, correlation: Floats) -> Floats:
        return orthant(limits, correlation, fineness)

    slopes = faces(limits[:, None], on_the_way, [(row, loosest) for row in others], below)
    gained = np.einsum("jz...,jz...->...", slopes, correlation[loosest, others][:, None] * weights)
    return ndtr(limits[loosest]) * below(limits[others], correlation[others][:, others]) + gained


def in_passes(function: Orthant, limits: Floats, correlation: Floats, fineness: float = 1.0) -> Floats:
    """`function` of a few of the points on the last axis at a time."""
    size, count = limits.shape
    numbers = 12 * fineness * (36 * fineness if size > 3 else size**2) * (1 if correlation.shape[-1] == 1 else 2)
    length = max(int(_NUMBERS / numbers), 1)
    parts = [slice(start, start + length) for start in range(0, count, length)]
    shared = correlation.shape[-1] == 1
    return np.concatenate(
        [function(limits[:, at], correlation if shared else correlation[..., at]) for at in parts], -1
    )


def small_orthant(limits: Floats, correlation: Floats) -> Floats:
    """To a small relative error, however far in a tail. Plackett's terms can cancel; a sum of positive ones cannot."""
    size, shape = len(limits), limits.shape[1:]
    if size == 1:
        return ndtr(limits[0])
    limits = limits.reshape(size, -1)
    correlation = np.broadcast_to(correlation, (size, size, *shape)).reshape(size, size, -1)
    result = in_passes(partial(orthant, fineness=2), limits, correlation, 2)
    largest_term = ndtr(limits.min(0))
    doubtful = ((result < _CANCELLED * largest_term) | (largest_term < _DEEP_TAIL)) & (largest_term > _VANISHED)
    if doubtful.any():
        result[doubtful] = in_passes(_tail, limits[:, doubtful], correlation[..., doubtful])
    return result.reshape(shape)


def _tail(limits: Floats, correlation: Floats) -> Floats:
    """Integrates over the variable whose limit binds most. The integrand is log-concave, which tells where it lives."""
    size, count = limits.shape
    binding = faces(limits, correlation, [(row,) for row in range(size)], small_orthant).argmax(0)
    order, each = (np.arange(size)[:, None] + binding) % size, np.arange(count)
    limits, correlation = limits[order, each], correlation[order[:, None], order, each]

    def at(depths: Floats) -> Floats:
        moved = np.repeat(limits[:, None], len(depths), axis=1)
        moved[0] -= depths
        return _face(moved, correlation[:, :, None], 1, small_orthant)

    step = 0.02
    edge, near, far = np.log(at(np.array([[0], [step], [2 * step]])) + 1e-305)
    slope, curvature = (edge - near) / step, np.maximum((2 * near - edge - far) / (4 * step**2), 1.0)
    width = (np.sqrt(slope**2 + 64 * curvature) - slope) / curvature
    nodes, weights = _rule(_WINDOW_NODES)
    return weights @ at(nodes[:, None] * width) * width
