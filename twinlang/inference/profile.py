"""Profile intervals: where the objective, minimised over everything else, has risen by the 95% point of chi-square.

The quantity g is pulled towards a target t by adding k (g - t)^2 to the objective. Whatever the minimum, no other
point with the same g is lower, so it lies on the profile; t is then moved until the rise is right. A pull, unlike a
constraint, has no trouble where a path is zero, or where g can go no further.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

import numpy as np

from twinlang.arrays import Floats
from twinlang.fitting.estimate import Estimated
from twinlang.inference.covariance import Uncertainty
from twinlang.inference.ellipsoid import ellipsoid_range
from twinlang.inference.quantity import Quantity
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective
from twinlang.optimise.trust_region import minimise
from twinlang.probability import Z


class _Pulled(Objective):
    def __init__(self, objective: Objective, quantity: Quantity, target: float, strength: float) -> None:
        self._objective, self._quantity, self.target, self.strength = objective, quantity, target, strength
        self.has_quick_hessian, self.noise, self.roughness = (
            objective.has_quick_hessian,
            objective.noise,
            objective.roughness,
        )

    def add_pull(self, point: Evaluation, theta: Floats, basis: Floats) -> Evaluation:
        gap = self._quantity.value(theta) - self.target
        if not (value := point.value + self.strength * gap**2) < np.inf:
            return IMPOSSIBLE
        slopes, bends = self._quantity.derivatives(theta, basis)
        stiffness = 2 * self.strength * (np.outer(slopes, slopes) + gap * bends)
        curvature, information = (each + stiffness if each.size else each for each in point[2:])
        return Evaluation(value, point.gradient + 2 * self.strength * gap * slopes, curvature, information)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        return self.add_pull(self._objective.evaluate(theta, basis, curvature), theta, basis)


class Profiler:
    def __init__(self, estimated: Estimated, spread: Uncertainty) -> None:
        problem = estimated.problem
        self._estimated, self._spread = estimated, spread
        self._objective, self._minimum = estimated.search.solution.objective, estimated.value
        lower = problem.space.lower.copy()
        for first, *_ in problem.signs.symmetries:  # the mirror image of a solution is not another solution
            lower[first] = min(estimated.theta[first], 0.0)
        self._space = replace(estimated.search.solution.space, lower=lower)
        cheap = problem.estimator.has_rival_optima and len(lower) <= 20
        self._elsewhere = [problem.signs.usual(t) for t in islice(problem.start_values.scattered(1), 3 if cheap else 0)]

    def interval(self, quantity: Quantity) -> tuple[float, float]:
        """A limit is infinite where the profile never rises far enough, and NaN where it could not be found."""
        theta, spread = self._estimated.theta, self._spread
        estimate = quantity.value(theta)
        guesses = ellipsoid_range(quantity, self._space, theta, spread.released_root)
        width = guesses[1] - guesses[0]
        if not width > 1e-9 * abs(estimate):
            return (estimate, estimate) if width >= 0 else (np.nan, np.nan)
        rise = Z**2
        if spread.root is not spread.naive_root:  # scaled so that it agrees with the sandwich where Wald is right
            sandwich, naive = (
                ellipsoid_range(quantity, self._space, theta, r) for r in (spread.root, spread.naive_root)
            )
            rise *= ((sandwich[1] - sandwich[0] + 1e-9 * width) / (naive[1] - naive[0] + 1e-9 * width)) ** 2
        lower, upper = (
            self._limit(quantity, sign * max(abs(guess - estimate), width / 4), rise)
            for sign, guess in zip((-1, 1), guesses, strict=True)
        )
        return lower, upper

    def _descend(self, pulled: _Pulled, theta: Floats) -> tuple[Floats, float]:
        first, basis = None, self._space.basis
        if not pulled.has_quick_hessian:
            known = self._estimated.search.solution.optimum.curvature
            first = pulled.add_pull(self._objective.evaluate(theta, basis)._replace(curvature=known), theta, basis)
        tolerance = max(1e-6, pulled.roughness / 20)
        found = minimise(pulled, self._space, theta, tolerance, 100, False, first, exact=first is not None, radius=0.2)
        return found.theta, found.value

    def _limit(self, quantity: Quantity, step: float, rise: float) -> float:
        """Distances are counted from the estimate, in units of `step`."""
        theta = self._estimated.theta
        estimate = quantity.value(theta)
        edge = quantity.lowest if step < 0 else quantity.highest
        inside, outside, target, reached, stiffness = 0.0, np.inf, 1.1, 0.0, 10 * rise
        elsewhere = self._elsewhere
        for _ in range(60):
            pulled = _Pulled(self._objective, quantity, estimate + target * step, stiffness / step**2)
            moved, total = self._descend(pulled, theta)
            value = quantity.value(moved)
            distance = (value - estimate) / step
            risen, slope = (
                total - self._minimum - stiffness * (target - distance) ** 2,
                2 * stiffness * (target - distance),
            )
            if abs(risen - rise) < 2e-3 + 2 * pulled.roughness and slope > 0:
                others = [self._descend(pulled, start) for start in elsewhere]
                if not (better := [each for each in others if each[1] < total - 0.01]):
                    return value + step * min((rise - risen) / slope, 0.01)
                theta, outside, elsewhere = min(better, key=lambda each: each[1])[0], np.inf, []
                continue
            if risen < rise:
                if abs(value - edge) < 1e-6 * abs(step):
                    return edge
                if distance - reached < 1e-5 and target - distance > 1 + distance:
                    return round(value) if abs(value - round(value)) < 1e-5 * abs(step) else value
                if distance > 1e4:
                    return edge
                theta, inside, reached = moved, target, distance
            else:
                outside = target
            if (
                outside - inside < 1e-4 * inside
            ):  # the pull is too weak to hold the quantity on this part of the profile
                inside, outside, stiffness = reached, np.inf, 20 * stiffness
            newton = np.nan
            if risen > 1e-6 and slope > 0:
                ratio = np.sqrt(rise / risen)
                newton = distance + 2 * risen * (ratio - 1) / slope + (target - distance) * ratio
            target = newton if inside < newton < min(outside, 3 * target) else min((inside + outside) / 2, 3 * target)
        return np.nan
