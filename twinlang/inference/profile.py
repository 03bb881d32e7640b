"""The profile of a quantity g: for each of its values, the least that the objective has risen above its minimum.

For h2 in an ACE model, the upper limit of the profile interval is the largest h2 among all (mu, a, c, e) whose -2LL is
within 3.84 of the minimum. `profile_walk` finds it. This module holds what all the walks from one optimum share, and
the arithmetic of where each should aim next.

A *distance* is g's from its estimate, in units of a first guess at the limit.
"""

from __future__ import annotations

from functools import cached_property
from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.optimise.objective import Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum, with_hessian_along
from twinlang.search.start_values import StartValues

_GROWTH = 3.0
"""The most by which one aim multiplies the distance or the slope. Further out, a local parabola says nothing."""
_GROWTH_AT_AN_EDGE = 10.0
"""Of the slope, in a fit at an edge. Nothing lies beyond the edge, but a harder pull makes a narrower valley."""
NEAR_THE_END = 0.01
"""Of the distance to zero. A squared path is then within a tenth of its estimate, where a parabola describes it."""
_SHORT = 0.3
"""A distance from which to go on, where the profile so far shows no way."""
_AGREEMENT = 2e-3
"""Of a stand-in with the exact objective. It moves a limit by less than a thousandth of its distance."""
_SILENT = 1e-3
"""Of the information's largest eigenvalue. A path has less within about 0.02 standard deviations of zero."""


class ProfilePoint(NamedTuple):
    value: float
    """Of the quantity. NaN where no limit was found."""
    theta: Floats
    rise: float


class StandInError(Exception):
    """A walk has gone where the objective no longer agrees with the exact one."""


class Profile:
    """Derivatives are along `basis`, which every space that is walked in must have.

    `exact` is the objective that `objective` stands in for, if any. `start_values` are given for a nonlinear model.
    `lowest` is the best point that any walk has seen.
    """

    def __init__(
        self,
        objective: Objective,
        basis: Floats,
        optimum: Optimum,
        exact: Objective | None = None,
        start_values: StartValues | None = None,
    ) -> None:
        self.objective, self.basis, self.optimum, self.exact = objective, basis, optimum, exact
        self.start_values = start_values
        self.lowest = ProfilePoint(nan, optimum.theta, 0.0)

    def check(self, theta: Floats, rise: float) -> None:
        """Confirms a point on the exact objective, and notes it if it is the lowest."""
        if self.exact is not None and not abs(self.exact.value(theta) - self.optimum.value - rise) < _AGREEMENT:
            raise StandInError
        if rise < self.lowest.rise:
            self.lowest = ProfilePoint(nan, theta, rise)

    @cached_property
    def _at_optimum(self) -> Evaluation:
        return self.objective.evaluate(self.optimum.theta, self.basis, "observed")

    def evaluate(self, theta: Floats) -> Evaluation:
        """A costly Hessian is not taken again: the one at the optimum is moved as the information moves."""
        if theta is self.optimum.theta:
            return self._at_optimum
        if self.objective.has_quick_hessian:
            return self.objective.evaluate(theta, self.basis, "observed")
        point = self.objective.evaluate(theta, self.basis)
        if not point.value < inf:
            return point
        drift = point.information - self._at_optimum.information if point.information.size else 0.0
        return point._replace(curvature=self._at_optimum.curvature + drift)

    def confirmed(self, space: Space, theta: Floats, point: Evaluation) -> Evaluation:
        """With a costly Hessian taken anew along any path that is at zero. It is `point` itself if there is none.

        Such a path has no information and no slope, so that no step shows when it would pay to leave zero.
        """
        if self.objective.has_quick_hessian or not point.information.size:
            return point
        tangent = space.tangent(theta)
        sizes, axes = np.linalg.eigh(tangent.T @ point.information @ tangent)
        silent = tangent @ axes[:, sizes < _SILENT * sizes.max(initial=0)]
        return with_hessian_along(self.objective, self.basis, theta, point, silent) if silent.size else point


class Parabola(NamedTuple):
    """The profile around one of its points."""

    distance: float
    rise: float
    slope: float
    curvature: float

    def aim(self, rise: float, end: float, is_edge: bool, usual_rise: float) -> tuple[float, float]:
        """The distance and slope at which the profile reaches `rise`, or the distance `end` if that comes first.

        `is_edge` says that the quantity cannot pass `end`. `usual_rise` is that which a distance of 1 stands for.
        """
        usual_slope = usual_rise / max(self.distance, 1.0)
        if rise == inf:
            further = end - self.distance
        elif self.slope > 0 and self.distance > 0:
            discriminant = self.slope**2 + 2 * max(self.curvature, 0.0) * (rise - self.rise)
            further = 2 * (rise - self.rise) / (self.slope + sqrt(max(discriminant, 0.0)))
            # On the way back: at most half of it, and well short of the parabola's lowest point.
            further = max(further, -self.distance / 2, -self.slope / max(self.curvature, 1e-300) / 1.5)
        else:
            return min(max(self.distance, 0.0) + _SHORT, end), 2 * usual_slope
        further = min(further, _GROWTH * max(self.distance, _SHORT), end - self.distance)
        steepest = max(abs(self.slope), usual_slope) * _GROWTH
        if is_edge and further == end - self.distance:
            is_ending_a_fit = rise == inf and further < NEAR_THE_END * end
            return end, steepest * (_GROWTH_AT_AN_EDGE / _GROWTH if is_ending_a_fit else 1.0)
        slope = self.slope + self.curvature * further
        if abs(slope) > steepest:
            bounded = steepest if slope > 0 else -steepest
            return self.distance + (bounded - self.slope) / self.curvature, bounded
        return self.distance + further, slope
