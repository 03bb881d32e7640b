"""The chi-square by which other values would, in the long run, fit worse than the true ones.

Its curvature at the truth is twice the Fisher information, which gives the standard errors to expect, and its profile
shows a ridge. Where means and covariances say everything it is exact. Otherwise it is an average over simulated
families, from a fixed seed.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.arrays import Floats
from twinlang.errors import TwinlangError
from twinlang.estimators.factory import default_method, estimator_for
from twinlang.observed.raw import RawData
from twinlang.optimise.objective import Curvature, Evaluation, Objective
from twinlang.search.problem import Problem
from twinlang.simulation.exact import population_summary
from twinlang.studies.plan import scaled
from twinlang.studies.population import Population


class ExpectedMisfit(Objective):
    """For a sample with `counts` families in each group. `quick` draws fewer families, where a picture is all."""

    def __init__(self, source: Population, counts: Sequence[int], quick: bool = False) -> None:
        structure = source.model.structure
        method = default_method(structure)
        if not method.is_efficient:
            raise TwinlangError(f"{method.name} gives no chi-square. `twinlang study` can simulate its precision.")
        self.model = method.compile(structure, source.model.categories)
        self.estimator_name = method.name
        values = dict(zip(source.model.names, source.theta, strict=True))
        self.truth = np.array([values[name] for name in self.model.names])
        if method.fits_summaries and not source.missing and self.model.layout.is_moment_list:
            columns = list(structure.families[0].equations)
            summary = population_summary(source.model, source.theta, structure.families, counts, columns, columns)
            estimator = estimator_for(method, self.model, summary)
            self._objective, self.drawn, self._weight = estimator.objective, 0, 1.0
        else:
            budget = method.budget_for(self.model)
            total = budget.population if quick and not structure.has_higher_moments else 5 * budget.pilot // 2
            sizes = scaled(counts, total, 1)
            families = source.draw(sizes, np.random.default_rng(0))
            estimator = estimator_for(method, self.model, RawData(families))
            self._objective = estimator.divergence(estimator, self.truth, self.truth, families, lambda: families)
            self.drawn, self._weight = sum(sizes), sum(counts) / sum(sizes)
        self.space = Problem(estimator).space
        self._least = self._objective.value(self.truth)
        if not np.isfinite(self._least):
            raise TwinlangError(f"{structure.spec.name} describes no possible data at these values. Is a variance 0?")

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        found = self._objective.evaluate(theta, basis, curvature)
        weight = self._weight
        return Evaluation(weight * (found.value - self._least), weight * found.gradient, weight * found.curvature)

    def standard_errors(self, gradients: Floats) -> Floats:
        """By the delta method, for quantities with these rows of derivatives. Infinite where the misfit is flat."""
        basis = self.space.basis @ self.space.tangent(self.truth)
        curves, directions = np.linalg.eigh(self.evaluate(self.truth, basis, "expected").curvature)
        slopes = gradients @ basis @ directions
        is_curved = curves > 1e-11 * curves.max(initial=0)  # rounding leaves about 1e-15
        errors = np.sqrt((2 * slopes[:, is_curved] ** 2 / curves[is_curved]).sum(1))
        is_blind = np.linalg.norm(slopes[:, ~is_curved], axis=1) > 1e-6 * np.linalg.norm(slopes, axis=1)
        return np.where(is_blind, np.inf, errors)
