"""A walk along a profile, from the estimate to where the objective has risen by a given amount.

It is a `PulledDescent` that is never finished. As soon as its quadratic model shows where it would end, and the
profile's parabola there, the pull is moved to aim at the wanted rise. Where all is smooth this is Newton's method on
the Lagrangian (Venzon and Moolgavkar 1988), and takes two or three evaluations. Aimed at a value of the quantity, it is
the method of multipliers (Hestenes 1969; Powell 1969).
"""

from __future__ import annotations

from copy import copy
from math import inf, isnan, nan
from operator import attrgetter

from twinlang.arrays import Floats
from twinlang.inference.element_walk import ElementWalk
from twinlang.inference.profile import NEAR_THE_END, Parabola, Profile, ProfilePoint
from twinlang.inference.pulled_descent import Position, PulledDescent, PulledStep, QuadraticPull
from twinlang.inference.quantity import Quantity
from twinlang.optimise.space import Space

_LEFT, _LEFT_IN_A_FIT = 5e-6, 3e-6
"""The gain that may be left at the end. For a limit it is a share of the rise, and the limit errs by half that share.
For a fit it is absolute, and too small to change a test."""
_LAST_STEP = 60.0
"""The last step is taken on trust. It may promise this many times as much, if the gains have been shrinking fast."""
_ON_THE_LEVEL = 3e-3
"""The share of the rise that may be made up along the profile's tangent. That errs by its square."""
_AT_THE_EDGE, _AT_ZERO = 1e-4, 1e-9
"""Distances that count as none: for a limit, which is only printed, and for a fit whose -2LL is to be tested."""
NO_GAIN = 0.01
"""Optima that differ by less count as one."""
_COLLAPSED = 1e-8
"""A step shorter than this, in standard deviations, changes the objective by less than rounding."""
_HARDEST = 1e15
"""Beside a harder pull the objective itself is lost in rounding."""
_UNBOUNDED, _RUNAWAY, _STUCK_RUNAWAY = 1e4, 100.0, 10.0
"""Distances after which a profile that has not risen is taken never to: in general; for a quantity that can be
infinite, such as a ratio whose divisor is nearing zero; and for one of those whose walk can go no further."""
_STEEP = 1e4
"""Distance for each standard deviation moved. At the estimate it is about the root of the number of families."""
_STALLS = 12
"""Pulls that move nothing, each three times as hard as the last, after which the quantity is at an edge."""
_OVERSHOOT = 3.0
"""No step goes beyond this multiple of the wanted rise, where it might cross to another valley and not come back."""
_STIFFNESS = 2.0
"""At first, as a multiple of the rise. A stiffer pull holds the quantity better, but makes a narrower valley."""
_CAREFUL_STIFFNESS, _CAREFUL_RADIUS = 50.0, 0.01
"""For a second try, which is slow but cannot overshoot."""
_IN_SIGHT = 0.1
"""A descent that the trust region holds back shows its end once a step gains less than this share of the rise."""
_ALL_BUT = 0.98
"""Of the rise. A limit taken there is short by a hundredth of its distance, where no other method would be as close."""
_SLIGHT = 1e-3
"""Of a distance or a rise: too little to steer by."""
_WHOLE = 1e-5
"""An edge at a distance below this from a whole number, such as a correlation's 1, is that number."""

_distance = attrgetter("distance")


class Walk:
    """Towards the side to which `unit` points. That is a guess at how far the quantity goes with the given `rise`."""

    def __init__(
        self, profile: Profile, quantity: Quantity, space: Space, unit: float, rise: float, start: Floats | None = None
    ) -> None:
        self.profile, self.quantity, self.unit, self.usual_rise = profile, quantity, unit, rise
        self.descent = PulledDescent(profile, quantity, space, unit, profile.optimum.theta if start is None else start)
        self.start = self.descent.here
        values = profile.start_values
        self._second = None if values is None else ElementWalk(profile, values, quantity, space, unit, self.start.theta)
        distance = max(self.start.distance, 1.0)
        self.descent.pull = QuadraticPull.holding(distance, 2 * rise / distance, _STIFFNESS * rise)

    def limit(self, rise: float) -> ProfilePoint:
        """The edge of the quantity's range, which may be infinite, where the profile never rises so far.

        Another call goes on from where this one ends.
        """
        edge = self.quantity.lowest if self.unit < 0 else self.quantity.highest
        found = _Leg(self, self.descent, rise, edge, rise).run()
        return found if self._second is None or found.value == edge else self._second.limit(rise, found)

    def fit_at(self, value: float, ceiling: float) -> ProfilePoint | None:
        """The best fit with the quantity at this value. None if that is worse by more than `ceiling`."""
        descent = copy(self.descent)
        end = descent.distance_of(value)
        if end - descent.here.distance > NEAR_THE_END:
            slope = descent.pull.slope * min(max(end, 1.0), 2.0)
            descent.pull = QuadraticPull.holding(end, slope, _STIFFNESS * self.usual_rise)
            descent.radius = max(descent.radius, 0.05)
        found = _Leg(self, descent, inf, value, ceiling).run()
        if isnan(found.value) and not isnan(found.rise):  # it lost its way, as where a correlation's variance vanishes
            descent = copy(self.descent)
            descent.pull = QuadraticPull.holding(end, descent.pull.slope, _CAREFUL_STIFFNESS * self.usual_rise)
            descent.radius = _CAREFUL_RADIUS
            found = _Leg(self, descent, inf, value, ceiling).run()
        fit = found if found.rise < ceiling and found.value == value else None
        better = self._second and self._second.fit_at(value, fit.rise - NO_GAIN if fit else ceiling)
        return better or fit


class _Leg:
    """Goes on until the objective has risen by `rise`, or the quantity is at `stop`.

    With an infinite `rise` it is a fit at `stop`, which is given up above `ceiling`.
    """

    def __init__(self, walk: Walk, descent: PulledDescent, rise: float, stop: float, ceiling: float) -> None:
        self._walk, self._descent, self._rise, self._stop, self._ceiling = walk, descent, rise, stop, ceiling
        self._end, self._is_fit = descent.distance_of(stop), rise == inf
        self._is_edge = stop in (walk.quantity.lowest, walk.quantity.highest)
        self._unbounded = _RUNAWAY if self._end == inf else _UNBOUNDED
        self._left = max(_LEFT_IN_A_FIT if self._is_fit else _LEFT * rise, walk.profile.objective.roughness / 20)
        self._furthest: Position = walk.start
        """Of the places within the rise."""
        self._patience = inf
        """The pull is moved only when a step gains less. This shrinks whenever moving it has done harm."""
        self._last_change = self._last_gain = 0.0
        self._stalls = 0

    def run(self) -> ProfilePoint:
        found, profile = self._outcome(), self._walk.profile
        if profile.exact is not None:
            profile.check(self._descent.here.theta, self._descent.here.rise)
        return found

    def _outcome(self) -> ProfilePoint:
        descent = self._descent
        for _ in range(100 if self._is_fit else 500):
            here = descent.here
            if not descent.is_sound:
                break
            if here.rise < self._walk.profile.lowest.rise - NO_GAIN:
                self._walk.profile.check(here.theta, here.rise)
            if descent.radius < _COLLAPSED or abs(descent.pull.slope) > _HARDEST:
                return self._where_it_stuck(here)
            if here.rise < self._rise < inf:
                if self._end - here.distance < _AT_THE_EDGE or here.distance > self._unbounded:
                    return ProfilePoint(self._stop, here.theta, here.rise)
                self._furthest = max(self._furthest, here, key=_distance)
            step = descent.best_step()
            if self._shows_its_end(step):
                parabola = descent.parabola(step)
                if self._is_hopeless(parabola, step):
                    break
                if self._is_lost(parabola):
                    self._retreat()
                    continue
                before = descent.pull
                self._aim(parabola, step)
                step = descent.revised(step, before)
                if self._has_settled(step):
                    if not descent.is_confirmed():
                        continue
                    if found := self._arrival(step) or self._unknown_edge(step):
                        return found
                    if step.is_nil:  # only a harder pull can move it
                        continue
            self._last_gain = step.gain
            descent.attempt(step, _OVERSHOOT * self._ceiling)
        else:
            return self._where_it_stuck(None)
        return ProfilePoint(nan, descent.here.theta, nan)

    def _where_it_stuck(self, wall: Position | None) -> ProfilePoint:
        """The furthest place within the rise is a limit if it is all but on the level, or if it is at a `wall`, from
        which no step is possible. Both happen to a correlation as one of its variances vanishes."""
        best = self._furthest if wall is None or wall.rise >= self._rise else max(wall, self._furthest, key=_distance)
        is_running_away = best.distance > _STUCK_RUNAWAY or best.slopes @ best.slopes > _STEEP**2
        if self._end == inf and is_running_away and best.rise < _ALL_BUT * self._rise:
            return ProfilePoint(self._stop, best.theta, best.rise)
        is_a_limit = not self._is_fit and (best is wall or best.rise > _ALL_BUT * self._rise)
        return ProfilePoint(self._walk.quantity.value(best.theta) if is_a_limit else nan, best.theta, best.rise)

    def _shows_its_end(self, step: PulledStep) -> bool:
        most = self._patience if step.is_whole else min(self._patience, _IN_SIGHT * self._walk.usual_rise)
        return step.gain < max(most, self._left)

    def _is_hopeless(self, parabola: Parabola, step: PulledStep) -> bool:
        """Near a path of zero, Newton's steps gain up to three times what the first of them promises."""
        return (
            self._is_fit and parabola.rise - 3 * step.gain > self._ceiling and parabola.distance < self._end + _SLIGHT
        )

    def _is_lost(self, parabola: Parabola) -> bool:
        """Whether it has overshot to where no slope leads back."""
        here = self._descent.here
        has_a_way_back = parabola.slope > 0 and 0 < here.distance < self._end - _AT_THE_EDGE
        return min(here.rise, parabola.rise) > self._rise and not has_a_way_back

    def _retreat(self) -> None:
        descent, furthest = self._descent, self._furthest
        halfway = furthest.distance + abs(descent.here.distance - furthest.distance) / 2
        descent.here, descent.radius = furthest, 0.05
        descent.pull = QuadraticPull.holding(halfway, 0.0, 5 * descent.pull.stiffness)
        self._patience = min(self._patience, _IN_SIGHT * self._rise) / 3

    def _aim(self, parabola: Parabola, step: PulledStep) -> None:
        descent, before, usual_rise = self._descent, self._descent.pull, self._walk.usual_rise
        if self._is_fit:
            gap, has_a_peak = abs(self._end - parabola.distance), descent.to_the_peak(step, self._end) is not None
            self._is_edge = self._is_edge or has_a_peak
            is_close = gap < (_AT_THE_EDGE if has_a_peak else _AT_ZERO / 10) * self._end
            is_on_its_way = self._is_edge and gap < NEAR_THE_END * self._end and step.gain > gap * parabola.slope
            if is_close or is_on_its_way:
                return
        distance, slope = parabola.aim(self._rise, self._end, self._is_edge, usual_rise)
        stiffness = before.stiffness
        if not (self._is_edge and distance == self._end):  # the quantity might run to a pull far beyond the aim
            stiffness = max(stiffness, abs(slope) / (1.5 * max(distance, _SLIGHT)))
        descent.pull = QuadraticPull.holding(distance, slope, stiffness)
        change = descent.pull.at(parabola.distance) - before.at(parabola.distance)
        swings_back = change * self._last_change < -(self._last_change**2) / 2
        if swings_back and change**2 > _SLIGHT * before.stiffness * self._left:
            self._patience = min(self._patience, 10 * usual_rise) / 5
            if self._patience < _SLIGHT * usual_rise:  # the pull is too weak to hold the quantity on this stretch
                descent.pull = QuadraticPull.holding(parabola.distance, parabola.slope, 3 * before.stiffness)
        self._last_change = change

    def _has_settled(self, step: PulledStep) -> bool:
        """After this step, the gain should shrink again as it last did. Five times that is allowed for."""
        gain = self._descent.gain_left(step)
        shrinkage = min(5 * gain / self._last_gain, 1.0) if step.is_whole and self._last_gain > 0 else 1.0
        return gain * max(shrinkage, 1 / _LAST_STEP) < self._left

    def _arrival(self, step: PulledStep) -> ProfilePoint | None:
        descent, here = self._descent, self._descent.here
        up, along = step.changes()
        if self._is_fit:
            gap = abs(self._end - here.distance - along) / self._end
            last = step if gap < _AT_ZERO else descent.to_the_peak(step, self._end) if gap < _AT_THE_EDGE else None
            theta = None if last is None else descent.end_of(last)
            if last is None or theta is None:
                return None
            return ProfilePoint(self._stop, theta, here.rise + last.changes()[0])
        slope, missing = descent.pull.at(here.distance + along), self._rise - here.rise - up
        is_level = slope > 0 and abs(missing) < _ON_THE_LEVEL * min(self._rise, slope * here.distance) + self._left
        theta = descent.end_of(step) if is_level else None
        if theta is None:
            return None
        return ProfilePoint(self._walk.quantity.value(theta) + self._walk.unit * missing / slope, theta, self._rise)

    def _unknown_edge(self, step: PulledStep) -> ProfilePoint | None:
        here, (up, along) = self._descent.here, step.changes()
        is_still = abs(along) < (_AT_ZERO if self._is_fit else _AT_THE_EDGE) / 10
        self._stalls += is_still and here.rise + up < self._rise
        if self._stalls <= _STALLS:
            return None
        value = self._walk.quantity.value(here.theta)
        is_whole = abs(value - round(value)) < _WHOLE * abs(self._walk.unit)
        return ProfilePoint(round(value) if is_whole else value, here.theta, here.rise)
