"""An estimator, with what a search for its optimum needs: start values, a space to move in, and a choice of signs."""

from __future__ import annotations

from twinlang.arrays import Floats
from twinlang.estimators.interface import Estimator
from twinlang.observed.interface import Observed
from twinlang.optimise.descent import Solution
from twinlang.optimise.objective import Evaluation, Objective
from twinlang.optimise.trust_region import Enough, Optimum
from twinlang.search.element_scoring import scored
from twinlang.search.level_flips import LevelFlips
from twinlang.search.sign_choice import Signs
from twinlang.search.start_values import StartValues


class Problem:
    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.model, self.observed = estimator.model, estimator.observed
        self.start_values = StartValues(self.model, self.observed, estimator.units)
        self.space = self.start_values.space
        self.signs = Signs(self.model, self.observed, self.space)
        self.level_flips = LevelFlips(estimator, self.start_values)

    def __reduce__(self) -> tuple[object, ...]:
        return Problem, (self.estimator,)

    def on(self, observed: Observed) -> Problem:
        return Problem(self.estimator.on(observed))

    def explore(self, theta: Floats, first: Evaluation | None = None, enough: Enough | None = None) -> Optimum:
        """A descent that is good enough to tell one optimum from another. `first` saves evaluating the start."""
        start = self.led_in(self.estimator.objective, theta)
        return self.estimator.explore(self.space, start, first if start is theta else None, enough)

    def led_in(self, objective: Objective, theta: Floats) -> Floats:
        """A start from which an ordinary descent of this objective will arrive. Any will, in most models."""
        return scored(objective, self.start_values, theta) if self.model.elements.nonlinear else theta

    def finish(self, theta: Floats, first: Evaluation | None = None) -> Solution:
        """A descent to full precision, ending at the solution that is to be reported."""
        space = self.space
        if self.model.elements.nonlinear:
            theta, first = self.led_in(self.estimator.objective, theta), None
            space = self.start_values.space_at(theta)
        solution = self.estimator.finish(space, theta, self.signs.usual, first)
        positive = self.level_flips.made_positive(solution.optimum.theta) if solution.optimum.converged else None
        return solution if positive is None else self.estimator.finish(space, positive, self.signs.usual)
