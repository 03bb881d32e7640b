"""The descents of one search so far: where they ended, which agree, and which ran into a spike."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from twinlang.arrays import Floats
from twinlang.optimise.objective import Evaluation
from twinlang.optimise.trust_region import Optimum
from twinlang.search.problem import Problem

_ARRIVING = 2.0
"""The gain still to come, below which a Newton step foresees where a descent will end."""
_SAME_END_VALUE, _SAME_END_RISE, _SAME_END_DISTANCE = 0.1, 0.3, 0.1
"""How near that foreseen end must be to a known optimum: in value, besides half the gain; in twice the rise that the
optimum's own curvature gives it, which is under half a standard error; and in standard deviations."""
_RIDGE_BETWEEN = 4.0
"""Two equally good points are separate optima if a test would reject the point midway, at about 5%."""
_DISTINCT = 5
"""Rough descents to one optimum may end a few tolerances apart, so a rival is this many from the next."""
_SPIKE, _RUNNING_TO_A_SPIKE = 1e-9, 1e-6
"""The smallest family's variance over the median one, at an optimum and in a descent that has not ended."""


class Descents:
    """`found` holds where they ended, the best first. `tick` is called after each."""

    def __init__(self, problem: Problem, tick: Callable[[], object]) -> None:
        self.problem, self._tick, self.starts = problem, tick, 0
        self.spikes: list[Optimum] = []
        self.found: list[Optimum] = []
        self.same = problem.estimator.tolerances.same_optimum

    def run(self, theta: Floats | None, first: Evaluation | None = None) -> bool:
        """Whether this start led to a new best."""
        if theta is None:
            return False
        self.starts += 1
        arrived: list[Optimum] = []
        found = self.problem.explore(theta, first, partial(self._is_known, arrived))
        found = arrived[0] if arrived else found
        self._tick()
        if not found.value < np.inf:
            return False
        better = not self.found or found.value < self.found[0].value - self.same
        if better and is_spike(self.problem, found):
            self.spikes.append(found)
            return False
        self.found = sorted([*self.found, found], key=lambda each: each.value)
        return better

    def _is_known(self, arrived: list[Optimum], theta: Floats, value: float, gain: float) -> bool:
        """Whether a descent is about to reach an optimum that an earlier one found, which goes in `arrived`."""
        for known in self.found if gain < _ARRIVING else ():
            is_as_low = abs(value - gain - known.value) < _SAME_END_VALUE + gain / 2
            if known.converged and known.value < value and is_as_low:
                gap = self.problem.space.step_between(known.theta, self.problem.signs.nearest(theta, known.theta))
                if abs(gap @ known.curvature @ gap) < _SAME_END_RISE and gap @ gap < _SAME_END_DISTANCE**2:
                    arrived.append(known)
                break
        return bool(arrived)

    def agreeing(self) -> int:
        return sum(each.value < self.found[0].value + self.same for each in self.found)

    def ties(self) -> list[Floats]:
        """One point for each separate optimum that is as good as the best, the one nearest the neutral start first."""
        problem, best = self.problem, self.found[0].value
        separate = [problem.signs.usual(self.found[0].theta)]
        may_tie = problem.model.structure.has_feedback or problem.model.elements.curved
        for each in self.found[1 : self.agreeing() if may_tie else 0]:
            theta = problem.signs.usual(each.theta)
            if all(
                problem.estimator.objective.value((theta + other) / 2) > best + _RIDGE_BETWEEN for other in separate
            ):
                separate.append(theta)
        return sorted(
            separate, key=lambda t: float(np.linalg.norm(problem.space.step_between(problem.start_values.neutral, t)))
        )

    def distinct(self, within: float = np.inf) -> list[Optimum]:
        """The best, and one for each other optimum that is worse by less than `within`."""
        found = self.found[:1]
        for each in self.found:
            if each.converged and found[-1].value + _DISTINCT * self.same < each.value < found[0].value + within:
                found.append(each)
        return found

    def rivals(self) -> list[float]:
        """How much worse each is."""
        return [each.value - self.found[0].value for each in self.distinct()[1:]]


def is_spike(problem: Problem, found: Optimum) -> bool:
    """Whether one family's variance is running to zero. Where a path crosses zero, a true optimum's may be small."""
    floor = _SPIKE if found.converged else _RUNNING_TO_A_SPIKE
    model = problem.model
    families_differ = any(model.elements.varying) or bool(model.signed_comparisons)
    return families_differ and problem.estimator.objective.narrowest(found.theta) < floor
