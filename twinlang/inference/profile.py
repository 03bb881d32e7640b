"""The limits of a profile interval: how far a quantity can go before the objective has risen by a given amount.

For h2 in an ACE model, the upper limit is the largest h2 among all (mu, a, c, e) whose -2LL is within 3.84 of the
minimum. Two methods find it.

Newton's method on the Lagrangian (Venzon and Moolgavkar 1988) takes about three evaluations. It applies while the
Lagrangian is convex, which fails where a path is about to leave zero, or where the quantity has no slope.

Otherwise the quantity g is pulled towards a value t by adding k (g - t)^2 to the objective. Whatever the minimum, no
other point with the same g is lower, so it lies on the profile; t is then moved until the rise is right. A pull, unlike
a constraint, has no trouble where a path is zero, or where g can go no further.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.inference.quantity import Quantity
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum, local_model, minimise

_LAST_STEP = 3e-4
"""Newton's method stops when the square of its step is this share of the rise. Its error is of that order."""
_LAST_INEXACT_STEP = 1e-6
"""The same without the true Hessian, where the error is of the order of the step itself."""
_ON_THE_LEVEL = 0.02
"""A pull stops this close to the wanted rise, and interpolates the rest, to about 1e-5 of the distance."""
_AT_THE_EDGE = 1e-4
"""Of the first guess at the distance. A correlation nears 1 only slowly as the pull grows."""
_UNBOUNDED = 1e4
"""First guesses at the limit, after which a profile that has not risen is taken never to."""


class ProfilePoint(NamedTuple):
    value: float
    """Of the quantity. NaN where no limit was found."""
    theta: Floats
    rise: float


class _Pulled(Objective):
    def __init__(self, objective: Objective, quantity: Quantity, towards: float, strength: float) -> None:
        self._objective, self._quantity, self._towards, self._strength = objective, quantity, towards, strength
        self.has_quick_hessian = objective.has_quick_hessian
        self.noise, self.roughness = objective.noise, objective.roughness

    def pull(self, theta: Floats) -> float:
        return self._strength * (self._quantity.value(theta) - self._towards) ** 2

    def with_pull(self, point: Evaluation, theta: Floats, basis: Floats) -> Evaluation:
        gap = self._quantity.value(theta) - self._towards
        value = point.value + self._strength * gap**2
        if not value < np.inf:
            return IMPOSSIBLE
        slopes, second = self._quantity.derivatives(theta, basis)
        stiffness = 2 * self._strength * (np.outer(slopes, slopes) + gap * second)
        curvature, information = (
            each + stiffness if each.size else each for each in (point.curvature, point.information)
        )
        return Evaluation(value, point.gradient + 2 * self._strength * gap * slopes, curvature, information)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        return self.with_pull(self._objective.evaluate(theta, basis, curvature), theta, basis)


class Profile:
    """`optimum` must hold its curvature along the basis that every `space` given later has."""

    def __init__(self, objective: Objective, basis: Floats, optimum: Optimum) -> None:
        self._objective, self._basis, self._optimum = objective, basis, optimum

    @cached_property
    def _at_optimum(self) -> Evaluation:
        if self._objective.has_quick_hessian:
            return self._objective.evaluate(self._optimum.theta, self._basis, "observed")
        return self._objective.evaluate(self._optimum.theta, self._basis)

    def _evaluate(self, theta: Floats) -> Evaluation:
        """A costly Hessian is not taken again: the one at the optimum is moved as the information moves."""
        if self._objective.has_quick_hessian:
            is_optimum = theta is self._optimum.theta
            return self._at_optimum if is_optimum else self._objective.evaluate(theta, self._basis, "observed")
        point = self._objective.evaluate(theta, self._basis)
        if not point.value < np.inf:
            return point
        drift = point.information - self._at_optimum.information if point.information.size else 0.0
        return point._replace(curvature=self._costly_hessian + drift)

    @cached_property
    def _costly_hessian(self) -> Floats:
        return self._objective.evaluate(self._optimum.theta, self._basis, "observed").curvature

    def limit(
        self, quantity: Quantity, space: Space, step: float, rise: float, start: Floats | None = None
    ) -> ProfilePoint:
        """On the side to which `step`, a guess at the distance, points. Infinite where the profile never rises so far.

        `start` is a point that is known to lie within the rise.
        """
        found = self._by_newton(quantity, space, np.sign(step), rise) if start is None else None
        return found or self._by_pulling(quantity, space, step, rise, self._optimum.theta if start is None else start)

    def _by_newton(self, quantity: Quantity, space: Space, side: float, rise: float) -> ProfilePoint | None:
        objective, theta, multiplier = self._objective, self._optimum.theta, 0.0
        level = self._optimum.value + rise
        last_step = rise * (_LAST_STEP if objective.has_quick_hessian else _LAST_INEXACT_STEP)
        for _ in range(8 if objective.has_quick_hessian else 14):
            point = self._evaluate(theta)
            if not point.value < level + 30 * rise:
                return None
            slopes, second = (side * each for each in quantity.derivatives(theta, self._basis))
            if not np.isfinite(second.sum() + point.curvature.sum()):
                return None
            lagrangian = point._replace(
                gradient=point.gradient - (multiplier or 1e-9 * rise / (np.linalg.norm(slopes) + 1e-300)) * slopes,
                curvature=point.curvature - multiplier * second,
            )
            model, _, held = local_model(space, theta, lagrangian, objective.noise, 1.0)
            if not model.curves.size or model.curves[0] <= 0 or (held != self._optimum.held).any():
                return None
            uphill, onward = point.gradient @ model.directions, slopes @ model.directions
            # Along -H^-1 (uphill - multiplier * onward), the quadratic model reaches the level at this multiplier.
            squared = (2 * (level - point.value) + uphill @ (uphill / model.curves)) / (
                onward @ (onward / model.curves)
            )
            if not 0 < squared < np.inf:
                return None
            multiplier = float(np.sqrt(squared))
            step = (multiplier * onward - uphill) / model.curves
            moved = theta + self._basis @ (model.directions @ step)
            moved[held] = theta[held]
            restored = space.restore(moved)
            if restored is None or ((moved < space.lower) | (moved > space.upper)).any() or step @ step > 1:
                return None
            theta = restored
            if step @ (step * model.curves) < last_step:
                return ProfilePoint(quantity.value(theta), theta, rise)
        return None

    def _descend(self, pulled: _Pulled, space: Space, theta: Floats) -> Optimum:
        first = None
        if not pulled.has_quick_hessian:
            first = pulled.with_pull(self._evaluate(theta), theta, self._basis)
        tolerance = max(1e-5, pulled.roughness / 20)
        return minimise(pulled, space, theta, tolerance, 100, False, first, exact=first is not None, radius=0.2)

    def _point(self, pulled: _Pulled, quantity: Quantity, found: Optimum) -> ProfilePoint:
        rise = found.value - pulled.pull(found.theta) - self._optimum.value
        return ProfilePoint(quantity.value(found.theta), found.theta, rise)

    def at_zero(
        self, quantity: Quantity, space: Space, starts: Sequence[Floats], ceiling: float
    ) -> ProfilePoint | None:
        """The best fit with the quantity at zero, by the method of multipliers (Hestenes 1969; Powell 1969).

        None if that is worse by more than `ceiling`.
        """
        estimate, best = quantity.value(self._optimum.theta), None
        for theta in starts:
            towards, strength = 0.0, 30 * ceiling / estimate**2
            for _ in range(8):
                pulled = _Pulled(self._objective, quantity, towards, strength)
                point = self._point(pulled, quantity, self._descend(pulled, space, theta))
                if not point.rise < ceiling:
                    break
                if abs(point.value) < 1e-6 * abs(estimate):
                    best = point if best is None or point.rise < best.rise else best
                    break
                theta, towards, strength = point.theta, (towards - point.value) / 10, 10 * strength
        return best

    def _by_pulling(self, quantity: Quantity, space: Space, step: float, rise: float, theta: Floats) -> ProfilePoint:
        """Distances are counted from the estimate, in units of `step`."""
        estimate = quantity.value(self._optimum.theta)
        edge = quantity.lowest if step < 0 else quantity.highest
        if abs(edge - estimate) > _AT_THE_EDGE * abs(step):  # pulls that overshoot are slow, so begin well inside
            step = float(np.copysign(min(abs(step), max(abs(edge - estimate) / 2, abs(step) / 30)), step))
        reached = max((quantity.value(theta) - estimate) / step, 0.0)
        inside, outside = reached, np.inf  # the pulls that are known to fall short of the rise, and to overshoot it
        towards, stiffness = max(1.1, reached + 0.2), 10 * rise
        last_towards, last_root = np.nan, np.nan
        for _ in range(60):
            pulled = _Pulled(self._objective, quantity, estimate + towards * step, stiffness / step**2)
            point = self._point(pulled, quantity, self._descend(pulled, space, theta))
            distance = (point.value - estimate) / step
            slope = 2 * stiffness * (towards - distance)
            if abs(point.rise - rise) < _ON_THE_LEVEL * min(slope, 1) + 2 * pulled.roughness and slope > 0:
                return point._replace(value=point.value + step * np.clip((rise - point.rise) / slope, -0.02, 0.02))
            if point.rise < rise:
                if abs(point.value - edge) < _AT_THE_EDGE * abs(step) or distance > _UNBOUNDED:
                    return point._replace(value=edge)
                if distance - reached < 1e-5 and towards - distance > 1 + distance:  # an edge that was not known
                    is_whole = abs(point.value - round(point.value)) < 1e-5 * abs(step)
                    return point._replace(value=round(point.value)) if is_whole else point
                theta, inside, reached = point.theta, towards, distance
            else:
                outside = towards
            if (
                outside - inside < 1e-4 * inside
            ):  # the pull is too weak to hold the quantity on this part of the profile
                inside, outside, stiffness = reached, np.inf, 20 * stiffness
                last_towards = np.nan
            guess, root = np.nan, np.sqrt(max(point.rise, 0.0))
            if abs(towards - last_towards) < 0.3 * towards and root != last_root:  # the secant
                guess = towards + (np.sqrt(rise) - root) * (towards - last_towards) / (root - last_root)
            elif root > 1e-3 and slope > 0:  # Newton's step on the root of the rise, which is nearly straight
                ratio = np.sqrt(rise) / root
                guess = distance + 2 * point.rise * (ratio - 1) / slope + (towards - distance) * ratio
            last_towards, last_root = towards, root
            towards = guess if inside < guess < min(outside, 3 * towards) else min((inside + outside) / 2, 3 * towards)
        return ProfilePoint(np.nan, theta, np.nan)
