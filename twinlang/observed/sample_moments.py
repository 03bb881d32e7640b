"""Sample moments, and how they vary from sample to sample.

Each column is first regressed on the terms of its mean, which is just centring where there are no covariates. The
statistics are those regression coefficients and the residuals' central moments, with divisor n. Their covariance comes
from each family's influence on them, which allows for the estimated means.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.algebra.layouts import GroupMoments
from twinlang.arrays import Floats, Ints
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units

_CHUNK = 20_000
_DEPENDENT = 1e-9
"""Terms of unit size count as dependent below this singular value: well above rounding, far below real ones."""


@dataclass(frozen=True)
class SampleMoments:
    """One group's statistics in standard units. The model expects `design @ coefficients - origin`."""

    count: int
    columns: tuple[tuple[int, ...], ...]
    """What each statistic is a moment of. Empty for a covariate's coefficient."""
    observed: Floats
    covariance: Floats
    """Of one family's influence: n times that of `observed`."""
    design: Floats
    origin: Floats
    scales: Floats
    """What turns each statistic back to the data's units."""


def orthonormal(terms: Floats) -> Floats:
    """A constant row, then rows of mean 0 and mean square 1 that span what else the terms span."""
    count = terms.shape[1]
    sizes = np.sqrt((terms**2).mean(1, keepdims=True))
    varying = (terms - terms.mean(1, keepdims=True)) / np.where(sizes > 0, sizes, 1)
    if not varying.any():
        return np.ones((1, count))
    _, strengths, rows = np.linalg.svd(varying, full_matrices=False)
    return np.concatenate([np.ones((1, count)), np.sqrt(count) * rows[strengths > _DEPENDENT * np.sqrt(count)]])


def _padded(statistics: Sequence[tuple[int, ...]]) -> Ints:
    """Statistics by their columns, with -1 to fill up the rows."""
    order = max(map(len, statistics), default=0)
    index = np.array([each + (-1,) * (order - len(each)) for each in statistics], dtype=int)
    return index.reshape(len(statistics), order)


def _with_covariance(
    values: Floats, regressors: Floats, owner: Ints, statistics: Sequence[tuple[int, ...]]
) -> tuple[Floats, Floats]:
    """The slopes and then the residuals' moments, and n times their covariance. `owner` is each regressor's column."""
    count, index = values.shape[1], _padded(statistics)
    slopes = np.einsum("kn,kn->k", regressors, values[owner]) / count
    residuals = values - (owner == np.arange(len(values))[:, None]) * slopes @ regressors
    padded = np.concatenate([residuals, np.ones((1, count))])
    chunks = [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]

    moments, leverage = np.zeros(len(index)), np.zeros((len(index), len(owner)))
    for chunk in chunks:
        factors = padded[:, chunk][index.T]
        moments += factors.prod(0).sum(1) / count
        for place in range(index.shape[1]):
            others = np.delete(factors, place, axis=0).prod(0)
            leverage += (others @ regressors[:, chunk].T) * (index[:, place, None] == owner) / count

    covariance = np.zeros((len(owner) + len(index),) * 2)
    for chunk in chunks:
        on_slopes = regressors[:, chunk] * residuals[owner, chunk]
        on_moments = padded[:, chunk][index.T].prod(0) - moments[:, None] - leverage @ on_slopes
        influence = np.concatenate([on_slopes, on_moments])
        covariance += influence @ influence.T / count
    return np.concatenate([slopes, moments]), covariance


def moments_with_covariance(values: Floats, statistics: Sequence[tuple[int, ...]]) -> tuple[Floats, Floats]:
    """The means of complete columns and then these central moments, and n times their covariance."""
    return _with_covariance(values, np.ones_like(values), np.arange(len(values)), statistics)


def sample_statistics(
    layout: GroupMoments, part: GroupData, units: Units, slots: int, has_means: bool, peers: Sequence[GroupMoments]
) -> SampleMoments:
    """Each column is regressed on the terms that it has in any of `peers`, so that they all fit the same statistics."""
    count, terms = len(part), part.fixed_terms(layout.mean, units)
    centres, scales = (each[:, 0] for each in units.of_columns(layout.columns))
    theirs = [(peer, terms if peer is layout else part.fixed_terms(peer.mean, units)) for peer in peers]
    bases = [
        orthonormal(np.concatenate([each[peer.mean.slots[peer.columns.index(column)] != 0] for peer, each in theirs]))
        for column in layout.columns
    ]
    owner = np.repeat(np.arange(len(bases)), [len(basis) for basis in bases])
    regressors = np.concatenate(bases)
    is_mean = np.diff(owner, prepend=-1) > 0
    estimates, covariance = _with_covariance(part.values, regressors, owner, layout.statistics)
    kept, index = ~is_mean | has_means, _padded(layout.statistics)

    design = np.zeros((len(owner) + len(index), slots))
    np.add.at(design, (np.arange(len(owner))[:, None], layout.mean.slots[owner]), regressors @ terms.T / count)
    design[len(owner) + np.arange(len(index)), layout.slots] = 1.0
    all_scales = np.concatenate([scales[owner], np.append(scales, 1.0)[index].prod(1)])
    origin = np.concatenate([is_mean * centres[owner], np.zeros(len(index))]) / all_scales
    rows = np.concatenate([kept, np.ones(len(index), dtype=bool)])
    columns = [(int(column),) if mean else () for column, mean in zip(owner[kept], is_mean[kept], strict=True)]
    return SampleMoments(
        count,
        (*columns, *layout.statistics),
        estimates[rows],
        covariance[np.ix_(rows, rows)],
        (design / all_scales[:, None])[rows],
        origin[rows],
        all_scales[rows],
    )
