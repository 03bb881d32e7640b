"""Many traits' rows at once, for a variance-components model. A trait that this is not sure of gets no row here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.components import Components, as_components
from twinlang.estimators.many_traits import ManyTraits
from twinlang.inference.estimands import Estimands
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import Inference
from twinlang.inference.nesting import Nesting
from twinlang.inference.people import People
from twinlang.inference.quantity import Quantity
from twinlang.optimise.many import share_of
from twinlang.scan.batch_inference import ShareIntervals, Solved, scaled_statistics
from twinlang.scan.single import ENDINGS, FIRST_COLUMNS, Row, column_names
from twinlang.search.multistart import has_one_optimum
from twinlang.search.problem import Problem

_FEWEST_FAMILIES = 30
"""With fewer, or fewer than two a parameter, a fit carries a warning."""
_SMALLEST_SHARE = 1e-4
"""Of the variance that makes the covariance matrices positive. Below it the two optimisers' tolerances would show."""


@dataclass(frozen=True)
class Regression:
    """A variance-components model, laid out for some families."""

    components: Components
    group: Ints
    design: Floats

    @classmethod
    def of(cls, problem: Problem) -> Regression | None:
        components = as_components(problem.estimator)
        if components is None or len(problem.model.spec.members) > ManyTraits.MOST_MEMBERS:
            return None
        design = components.design(problem.observed.families) if has_one_optimum(problem) else None
        return None if design is None else cls(components, problem.observed.families.group, design)

    def regrouped(self, families: Families) -> Regression | None:
        design = self.components.design(families)
        return None if design is None else replace(self, group=families.group, design=design)

    def solve(self, values: Floats) -> tuple[Solved, Bools]:
        """Every trait's optimum, and whether it is sure."""
        components = self.components
        likelihood = ManyTraits(components.relatedness, components.is_bounded, self.group, self.design, values)
        found = likelihood.fit(everything := np.arange(likelihood.count))
        is_sure = found.settled & np.isfinite(found.value + likelihood.constant)
        is_sure &= likelihood.families >= max(_FEWEST_FAMILIES, 2 * len(components.is_variance))
        lowest = np.linalg.eigvalsh(components.relatedness)[..., 0].min(0)
        is_sure &= lowest @ found.variances > _SMALLEST_SHARE
        return Solved(likelihood, everything, found.variances, found.value), is_sure


class Share(NamedTuple):
    holds: Bools
    """The components whose sum, over the total, it is."""
    lowest: float
    highest: float


def _as_share(components: Components, quantity: Quantity) -> Share | None:
    """None for any other function of the parameters."""
    count, random = len(components.sizes), np.random.default_rng(0)
    means = 0.5 + random.random(len(components.slopes.T))
    holds = np.array([quantity.value(components.theta(axis, means)) > 0.5 for axis in np.eye(count)])
    for variances in random.uniform(0.5, 2.0, (3, count)):
        if not abs(quantity.value(components.theta(variances, means)) - share_of(holds, variances)) < 1e-12:
            return None
    needs_a_constraint = not components.is_bounded and 1 < holds.sum() < count
    return None if needs_a_constraint else Share(holds, quantity.lowest, quantity.highest)


def statistics_of(null: Regression, larger: Solved, is_sure: Bools, values: Floats, df: int, is_robust: bool) -> Floats:
    """NaN where either fit is not sure."""
    smaller, is_null_sure = null.solve(values)
    differences = smaller.value - larger.value
    tested, statistics = is_sure & is_null_sure & (differences > -1e-6), np.full(len(is_sure), np.nan)
    if is_robust:
        statistics[tested] = scaled_statistics(smaller.take(tested), larger.take(tested), df)
    else:
        statistics[tested] = differences[tested].clip(0)
    return statistics


def _p_values(nesting: Nesting, statistics: Floats) -> Floats:
    """As `Nesting.p_value`, which would take longer than the fit."""
    from scipy.special import chdtrc

    tails = sum(weight * chdtrc(df, statistics) for df, weight in enumerate(nesting.weights or ()) if df)
    return np.where(statistics > 1e-6, tails, 1.0)


@dataclass(frozen=True)
class TraitBatch:
    model: Regression
    shares: Mapping[str, Share]
    """By their column's name."""
    is_robust: bool
    is_wald: bool
    null: Regression | None = None
    nesting: Nesting | None = None

    @classmethod
    def of(cls, model: Regression, example: FitResult, inference: Inference) -> TraitBatch | None:
        """`example` is a fit to any trait of these families. None if it reports anything but shares."""
        problem = example.estimated.problem
        estimands = Estimands(problem.model, People(problem.model, problem.observed, problem.estimator.units))
        found = [_as_share(model.components, each) for each in (*estimands.shares, *estimands.derived)]
        shares = [share for share in found if share is not None]
        if inference.ci == "bootstrap" or len(shares) < len(found):
            return None
        named = dict(zip(column_names(example), shares, strict=True))
        return cls(model, named, inference.robust is not False, inference.ci == "wald")

    def _limits(self, fit: Solved) -> tuple[dict[str, Floats], Bools]:
        intervals, found = ShareIntervals(fit, self.is_robust), {}
        columns: dict[str, Floats] = {}
        for name, (holds, lowest, highest) in self.shares.items():
            estimate = share_of(holds, fit.variances)
            if holds.all() or not holds.any():
                found[holds.tobytes()] = estimate, estimate
            elif holds.tobytes() not in found:
                found[holds.tobytes()] = intervals.wald(holds) if self.is_wald else intervals.profile(holds)
            numbers = (estimate, *(limit.clip(lowest, highest) for limit in found[holds.tobytes()]))
            columns |= {name + ending: each for ending, each in zip(ENDINGS, numbers, strict=True)}
        return columns, intervals.is_sure & np.isfinite(list(columns.values())).all(0)

    def rows(self, values: Floats) -> dict[int, Row]:
        """By the trait's place. `values` are members by traits by families."""
        fit, is_sure = self.model.solve(values)
        test: dict[str, Floats] = {}
        if self.null is not None and self.nesting is not None:
            statistics = statistics_of(self.null, fit, is_sure, values, self.nesting.df, self.is_robust)
            is_sure &= np.isfinite(statistics)
            test = {"statistic": statistics[is_sure], "p": _p_values(self.nesting, statistics[is_sure])}
        if not is_sure.any():
            return {}
        fit = fit.take(is_sure)
        limits, is_sure = self._limits(fit)
        first = (is_sure, fit.likelihood.families[fit.which], fit.value + fit.likelihood.constant[fit.which])
        columns = dict(zip(FIRST_COLUMNS, first, strict=True)) | limits | test
        rows = zip(*(each[is_sure].tolist() for each in columns.values()), strict=True)
        reference = {} if self.nesting is None else {"reference": self.nesting.reference}
        return {
            at: dict(zip(columns, row, strict=True), **reference)
            for at, row in zip(fit.which[is_sure].tolist(), rows, strict=True)
        }
