"""Sufficient statistics for the normal likelihood.

Families with the same covariance terms and the same values missing form a *pattern*, and share one covariance matrix.
The likelihood of a pattern depends on its rows of (mean terms, values) only through their sums of squares and products.
The triangle of a QR decomposition has the same sums, so it takes their place: 2,000 complete MZ pairs, each a row
(1, P1, P2), become three rows. A model without moderators therefore costs the same for any number of families.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.observed.group_data import GroupData, patterns, runs

_WORTH_REDUCING = 4
"""A pattern is reduced if it has this many times the rows that its triangle would. Below that the QR costs more."""


class FamilyRows(NamedTuple):
    """The rows before they are weighted and reduced: one for each of the families `which`."""

    which: Ints
    mean_terms: Floats
    values: Floats
    lengths: Ints


@dataclass(frozen=True)
class SufficientStatistics:
    """One group's data in standard units, in rows sorted by pattern. Rows and patterns lie on the last axis."""

    mean_slots: Ints
    covariance_slots: Ints
    """Which coefficient multiplies each term in each entry."""
    constant: Floats
    """1 for each term of the mean that is the intercept's."""
    mean_terms: Floats
    values: Floats
    """These two have a column for each row, times the root of its weight."""
    covariance_terms: Floats
    seen: Bools
    counts: Floats
    """Families in each pattern: the sum of their weights."""
    lengths: Ints
    """Rows in each pattern."""
    families: FamilyRows | None = None

    def by_family(self, most: int) -> SufficientStatistics:
        """With `families` as the rows. A pattern with over `most` of them is listed several times."""
        assert self.families is not None
        _, mean_terms, values, lengths = self.families
        pattern = np.arange(len(lengths)).repeat((lengths + most - 1) // most)
        earlier_pieces = np.arange(len(pattern)) - np.searchsorted(pattern, pattern)
        lengths = np.minimum(lengths[pattern] - most * earlier_pieces, most)
        terms, seen = self.covariance_terms[:, pattern], self.seen[:, pattern]
        rows = mean_terms, values, terms, seen, 1.0 * lengths, lengths
        return SufficientStatistics(self.mean_slots, self.covariance_slots, self.constant, *rows)


def pool(
    data: GroupData, mean_slots: Ints, mean_terms: Floats, covariance_slots: Ints, covariance_terms: Floats
) -> SufficientStatistics:
    """The first term of each kind is 1."""
    if not (occurs := covariance_terms.any(1)).all():  # the product of two levels' indicators is zero for everyone
        covariance_terms, covariance_slots = covariance_terms[occurs], covariance_slots[..., occurs]
    keys = patterns(data.seen)
    order, starts = runs(keys if len(covariance_terms) == 1 else np.concatenate([covariance_terms[:0:-1], keys]))
    rows, weights = np.concatenate([mean_terms, data.values]).take(order, axis=1), data.weights[order]
    lengths, width = np.append(starts[1:], len(order)) - starts, len(rows)
    families = FamilyRows(data.which[order], rows[: len(mean_terms)], rows[len(mean_terms) :], lengths.copy())
    rows = rows * np.sqrt(weights)
    large = (lengths > _WORTH_REDUCING * width).nonzero()[0]
    if large.size:
        kept = np.ones(len(order), dtype=bool)
        for start, length in zip(starts[large], lengths[large], strict=True):
            rows[:, start : start + width] = np.transpose(np.linalg.qr(rows[:, start : start + length].T, "r"))
            kept[start + width : start + length] = False
        rows = rows[:, kept]
        lengths[large] = width
    return SufficientStatistics(
        mean_slots,
        covariance_slots,
        constant=np.eye(1, len(mean_terms))[0],
        mean_terms=rows[: len(mean_terms)],
        values=rows[len(mean_terms) :],
        covariance_terms=covariance_terms[:, order[starts]],
        seen=data.seen[:, order[starts]],
        counts=np.add.reduceat(weights, starts),
        lengths=lengths,
        families=families,
    )


def from_moments(
    size: float, mean: Floats, covariance: Floats, mean_slots: Ints, covariance_slots: Ints
) -> SufficientStatistics:
    """One pattern. Its triangle is the mean, a column, beside a root of the covariance with divisor n.

    Both are NaN for a value that no family has.
    """
    columns, seen = len(mean), ~np.isnan(mean)
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance))
    rows = np.concatenate([mean, axes * np.sqrt(variances.clip(0))], axis=1)
    return SufficientStatistics(
        mean_slots,
        covariance_slots,
        constant=np.ones(1),
        mean_terms=np.sqrt(size) * np.eye(1, columns + 1),
        values=np.sqrt(size) * np.where(seen, rows, 0.0),
        covariance_terms=np.ones((1, 1)),
        seen=seen,
        counts=np.array([float(size)]),
        lengths=np.array([columns + 1]),
    )


def block_diagonal(blocks: Sequence[Floats]) -> Floats:
    """As in SciPy, which a plain fit does not wait to import."""
    result = np.zeros((sum(len(block) for block in blocks), sum(block.shape[1] for block in blocks)))
    row = column = 0
    for block in blocks:
        result[row : row + len(block), column : column + block.shape[1]] = block
        row, column = row + len(block), column + block.shape[1]
    return result


def merge(groups: Sequence[SufficientStatistics]) -> SufficientStatistics:
    """Small groups as one, each with terms of its own: fewer, larger array operations. It has no `families`."""
    merged: dict[str, Any] = {}
    for field in fields(SufficientStatistics)[:-1]:
        arrays = [getattr(group, field.name) for group in groups]
        merged[field.name] = block_diagonal(arrays) if field.name.endswith("terms") else np.concatenate(arrays, -1)
    return SufficientStatistics(**merged)
