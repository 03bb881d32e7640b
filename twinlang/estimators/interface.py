"""What every estimator gives the rest of twinlang. Nothing outside this package asks which one is at work.

A subclass stands for a method, and an instance for that method applied to one model and its data. docs/architecture.md
shows how to add one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.diagnostics import Diagnostic
from twinlang.errors import TwinlangError
from twinlang.estimators.scaling import from_family_differences
from twinlang.observed.interface import Observed
from twinlang.observed.sample_moments import SampleMoments
from twinlang.observed.units import Units
from twinlang.optimise import descent
from twinlang.optimise.descent import Solution, UsualSigns
from twinlang.optimise.objective import NOTHING, Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Enough, Optimum
from twinlang.probability import chi_square_tail

Implied = Callable[[Floats, Floats], tuple[Floats, Floats] | None]
"""From the parameters and a basis: numbers that the data determine, and their Jacobian. None where undefined.

They are the weighted moments, or some families' log-densities. Two sets of parameters with the same numbers cannot be
told apart, so the Jacobian's rank decides identification, and matching the numbers decides nesting.
"""


@dataclass(frozen=True)
class Tolerances:
    """The defaults suit an objective that is exact to rounding."""

    same_optimum: float = 0.01
    """Optima whose values differ by less count as one. No test or criterion would tell them apart."""
    same_value: float = 1e-5
    """Values of the objective that differ by less may differ only because two descents stopped at different places."""
    rank: float = 1e-9
    """Of the implied numbers' Jacobian, as a share of its largest singular value. True zeros lie near 1e-15."""
    zero_slope: float = 2e-5
    """The same at a matched point, where a path that should be 0 is known only to the root of the match's precision."""
    match: float = 1e-3
    """The mismatch (see `matching`) below which two models imply the same: a root mean square of 3e-6."""
    equation: float = 1e-7
    """To which `check` can tell that a direction changes nothing."""


@dataclass(frozen=True)
class Budget:
    """How much work callers should ask for. It bears on time, never on what is concluded."""

    is_costly: bool = False
    """Whether one evaluation is so slow that whatever is optional should be skipped."""
    families: int = 300
    """Where it is: how many families to take `implied` on, before what they show is confirmed on all."""
    population: int = 4000
    """Families in each batch that stands for a population, in a power analysis."""
    pilot: int = 20_000
    """Families in the sample that gives that analysis its start."""


class MomentRow(NamedTuple):
    group: str
    columns: tuple[Column, ...]
    observed: float
    expected: float
    error: float
    """The standard error of their difference or, where that is not known, the larger one of `observed`."""

    @property
    def z(self) -> float:
        return (self.observed - self.expected) / self.error if self.error > 1e-9 * abs(self.expected) else 0.0


@dataclass(frozen=True)
class FitTest:
    """The test against the saturated model, and observed against expected moments. Empty where there is none."""

    chi2: float | None = None
    df: int | None = None
    moments: tuple[MomentRow, ...] = ()
    is_scaled: bool = False
    unscaled: float | None = None
    are_correlations: bool = False
    reason: str | None = None
    """Why there is no test, as a clause."""
    null_mean: float | None = None
    """Of an `unscaled` likelihood ratio, if the model is true. None where `chi2` and `df` say all there is."""
    baseline: FitTest | None = None
    """The test of the independence model."""

    @property
    def p(self) -> float | None:
        return chi_square_tail(self.chi2, self.df) if self.chi2 is not None and self.df else None


class RegularPoint(NamedTuple):
    """A point just beside the estimates, where no path is exactly zero, and the directions in which it is free."""

    theta: Floats
    directions: Floats


class Estimator(ABC):
    """`peers` are all the models, this one included, that are to be compared on these data."""

    name: ClassVar[str]
    """As `--estimator` takes it."""
    title: ClassVar[str]
    criterion: ClassVar[str] = "chi-square"
    """What the objective's value is called."""
    is_efficient: ClassVar[bool] = False
    """Whether differences in the objective are chi-square as they stand, so that AIC, BIC and power mean something."""
    has_power: ClassVar[bool] = False
    """Whether its differences, once scaled, serve a power analysis even though it is not efficient."""
    has_rival_optima: ClassVar[bool] = True
    """Whether even a linear model of one trait may have several."""
    families_per_parameter: ClassVar[int] = 100
    """Below this, large-sample theory is a poor guide."""
    shows_moments: ClassVar[bool] = True
    """Whether the moments are what is fitted, so that a printed result should list them."""
    fits_summaries: ClassVar[bool] = False
    """Whether means and covariances alone are enough for it."""
    tolerances = Tolerances()

    def __init__(
        self, model: Compiled, observed: Observed, peers: Sequence[Compiled] = (), units: Units | None = None
    ) -> None:
        self.model, self.observed, self.peers = model, observed, peers
        self.units = units or observed.units(model.spec.ordinal)
        self.budget = self.budget_for(model)
        self.group_sizes = observed.group_sizes(len(model.spec.groups))

    @property
    def sample_size(self) -> float:
        """The n of BIC and of large-sample theory: as a rule, the number of families."""
        return float(self.group_sizes.sum())

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.model, self.observed, self.peers)

    @classmethod
    @abstractmethod
    def compile(cls, structure: Structure, categories: Mapping[str, int] | None = None) -> Compiled:
        """The model in the form that this method fits, or an error that says why it cannot."""

    @classmethod
    def create(cls, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
        """A method may hand the work to whichever of its subclasses suits the model."""
        return cls(model, observed, peers)

    @classmethod
    def budget_for(cls, model: Compiled) -> Budget:
        return Budget()

    @classmethod
    def fitted_orders(cls, structure: Structure) -> frozenset[int]:
        """The orders of the moments that are fitted. Empty where the whole distribution is."""
        return frozenset()

    def on(self, observed: Observed, units: Units | None = None) -> Estimator:
        return type(self)(self.model, observed, self.peers, units)

    @property
    @abstractmethod
    def objective(self) -> Objective:
        """On the scale of a chi-square."""

    @abstractmethod
    def implied(self, families: Families | None = None) -> Implied:
        """A likelihood's may be taken on some `families` only. Moments are always those of the whole sample."""

    def implied_moments(self) -> Implied | None:
        """Where one mean and covariance matrix for each group say everything: those that these data show.

        They tell apart the same distributions as `implied` does, for far less work.
        """
        return None

    def is_scaled(self, robust: bool | None) -> bool:
        """Whether standard errors are a sandwich, and tests are scaled to match. `robust` is the user's wish, if
        any."""
        return not self.is_efficient

    @abstractmethod
    def score_covariance(self, theta: Floats, directions: Floats, robust: bool | None) -> Floats | None:
        """The sampling covariance of half the objective's gradient along `directions`: the filling of the sandwich.
        Along those directions, half the Hessian is the identity.
        None unless `is_scaled`."""

    @abstractmethod
    def difference_scale(self, theta: Floats, null: Estimator, null_theta: Floats, difference: float, df: int) -> float:
        """Where `is_scaled`: what the `difference` from a nested fit is divided by, to be chi-square on `df`."""

    def scale_of_differences(self, differences: Floats, total: float, df: int) -> float:
        """The same, from each family's own part of the difference."""
        return from_family_differences(
            differences * self.observed.families.weight_of(), np.ones(len(differences)), total, df
        )

    @abstractmethod
    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest: ...

    def is_nearly_singular(self, implied: Floats) -> bool:
        """Whether these implied numbers come from a point too extreme for another model to be matched to it."""
        return False

    def minus2ll(self, value: float) -> float | None:
        """From the objective's value, where there is a likelihood."""
        return None

    @property
    def sample_moments(self) -> Mapping[int, SampleMoments]:
        """By group, where they are what is fitted."""
        return {}

    @property
    def fitted_statistics(self) -> Floats:
        """Models can be ranked only if these agree."""
        return NOTHING

    def family_values(self, theta: Floats) -> Floats | None:
        """Each family's own part of the objective, where it has one."""
        return None

    def diagnostics(self) -> Iterator[Diagnostic]:
        return iter(())

    def explore(
        self, space: Space, theta: Floats, first: Evaluation | None = None, enough: Enough | None = None
    ) -> Optimum:
        """A descent that is good enough to tell one optimum from another. `first` saves evaluating the start."""
        return descent.explore(self.objective, space, theta, first, enough)

    def finish(self, space: Space, theta: Floats, usual_signs: UsualSigns, first: Evaluation | None = None) -> Solution:
        """A descent to full precision, with the signs made the usual ones and the curvature confirmed."""
        if self.model.elements.nonlinear or self.model.categories:
            solution = descent.polish_with_rescaling(self.objective, space, theta, first, self.group_sizes.sum())
        else:
            solution = descent.polish(self.objective, space, theta, first)
        return descent.mirrored(solution, usual_signs(solution.optimum.theta))

    def divergence(
        self, true: Estimator, truth: Floats, theta: Floats, families: Families, redraw: Callable[[], Families]
    ) -> Objective:
        """What this objective would add, in the long run, to that of the model `true` at its parameters `truth`.

        `families` were drawn from the truth. `theta` is near this model's best, and `redraw` draws half of them again
        from there.
        """
        raise TwinlangError(f"{self.name} gives no chi-square test, so there is no power to compute.")
