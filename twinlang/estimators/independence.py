"""The test of fit of the independence model, which is the baseline of CFI and TLI.

In each group its columns are unrelated, and have all that else the saturated model gives them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.estimators.interface import FitTest
from twinlang.estimators.scaling import scaled_and_shifted, unexplained
from twinlang.observed.sample_moments import SampleMoments
from twinlang.observed.sufficient import SufficientStatistics, block_diagonal


def independent_value(statistics: SufficientStatistics, terms: Bools, scales: Floats) -> float:
    """-2LL of one group, where each column has a regression of its own on its `terms`."""
    total = 0.0
    for values, patterns, own, scale in zip(statistics.values, statistics.seen, terms, scales[:, 0], strict=True):
        if count := statistics.counts[patterns].sum():
            rows = patterns.repeat(statistics.lengths)
            design = statistics.mean_terms[[0, *(1 + np.flatnonzero(own[1:]))]][:, rows].T
            residuals = values[rows] - design @ np.linalg.lstsq(design, values[rows])[0]
            total += count * (np.log(2 * np.pi * scale**2 * (residuals @ residuals) / count) + 1)
    return float(total)


def beyond(free: Floats) -> Floats:
    """Orthonormal columns for the directions that those of `free` do not span."""
    sizes = np.linalg.norm(free, axis=0)
    scaled = free[:, sizes > 1e-9 * np.median(sizes)]
    rank = np.linalg.matrix_rank(scaled / np.linalg.norm(scaled, axis=0), rtol=1e-6)
    return unexplained(scaled, len(free) - int(rank))


def least_squares_baseline(weighted: Sequence[tuple[Floats, SampleMoments]], is_efficient: bool) -> FitTest | None:
    """Every moment of two or more columns is 0. That is not so of fourth moments, which thus have no baseline."""
    if any(len(columns) > 3 for _, moments in weighted for columns in moments.columns):
        return None
    statistic, spreads = 0.0, []
    for root, moments in weighted:
        is_free = np.array([len(set(columns)) < 2 for columns in moments.columns])
        to_residuals = unexplained(root[:, is_free], int((~is_free).sum())).T @ root
        residuals = to_residuals @ moments.observed
        statistic += float(residuals @ residuals)
        spreads.append(to_residuals @ moments.covariance @ to_residuals.T / moments.count)
    spread = block_diagonal(spreads)
    return FitTest(statistic if is_efficient or not len(spread) else scaled_and_shifted(statistic, spread), len(spread))
