"""From a start to a local optimum, moving and refining the quadrature's nodes where the model has any."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimation.familywise import FamilyLikelihood
from twinlang.estimation.objective import Evaluation, Objective
from twinlang.estimation.optimiser import Optimum, minimise
from twinlang.estimation.problem import Problem

ROUGH = 1e-3
QUADRATURE_TOLERANCE = 0.005
_MOST_ROWS = 40_000_000


@dataclass(frozen=True)
class Solution:
    optimum: Optimum
    objective: Objective
    """With the quadrature at which the optimum was found."""
    quadrature_error: float | None = None


def explore(problem: Problem, objective: Objective, theta: Floats, first: Evaluation | None = None) -> Optimum:
    """A descent that is good enough to tell one optimum from another."""
    if not problem.integrates:
        return minimise(objective, problem.space, theta, ROUGH, 150, confirm=False, first=first)
    assert isinstance(objective, FamilyLikelihood)
    for _ in range(12):  # fixed nodes mislead far from where they were placed, so go in short legs
        objective.adapt(theta)
        start = objective.evaluate(theta, problem.space.basis, "expected")
        found = minimise(objective, problem.space, theta, 10 * ROUGH, 7, confirm=False, first=start, radius=0.2)
        theta = found.theta
        if not start.value - found.value > 0.3:
            break
    finer = problem.familywise(level=1)
    finer.adapt(theta)
    return replace(found, value=finer.value(theta), converged=bool(np.isfinite(found.value)))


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
    objective.adapt(theta)
    found = minimise(objective, space, theta, ROUGH, 25, confirm=False, radius=0.1)
    theta = problem.with_usual_signs(found.theta)
    objective.adapt(theta)
    point = objective.evaluate(theta, space.basis, "observed")
    found = minimise(objective, space, theta, 1e-5, 60, first=point, exact=True, confirm=False, radius=0.1)
    while np.isfinite(found.value):
        finer = problem.familywise(level=(level := level + 1))
        finer.adapt(found.theta)
        point = finer.evaluate(found.theta, space.basis)
        error = abs(point.value - found.value)
        if error < QUADRATURE_TOLERANCE / 2.5 or finer.rows > _MOST_ROWS or level > 12:
            break
        objective, point = finer, point._replace(curvature=found.curvature)
        found = minimise(objective, space, found.theta, 1e-5, 60, first=point, confirm=False, radius=0.1)
    else:
        return Solution(found, objective)
    point = point._replace(curvature=objective.evaluate(found.theta, space.basis, "observed").curvature)
    found = minimise(finer, space, found.theta, 1e-4, 40, first=point, exact=True, radius=0.1)
    return Solution(replace(found, converged=found.converged and error < QUADRATURE_TOLERANCE), finer, error)
