"""A batch of families of one group, evaluated one by one: the way for limits, integrals and moving terms."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.algebra.coefficients import Expansion
from twinlang.algebra.lambdas import COMPLEX_STEP
from twinlang.algebra.layouts import GroupLayout, TermBlock
from twinlang.arrays import Floats
from twinlang.estimators.density import Density, Normal, density
from twinlang.estimators.latent_intervals import Limits
from twinlang.estimators.sweep import LOG_2PI, hide_missing, sweep
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units


class Contribution(NamedTuple):
    values: Floats
    """Minus twice each family's log-likelihood."""
    scores: Floats
    """Their gradients, one row for each family."""
    pivots: Floats


class Points(NamedTuple):
    """The points at which the density is taken: each family once, or once for each of its nodes."""

    values: Floats
    both_seen: Floats | None
    data: Mapping[Datum, Floats]
    volumes: Floats | float = 0.0
    """The log of the volume that each family's nodes span."""


class Batch:
    def __init__(self, layout: GroupLayout, units: Units, families: GroupData) -> None:
        self.layout, self.units, self.families = layout, units, families
        self.centres, self.scales = units.of_columns(layout.columns)
        self.areas = (self.scales * self.scales.T).reshape(-1, 1)
        self.limits = Limits(layout, families)
        exact = [row for row in range(len(families.values)) if row not in self.limits.rows]
        self.constant = (LOG_2PI + 2 * np.log(self.scales[exact, 0])) @ families.seen[exact]
        self._fixed_terms: dict[int, Floats] = {}

    @cached_property
    def points(self) -> Points:
        values, seen = self.families.values.copy(), 1.0 * self.families.seen
        values[self.limits.rows], seen[self.limits.rows] = 0.0, 1.0
        return Points(values, None if seen.all() else seen[:, None] * seen, self.families.data)

    def rows(self, theta: Floats, coefficients: Floats) -> Points | None:
        return self.points

    def combine(self, values: Floats, rows: Points) -> tuple[Floats, Floats]:
        """From the rows' values to the families', and each row's weight in its family: families by rows."""
        return values, np.ones((len(values), 1))

    def moments(self, theta: Floats, coefficients: Floats, rows: Points) -> tuple[Floats, Floats, list[Floats]]:
        """Each row's mean and covariance in standard units, and the terms that they were made from."""
        size, count = rows.values.shape
        terms = [self._terms(at, theta, rows) for at in range(len(self.layout.blocks))]
        mean, covariance, *_ = self.scaled(coefficients)
        return mean @ terms[0], (covariance @ terms[1]).reshape(size, size, count), terms

    def _terms(self, at: int, theta: Floats, rows: Points) -> Floats:
        """Of one block. Those that hold neither a parameter nor a node are computed once."""
        formulas = self.layout.blocks[at].terms
        is_fixed = not formulas.involved and rows.data is self.families.data
        if is_fixed and at in self._fixed_terms:
            return self._fixed_terms[at]
        terms = formulas(theta, self.units.inputs(formulas.inputs, rows.data), rows.values.shape[1:])
        if is_fixed:
            self._fixed_terms[at] = terms.real
        return terms

    def scaled(self, coefficients: Floats) -> list[Floats]:
        """Each block's coefficients, in standard units. A liability is in those already."""
        mean, covariance, *thresholds = (coefficients[block.slots] for block in self.layout.blocks)
        mean[:, :1] -= self.centres
        return [mean / self.scales, covariance.reshape(len(self.areas), -1) / self.areas, *thresholds]

    def normal(self, theta: Floats, coefficients: Floats, rows: Points) -> tuple[Normal | None, list[Floats]]:
        """The rows' distributions, and the terms that they were made from. None unless the thresholds rise."""
        mean, covariance, terms = self.moments(theta, coefficients, rows)
        intervals = None
        if self.limits.rows:
            block = self.layout.thresholds
            intervals = self.limits.intervals(coefficients[block.slots] @ terms[2] if block else None)
            if intervals is None:
                return None, terms
        return Normal(rows.values - mean, covariance, rows.both_seen, intervals), terms

    def density(self, theta: Floats, coefficients: Floats, rows: Points) -> tuple[Density | None, list[Floats]]:
        normal, terms = self.normal(theta, coefficients, rows)
        return None if normal is None else density(*normal), terms

    def evaluate(self, theta: Floats, basis: Floats, expansion: Expansion) -> Contribution | None:
        rows = self.rows(theta, expansion.values)
        if rows is None:
            return None
        found, terms = self.density(theta, expansion.values, rows)
        return None if found is None else self.contribution(theta, basis, expansion, rows, found, terms)

    def contribution(
        self, theta: Floats, basis: Floats, expansion: Expansion, rows: Points, found: Density, terms: list[Floats]
    ) -> Contribution:
        """By the chain rule, from the density's derivatives to the parameters'."""
        values, weights = self.combine(found.value, rows)
        scores = np.zeros((len(values), basis.shape[1]))
        if basis.shape[1]:
            slopes = [found.by_mean, found.by_covariance.reshape(len(self.areas), -1)]
            units = [self.scales, self.areas]
            if self.layout.thresholds:
                slopes.append(self.limits.by_threshold(found.by_limits, len(self.layout.thresholds.slots)))
                units.append(np.ones((len(slopes[-1]), 1)))
            parts = zip(self.layout.blocks, slopes, terms, units, self.scaled(expansion.values), strict=True)
            for block, slope, term, unit, scaled in parts:
                scores += through_coefficients(block, slope, term, weights, unit, expansion.jacobian)
                if block.terms.involved:
                    by_term = (scaled.T @ slope) * weights.ravel()
                    scores += self._through_terms(block, by_term, theta, rows) @ basis[block.terms.involved]
        return Contribution(values + self.constant, scores, found.pivots)

    def information(self, theta: Floats, basis: Floats, expansion: Expansion, weights: Floats) -> Floats:
        """The expected Hessian of normal families, tr(W dS W dS) + 2 dm' W dm, with W the inverse covariance."""
        rows, size = self.points, len(self.scales)
        _, inverse, _ = self.moments(theta, expansion.values, rows)
        hide_missing(inverse, rows.both_seen)
        sweep(inverse, range(size))
        inverse *= -1.0 if rows.both_seen is None else -rows.both_seen
        moved = [
            self.moments(theta + 1j * COMPLEX_STEP * along, expansion.values + 1j * COMPLEX_STEP * slopes, rows)
            for along, slopes in zip(basis.T, expansion.jacobian.T, strict=True)
        ]
        by_mean = np.array([mean.imag for mean, _, _ in moved]) / COMPLEX_STEP
        by_covariance = np.array([covariance.imag for _, covariance, _ in moved]) / COMPLEX_STEP
        left = np.einsum("abn,pbcn->pacn", inverse, by_covariance)
        of_means = np.tensordot(np.einsum("abn,pbn->pan", inverse * weights, by_mean), by_mean, ((1, 2), (1, 2)))
        return np.tensordot(left * weights, left, ((1, 2, 3), (2, 1, 3))) + 2 * of_means

    def _through_terms(self, block: TermBlock, by_term: Floats, theta: Floats, rows: Points) -> Floats:
        inputs, directions = (
            self.units.inputs(block.terms.inputs, rows.data),
            np.eye(len(theta))[:, block.terms.involved],
        )
        slopes = block.terms.slopes(theta, directions, inputs, by_term.shape[1:])
        return np.einsum("kn,knp->np", by_term, slopes).reshape(len(self.families), -1, directions.shape[1]).sum(1)


def through_coefficients(
    block: TermBlock, slopes: Floats, terms: Floats, weights: Floats, units: Floats, jacobian: Floats
) -> Floats:
    slots = block.slots.reshape(len(slopes), -1)
    entry, term = slots.nonzero()
    families, nodes = weights.shape
    if nodes == 1:
        by_item = (slopes[entry] * terms[term]).T
    else:
        weighted = (terms.reshape(-1, families, nodes) * weights).transpose(1, 2, 0)
        by_item = (slopes.reshape(-1, families, nodes).transpose(1, 0, 2) @ weighted)[:, entry, term]
    return by_item @ (jacobian[slots[entry, term]] / units[entry])
