"""Counts, moments and concordances of one trait in one group. `pairs` has a row for each twin."""

import math
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.probability import Z


class PairCounts(NamedTuple):
    complete: int
    incomplete: int
    unobserved: int
    """Families with neither twin's value, which are in use for another trait."""


class TraitDistribution(NamedTuple):
    n: int
    mean: float = math.nan
    sd: float = math.nan
    skewness: float = math.nan
    kurtosis: float = math.nan
    minimum: float = math.nan
    maximum: float = math.nan


class Prevalence(NamedTuple):
    n: int
    prevalence: float
    twin1: float
    twin2: float


class Concordance(NamedTuple):
    concordant: int
    discordant: int
    pairwise: float = math.nan
    probandwise: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


def counts(pairs: Floats) -> PairCounts:
    return PairCounts(*np.bincount(np.isnan(pairs).sum(0), minlength=3).tolist())


def distribution(values: Floats) -> TraitDistribution:
    values = values[~np.isnan(values)]
    if not (n := len(values)):
        return TraitDistribution(0)
    low, high, mean = values.min(), values.max(), values.mean()
    if low == high:
        return TraitDistribution(n, low, 0.0 if n > 1 else math.nan, minimum=low, maximum=high)
    spread = values.std()
    scores = (values - mean) / spread
    squares = scores * scores
    return TraitDistribution(
        n, mean, spread * math.sqrt(n / (n - 1)), squares @ scores / n, squares @ squares / n - 3, low, high
    )


def prevalence(pairs: Floats, category: int) -> Prevalence:
    cases, seen = (pairs == category).sum(1), (~np.isnan(pairs)).sum(1)
    return Prevalence(int(cases.sum()), cases.sum() / seen.sum(), *(cases / seen))


def concordance(pairs: Floats, category: int) -> Concordance:
    """The probandwise rate is 2p / (1 + p) of the pairwise rate p, and so is its interval of Wilson's for p."""
    cases = (pairs == category).sum(0)[~np.isnan(pairs[0] + pairs[1])]
    _, one, both = np.bincount(cases, minlength=3).tolist()
    if not (n := one + both):
        return Concordance(0, 0)
    middle, reach = both + Z**2 / 2, Z * math.sqrt(both * one / n + Z**2 / 4)
    rates = np.clip([both / n, (middle - reach) / (n + Z**2), (middle + reach) / (n + Z**2)], 0, 1)
    return Concordance(both, one, both / n, *(2 * rates / (1 + rates)))
