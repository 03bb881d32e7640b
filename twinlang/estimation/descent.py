"""From a start to a local optimum, refining the quadrature where the model has one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimation.objective import Evaluation, Objective
from twinlang.estimation.optimiser import Enough, Optimum, minimise
from twinlang.estimation.problem import Problem

ROUGH = 1e-3
QUADRATURE_TOLERANCE = 0.005
_MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Solution:
    optimum: Optimum
    objective: Objective
    """With the quadrature at which the optimum was found."""
    quadrature_error: float | None = None


def explore(
    problem: Problem, objective: Objective, theta: Floats, first: Evaluation | None = None, enough: Enough | None = None
) -> Optimum:
    """A descent that is good enough to tell one optimum from another."""
    if not problem.integrates:
        return minimise(objective, problem.space, theta, ROUGH, 150, confirm=False, first=first, enough=enough)
    found = minimise(objective, problem.space, theta, 20 * ROUGH, 30, confirm=False, first=first, radius=0.2)
    return replace(found, value=problem.familywise(level=1).value(found.theta))


def finish(problem: Problem, theta: Floats, first: Evaluation | None = None) -> Solution:
    """A descent to full precision, with the signs made the usual ones and the curvature confirmed."""
    if problem.integrates:
        return _finish_integral(problem, problem.with_usual_signs(theta))
    found = minimise(problem.objective, problem.space, theta, first=first)
    usual = problem.with_usual_signs(found.theta)
    if (usual != found.theta).any():
        point = problem.objective.evaluate(usual, problem.space.basis, "observed")
        found = minimise(problem.objective, problem.space, usual, first=point, exact=True)
    return Solution(found, problem.objective)


def _finish_integral(problem: Problem, theta: Floats) -> Solution:
    """Refines until the next finer rule changes -2LL by well under the tolerance, at the optimum itself."""
    space, level = problem.space, 1
    objective = problem.familywise(level=level)
    theta = problem.with_usual_signs(minimise(objective, space, theta, 10 * ROUGH, 15, confirm=False, radius=0.1).theta)
    point = objective.evaluate(theta, space.basis, "observed")
    found = minimise(objective, space, theta, ROUGH, 30, first=point, exact=True, confirm=False, radius=0.1)
    while found.value < np.inf:
        objective = problem.familywise(level=(level := level + 1))
        point = objective.evaluate(found.theta, space.basis)._replace(curvature=found.curvature)
        error = abs(point.value - found.value)
        last = error < QUADRATURE_TOLERANCE / 2 or objective.rows > _MOST_ROWS or level > 12
        if last:
            coarser = problem.familywise(level=level - 2)
            point = point._replace(curvature=coarser.evaluate(found.theta, space.basis, "observed").curvature)
        found = minimise(
            objective, space, found.theta, ROUGH / 2, 20, first=point, exact=True, confirm=False, radius=0.1
        )
        if last:
            return Solution(
                replace(found, converged=found.converged and error < QUADRATURE_TOLERANCE), objective, error
            )
    return Solution(found, objective)
