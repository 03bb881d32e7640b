"""A batch of large families with many gaps, each evaluated in a matrix that holds only the values that it has."""

from __future__ import annotations

import numpy as np

from twinlang.algebra.coefficients import Expansion
from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.estimators.batches import Batch, Contribution, through_coefficients
from twinlang.estimators.density import density
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units


def suits_gathering(layout: GroupLayout, families: GroupData) -> bool:
    """Whether the families are normal, share one covariance matrix, and use little of it."""
    is_normal = not (layout.nodes or layout.thresholds or layout.mean.terms.involved) and families.sides is None
    size = len(families.seen)
    is_sparse = size >= 8 and (families.seen.sum(0) ** 3.0).mean() < size**3 / 4
    return bool(is_normal and is_sparse and len(layout.covariance.terms) == 1)


class GatheredBatch(Batch):
    """The families must have equally many values."""

    def __init__(self, layout: GroupLayout, units: Units, families: GroupData) -> None:
        super().__init__(layout, units, families)
        size, count = families.seen.shape
        columns = families.seen.T.nonzero()[1].reshape(count, -1).T
        self._in_rows, self._in_matrix = columns * count + np.arange(count), columns[:, None] * size + columns
        self._mean_terms = families.fixed_terms(layout.mean, units)

    def evaluate(self, theta: Floats, basis: Floats, expansion: Expansion) -> Contribution | None:
        mean, covariance = self.scaled(expansion.values)
        residuals = (self.families.values - mean @ self._mean_terms).take(self._in_rows)
        found = density(residuals, covariance.take(self._in_matrix), None)
        if found is None:
            return None
        by_mean = np.zeros(self.families.values.shape)
        by_mean.put(self._in_rows, found.by_mean)
        once = np.ones((len(self.families), 1))
        scores = through_coefficients(
            self.layout.mean, by_mean, self._mean_terms, once, self.scales, expansion.jacobian
        )
        by_entry = expansion.jacobian[self.layout.covariance.slots.ravel()] / self.areas
        for own, slopes in zip(scores.T, by_entry.T, strict=True):
            own += np.einsum("abn,abn->n", found.by_covariance, slopes.take(self._in_matrix))
        return Contribution(found.value + self.constant, scores, found.pivots)
