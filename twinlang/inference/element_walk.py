"""A second walk along a profile, for a model with `nonlinear` parameters.

The limit of b in `b*(age - k)` may lie beyond zero, but an ordinary walk cannot get there, since k would have to pass
through infinity. Steps among the elements can, as in `element_scoring`. Each is the best on the objective's quadratic
model, for a quantity that is taken to be linear (Venzon and Moolgavkar 1988).

Such steps do poorly near a path of zero, so they only ever improve on the ordinary walk. Every point that they reach
has its objective evaluated, and what it shows is true whether or not they converge.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import inf, sqrt

import numpy as np

from twinlang.arrays import Floats
from twinlang.inference.profile import Profile, ProfilePoint
from twinlang.inference.quantity import Quantity
from twinlang.optimise.space import Space
from twinlang.search.start_values import StartValues

_STEPS, _LONGEST, _SETTLED = 15, 0.3, 1e-5
"""At most so many, of at most this length in standard deviations, until one is shorter than the last number."""
_ON_THE_LEVEL = 1e-3
"""The share by which a point's rise may miss. Its limit then errs by half that share."""
_SHORT_OF = 1e-5
"""A fit stops this share of a limit's distance short of its value, where another parameter may be infinite."""
_RIDGE = 1e-8
"""Of the whole information. It gives some to a path at zero."""
_BISECTIONS = 10
"""The second half of them narrows a smooth quantity's gap sixteen times."""

_Force = Callable[[float, float, float], float]
"""How hard to pull the quantity, given its value and the rise with no pull, and how far a pull of 1 moves it."""


class ElementWalk:
    """Takes what `Walk` takes."""

    def __init__(
        self, profile: Profile, start_values: StartValues, quantity: Quantity, space: Space, unit: float, start: Floats
    ) -> None:
        self._profile, self._start_values, self._quantity = profile, start_values, quantity
        self._space, self._unit, self._start = space, unit, start

    def _points(self, force: _Force) -> Iterator[ProfilePoint]:
        theta: Floats | None = self._start
        for _ in range(_STEPS):
            if theta is None or (theta := self._space.restore(theta)) is None:
                return
            local = self._start_values.space_at(theta)
            basis = local.basis @ local.tangent(theta)
            point = self._profile.objective.evaluate(theta, basis, "expected")
            if not np.isfinite(point.value + point.gradient.sum() + point.curvature.sum()):
                return
            yield (here := ProfilePoint(self._quantity.value(theta), theta, point.value - self._profile.optimum.value))
            slopes = self._quantity.slopes(theta, basis)
            if not np.isfinite(slopes).all():
                return
            information = point.curvature + _RIDGE * np.trace(point.curvature) * np.eye(len(slopes))
            downhill, onward = np.linalg.lstsq(information, np.column_stack([-point.gradient, slopes]))[0].T
            lowest = here.rise + point.gradient @ downhill / 2
            step = downhill + onward * force(here.value + slopes @ downhill, lowest, slopes @ onward)
            if not _SETTLED < (length := sqrt(step @ step)) < inf:
                return
            theta = self._start_values.straight_on(theta, basis @ step * min(_LONGEST / length, 1.0))

    def _checked(self, point: ProfilePoint) -> ProfilePoint:
        self._profile.check(point.theta, point.rise)
        return point

    def _outward(self, rise: float) -> list[ProfilePoint]:
        def force(_: float, lowest: float, give: float) -> float:
            return np.sign(self._unit) * np.sqrt(2 * max(rise - lowest, 0.0) / give)

        return list(self._points(force))

    def limit(self, rise: float, found: ProfilePoint) -> ProfilePoint:
        """`found` is the ordinary walk's. It stands unless this one gets further, or converges where that failed."""
        begun = self._quantity.value(self._start)
        ahead = (point for point in self._outward(rise) if (point.value - begun) / self._unit > 0)
        level = [point for point in ahead if abs(point.rise / rise - 1) < _ON_THE_LEVEL]
        furthest = max(level, key=lambda point: point.value / self._unit, default=found)
        is_further = (furthest.value - found.value) / self._unit > _ON_THE_LEVEL
        has_converged = len(level) > 1 and abs((furthest.value - level[-1].value) / self._unit) < _ON_THE_LEVEL
        if is_further or (has_converged and np.isnan(found.value)):
            return self._checked(furthest)._replace(rise=rise)
        return found

    def _pole_between(self, start: ProfilePoint, end: ProfilePoint) -> Floats | None:
        """For a step that set out forwards and ended behind. It may only have passed a peak, so the way is bisected.

        The gap between the two sides then closes, unless there is a pole in it.
        """
        elements, shares, values, gaps = self._start_values.standardised, [0.0, 1.0], [start.value, end.value], []
        here, there = elements(start.theta), elements(end.theta)
        for _ in range(_BISECTIONS):
            gaps.append(abs(values[1] - values[0]))
            share = sum(shares) / 2
            theta, _ = elements.approach(start.theta, here + share * (there - here))
            value = self._quantity.value(theta)
            is_behind = int((value - start.value) / self._unit < 0)
            shares[is_behind], values[is_behind] = share, value
        return self._space.restore(theta) if gaps[-1] > max(gaps[0], gaps[_BISECTIONS // 2]) else None

    def passes_infinity(self, rise: float) -> bool:
        """Whether the quantity does so within the level, as a ratio does where its divisor may be zero."""
        for start, end in pairwise(self._outward(rise)):
            pole = self._pole_between(start, end) if (end.value - start.value) / self._unit < -_SHORT_OF else None
            if pole is not None and self._profile.objective.value(pole) - self._profile.optimum.value < rise:
                return True
        return False

    def fit_at(self, value: float, ceiling: float) -> ProfilePoint | None:
        """None unless it finds a fit at this value that is below `ceiling`."""
        aim = value - _SHORT_OF * self._unit
        points = self._points(lambda reached, _, give: (aim - reached) / give)
        arrived = [point for point in points if abs((point.value - aim) / self._unit) < _SHORT_OF]
        best = min(arrived, key=lambda point: point.rise, default=None)
        return self._checked(best)._replace(value=value) if best and best.rise < ceiling else None
