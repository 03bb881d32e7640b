"""Full-information maximum likelihood: each family counts with whatever values it has (Arbuckle 1996).

Three classes compute it, and the model decides which: the normal likelihood from sufficient statistics; the same family
by family, for thresholds and for terms such as `exp(b*M)`; and quadrature, for products of factors.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.estimators import refinement
from twinlang.estimators.divergence import kullback_leibler
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.estimators.interface import Budget, Estimator, FitTest, Implied, MomentRow, RegularPoint, Tolerances
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.estimators.saturated import Saturated
from twinlang.observed.interface import Observed
from twinlang.observed.sufficient import SufficientStatistics
from twinlang.optimise.descent import ROUGH, Solution, UsualSigns
from twinlang.optimise.objective import Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Enough, Optimum, minimise

MAX_ORDINAL = 4
_MOST_MOMENTS = 1000
_FINE = 5
"""A level of quadrature whose error cannot be mistaken for a difference between models."""


class MaximumLikelihood(Estimator):
    """Family by family, which serves any model without an integral."""

    name = "ml"
    title = "maximum likelihood"
    criterion = "-2LL"
    is_efficient = True
    has_rival_optima = False
    families_per_parameter = 10
    shows_moments = False
    fits_summaries = True

    @classmethod
    def compile(cls, structure: Structure, categories: Mapping[str, int] | None = None) -> Compiled:
        if structure.skewed:
            raise ModelError(
                f"Maximum likelihood needs normal factors, and {structure.skewed[0]} is not normal. "
                "Use --estimator adf, or drop the skew and kurt lines."
            )
        return structure.compiled(True, categories)

    @classmethod
    def create(cls, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
        ordinal = len(model.spec.ordinal) * len(model.spec.members)
        if ordinal > MAX_ORDINAL:
            raise ModelError(
                f"A family has {ordinal} ordinal values, and the limit is {MAX_ORDINAL}. Model fewer traits or members."
            )
        layout = model.likelihood
        chosen = NormalLikelihood if layout.is_plain else IntegratedLikelihood if layout.integrates else cls
        return chosen(model, observed, peers)

    @classmethod
    def budget_for(cls, model: Compiled) -> Budget:
        return Budget(True, families=300, population=500, pilot=500) if model.likelihood.integrates else Budget()

    def familywise(self, families: Families | None = None, level: int | Ints = 0) -> FamilyLikelihood:
        chosen = self.observed.families if families is None else families
        return FamilyLikelihood(self.model.likelihood, chosen, self.units, level)

    @cached_property
    def objective(self) -> Objective:
        return self.familywise()

    def minus2ll(self, value: float) -> float:
        return value

    def implied(self, families: Families | None = None) -> Implied:
        return self.familywise(families, _FINE).by_family

    def is_nearly_singular(self, implied: Floats) -> bool:
        """At a sound point, families' -2 log-densities spread over a few units for each trait."""
        spread = np.ptp(np.quantile(implied, [0.1, 0.9]))
        return self.observed.has_families and bool(spread > 100 * len(self.model.spec.observed))

    def family_values(self, theta: Floats) -> Floats | None:
        found = self.familywise().by_family(theta, np.zeros((len(theta), 0)))
        return None if found is None else found[0]

    def score_covariance(self, theta: Floats, directions: Floats, robust: bool) -> Floats | None:
        if not robust:
            return None
        found = self.familywise(level=3).by_family(theta, directions)
        assert found is not None
        _, gradients = found
        return (gradients.T * self.observed.families.weight_of()) @ gradients / 4

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: Callable[[], RegularPoint]) -> FitTest:
        return FitTest()

    def divergence(
        self, true: Estimator, truth: Floats, theta: Floats, families: Families, redraw: Callable[[], Families]
    ) -> Objective:
        assert isinstance(true, MaximumLikelihood)
        mixed = redraw()
        own, other = (each.familywise(mixed, level=2).by_family for each in (self, true))
        return kullback_leibler(own, theta, other, truth)


class NormalLikelihood(MaximumLikelihood):
    """Where each family is normal, and the data enter its mean and covariance through terms that hold no parameter."""

    @cached_property
    def _statistics(self) -> dict[int, SufficientStatistics]:
        groups = enumerate(self.model.likelihood.groups)
        return {
            at: self.observed.sufficient_statistics(at, each, self.units) for at, each in groups if self.group_sizes[at]
        }

    @cached_property
    def objective(self) -> Objective:
        layout = self.model.likelihood
        centres = self.units.inputs(layout.coefficients.paths.inputs, {})
        return PooledLikelihood(
            lambda theta, basis: layout.coefficients.at(theta, centres, basis),
            list(self._statistics.values()),
            *self.units.of_columns(layout.groups[0].columns),
        )

    def implied(self, families: Families | None = None) -> Implied:
        return super().implied(families) if self.observed.has_families else self._whitened_moments

    def _whitened_moments(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
        """A summary's means and covariances, scaled so that their squared distance is that of the information."""
        layout = self.model.likelihood
        expansion = layout.coefficients.at(theta, {}, basis)
        both = np.column_stack([expansion.values, expansion.jacobian])
        rows = []
        for index, statistics in self._statistics.items():
            group, deviations = layout.groups[index], statistics.values[:, 1:]
            order = sorted(range(len(group.columns)), key=group.columns.__getitem__)
            scales = self.units.of_columns(group.columns)[1]
            sample = (deviations * scales)[order]
            whitener = np.linalg.inv(np.linalg.cholesky(sample @ sample.T / statistics.counts[0]))
            mean, covariance = both[group.mean.slots[order, 0]], both[group.covariance.slots[order][:, order, 0]]
            share = np.sqrt(statistics.counts[0] / self.group_sizes.sum())
            spread = np.einsum("ia,abp,jb->ijp", whitener, covariance, whitener, optimize=True)
            rows += [share * whitener @ mean, share * spread.reshape(-1, both.shape[1]) / np.sqrt(2)]
        found = np.concatenate(rows)
        return (found[:, 0], found[:, 1:]) if np.isfinite(found).all() else None

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: Callable[[], RegularPoint]) -> FitTest:
        """Each group's saturated model starts from the fit."""
        layout = self.model.likelihood
        if not layout.is_moment_list:
            return FitTest()
        fitted = layout.coefficients.at(optimum.theta, {}, np.zeros((len(optimum.theta), 0))).values
        saturated_value, rows = 0.0, []
        for index, statistics in self._statistics.items():
            group = layout.groups[index]
            if len(group.columns) * (len(group.columns) + 3) // 2 > _MOST_MOMENTS:
                return FitTest()
            saturated = Saturated(statistics, *self.units.of_columns(group.columns))
            blocks = {1: group.mean, 2: group.covariance}
            expected = np.array([fitted[blocks[len(entry)].slots[entry][0]] for entry in saturated.entries])
            found = saturated.fit(expected)
            if not found.converged:
                return FitTest()
            saturated_value += found.value
            for number in saturated.shown:
                columns = tuple(group.columns[at] for at in saturated.entries[number])
                rows.append(MomentRow(self.model.spec.groups[index], columns, found.theta[number], expected[number]))
        return FitTest(max(optimum.value - saturated_value, 0.0), len(rows) - parameters, tuple(rows))


class IntegratedLikelihood(MaximumLikelihood):
    """With products of factors. A quadrature's error, up to 0.005 in -2LL, sets every tolerance."""

    tolerances = Tolerances(same_optimum=0.25, same_value=0.01, rank=3e-6, zero_slope=1e-3, match=1.0, equation=1e-4)

    def explore(
        self, space: Space, theta: Floats, first: Evaluation | None = None, enough: Enough | None = None
    ) -> Optimum:
        """The coarsest rule finds the way, and the next one values the end."""
        found = minimise(self.objective, space, theta, 20 * ROUGH, 30, confirm=False, first=first, radius=0.2)
        return replace(found, value=self.familywise(level=1).value(found.theta))

    def finish(self, space: Space, theta: Floats, usual_signs: UsualSigns, first: Evaluation | None = None) -> Solution:
        return refinement.descend_and_refine(self.familywise, self.observed.families, space, theta, usual_signs)
