"""Small batches, at one set of parameters or at several, evaluated in one call.

A table of binary twins has a dozen distinct families. Nearly all of the time that their integrals take is NumPy's cost
for each call, which is the same for the families of every group at all the points of a differenced Hessian.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.algebra.coefficients import Expansion
from twinlang.arrays import Floats
from twinlang.estimators.batches import Batch, Contribution
from twinlang.estimators.density import Density, LatentIntervals, Normal, density

MOST_JOINED = 600
"""Bivariate integrals in one call. With more, the arithmetic outweighs the calls."""


def can_join(batches: Sequence[Batch]) -> bool:
    """Whether they have the same integrals, which are few and simple. A longer one gains by its shared corners."""
    rows = batches[0].limits.rows
    are_alike = all(type(batch) is Batch and batch.limits.rows == rows for batch in batches)
    return are_alike and 0 < len(rows) <= 2 and sum(len(batch.families) for batch in batches) <= MOST_JOINED


def _joined(normals: Sequence[Normal]) -> Normal:
    residuals, covariances, masks, intervals = zip(*normals, strict=True)
    both_seen = None
    if any(mask is not None for mask in masks):
        pairs = zip(masks, covariances, strict=True)
        both_seen = np.concatenate([np.ones(own.shape) if mask is None else mask for mask, own in pairs], -1)
    rows, lower, upper = zip(*intervals, strict=True)
    limits = LatentIntervals(rows[0], np.concatenate(lower, -1), np.concatenate(upper, -1))
    return Normal(np.concatenate(residuals, -1), np.concatenate(covariances, -1), both_seen, limits)


def _part(whole: Density, some: slice) -> Density:
    value, by_mean, by_covariance, by_limits, pivots = whole
    limits = tuple(each[:, some] for each in by_limits)
    return Density(value[some], by_mean[:, some], by_covariance[..., some], limits, pivots[:, some])


def joined_contributions(
    batches: Sequence[Batch], thetas: Sequence[Floats], basis: Floats, expansions: Sequence[Expansion]
) -> list[list[Contribution]] | None:
    """For each of `thetas`, each batch's. None if any of them is impossible."""
    tasks, normals = [], []
    for theta, expansion in zip(thetas, expansions, strict=True):
        for batch in batches:
            normal, terms = batch.normal(theta, expansion.values)
            if normal is None:
                return None
            normals.append(normal)
            tasks.append((batch, theta, expansion, terms))
    whole = density(*_joined(normals))
    if whole is None:
        return None
    found, start = [], 0
    for batch, theta, expansion, terms in tasks:
        own = _part(whole, slice(start, start + len(batch.families)))
        found.append(batch.contribution(theta, basis, expansion, own, terms))
        start += len(batch.families)
    return [found[at : at + len(batches)] for at in range(0, len(found), len(batches))]
