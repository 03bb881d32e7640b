"""Small batches, at one set of parameters or at several, evaluated in one call.

A table of binary twins has a dozen distinct families, and a censored trait has a small batch for each set of members
who are at the limit. Nearly all of the time that their integrals take is NumPy's cost for each call. That is the same
for every family with equally many values to integrate over, and at all the points of a differenced Hessian.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from twinlang.algebra.coefficients import Expansion
from twinlang.arrays import Floats, Ints
from twinlang.estimators.batches import Batch, Contribution
from twinlang.estimators.density import Density, LatentIntervals, Normal, density

MOST_JOINED = 600
"""Integrals in one call. With more, the arithmetic outweighs the calls."""


def can_join(batch: Batch) -> bool:
    """An ordinal integral in more than two dimensions gains more by the corners that its own families share."""
    dimensions = len(batch.limits.rows)
    has_shared_corners = dimensions > 2 and batch.families.sides is None
    return dimensions > 0 and not has_shared_corners and len(batch.families) <= MOST_JOINED


def in_lots(batches: Iterable[Batch]) -> list[list[Batch]]:
    """Those of a lot are evaluated in one call."""
    lots, filling = list[list[Batch]](), dict[int, list[Batch]]()
    for batch in batches:
        lot = filling.get(len(batch.limits.rows)) if can_join(batch) else None
        if lot and sum(len(each.families) for each in (*lot, batch)) <= MOST_JOINED:
            lot.append(batch)
            continue
        lots.append([batch])
        if can_join(batch):
            filling[len(batch.limits.rows)] = lots[-1]
    return lots


def _order_like(batch: Batch, first: Batch) -> Ints | None:
    """Of the batch's columns, so that its limits come where those of the first batch are. None if they already do."""
    own, wanted = batch.limits.rows, first.limits.rows
    if own == wanted:
        return None
    rows = range(len(batch.scales))
    order = np.empty(len(rows), dtype=int)
    order[wanted] = own
    order[[row for row in rows if row not in wanted]] = [row for row in rows if row not in own]
    return order


def _reordered(normal: Normal, order: Ints | None) -> Normal:
    if order is None:
        return normal
    residuals, covariance, both_seen, intervals = normal
    square = order[:, None], order
    return Normal(residuals[order], covariance[square], None if both_seen is None else both_seen[square], intervals)


def _joined(normals: Sequence[Normal]) -> Normal:
    residuals, covariances, masks, intervals = zip(*normals, strict=True)
    both_seen = None
    if any(mask is not None for mask in masks):
        pairs = zip(masks, covariances, strict=True)
        both_seen = np.concatenate([np.ones(own.shape) if mask is None else mask for mask, own in pairs], -1)
    rows, lower, upper = zip(*intervals, strict=True)
    limits = LatentIntervals(rows[0], np.concatenate(lower, -1), np.concatenate(upper, -1))
    return Normal(np.concatenate(residuals, -1), np.concatenate(covariances, -1), both_seen, limits)


def _part(whole: Density, some: slice, order: Ints | None) -> Density:
    """In the batch's own order again."""
    value, by_mean, by_covariance, by_limits, pivots = whole
    by_mean, by_covariance = by_mean[:, some], by_covariance[..., some]
    if order is not None:
        back = order.argsort()
        by_mean, by_covariance = by_mean[back], by_covariance[back[:, None], back]
    return Density(value[some], by_mean, by_covariance, tuple(each[:, some] for each in by_limits), pivots[:, some])


def joined_contributions(
    batches: Sequence[Batch], thetas: Sequence[Floats], basis: Floats, expansions: Sequence[Expansion]
) -> list[list[Contribution]] | None:
    """For each of `thetas`, each batch's. None if any of them is impossible."""
    tasks, normals, orders = [], [], [_order_like(batch, batches[0]) for batch in batches]
    for theta, expansion in zip(thetas, expansions, strict=True):
        for batch, order in zip(batches, orders, strict=True):
            normal, terms = batch.normal(theta, expansion.values)
            if normal is None:
                return None
            normals.append(_reordered(normal, order))
            tasks.append((batch, order, theta, expansion, terms))
    whole = density(*_joined(normals))
    if whole is None:
        return None
    found, start = [], 0
    for batch, order, theta, expansion, terms in tasks:
        own = _part(whole, slice(start, start + len(batch.families)), order)
        found.append(batch.contribution(theta, basis, expansion, own, terms))
        start += len(batch.families)
    return [found[at : at + len(batches)] for at in range(0, len(found), len(batches))]
