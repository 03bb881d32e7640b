"""Standard errors and 95% intervals, and which method gives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.errors import TwinlangError
from twinlang.fitting.estimate import Estimated
from twinlang.inference import estimands
from twinlang.inference.bootstrap import resample
from twinlang.inference.covariance import Uncertainty
from twinlang.inference.profile import ProfilePoint
from twinlang.inference.profile_intervals import ProfileIntervals
from twinlang.inference.quantity import Quantity
from twinlang.probability import Z
from twinlang.workers import progress

METHODS = ("auto", "wald", "profile", "bootstrap")
MAX_REPLICATES = 1_000_000
_AFFORDABLE = 8.0
"""The most work that one table's profiles may take by default, in about seconds of one core. It is worked out from the
sizes of the model and the data, never from a clock, so that every machine prints the same."""
_NO_WIDTH = 1e-4
"""Of a quantity's range. Where the fit is flat, a smaller error only shows that a parameter has run to infinity."""
_EVALUATIONS, _ON_AN_EDGE = 12, 4
"""What a limit costs in evaluations of the objective, counting the fit at zero and the quantity's own derivatives; and
how many times that it costs where some variance is estimated at zero."""
_SECONDS_A_CALL, _SECONDS_AN_ENTRY, _SECONDS_A_CUBE = 4e-4, 2e-8, 1e-9
"""An evaluation's cost: fixed, for each entry of its covariance matrices, and for the cube of the parameters."""
_HELD = 1e-10
"""Of a quantity's size. Constraints hold to about a tenth of this."""
_AT_ITS_BOUND = 1e-4
"""In standard errors. Nearer than this, no printed digit tells a parameter from its bound."""


@dataclass(frozen=True)
class Inference:
    """The user's choices about uncertainty."""

    ci: str = "auto"
    robust: bool | None = None
    """None allows for non-normality wherever a trait is continuous."""
    replicates: int = 1000
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.ci not in METHODS:
            raise TwinlangError(f"--ci is one of {', '.join(METHODS)}, not {self.ci}.")
        if not isinstance(self.robust, bool | np.bool_ | None):
            raise TwinlangError(f"`robust` is True or False, not {self.robust!r}.")
        for name, least, most in (("replicates", 20, MAX_REPLICATES), ("seed", 0, 2**63), ("jobs", 1, 4096)):
            value = getattr(self, name)
            if (name, value) != ("jobs", None) and not (isinstance(value, int | np.integer) and least <= value <= most):
                raise TwinlangError(f"--{name} is a whole number from {least} to {most:,}, not {value}.")


class Estimate(NamedTuple):
    estimate: float
    se: float
    lower: float
    upper: float
    interval: str
    """The method behind `lower` and `upper`."""


class Intervals:
    def __init__(self, estimated: Estimated, inference: Inference) -> None:
        self._estimated, self._inference = estimated, inference
        self.parameters = estimands.parameters(estimated.problem.model)
        self._known_limits: dict[object, list[ProfilePoint]] = {}

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self._estimated, self._inference.robust)

    @cached_property
    def draws(self) -> Floats:
        inference = self._inference
        return resample(self._estimated, inference.replicates, inference.seed, inference.jobs)

    @cached_property
    def _profiles(self) -> ProfileIntervals:
        return ProfileIntervals(self._estimated, self.uncertainty, classical=self._inference.robust is False)

    def _method(self, count: int, is_quick: bool = False) -> str:
        """For a table of this many quantities. By default the profile, where that can be afforded."""
        if self._inference.ci != "auto":
            return self._inference.ci
        solution, parameters = self._estimated.search.solution, len(self._estimated.theta)
        if is_quick or not solution.optimum.converged or self._estimated.problem.estimator.budget.is_costly:
            return "delta"
        evaluation = _SECONDS_A_CALL + _SECONDS_AN_ENTRY * solution.objective.size + _SECONDS_A_CUBE * parameters**3
        confirmation = _SECONDS_AN_ENTRY * solution.exact.size if solution.exact else 0
        work = 2 * count * (_EVALUATIONS * evaluation + confirmation)
        is_cheap = work * _ON_AN_EDGE < _AFFORDABLE  # whatever the case, which saves the evaluations that tell it
        return "profile" if is_cheap or (work < _AFFORDABLE and not self.uncertainty.is_on_an_edge) else "delta"

    @property
    def lowest(self) -> ProfilePoint | None:
        """The best point that the profiles so far have come upon."""
        return self._profiles.lowest if self._known_limits else None

    def as_declared(self, directions: Floats) -> Floats:
        """How the declared parameters move along these directions."""
        model = self._estimated.problem.model
        if not model.structure.symbols.rescaled:
            return directions
        return model.declared.slopes(self._estimated.theta, directions, {})

    def wald(self, quantity: Quantity) -> Estimate:
        theta, uncertainty = self._estimated.theta, self.uncertainty
        value = quantity.value(theta)
        if not (np.isfinite(value) and quantity.exists(theta)):
            return Estimate(np.nan, np.nan, np.nan, np.nan, "wald")
        if not quantity.involved or self._is_constrained(quantity):
            return Estimate(value, 0.0, value, value, "fixed")
        slopes = [quantity.slopes(theta, each)[None] for each in (uncertainty.root, uncertainty.flat)]
        error = float(uncertainty.errors(*slopes)[0])
        if len(quantity.involved) == 1 and self._is_at_bound(quantity.involved[0]):
            error = np.nan
        return _symmetric(quantity, value, error, error, "wald")

    @cached_property
    def _nearby(self) -> list[Floats]:
        """Points on either side of the estimates that obey the constraints."""
        theta, space = self._estimated.theta, self._estimated.search.solution.space
        free = space.basis @ space.tangent(theta)
        step = free @ (0.01 * np.sin(1.0 + np.arange(free.shape[1])))
        return [point for side in (1, -1) if (point := space.restore(theta + side * step)) is not None]

    def _is_constrained(self, quantity: Quantity) -> bool:
        """Whether the constraints leave it no room."""
        theta, space = self._estimated.theta, self._estimated.search.solution.space
        if not (len(space.constraints) and self._nearby):
            return False
        value = quantity.value(theta)
        size = np.linalg.norm(quantity.slopes(theta, space.basis)) + abs(value)
        return all(abs(quantity.value(point) - value) <= _HELD * size + 1e-20 for point in self._nearby)

    def _is_at_bound(self, index: int) -> bool:
        theta, solution = self._estimated.theta, self._estimated.search.solution
        room = min(theta[index] - solution.space.lower[index], solution.space.upper[index] - theta[index])
        return bool(self.uncertainty.held[index] or room < _AT_ITS_BOUND * np.linalg.norm(self.uncertainty.root[index]))

    def _delta(self, quantity: Quantity, wald: Estimate, is_curve: bool = False) -> Estimate:
        """Wald's, except where a variance of zero would then seem to be known exactly.

        That is so on an edge, and on a curve where a path crosses zero. There the delta method needs its second order.
        """
        uncertainty = self.uncertainty
        is_parameter = len(quantity.involved) == 1 and wald.se > 0
        if is_parameter or not (is_curve or uncertainty.is_on_an_edge):
            return wald
        error = uncertainty.unbounded_error(quantity)
        if any(quantity is each for each in self.parameters) and (beside := uncertainty.step_off_zero(quantity)):
            error = np.sqrt(2 * beside * error / Z)  # for a path at zero, the limit is the root of its square's
        if np.isnan(wald.se) and error < _NO_WIDTH * (quantity.highest - quantity.lowest) < np.inf:
            return wald
        if is_curve:
            _, second = quantity.derivatives(self._estimated.theta, uncertainty.root)
            error = max(error, float(np.nan_to_num(np.sqrt(wald.se**2 + (second * second).sum() / 2))))
        return _symmetric(quantity, wald.estimate, wald.se, error, "delta")

    def _bootstrap(self, quantity: Quantity, wald: Estimate) -> Estimate:
        values = quantity.function(self.draws)
        values = values[np.isfinite(values)]
        if len(values) < 10:
            return Estimate(wald.estimate, np.nan, np.nan, np.nan, "bootstrap")
        lower, upper = np.quantile(values, [0.025, 0.975])
        return Estimate(wald.estimate, float(values.std(ddof=1)), lower, upper, "bootstrap")

    def _limits(self, quantity: Quantity) -> list[ProfilePoint]:
        """A quantity may stand in two tables, as a share that is also derived does."""
        identity = self._profiles.edges.identity(quantity)
        key = quantity.function if "nan" in identity else identity
        if key not in self._known_limits:
            self._known_limits[key] = self._profiles.limits(quantity)
        return self._known_limits[key]

    def _profiled(self, quantities: Sequence[Quantity], known: Sequence[ProfilePoint]) -> list[list[ProfilePoint]]:
        found = map(self._limits, quantities)
        limits = list(progress(found, len(quantities), "intervals") if len(quantities) > 12 else found)
        return limits if self._profiles.has_one_optimum else self._profiles.extended(quantities, limits, known)

    @cached_property
    def _parameter_limits(self) -> dict[int, list[ProfilePoint]]:
        """They mark out the region's corners, from which the other quantities' profiles go on."""
        free = [at for at, each in enumerate(self.parameters) if self.wald(each).interval != "fixed"]
        return dict(zip(free, self._profiled([self.parameters[at] for at in free], ()), strict=True))

    def _from_profile(self, quantity: Quantity, wald: Estimate, limits: Sequence[ProfilePoint]) -> Estimate:
        lower, upper = (limit.value for limit in limits)
        if np.isnan([lower, upper]).any():
            return self._delta(quantity, wald)
        return Estimate(wald.estimate, wald.se, min(lower, wald.estimate), max(upper, wald.estimate), "profile")

    def of_parameters(self) -> list[Estimate]:
        if self._method(len(self.parameters)) != "profile":
            return self.of(self.parameters)
        estimates = [self.wald(each) for each in self.parameters]
        for at, limits in self._parameter_limits.items():
            estimates[at] = self._from_profile(self.parameters[at], estimates[at], limits)
        return estimates

    def of(
        self,
        quantities: Sequence[Quantity],
        is_curve: bool = False,
        never_profile: bool = False,
        is_quick: bool = False,
    ) -> list[Estimate]:
        """One table's. A quick table is profiled only on request."""
        estimates = [self.wald(each) for each in quantities]
        uncertain = [
            at for at, each in enumerate(estimates) if each.interval != "fixed" and not np.isnan(each.estimate)
        ]
        method = self._method(len(quantities), is_quick)
        if method == "profile" and uncertain and not never_profile:
            has_corners = self._method(len(self.parameters)) == "profile" and not self._profiles.has_one_optimum
            known = [point for pair in self._parameter_limits.values() for point in pair] if has_corners else []
            for at, limits in zip(uncertain, self._profiled([quantities[at] for at in uncertain], known), strict=True):
                estimates[at] = self._from_profile(quantities[at], estimates[at], limits)
        elif method != "wald":
            for at in uncertain:
                quantity, wald = quantities[at], estimates[at]
                estimates[at] = (
                    self._bootstrap(quantity, wald) if method == "bootstrap" else self._delta(quantity, wald, is_curve)
                )
        return estimates


def _symmetric(quantity: Quantity, value: float, shown_error: float, error: float, method: str) -> Estimate:
    lower, upper = np.maximum(value - Z * error, quantity.lowest), np.minimum(value + Z * error, quantity.highest)
    return Estimate(value, shown_error, float(lower), float(upper), method)
