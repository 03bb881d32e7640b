"""Adaptive Gauss-Hermite quadrature: each family's nodes sit where its own data put its scores."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from twinlang.algebra.layouts import GroupLayout
from twinlang.algebra.meanings import Datum
from twinlang.arrays import Floats, Ints
from twinlang.estimation.batches import Batch, Rows
from twinlang.estimation.normal import LOG_2PI, hide_missing, is_positive, sweep
from twinlang.estimation.sample import Slice, Units

_POINTS = (3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 34, 44, 58, 76, 100, 130)


def points(dimensions: int, level: int) -> int:
    """Points along each dimension. Few dimensions can afford more."""
    return _POINTS[min(level + max(3 - dimensions, 0) * 2, len(_POINTS) - 1)]


@cache
def _grid(dimensions: int, count: int) -> tuple[Floats, Floats]:
    """Nodes, and minus twice the log of the weights that integrate against Lebesgue measure over sqrt(2 pi) a side."""
    nodes, weights = hermegauss(count)
    index = np.array(list(product(range(count), repeat=dimensions))).T
    cost = (LOG_2PI - 2 * np.log(weights))[index].sum(0)
    kept = cost < cost.min() + 4 * count + 10  # the corners of the cube carry no weight
    return nodes[index[:, kept]], (cost - (nodes[index] ** 2).sum(0))[kept]


def node_count(dimensions: int, level: int) -> int:
    return len(_grid(dimensions, points(dimensions, level))[1])


class IntegratedBatch(Batch):
    """`hidden` are the columns to integrate over. Between calls to `adapt` the nodes stay put, so gradients are exact."""

    def __init__(
        self,
        layout: GroupLayout,
        thresholds: Mapping[str, Ints],
        units: Units,
        families: Slice,
        hidden: list[int],
        level: int,
    ) -> None:
        super().__init__(layout, thresholds, units, families)
        self._hidden = hidden
        self._nodes, self._cost = _grid(len(hidden), points(len(hidden), level))
        self._values = np.zeros((len(layout.columns), len(families)))
        self._values[: len(families.values)] = families.values
        self._seen = np.zeros_like(self._values)
        self._seen[: len(families.values)] = families.seen
        self._seen[hidden] = 1.0
        self._centre = np.zeros((len(families), len(hidden)))
        self._root = np.tile(np.eye(len(hidden)), (len(families), 1, 1))

    def _positions(self) -> Floats:
        """Families by dimensions by nodes."""
        return self._centre[..., None] + self._root @ self._nodes

    def _rows_at(self, positions: Floats) -> Rows:
        count = positions.shape[-1]
        values = self._values.repeat(count, axis=1)
        values[self._hidden] = positions.transpose(1, 0, 2).reshape(len(self._hidden), -1)
        data = {datum: each.repeat(count) for datum, each in self.families.data.items()}
        for row in self._hidden:
            column = self.layout.columns[row]
            data[Datum(column.name, column.member)] = values[row] * self.scales[row] + self.centres[row]
        return Rows(
            values, None if self._seen.all() else (self._seen[:, None] * self._seen).repeat(count, axis=2), data
        )

    def rows(self) -> Rows:
        return self._rows_at(self._positions())

    def combine(self, values: Floats) -> tuple[Floats, Floats]:
        values = values.reshape(len(self.families), -1) + self._cost
        least = values.min(1)
        weights = np.exp((least[:, None] - values) / 2)
        total = weights.sum(1)
        volume = np.log(np.diagonal(self._root, axis1=1, axis2=2)).sum(1)
        return least - 2 * np.log(total) - 2 * volume, weights / total[:, None]

    def adapt(self, theta: Floats, coefficients: Floats, afresh: bool) -> None:
        """Moves the nodes to each family's posterior mean and covariance."""
        if afresh:
            self._guess(theta, coefficients)
        for _ in range(2 if afresh else 1):
            positions = self._positions()
            found, _ = self.density(theta, coefficients, self._rows_at(positions))
            if found is None or not np.isfinite(found.value).all():
                return
            weights = self.combine(found.value)[1][:, None]
            centre = (positions * weights).sum(2)
            deviations = positions - centre[..., None]
            spread = (deviations * weights) @ deviations.transpose(0, 2, 1)
            before = self._root @ self._root.transpose(0, 2, 1)  # a share of it keeps a coarse grid from collapsing
            self._centre, self._root = centre, np.linalg.cholesky(0.97 * spread + 0.03 * before)

    def _guess(self, theta: Floats, coefficients: Floats) -> None:
        """The posterior that would hold if the terms stayed as they are with the hidden columns at their means."""
        rows = self._rows_at(np.zeros((*self._centre.shape, 1)))
        mean, covariance, _ = self.moments(theta, coefficients, rows)
        known = [row for row in range(len(mean)) if row not in self._hidden]
        hide_missing(covariance, rows.both_seen)
        sweep(covariance, known)
        hidden, residuals = covariance[self._hidden], ((rows.values - mean) * self._seen)[known]
        if is_positive(sweep(hidden[:, self._hidden].copy(), range(len(hidden)))):
            self._centre = (mean[self._hidden] + np.einsum("abn,bn->an", hidden[:, known], residuals)).T
            self._root = np.linalg.cholesky(hidden[:, self._hidden].transpose(2, 0, 1))
