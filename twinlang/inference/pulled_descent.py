"""A descent of the objective plus a pull on one quantity, taken a step at a time so that the pull can be moved.

The quantity's distance x is pulled towards a value t, by adding k (x - t)^2 to the objective. Wherever that sum is
least, no other point with the same x is lower, so the point lies on the profile, whose slope there is 2k (t - x). A
pull, unlike a constraint, has no trouble where a path is zero, or where the quantity can go no further.
"""

from __future__ import annotations

from copy import copy
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.inference.profile import NEAR_THE_END, Parabola, Profile
from twinlang.inference.quantity import Quantity
from twinlang.optimise.objective import Evaluation
from twinlang.optimise.space import Space
from twinlang.optimise.subproblem import Quadratic
from twinlang.optimise.trust_region import (
    ACCEPTABLE,
    AT_A_BOUND,
    advance,
    along_the_valley,
    fall,
    learnt,
    local_model,
    next_radius,
    rounding_of,
)

_FIRST_RADIUS = 0.2
"""In standard deviations. Few limits are further from the estimate."""
_TEST_RADIUS = 0.02
"""What is left to gain is judged over at least this distance, so that a region that has collapsed hides nothing."""
_NO_STEP = 1e-9
"""In standard deviations. A shorter step changes nothing that is printed."""
_SMALL_MOVE = 0.1
"""Of the pull's slope. The curvature then changes by less than a Newton step's own error."""


class Position(NamedTuple):
    theta: Floats
    objective: Evaluation
    rise: float
    distance: float
    slopes: Floats
    second: Floats
    """The distance's first and second derivatives."""


class QuadraticPull(NamedTuple):
    towards: float
    stiffness: float
    slope: float
    """That expected of the profile where the descent will end. It is the Lagrange multiplier."""

    @classmethod
    def holding(cls, distance: float, slope: float, stiffness: float) -> QuadraticPull:
        return cls(distance + slope / (2 * stiffness), stiffness, slope)

    def at(self, distance: float) -> float:
        """Its force."""
        return 2 * self.stiffness * (self.towards - distance)

    def fall(self, start: float, end: float) -> float:
        return (end - start) * self.at((start + end) / 2)


class PulledStep(NamedTuple):
    """The best one under a pull. Along a share s of it, the rise and the distance are quadratics in s."""

    model: Quadratic
    curves: Floats
    """The model's, as raised to keep the step within the region."""
    curvature: Floats
    """The objective's own, along the constraints."""
    held: Bools
    move: Floats
    gain: float
    rise_terms: tuple[float, float]
    distance_terms: tuple[float, float]

    @property
    def is_whole(self) -> bool:
        return self.curves is self.model.curves

    @property
    def is_nil(self) -> bool:
        return bool(self.move @ self.move < _NO_STEP**2)

    def changes(self, share: float = 1.0) -> tuple[float, float]:
        (up, up_square), (along, along_square) = self.rise_terms, self.distance_terms
        return share * (up + share * up_square), share * (along + share * along_square)


class PulledDescent:
    """Distances are in units of `unit`. `here`, `pull` and `radius` may be changed between steps."""

    def __init__(self, profile: Profile, quantity: Quantity, space: Space, unit: float, start: Floats) -> None:
        self._profile, self._quantity, self._space, self._unit = profile, quantity, space, unit
        self._estimate = quantity.value(profile.optimum.theta)
        self._derivatives = quantity.differentiator(profile.basis)
        self.here = self._place(start, profile.evaluate(start), self.distance_of(quantity.value(start)))
        self.pull, self.radius = QuadraticPull(0.0, 0.0, 0.0), _FIRST_RADIUS
        self._confirmed: Floats | None = profile.optimum.theta

    def distance_of(self, value: float) -> float:
        return (value - self._estimate) / self._unit

    def _place(self, theta: Floats, objective: Evaluation, distance: float) -> Position:
        slopes, second = self._derivatives(theta)
        rise = objective.value - self._profile.optimum.value
        return Position(theta, objective, rise, distance, slopes / self._unit, second / self._unit)

    @property
    def is_sound(self) -> bool:
        return self.here.rise < inf and bool(np.isfinite(self.here.second.sum() + self.here.objective.curvature.sum()))

    def best_step(self) -> PulledStep:
        here, pull = self.here, self.pull
        added = 2 * pull.stiffness * here.slopes[:, None] * here.slopes - pull.slope * here.second
        gradient = here.objective.gradient - pull.at(here.distance) * here.slopes
        pulled = Evaluation(0.0, gradient, here.objective.curvature + added)
        model, curvature, held = local_model(
            self._space, here.theta, pulled, self._profile.objective.noise, self.radius
        )
        return self._step_on(model, curvature - added, held)

    def revised(self, step: PulledStep, before: QuadraticPull) -> PulledStep:
        """The best step now, given the best before the pull was moved. A small move changes only the slopes."""
        here, pull = self.here, self.pull
        is_small = abs(pull.slope - before.slope) < _SMALL_MOVE * abs(pull.slope) and pull.stiffness == before.stiffness
        if not (is_small and step.is_whole) or (self._space.is_bounded and self._space.inward(here.theta).any()):
            return self.best_step()
        model, force = copy(step.model), pull.at(here.distance) - before.at(here.distance)
        model.slopes = model.slopes - force * (here.slopes @ model.directions)
        return self._step_on(model, step.curvature, step.held)

    def _step_on(self, model: Quadratic, curvature: Floats, held: Bools) -> PulledStep:
        here, curves = self.here, model.shifted(self.radius)
        step = -model.slopes / curves
        move = model.directions @ step
        rise_terms = float(here.objective.gradient @ move), float(move @ curvature @ move) / 2
        distance_terms = float(here.slopes @ move), float(move @ here.second @ move) / 2
        return PulledStep(model, curves, curvature, held, move, model.gain(step), rise_terms, distance_terms)

    def gain_left(self, step: PulledStep) -> float:
        return step.gain if step.is_whole else step.model.gain(step.model.step(max(self.radius, _TEST_RADIUS)))

    def parabola(self, step: PulledStep) -> Parabola:
        """Where the step ends. The distance gives way to a further force by the inverse of the whole curvature."""
        here, pull = self.here, self.pull
        up, along = step.changes()
        onward = here.slopes @ step.model.directions
        give = float(onward @ (onward / step.curves)) + 1e-100
        slope = pull.at(here.distance + step.distance_terms[0])
        return Parabola(here.distance + along, here.rise + up, slope, 1 / give - 2 * pull.stiffness)

    def to_the_peak(self, step: PulledStep, end: float) -> PulledStep | None:
        """The step, carried on to where the distance peaks, as that of a squared path does at zero.

        None unless the peak is at `end`, and near.
        """
        here, directions = self.here, step.model.directions
        slopes, gap = here.slopes + here.second @ step.move, end - here.distance - step.changes()[1]
        onward = directions @ (slopes @ directions / step.curves)
        first, second = slopes @ onward, onward @ here.second @ onward
        if not (0 < gap < NEAR_THE_END * end and second < 0 and 0.8 < first**2 / (-2 * second * gap) < 1.2):
            return None
        move = step.move - onward * (first / second)
        rise_terms = float(here.objective.gradient @ move), float(move @ step.curvature @ move) / 2
        return step._replace(move=move, rise_terms=rise_terms, distance_terms=(end - here.distance, 0.0))

    def is_confirmed(self) -> bool:
        """Whether the curvature here can be trusted to show a minimum. If not, it is made so."""
        here = self.here
        if self._confirmed is here.theta:
            return True
        self._confirmed, point = here.theta, self._profile.confirmed(self._space, here.theta, here.objective)
        self.here, self.radius = here._replace(objective=point), max(self.radius, _TEST_RADIUS)
        return point is here.objective

    def end_of(self, step: PulledStep) -> Floats | None:
        """None if a bound or a constraint is in the way."""
        theta, share = advance(self._space, self.here.theta, step.move, step.held)
        return theta if share == 1 or step.is_nil else None

    def _promise(self, step: PulledStep, share: float) -> float:
        up, along = step.changes(share)
        return self.pull.fall(self.here.distance, self.here.distance + along) - up

    def _best_share(self, step: PulledStep) -> float:
        """The quadratic model leaves out the pull's fourth power, which is all that limits a path that leaves zero."""
        share, margin = 1.0, 1.5 if step.is_whole else 1.0  # a Newton step is shortened only for a clear gain
        while share > 1e-3:
            promised = self._promise(step, share)
            if not self._promise(step, 0.7 * share) > max(promised, margin * promised):
                break
            share *= 0.7
        return share

    def attempt(self, step: PulledStep, highest: float) -> None:
        """Takes the step if it gains, and rises no further than `highest`. The region is resized either way."""
        here, pull, objective = self.here, self.pull, self._profile.objective
        share = self._best_share(step)
        move = along_the_valley(self._space, here.theta, here.objective, step.model, share * step.move)
        theta, within_bounds = advance(self._space, here.theta, move, step.held)
        share *= within_bounds
        gain, length = self._promise(step, share), share * sqrt(step.move @ step.move)
        if theta is not None:
            found = objective.evaluate(theta, self._space.basis, "observed" if objective.has_quick_hessian else "none")
            distance = self.distance_of(self._quantity.value(theta))
        if theta is None or not abs(found.value + distance) < inf:
            self.radius = length / 4
            return
        taken = self._space.step_between(here.theta, theta)
        gained = fall(objective, here.objective, found, taken, gain) + pull.fall(here.distance, distance)
        rounding = rounding_of(abs(found.value) + abs(pull.slope) / 10)
        is_too_high = found.value - self._profile.optimum.value > max(highest, here.rise)
        ratio = 0.0 if is_too_high else (gained + rounding) / (abs(gain) + rounding)
        if within_bounds < 1 and length < AT_A_BOUND:
            ratio = 1.0
        if length > 0 and (within_bounds == 1 or ratio <= ACCEPTABLE):  # a bound that is near says nothing of the model
            self.radius = next_radius(self.radius, length, ratio)
        if not objective.has_quick_hessian:
            revised, found = learnt(here.objective, found, taken)
            self.here = here._replace(objective=revised) if ratio > -3 else here
        if ratio > ACCEPTABLE:
            self.here = self._place(theta, found, distance)
            is_foreseen = step.is_whole and share == 1
            self.pull = pull._replace(slope=pull.at(here.distance + step.changes()[1] if is_foreseen else distance))
