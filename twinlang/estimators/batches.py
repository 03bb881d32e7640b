"""A batch of families of one group, evaluated one by one: the way for limits and moving terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.algebra.coefficients import Expansion
from twinlang.algebra.lambdas import COMPLEX_STEP
from twinlang.algebra.layouts import GroupLayout, TermBlock
from twinlang.arrays import Floats, Ints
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


class Batch:
    def __init__(self, layout: GroupLayout, units: Units, families: GroupData) -> None:
        self.layout, self.units, self.families = layout, units, families
        self.centres, self.scales = units.of_columns(layout.columns)
        self.areas = (self.scales * self.scales.T).reshape(-1, 1)
        self.limits = Limits(layout, families)
        exact = [row for row in range(len(families.values)) if row not in self.limits.rows]
        self.constant = (LOG_2PI + 2 * np.log(self.scales[exact, 0])) @ families.seen[exact]
        self._values, seen = families.values.copy(), 1.0 * families.seen
        self._values[self.limits.rows], seen[self.limits.rows] = 0.0, 1.0
        self._both_seen = None if seen.all() else seen[:, None] * seen
        self._fixed_terms: dict[int, Floats] = {}

    def _terms(self, at: int, theta: Floats) -> Floats:
        """Of one block. Those that hold no parameter are computed once."""
        formulas = self.layout.blocks[at].terms
        if at in self._fixed_terms:
            return self._fixed_terms[at]
        terms = formulas(theta, self.units.inputs(formulas.inputs, self.families.data), (len(self.families),))
        if not formulas.involved:
            self._fixed_terms[at] = terms.real
        return terms

    def _moments(self, theta: Floats, coefficients: Floats) -> tuple[Floats, Floats, list[Floats]]:
        """Each family's mean and covariance in standard units, and the terms that they were made from."""
        terms = [self._terms(at, theta) for at in range(len(self.layout.blocks))]
        mean, covariance, *_ = self.scaled(coefficients)
        return mean @ terms[0], (covariance @ terms[1]).reshape(len(mean), len(mean), -1), terms

    def scaled(self, coefficients: Floats) -> list[Floats]:
        """Each block's coefficients, in standard units. A liability is in those already."""
        mean, covariance, *thresholds = (coefficients[block.slots] for block in self.layout.blocks)
        mean[:, :1] -= self.centres
        return [mean / self.scales, covariance.reshape(len(self.areas), -1) / self.areas, *thresholds]

    def normal(self, theta: Floats, coefficients: Floats) -> tuple[Normal | None, list[Floats]]:
        """The families' distributions, and the terms that they were made from. None unless the thresholds rise."""
        mean, covariance, terms = self._moments(theta, coefficients)
        intervals = None
        if self.limits.rows:
            block = self.layout.thresholds
            intervals = self.limits.intervals(coefficients[block.slots] @ terms[2] if block else None)
            if intervals is None:
                return None, terms
        return Normal(self._values - mean, covariance, self._both_seen, intervals), terms

    def evaluate(self, theta: Floats, basis: Floats, expansion: Expansion) -> Contribution | None:
        normal, terms = self.normal(theta, expansion.values)
        found = normal and density(*normal)
        return found and self.contribution(theta, basis, expansion, found, terms)

    def contribution(
        self, theta: Floats, basis: Floats, expansion: Expansion, found: Density, terms: list[Floats]
    ) -> Contribution:
        """By the chain rule, from the density's derivatives to the parameters'."""
        scores = np.zeros((len(self.families), basis.shape[1]))
        if basis.shape[1]:
            slopes = [found.by_mean / self.scales, found.by_covariance.reshape(len(self.areas), -1) / self.areas]
            if self.layout.thresholds:
                slopes.append(self.limits.by_threshold(found.by_limits, len(self.layout.thresholds.slots)))
            for block, slope, term in zip(self.layout.blocks, slopes, terms, strict=True):
                slots = block.slots.reshape(len(slope), -1)
                scores += through_coefficients(slots, slope, term, expansion.jacobian)
                if block.terms.involved:
                    by_term = expansion.values[slots].T @ slope
                    scores += (
                        self.through_terms(block, by_term, theta, self.families.data) @ basis[block.terms.involved]
                    )
        return Contribution(found.value + self.constant, scores, found.pivots)

    def information(self, theta: Floats, basis: Floats, expansion: Expansion, weights: Floats) -> Floats:
        """The expected Hessian of normal families, tr(W dS W dS) + 2 dm' W dm, with W the inverse covariance."""
        _, inverse, _ = self._moments(theta, expansion.values)
        hide_missing(inverse, self._both_seen)
        sweep(inverse, range(len(inverse)))
        inverse *= -1.0 if self._both_seen is None else -self._both_seen
        moved = [
            self._moments(theta + 1j * COMPLEX_STEP * along, expansion.values + 1j * COMPLEX_STEP * slopes)
            for along, slopes in zip(basis.T, expansion.jacobian.T, strict=True)
        ]
        by_mean = np.array([mean.imag for mean, _, _ in moved]) / COMPLEX_STEP
        by_covariance = np.array([covariance.imag for _, covariance, _ in moved]) / COMPLEX_STEP
        left = np.einsum("abn,pbcn->pacn", inverse, by_covariance)
        of_means = np.tensordot(np.einsum("abn,pbn->pan", inverse * weights, by_mean), by_mean, ((1, 2), (1, 2)))
        return np.tensordot(left * weights, left, ((1, 2, 3), (2, 1, 3))) + 2 * of_means

    def through_terms(self, block: TermBlock, by_term: Floats, theta: Floats, data: Mapping[Datum, Floats]) -> Floats:
        """Families by the parameters in the terms. Any axis of `by_term` behind the families' is summed."""
        inputs, directions = self.units.inputs(block.terms.inputs, data), np.eye(len(theta))[:, block.terms.involved]
        slopes = block.terms.slopes(theta, directions, inputs, by_term.shape[1:])
        by_parameter = np.einsum("k...,k...p->...p", by_term, slopes)
        return by_parameter.reshape(len(self.families), -1, directions.shape[1]).sum(1)


def through_coefficients(slots: Ints, slopes: Floats, terms: Floats, jacobian: Floats) -> Floats:
    """Families by directions, from the derivatives by a block's entries. Any axis behind the families' is summed."""
    entry, term = slots.nonzero()
    if slopes.ndim == 2:
        return (slopes[entry] * terms[term]).T @ jacobian[slots[entry, term]]
    return (slopes.transpose(1, 0, 2) @ terms.transpose(1, 2, 0))[:, entry, term] @ jacobian[slots[entry, term]]
