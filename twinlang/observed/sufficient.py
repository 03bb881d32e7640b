"""Families with one covariance matrix form a *cell*.

A large cell's families are replaced by a few made-up rows with the same sums of squares and products, so a model
without moderators costs the same for any number of families.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.observed.group_data import patterns, runs


@dataclass(frozen=True)
class SufficientStatistics:
    """One group's data, in rows sorted by cell."""

    mean_slots: Ints
    covariance_slots: Ints
    constant: Floats
    """1 for each term of the mean that is the intercept's."""
    mean_terms: Floats
    values: Floats
    covariance_terms: Floats
    seen: Bools
    counts: Ints
    """Families in each cell."""
    lengths: Ints
    """Rows in each cell."""


def pool(slots: tuple[Ints, Ints], terms: tuple[Floats, Floats], values: Floats, seen: Bools) -> SufficientStatistics:
    """`slots` and `terms` are those of the mean and of the covariance."""
    keys = patterns(seen) if len(terms[1]) == 1 else np.concatenate([terms[1][:0:-1], patterns(seen)])
    order, starts = runs(keys)
    rows = np.concatenate([terms[0], values])[:, order]
    counts = np.append(starts[1:], len(order)) - starts
    lengths, width = counts.copy(), len(rows)
    if (large := (counts > 4 * width).nonzero()[0]).size:
        kept = np.ones(len(order), dtype=bool)
        for start, count in zip(starts[large], counts[large], strict=True):
            rows[:, start : start + width] = np.transpose(np.linalg.qr(rows[:, start : start + count].T, "r"))
            kept[start + width : start + count] = False
        rows, lengths[large] = rows[:, kept], width
    first, split = order[starts], len(terms[0])
    constant = np.zeros(split)
    constant[0] = 1.0
    return SufficientStatistics(
        *slots, constant, rows[:split], rows[split:], terms[1][:, first], seen[:, first], counts, lengths
    )


def merge(groups: Sequence[SufficientStatistics]) -> SufficientStatistics:
    """Small groups as one, each with its own terms: fewer, larger array operations."""

    def diagonal(blocks: list[Floats]) -> Floats:
        result = np.zeros((sum(len(block) for block in blocks), sum(block.shape[1] for block in blocks)))
        row = column = 0
        for block in blocks:
            result[row : row + len(block), column : column + block.shape[1]] = block
            row, column = row + len(block), column + block.shape[1]
        return result

    fields: dict[str, Any] = {
        name: [getattr(group, name) for group in groups] for name in SufficientStatistics.__annotations__
    }
    return SufficientStatistics(
        **{n: diagonal(each) if n.endswith("terms") else np.concatenate(each, -1) for n, each in fields.items()}
    )
