"""The rank-based inverse normal transformation."""

import numpy as np

from twinlang.arrays import Floats

_BLOM = 3 / 8


def normal_scores(values: Floats) -> Floats:
    """Blom's (1958) scores: the normal quantile of (rank - 3/8) / (n + 1/4), as SPSS and SAS give by default.

    All the values are ranked as one sample, whatever the array's shape, so that relatives share one scale. Tied values
    take their average rank. NaN stays NaN, and is not counted in n.
    """
    from scipy.special import ndtri

    observed = ~np.isnan(values)
    _, position, counts = np.unique(values[observed], return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    scores = np.full(values.shape, np.nan)
    scores[observed] = ndtri((ranks - _BLOM) / (counts.sum() + 1 - 2 * _BLOM))[position]
    return scores
