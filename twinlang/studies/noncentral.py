"""Power from a noncentrality parameter, and back.

At a boundary the statistic is taken as max(Z + d, 0)^2 + Y, with d^2 the noncentrality. Y is the mixture of
chi-squares that makes this the null distribution when d is 0. With one degree of freedom Y is 0, and it is exact.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import inf, sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chndtr, ndtr

from twinlang.inference.nesting import Nesting

_ZERO = 2e-6


def _root(rising: Callable[[float], float], least: float = 0.0) -> float:
    if rising(least) >= 0:
        return least
    high = 1.0
    while rising(high) < 0:
        high *= 4
    return brentq(rising, least, high, xtol=1e-12)


def _normal_density(z: np.ndarray | float) -> np.ndarray:
    return np.exp(-(z**2) / 2) / sqrt(2 * np.pi)


def _rest(nesting: Nesting) -> list[float] | None:
    """Y's weights, on 0 to df - 1 degrees of freedom. None away from a boundary."""
    if nesting.weights is None or nesting.weights[-1] == 1:
        return None
    rest = [0.0]
    for weight in nesting.weights[:-1]:
        rest.append(2 * weight - rest[-1])
    return [weight / sum(rest) for weight in rest[1:]]


@lru_cache(maxsize=1024)
def critical_value(nesting: Nesting, alpha: float) -> float:
    return _root(lambda statistic: alpha - nesting.p_value(statistic), _ZERO)


def power_at(nesting: Nesting, alpha: float, noncentrality: float) -> float:
    critical, shift = critical_value(nesting, alpha), sqrt(noncentrality)
    if shift > sqrt(critical) + 10:
        return 1.0
    if (rest := _rest(nesting)) is None:
        return float(1 - chndtr(critical, nesting.df, noncentrality))
    nodes, weights = np.polynomial.legendre.leggauss(64)
    z, weights = (nodes + 1) / 2 * sqrt(critical), weights / 2 * sqrt(critical)
    below = (
        share
        * (ndtr(-shift) * chdtrc(df, critical) + weights @ (_normal_density(z - shift) * chdtrc(df, critical - z**2)))
        for df, share in enumerate(rest)
        if df
    )
    return float(ndtr(shift - sqrt(critical)) + sum(below))


@lru_cache(maxsize=1024)
def noncentrality_for(nesting: Nesting, alpha: float, power: float) -> float:
    return _root(lambda noncentrality: power_at(nesting, alpha, noncentrality) - power)


def mean_statistic(nesting: Nesting, noncentrality: float) -> float:
    if (rest := _rest(nesting)) is None:
        return nesting.df + noncentrality
    shift = sqrt(noncentrality)
    own = (1 + noncentrality) * ndtr(shift) + shift * _normal_density(shift)
    return float(own + sum(df * share for df, share in enumerate(rest)))


def noncentrality_from(nesting: Nesting, mean: float) -> float:
    """That which gives the statistic this mean."""
    return _root(lambda noncentrality: mean_statistic(nesting, noncentrality) - mean)


def families_for(nesting: Nesting, alpha: float, power: float, per_family: float) -> float:
    return noncentrality_for(nesting, alpha, power) / per_family if per_family > 0 else inf
