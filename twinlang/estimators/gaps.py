"""The inverses of `pooled`, for a large family whose patterns differ only in which values are missing.

A twin kinship has room for 18 people, and the usual one has four. Eliminating in its full matrix would spend nearly
all the time on gaps. So patterns with equally many values are `Gathered` into matrices of just that size, and only the
results are put back in the family's own layout.

A pair with 15 traits has 30 values, and may lack three. There the whole matrix is inverted once, and each pattern's
inverse is `Downdated` from that by eliminating only its gaps.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.sweep import SMALLEST_VARIANCE, sweep

_WELL_APART = 1e-4
"""The least variance of a value given the others for which downdating, which subtracts, keeps eleven digits."""
_GATHERED_FROM, _DOWNDATED_FROM = (8, 100), (18, 50)
"""The values in a family, and the patterns, from which the arithmetic saved outweighs the further array calls."""
_WORTH_GATHERING = 1 / 4
"""The share of the full matrices' arithmetic, which grows as the cube of their size, that gathering may leave."""


class Inverted(NamedTuple):
    """W is a pattern's inverse covariance. Entries are those of the upper triangle, and 0 for a missing value."""

    log_determinants: Floats
    narrowest: float
    """The smallest variance of a value, given those before it."""
    u: Floats
    """W times the residuals, as columns by rows."""
    w: Floats
    """W, as entries by patterns."""
    scatter: Callable[[], Floats]
    """Gives the sum of u u', as entries by patterns."""


def is_mostly_gaps(seen: Bools) -> bool:
    is_large = np.greater_equal(seen.shape, _GATHERED_FROM).all()
    return bool(is_large and ((seen.sum(0) / len(seen)) ** 3).mean() < _WORTH_GATHERING)


@cache
def upper_triangle(size: int) -> tuple[tuple[Ints, ...], Ints]:
    """The rows and the columns of its entries, and a matrix of each entry's place among them."""
    upper, entry = np.triu_indices(size), np.empty((size, size), dtype=int)
    entry[upper] = entry.T[upper] = np.arange(len(upper[0]))
    return upper, entry


class _OfOneSize:
    """Places in the flattened arrays of all patterns, for those of them that have equally many values."""

    def __init__(self, seen: Bools, lengths: Ints, patterns: Ints) -> None:
        size, everyone = seen.shape
        self.patterns, own_lengths = patterns, lengths[patterns]
        columns = seen[:, patterns].T.nonzero()[1].reshape(len(patterns), -1).T
        self.in_matrix = columns[:, None] * size + columns
        self.starts, self.pattern_of = own_lengths.cumsum() - own_lengths, np.arange(len(patterns)).repeat(own_lengths)
        rows = np.arange(len(self.pattern_of)) + ((lengths.cumsum() - lengths)[patterns] - self.starts)[self.pattern_of]
        self.in_rows = columns.take(self.pattern_of, axis=1) * lengths.sum() + rows
        self.upper, _ = upper_triangle(len(columns))
        self.in_entries = upper_triangle(size)[1].take(self.in_matrix[self.upper]) * everyone + patterns


class Gathered:
    """For patterns that differ only in which values they have. `lengths` are their numbers of rows."""

    def __init__(self, seen: Bools, lengths: Ints) -> None:
        (size, patterns), counts = seen.shape, seen.sum(0)
        self._sizes = [_OfOneSize(seen, lengths, (counts == each).nonzero()[0]) for each in np.unique(counts) if each]
        self._shape = (size * (size + 1) // 2, patterns)

    def invert(self, covariance: Floats, residuals: Floats) -> Inverted | None:
        """None unless every pattern's covariance is positive definite."""
        u, w = np.zeros(residuals.shape), np.zeros(self._shape)
        log_determinants, narrowest = np.zeros(self._shape[1]), 1.0
        for some in self._sizes:
            inverse = covariance.take(some.in_matrix)
            pivots = sweep(inverse, range(len(inverse)))
            if not pivots.min() > SMALLEST_VARIANCE:
                return None
            inverse *= -1.0
            own = np.einsum("abn,bn->an", inverse.take(some.pattern_of, axis=-1), residuals.take(some.in_rows))
            u.ravel()[some.in_rows] = own
            w.ravel()[some.in_entries] = inverse[some.upper]
            log_determinants[some.patterns], narrowest = np.log(pivots).sum(0), min(narrowest, pivots.min())
        return Inverted(log_determinants, narrowest, u, w, partial(self._scatter, u))

    def _scatter(self, u: Floats) -> Floats:
        scatter = np.zeros(self._shape)
        for some in self._sizes:
            own = u.take(some.in_rows)
            scatter.ravel()[some.in_entries] = np.add.reduceat(own[some.upper[0]] * own[some.upper[1]], some.starts, -1)
        return scatter


class _WithGaps(NamedTuple):
    """The patterns that lack equally many values."""

    patterns: Ints
    gaps: Ints
    """Patterns by the columns that they lack."""


class Downdated:
    """With K the whole inverse and m a pattern's gaps, W = K - K[:, m] K[m, m]^-1 K[m, :]."""

    def __init__(self, seen: Bools, lengths: Ints) -> None:
        self._seen, self._lengths, self._upper = seen.repeat(lengths, axis=1), lengths, np.triu_indices(len(seen))
        self._both_seen = (seen[self._upper[0]] & seen[self._upper[1]]).T.copy()
        lacking = (~seen).sum(0)
        chosen = [np.flatnonzero(lacking == count) for count in np.unique(lacking[lacking > 0])]
        self._with_gaps = [_WithGaps(some, (~seen[:, some]).T.nonzero()[1].reshape(len(some), -1)) for some in chosen]

    def invert(self, covariance: Floats, residuals: Floats) -> Inverted | None:
        """None unless the whole matrix is safely positive, though the patterns' own may be so without that."""
        size, (first, second) = len(residuals), self._upper
        variances, axes = np.linalg.eigh(np.nan_to_num(covariance.reshape(size, size)))
        if not variances[0] > _WELL_APART * max(variances[-1] / size, 1.0) or not np.isfinite(covariance.sum()):
            return None
        whole, count = (axes / variances) @ axes.T, len(self._lengths)
        inverses, log_determinants = np.empty((count, size, size)), np.full(count, np.log(variances).sum())
        inverses[:] = whole
        for patterns, gaps in self._with_gaps:
            block = whole[gaps.T[:, None], gaps.T]
            log_determinants[patterns] += np.log(sweep(block, range(len(block)))).sum(0)
            rows = whole[gaps]
            inverses[patterns] = whole + rows.mT @ (block.transpose(2, 0, 1) @ rows)
        by_row = inverses if count == residuals.shape[1] else inverses.repeat(self._lengths, axis=0)
        u = (by_row @ (residuals * self._seen).T[..., None])[..., 0].T * self._seen
        w = inverses.reshape(count, -1).take(first * size + second, axis=1) * self._both_seen
        return Inverted(log_determinants, variances[0], u, w.T, partial(self._scatter, u))

    def _scatter(self, u: Floats) -> Floats:
        products, lengths = u[self._upper[0]] * u[self._upper[1]], self._lengths
        return products if len(lengths) == u.shape[1] else np.add.reduceat(products, lengths.cumsum() - lengths, -1)


def shortcut_for(seen: Bools) -> type[Gathered | Downdated] | None:
    if is_mostly_gaps(seen):
        return Gathered
    return Downdated if np.greater_equal(seen.shape, _DOWNDATED_FROM).all() else None
