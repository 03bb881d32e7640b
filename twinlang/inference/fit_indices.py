"""CFI (Bentler 1990), TLI (Tucker and Lewis 1973) and RMSEA (Steiger 1990), and Akaike weights.

Each index rests on the noncentrality: by how much a statistic exceeds what it would be if the model were true. That is
its degrees of freedom for normal data, and otherwise what the scaled test estimates (Brosseau-Liard and Savalei 2014).
The baseline has independent columns, with all else free in each group.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimators.interface import FitTest
from twinlang.probability import chi_square_tail

_BISECTIONS = 45


class FitIndices(NamedTuple):
    """None where there is no test of fit, or no baseline."""

    cfi: float | None = None
    tli: float | None = None
    rmsea: float | None = None
    rmsea_lower: float | None = None
    rmsea_upper: float | None = None
    """Of a 90% interval, as is the custom."""


def _statistic_and_mean(test: FitTest) -> tuple[float, float]:
    assert test.chi2 is not None and test.df is not None
    return (test.chi2, test.df) if test.null_mean is None or test.unscaled is None else (test.unscaled, test.null_mean)


def fit_indices(test: FitTest, families: float, groups: int) -> FitIndices:
    """RMSEA is multiplied by the root of the number of groups (Steiger 1998), as in lavaan and Mplus."""
    if test.chi2 is None or not test.df:
        return FitIndices()
    statistic, mean = _statistic_and_mean(test)
    scale = mean / test.df
    limits = (scale * _noncentrality(statistic / scale, test.df, share) for share in (0.95, 0.05))
    rmsea = [math.sqrt(groups * max(each, 0.0) / (test.df * families)) for each in (statistic - mean, *limits)]
    if test.baseline is None or not test.baseline.df:
        return FitIndices(None, None, *rmsea)
    baseline_statistic, baseline_mean = _statistic_and_mean(test.baseline)
    excess, worst = statistic - mean, baseline_statistic - baseline_mean
    if worst <= 0:  # the data are as good as independent, so there is nothing to improve on
        return FitIndices(None, None, *rmsea)
    cfi, tli = 1 - max(excess, 0.0) / max(excess, worst), 1 - (excess / test.df) / (worst / test.baseline.df)
    return FitIndices(cfi, tli, *rmsea)


def _log_poisson(mean: float, first: float, count: int) -> Floats:
    """At `first`, `first` + 1 and so on, which need not be whole."""
    start = first * math.log(mean) - mean - math.lgamma(first + 1)
    return start + np.concatenate([[0.0], np.log(mean / (first + np.arange(1, count))).cumsum()])


def _noncentrality(statistic: float, df: int, share: float) -> float:
    """That at which this share of the distribution lies below the statistic, or 0.

    The distribution is a Poisson mixture of central ones. SciPy has it, but takes longer to import than a fit does.
    """
    below = 1 - chi_square_tail(statistic, df)
    if below <= share:
        return 0.0
    low, high = 0.0, (math.sqrt(statistic) + 3) ** 2
    first = max(int((statistic - df) / 2 - 12 * math.sqrt(statistic)), 0)
    count = int(high / 2 + 8 * math.sqrt(high)) - first
    steps = np.exp(_log_poisson(statistic / 2, df / 2 + first, count))
    central = steps[::-1].cumsum()[::-1]  # with df + 2j degrees of freedom, from j = first on
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        weights = np.exp(_log_poisson(middle / 2, first, count))
        earlier = 1 - weights.sum() if first and middle < statistic else 0.0
        low, high = (middle, high) if earlier + weights @ central > share else (low, middle)
    return low


def akaike_weights(aics: Sequence[float | None]) -> Floats:
    """Each model's share of the evidence among these (Wagenmakers and Farrell 2004). NaN where there is no AIC."""
    values = np.array(aics, dtype=float)
    likelihoods = np.exp((values.min() - values) / 2)
    return np.asarray(likelihoods / likelihoods.sum())
