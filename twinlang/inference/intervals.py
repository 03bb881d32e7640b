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
from twinlang.inference.bootstrap import resample
from twinlang.inference.covariance import Uncertainty, uncertainty
from twinlang.inference.ellipsoid import ellipsoid_range
from twinlang.inference.profile import Profiler
from twinlang.inference.quantity import Quantity
from twinlang.probability import Z
from twinlang.workers import progress

METHODS = ("auto", "wald", "profile", "bootstrap")
MAX_REPLICATES = 1_000_000


@dataclass(frozen=True)
class Inference:
    """The user's choices about uncertainty."""

    ci: str = "auto"
    robust: bool = False
    replicates: int = 1000
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.ci not in METHODS:
            raise TwinlangError(f"--ci is one of {', '.join(METHODS)}, not {self.ci}.")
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

    @cached_property
    def spread(self) -> Uncertainty:
        return uncertainty(self._estimated, self._inference.robust)

    @cached_property
    def draws(self) -> Floats:
        inference = self._inference
        return resample(self._estimated, inference.replicates, inference.seed, inference.jobs)

    @cached_property
    def _profiler(self) -> Profiler:
        return Profiler(self._estimated, self.spread)

    @cached_property
    def careful(self) -> str:
        """The default where Wald cannot be trusted: the profile, unless that would take much longer than the fit."""
        problem = self._estimated.problem
        objective = self._estimated.search.solution.objective
        affordable = (
            len(problem.model.names) <= 20 and not problem.estimator.budget.is_costly and objective.size <= 200_000
        )
        return "profile" if affordable and self._estimated.search.solution.optimum.converged else "ellipsoid"

    def as_declared(self, directions: Floats) -> Floats:
        """How the declared parameters move along these directions."""
        model = self._estimated.problem.model
        return (
            model.declared.slopes(self._estimated.theta, directions, {})
            if model.structure.symbols.rescaled
            else directions
        )

    def wald_parameters(self) -> Floats:
        """Estimate, standard error and limits of every parameter, one row each."""
        theta, space, spread = self._estimated.declared, self._estimated.problem.space, self.spread
        errors = spread.errors(self.as_declared(spread.root), self.as_declared(spread.flat))
        errors[errors < 1e-9 * np.linalg.norm(self.as_declared(space.basis), axis=1)] = 0.0
        errors[np.minimum(theta - space.lower, space.upper - theta) < 1e-4 * errors] = np.nan
        errors[self._estimated.search.solution.optimum.held] = np.nan
        return np.array(
            [theta, errors, np.maximum(theta - Z * errors, space.lower), np.minimum(theta + Z * errors, space.upper)]
        ).T

    def wald(self, quantity: Quantity) -> Estimate:
        theta, spread = self._estimated.theta, self.spread
        value = quantity.value(theta)
        error = float(
            spread.errors(quantity.slopes(theta, spread.root)[None], quantity.slopes(theta, spread.flat)[None])[0]
        )
        if not quantity.involved:
            return Estimate(value, 0.0, value, value, "fixed")
        if not np.isfinite(value):
            return Estimate(np.nan, np.nan, np.nan, np.nan, "wald")
        return Estimate(
            value, error, max(value - Z * error, quantity.lowest), min(value + Z * error, quantity.highest), "wald"
        )

    def _bootstrap(self, quantity: Quantity, wald: Estimate) -> Estimate:
        values = quantity.function(self.draws)
        if len(values := values[np.isfinite(values)]) < 10:
            return Estimate(wald.estimate, np.nan, np.nan, np.nan, "bootstrap")
        lower, upper = np.quantile(values, [0.025, 0.975])
        return Estimate(wald.estimate, float(values.std(ddof=1)), lower, upper, "bootstrap")

    def one(self, quantity: Quantity, method: str) -> Estimate:
        wald, estimated = self.wald(quantity), self._estimated
        if method == "wald" or wald.interval == "fixed" or np.isnan(wald.estimate):
            return wald
        if method == "bootstrap":
            return self._bootstrap(quantity, wald)
        limits = self._profiler.interval(quantity) if method == "profile" else (np.nan, np.nan)
        if np.isnan(limits).any():
            method = "ellipsoid"
            limits = ellipsoid_range(quantity, estimated.problem.space, estimated.theta, self.spread.released_root)
            limits = (
                np.fmin(limits[0], wald.lower),
                np.fmax(limits[1], wald.upper),
            )  # it errs upwards for a sum of squares
        return Estimate(wald.estimate, wald.se, min(limits[0], wald.estimate), max(limits[1], wald.estimate), method)

    def each(self, quantities: Sequence[Quantity], methods: Sequence[str]) -> list[Estimate]:
        results = (self.one(quantity, method) for quantity, method in zip(quantities, methods, strict=True))
        return list(progress(results, len(methods), "intervals") if methods.count("profile") > 12 else results)

    def is_curved(self, quantity: Quantity) -> bool:
        """Whether a Wald interval would mislead: it is far from the quantity's range over the same ellipsoid."""
        wald, estimated = self.wald(quantity), self._estimated
        lower, upper = ellipsoid_range(quantity, estimated.problem.space, estimated.theta, self.spread.released_root)
        misses = abs(wald.estimate - Z * wald.se - lower) + abs(wald.estimate + Z * wald.se - upper)
        return not misses <= 0.15 * (upper - lower) + 1e-9 * abs(wald.estimate)
