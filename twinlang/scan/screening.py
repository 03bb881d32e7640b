"""Which traits of a block need the full reading that `fit` gives its data.

That reading takes longer than a batched fit. It can only have something to say of a trait whose extreme values are
tied, look like a missing code or stand apart, or whose closer relatives are the less alike. Each condition here is
looser than the rule in `data/` that it stands for, and decides nothing but who gets that reading.
"""

from __future__ import annotations

from itertools import permutations

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.outliers import CODES, OUTLIER_GAP_IN_SDS
from twinlang.data.requirements import Requirements

_FEWEST = 40
_TIED = 3
"""Further values equal to the lowest or the highest. A floor, or a code that is no outlier, has more."""
_HUGE = 1e30
_SWAPPED = 2.4
"""Fisher's z. The warning needs at least 2.58."""


def _has_odd_ends(values: Floats) -> Bools:
    ordered = np.concatenate(values, axis=1)
    ordered.sort(axis=1)
    if ordered.shape[1] < _FEWEST:
        return np.ones(len(ordered), dtype=bool)
    counts = (ordered == ordered).sum(1)
    length = ordered.shape[1] // 50 + _TIED + 2
    lowest = ordered[:, :length]
    highest = np.take_along_axis(ordered, np.maximum(counts[:, None] - 1 - np.arange(length), 0), axis=1)
    # The spread of the central values, lowered so that it stays below the trimmed SD by which gaps are judged.
    quantiles = np.take_along_axis(ordered, (counts[:, None] * np.linspace(0.1, 0.9, 17)).astype(np.intp), axis=1)
    least_spread = 0.8 * quantiles.std(axis=1)
    is_odd = counts < _FEWEST
    for end in (lowest, highest):
        is_odd |= (end[:, 0] == end[:, _TIED]) | ~(np.abs(end[:, 0]) < _HUGE)
        is_odd |= np.isin(end[:, 0].astype(np.float32), np.array(list(CODES), dtype=np.float32))
        is_odd |= np.abs(np.diff(end)).max(1) > OUTLIER_GAP_IN_SDS * least_spread
    return is_odd


def _fishers_z(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """With its variance."""
    is_incomplete = np.isnan(first + second)
    counts = first.shape[1] - is_incomplete.sum(1)
    for own in (first, second):
        own[is_incomplete] = 0.0
        own -= (own.sum(1) / counts)[:, None]
        own[is_incomplete] = 0.0
    correlations = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.arctanh(correlations.clip(-0.999999, 0.999999)), 1 / (counts - 3)


def needs_reading(values: Floats, group: Ints, required: Requirements) -> Bools:
    """`values` are members by traits by families."""
    needs = _has_odd_ends(values)
    closeness = required.closeness if len(values) > 1 else {}
    found = {
        name: _fishers_z(*(own.compress(group == index, axis=1) for own in values[:2]))
        for index, name in enumerate(required.groups)
        if name in closeness
    }
    for close, far in permutations(found, 2):
        if closeness[close] > closeness[far]:
            (z_close, noise_close), (z_far, noise_far) = found[close], found[far]
            needs |= z_far - z_close > _SWAPPED * np.sqrt(noise_close + noise_far)
    return needs
