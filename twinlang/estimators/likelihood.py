"""Full-information maximum likelihood: each family counts with whatever values it has (Arbuckle 1996).

Three classes compute it, and the model decides which: the normal likelihood from sufficient statistics; the same family
by family, for limits, mixtures and terms such as `exp(b*M)`; and quadrature, for products of factors.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.estimators import refinement
from twinlang.estimators.densities import MAX_LIMITS
from twinlang.estimators.divergence import kullback_leibler
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.estimators.gaps import is_mostly_gaps
from twinlang.estimators.interface import Budget, Estimator, FitTest, Implied, RegularPoint, Tolerances
from twinlang.estimators.normal_fit import normal_test_of_fit
from twinlang.estimators.ordinal_fit import ordinal_test_of_fit
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.estimators.pooled_families import PooledFamilies
from twinlang.estimators.sandwich import filling
from twinlang.estimators.saturated import Saturated
from twinlang.estimators.shared_shapes import SharedShapes
from twinlang.language.spec import Spec
from twinlang.observed.interface import Observed
from twinlang.observed.sufficient import SufficientStatistics
from twinlang.optimise.descent import ROUGH, Solution, UsualSigns
from twinlang.optimise.objective import Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Enough, Optimum, minimise

T = TypeVar("T")

_FINE = 5
"""A level of quadrature whose error cannot be mistaken for a difference between models."""


def ordinal_values(spec: Spec) -> int:
    """In one family."""
    return len(spec.ordinal) * len(spec.members)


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
    _at_estimates: tuple[Floats, Floats | None] | None = None
    """With the families' values there, against which every interval makes its test of zero."""

    @classmethod
    def compile(cls, structure: Structure, categories: Mapping[str, int] | None = None) -> Compiled:
        if structure.skewed:
            raise ModelError(
                f"Maximum likelihood needs normal factors, and {structure.skewed[0]} is not normal. "
                "Use --estimator adf, or drop the skew and kurt lines."
            )
        ordinal = ordinal_values(structure.spec)
        if ordinal > MAX_LIMITS:
            raise ModelError(
                f"A family has {ordinal} ordinal values, and maximum likelihood allows {MAX_LIMITS}. Use --estimator "
                "dwls, or model fewer traits or members."
            )
        return Compiled.of(structure, True, categories)

    @classmethod
    def create(cls, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
        layout = model.likelihood
        if not observed.has_families:  # then `estimator_for` has chosen the class
            return cls(model, observed, peers)
        is_plain = layout.is_plain and observed.families.group_chances is None
        chosen = NormalLikelihood if is_plain else IntegratedLikelihood if layout.integrates else cls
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
        return bool(spread > 100 * len(self.model.spec.observed))

    def family_values(self, theta: Floats) -> Floats | None:
        found = self._by_family(theta, np.zeros((len(theta), 0)))
        return None if found is None else found[0]

    def is_scaled(self, robust: bool | None) -> bool:
        """Categories have no shape to be wrong, and a summary does not show one. Weights always need the sandwich."""
        if self.observed.is_weighted:
            return True
        has_continuous_trait = len(self.model.spec.ordinal) < len(self.model.spec.observed)
        return self.observed.has_families and (has_continuous_trait if robust is None else robust)

    def _sum_of_squares(self, scores: Floats, which: Ints | slice = slice(None)) -> Floats:
        """Of these families' scores, which are the rows. With weights it is the design-based one (Binder 1983)."""
        return (scores.T * self.observed.families.weight_of(which) ** 2) @ scores

    @cached_property
    def _by_family(self) -> Implied:
        return self.familywise(level=3).by_family

    def score_covariance(self, theta: Floats, directions: Floats, robust: bool | None) -> Floats | None:
        found = self._by_family(theta, directions) if self.is_scaled(robust) else None
        return None if found is None else filling(found[1] * self.observed.families.weight_of()[:, None] / 2)

    def difference_scale(self, theta: Floats, null: Estimator, null_theta: Floats, difference: float, df: int) -> float:
        if self._at_estimates is None or not np.array_equal(self._at_estimates[0], theta):
            self._at_estimates = theta.copy(), self.family_values(theta)
        own, other = self._at_estimates[1], null.family_values(null_theta)
        return 1.0 if own is None or other is None else self.scale_of_differences(other - own, difference, df)

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest:
        if self.model.likelihood.integrates:
            return FitTest(reason="products of factors make the traits non-normal, so no one model is saturated")
        spec = self.model.spec
        if spec.censoring or spec.ascertainment or self.observed.families.group_chances is not None:
            return FitTest(reason="no saturated model is fitted with censoring, selection or uncertain groups")
        if any(group.thresholds and len(group.thresholds.terms) > 1 for group in self.model.likelihood.groups):
            return FitTest(reason="the thresholds change with a covariate; make a group for each level to get one")
        return ordinal_test_of_fit(self, optimum.theta, parameters, self.is_scaled(robust))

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

    def _pooled(self, kind: Callable[..., T]) -> T:
        layout = self.model.likelihood
        centres = self.units.inputs(layout.coefficients.paths.inputs, {})
        return kind(
            lambda theta, basis: layout.coefficients.at(theta, centres, basis),
            list(self._statistics.values()),
            *self.units.of_columns(layout.groups[0].columns),
        )

    @cached_property
    def objective(self) -> Objective:
        is_sparse = any(is_mostly_gaps(group.seen) for group in self._statistics.values())
        return self._pooled(SharedShapes if self.model.likelihood.is_moment_list and is_sparse else PooledLikelihood)

    @cached_property
    def _by_family(self) -> Implied:
        return self._pooled(PooledFamilies).by_family

    def implied_moments(self) -> Implied | None:
        """In standard units, and in an order that all models of these data share."""
        layout = self.model.likelihood
        if not (layout.is_moment_list and self.observed.has_families):
            return None
        slots, origins, units = [], [], []
        for index in sorted(self._statistics, key=self.model.spec.groups.__getitem__):
            group, seen = layout.groups[index], 1.0 * self._statistics[index].seen
            order = np.array(sorted(np.flatnonzero(seen.any(1)).tolist(), key=lambda at: group.columns[at]))
            first, second = (order[each] for each in np.triu(seen[order] @ seen[order].T).nonzero())
            centres, scales = (each[:, 0] for each in self.units.of_columns(group.columns))
            slots += [group.mean.slots[order, 0], group.covariance.slots[first, second, 0]]
            origins += [centres[order], np.zeros(len(first))]
            units += [scales[order], scales[first] * scales[second]]
        slot, origin, unit = map(np.concatenate, (slots, origins, units))

        def moments(theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
            expansion = layout.coefficients.at(theta, {}, basis)
            values, jacobian = (expansion.values[slot] - origin) / unit, expansion.jacobian[slot] / unit[:, None]
            return (values, jacobian) if np.isfinite(values.sum() + jacobian.sum()) else None

        return moments

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest:
        def score_covariance(saturated: Saturated, theta: Floats) -> Floats | None:
            if not self.is_scaled(robust):
                return None
            return np.asarray(sum(self._sum_of_squares(scores, which) for which, scores in saturated.scores(theta)))

        return normal_test_of_fit(self, self._statistics, optimum, parameters, beside, score_covariance)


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
