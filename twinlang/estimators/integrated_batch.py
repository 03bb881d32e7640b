"""Adaptive Gauss-Hermite quadrature (Liu and Pierce 1994): each family's nodes sit where its data put its scores.

The nodes follow the parameters, through the normal posterior of a model without the products. Nodes that stayed put
would let the optimiser explain the data by them. The gradient is the posterior mean of the integrand's exact
gradient, taken with the same nodes.

Most of a family's covariance matrix is the same at every node. In `P = a*A + (e + b*A)*E`, with the twins' scores on A
as the nodes, only the two P's variances vary. So the *steady* columns are eliminated once for each family, and each
node is left with the small density of the *varying* ones given those.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.algebra.coefficients import Expansion
from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.estimators.batches import Batch, Contribution, through_coefficients
from twinlang.estimators.density import Density, density
from twinlang.estimators.quadrature import grid
from twinlang.estimators.sweep import cholesky, hide_missing, is_positive, sweep
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units
from twinlang.optimise.objective import NOTHING

_DOUBT = 1.5
"""In placing the nodes, a value that holds products counts as this much more variable, which widens the grid."""
_NUGGET = 1e-10
"""Added to each variance, in standard units: a node may fall where a path is exactly zero."""


class _Nodes(NamedTuple):
    """Families and nodes are the last two axes of each array."""

    values: Floats
    data: dict[Datum, Floats]
    mean_terms: Floats
    covariance_terms: Floats


class _Integrand(NamedTuple):
    values: Floats
    """Minus twice its log, as families by nodes."""
    swept: Floats
    """Each family's covariance matrix at its first node, swept on the steady columns."""
    fitted: Floats
    """That matrix's steady columns times the residuals."""
    given_steady: Density


class IntegratedBatch(Batch):
    """`hidden` are the columns to integrate over."""

    def __init__(self, layout: GroupLayout, units: Units, families: GroupData, hidden: list[int], level: int) -> None:
        super().__init__(layout, units, families)
        size, self._hidden = len(layout.columns), hidden
        self._nodes, self._cost = grid(len(hidden), level)
        self._values, self._seen = np.zeros((2, size, len(families)))
        self._values[: len(families.values)], self._seen[: len(families.values)] = families.values, families.seen
        self._seen[hidden] = 1.0
        self._both_seen = None if self._seen.all() else self._seen[:, None] * self._seen
        self._hidden_data = [Datum(layout.columns[row].name, layout.columns[row].member) for row in hidden]
        in_mean, in_covariance = np.zeros(size, dtype=bool), np.zeros((size, size), dtype=bool)
        for datum in self._hidden_data:
            in_mean |= layout.mean.depends_on.get(datum, False)
            in_covariance |= layout.covariance.depends_on.get(datum, False)
        self._curved = (in_mean | in_covariance.diagonal()).nonzero()[0]
        self._varying, self._steady = np.flatnonzero(in_covariance.any(0)), np.flatnonzero(~in_covariance.any(0))
        self._varying_entries = (size * self._varying[:, None] + self._varying).ravel()

    def _at(self, theta: Floats, positions: Floats) -> _Nodes:
        """`positions` are the hidden columns' values, by families, by nodes."""
        values = np.empty((len(self._values), *positions.shape[1:]))
        values[:], values[self._hidden] = self._values[..., None], positions
        data = {datum: each[:, None] for datum, each in self.families.data.items()}
        for datum, row in zip(self._hidden_data, self._hidden, strict=True):
            data[datum] = values[row] * self.scales[row] + self.centres[row]
        of_mean, of_covariance = self.layout.mean.terms, self.layout.covariance.terms
        terms = of_mean(theta, self.units.inputs(of_mean.inputs, data), positions.shape[1:])
        if of_covariance.expressions == of_mean.expressions:
            return _Nodes(values, data, terms, terms)
        inputs = self.units.inputs(of_covariance.inputs, data)
        return _Nodes(values, data, terms, of_covariance(theta, inputs, positions.shape[1:]))

    def _at_first_node(self, covariance: Floats, nodes: _Nodes) -> Floats:
        size = len(self._values)
        entries = covariance @ nodes.covariance_terms[..., 0]
        entries[:: size + 1] += _NUGGET
        return entries.reshape(size, size, -1)

    def _place(self, theta: Floats, mean: Floats, covariance: Floats) -> tuple[_Nodes, Floats] | None:
        """The nodes, and the log of the volume that each family's span."""
        known = [row for row in range(len(self._values)) if row not in self._hidden]
        origin = self._at(theta, np.zeros((len(self._hidden), len(self.families), 1)))
        means, matrix = mean @ origin.mean_terms[..., 0], self._at_first_node(covariance, origin)
        matrix[self._curved, self._curved] *= _DOUBT
        hide_missing(matrix, self._both_seen)
        if not is_positive(sweep(matrix, known)):
            return None
        hidden, residuals = matrix[self._hidden], ((self._values - means) * self._seen)[known]
        centre = means[self._hidden] + np.einsum("abn,bn->an", hidden[:, known], residuals)
        root = cholesky(hidden[:, self._hidden])
        if root is None:
            return None
        positions = centre[..., None] + np.tensordot(root.transpose(1, 0, 2), self._nodes, 1)
        return self._at(theta, positions), np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1)

    def _integrand(self, nodes: _Nodes, mean: Floats, covariance: Floats) -> _Integrand | None:
        steady, varying, (_, families, count) = self._steady, self._varying, nodes.values.shape
        swept = self._at_first_node(covariance, nodes)
        hide_missing(swept, self._both_seen)
        pivots = sweep(swept, steady.tolist())
        if not is_positive(pivots):
            return None
        residuals = nodes.values - np.tensordot(mean, nodes.mean_terms, 1)
        if self._both_seen is not None:
            residuals *= self._seen[..., None]
        of_steady = residuals[steady]
        fitted = _for_each_family(swept[:, steady], of_steady)
        entries = np.tensordot(covariance[self._varying_entries], nodes.covariance_terms, 1)
        entries += swept.reshape(-1, families, 1)[self._varying_entries] - entries[..., :1]
        both_seen = None if self._seen[varying].all() else self._seen[varying, None] * self._seen[varying]
        given_steady = density(
            (residuals[varying] - fitted[varying]).reshape(len(varying), families * count),
            entries.reshape(len(varying), len(varying), families * count),
            None if both_seen is None else both_seen.repeat(count, axis=-1),
        )
        if given_steady is None:
            return None
        values = np.log(pivots).sum(0)[:, None] - np.einsum("afn,afn->fn", of_steady, fitted[steady])
        return _Integrand(values + given_steady.value.reshape(families, count), swept, fitted, given_steady)

    def evaluate(self, theta: Floats, basis: Floats, expansion: Expansion) -> Contribution | None:
        mean, covariance = self.scaled(expansion.values)
        placed = self._place(theta, mean, covariance)
        integrand = placed and self._integrand(placed[0], mean, covariance)
        if placed is None or integrand is None:
            return None
        (nodes, volumes), values = placed, integrand.values + self._cost
        least = values.min(1)
        weights = np.exp((least[:, None] - values) / 2)
        total, scores = weights.sum(1), np.zeros((len(least), 0))
        if basis.shape[1]:
            scores = self._scores(theta, basis, expansion, nodes, integrand, weights / total[:, None])
        return Contribution(least - 2 * np.log(total) - 2 * volumes + self.constant, scores, NOTHING)

    def _derivatives(self, integrand: _Integrand, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """By the mean and by the varying entries, at each node and weighted; and by all the entries, averaged.

        With W the inverse covariance and u = W (y - mean), they are -2u and W - u u'. The map T takes all the residuals
        to the varying ones given the steady, so that W is the steady block's inverse plus T' (their own inverse) T.
        """
        steady, varying, swept = self._steady, self._varying, integrand.swept
        of_varying = integrand.given_steady.by_mean.reshape(len(varying), *weights.shape) / -2
        by_varying = integrand.given_steady.by_covariance.reshape(len(varying) ** 2, *weights.shape) * weights
        residual_map = -swept[varying]
        residual_map[:, varying] = np.eye(len(varying))[..., None]
        u = _for_each_family(residual_map.transpose(1, 0, 2), of_varying)
        u[steady] -= integrand.fitted[steady]
        weighted = u * weights
        scatter = (weighted.transpose(1, 0, 2) @ u.transpose(1, 2, 0)).transpose(1, 2, 0)
        own_inverse = (
            by_varying.sum(-1).reshape(len(varying), len(varying), len(weights)) + scatter[varying][:, varying]
        )
        inverse = np.einsum("oaf,obf->abf", residual_map, np.einsum("opf,pbf->obf", own_inverse, residual_map))
        inverse[steady[:, None], steady] -= swept[steady[:, None], steady]
        by_all = inverse - scatter if self._both_seen is None else (inverse - scatter) * self._both_seen
        return -2 * weighted, by_varying, by_all.reshape(-1, len(weights))

    def _scores(
        self, theta: Floats, basis: Floats, expansion: Expansion, nodes: _Nodes, integrand: _Integrand, weights: Floats
    ) -> Floats:
        """A covariance matrix is that at the first node, plus the varying entries' change from there."""
        by_mean, by_varying, by_all = self._derivatives(integrand, weights)
        by_mean /= self.scales[..., None]
        by_varying /= self.areas[self._varying_entries, None]
        by_all /= self.areas
        by_all[self._varying_entries] -= by_varying.sum(-1)
        mean, covariance = self.layout.mean, self.layout.covariance
        slots = covariance.slots.reshape(len(self.areas), -1)
        varying_slots = slots[self._varying_entries]
        scores = through_coefficients(mean.slots, by_mean, nodes.mean_terms, expansion.jacobian)
        scores += through_coefficients(slots, by_all, nodes.covariance_terms[..., 0], expansion.jacobian)
        scores += through_coefficients(varying_slots, by_varying, nodes.covariance_terms, expansion.jacobian)
        if mean.terms.involved:
            by_term = np.tensordot(expansion.values[mean.slots].T, by_mean, 1)
            scores += self.through_terms(mean, by_term, theta, nodes.data) @ basis[mean.terms.involved]
        if covariance.terms.involved:
            by_term = np.tensordot(expansion.values[varying_slots].T, by_varying, 1)
            by_term[..., 0] += expansion.values[slots].T @ by_all
            scores += self.through_terms(covariance, by_term, theta, nodes.data) @ basis[covariance.terms.involved]
        return scores


def _for_each_family(matrices: Floats, columns: Floats) -> Floats:
    """Each family's matrix times its own columns, of which there is one for each node."""
    result = np.empty((len(matrices), *columns.shape[1:]))
    np.matmul(matrices.transpose(2, 0, 1).copy(), columns.transpose(1, 0, 2), out=result.transpose(1, 0, 2))
    return result
