"""Adaptive Gauss-Hermite quadrature (Liu and Pierce 1994): each family's nodes sit where its data put its scores.

The nodes follow the parameters, through the normal posterior of a model without the products. Nodes that stayed put
would let the optimiser explain the data by them. The gradient is the posterior mean of the integrand's exact
gradient, taken with the same nodes.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from twinlang.algebra.atoms import Datum
from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.estimators.batches import Batch, Points
from twinlang.estimators.sweep import cholesky, hide_missing, is_positive, sweep
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units

_GAUSS = (3, 4, 5, 6, 8, 10, 13, 17, 22)
_REACH = 8.0
_MOST_NODES = 600_000
_DOUBT = 1.5
"""In placing the nodes, a value that holds products counts as this much more variable, which widens the grid."""
_NUGGET = 1e-10
"""Added to each variance, in standard units: a node may fall where a path is exactly zero."""


def _rule(dimensions: int, level: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the standard normal. Past Gauss-Hermite come even grids, which resolve narrow peaks."""
    step = level + max(3 - dimensions, 0) * 2
    if step < len(_GAUSS):
        nodes, weights = hermegauss(_GAUSS[step])
    else:
        nodes = np.linspace(-_REACH, _REACH, int(30 * (1.45 if dimensions < 3 else 1.3) ** (step + 1 - len(_GAUSS))))
        weights = np.exp(-nodes * nodes / 2)
    return nodes, weights / weights.sum()


def finest(dimensions: int) -> int:
    """The highest level that one family can afford."""
    return next(
        level
        for level in range(3, 17)
        if len(_rule(dimensions, level + 1)[0]) ** dimensions > _MOST_NODES or level == 16
    )


@cache
def _grid(dimensions: int, level: int) -> tuple[Floats, Floats]:
    """Nodes, and minus twice the log of their weights against a density without its factor of 2 pi."""
    nodes, weights = _rule(dimensions, level)
    index = np.indices((len(nodes),) * dimensions).reshape(dimensions, -1)
    cost = -2 * np.log(weights)[index].sum(0)
    kept = cost < cost.min() + min(4 * len(nodes) + 10, _REACH**2)  # the corners of the cube carry no weight
    return nodes[index[:, kept]], (cost - (nodes[index] ** 2).sum(0))[kept]


def node_count(dimensions: int, level: int) -> int:
    return len(_grid(dimensions, level)[1])


class IntegratedBatch(Batch):
    """`hidden` are the columns to integrate over."""

    def __init__(self, layout: GroupLayout, units: Units, families: GroupData, hidden: list[int], level: int) -> None:
        super().__init__(layout, units, families)
        self._hidden = hidden
        self._nodes, self._cost = _grid(len(hidden), level)
        self._values = np.zeros((len(layout.columns), len(families)))
        self._values[: len(families.values)] = families.values
        self._seen = np.zeros_like(self._values)
        self._seen[: len(families.values)] = families.seen
        self._seen[hidden] = 1.0
        data = [Datum(layout.columns[row].name, layout.columns[row].member) for row in hidden]
        in_mean = [layout.mean.depends_on[datum] for datum in data if datum in layout.mean.depends_on]
        in_variance = [
            layout.covariance.depends_on[datum].diagonal() for datum in data if datum in layout.covariance.depends_on
        ]
        self._curved = np.any([np.zeros(len(layout.columns)), *in_mean, *in_variance], axis=0).nonzero()[0]

    def _rows_at(self, positions: Floats, volumes: Floats | float = 0.0) -> Points:
        """`positions` are families by dimensions by nodes."""
        count = positions.shape[-1]
        values = self._values.repeat(count, axis=1)
        values[self._hidden] = positions.transpose(1, 0, 2).reshape(len(self._hidden), -1)
        data = {datum: each.repeat(count) for datum, each in self.families.data.items()}
        for row in self._hidden:
            column = self.layout.columns[row]
            data[Datum(column.name, column.member)] = values[row] * self.scales[row] + self.centres[row]
        both_seen = None if self._seen.all() else (self._seen[:, None] * self._seen).repeat(count, axis=2)
        return Points(values, both_seen, data, volumes)

    def rows(self, theta: Floats, coefficients: Floats) -> Points | None:
        known = [row for row in range(len(self._values)) if row not in self._hidden]
        rows = self._rows_at(np.zeros((len(self.families), len(self._hidden), 1)))
        mean, covariance, _ = self.moments(theta, coefficients, rows)
        covariance[self._curved, self._curved] *= _DOUBT
        hide_missing(covariance, rows.both_seen)
        if not is_positive(sweep(covariance, known)):
            return None
        hidden, residuals = covariance[self._hidden], ((rows.values - mean) * self._seen)[known]
        centre = (mean[self._hidden] + np.einsum("abn,bn->an", hidden[:, known], residuals)).T
        root = cholesky(hidden[:, self._hidden])
        if root is None:
            return None
        volumes = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1)
        return self._rows_at(centre[..., None] + root @ self._nodes, volumes)

    def moments(self, theta: Floats, coefficients: Floats, rows: Points) -> tuple[Floats, Floats, list[Floats]]:
        mean, covariance, terms = super().moments(theta, coefficients, rows)
        covariance.reshape(-1, covariance.shape[-1])[:: len(mean) + 1] += _NUGGET
        return mean, covariance, terms

    def combine(self, values: Floats, rows: Points) -> tuple[Floats, Floats]:
        values = values.reshape(len(self.families), -1) + self._cost
        least = values.min(1)
        weights = np.exp((least[:, None] - values) / 2)
        total = weights.sum(1)
        return least - 2 * np.log(total) - 2 * rows.volumes, weights / total[:, None]
