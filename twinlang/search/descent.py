"""From a start to a local optimum, refining the quadrature where the model has one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.optimise.objective import Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Enough, Optimum, minimise
from twinlang.search.problem import Problem

ROUGH = 1e-3
QUADRATURE_TOLERANCE = 0.005
_BASE_LEVEL = 2


@dataclass(frozen=True)
class Solution:
    optimum: Optimum
    objective: Objective
    """With the quadrature at which the optimum was found."""
    space: Space
    """Whose basis the curvature refers to."""
    quadrature_error: float | None = None


def explore(
    problem: Problem, objective: Objective, theta: Floats, first: Evaluation | None = None, enough: Enough | None = None
) -> Optimum:
    """A descent that is good enough to tell one optimum from another."""
    if not problem.integrates:
        return minimise(
            objective.roughly(), problem.space, theta, ROUGH, 150, confirm=False, first=first, enough=enough
        )
    found = minimise(objective, problem.space, theta, 20 * ROUGH, 30, confirm=False, first=first, radius=0.2)
    return replace(found, value=problem.familywise(level=1).value(found.theta))


def finish(problem: Problem, theta: Floats, first: Evaluation | None = None) -> Solution:
    """A descent to full precision, with the signs made the usual ones and the curvature confirmed."""
    if problem.integrates:
        return _finish_integral(problem, theta)
    space = problem.space
    awkward = bool(problem.model.elements.curved or problem.model.categories)
    found = minimise(problem.objective, space, theta, first=first, limit=60 if awkward else 400)
    for _ in range(12 if awkward and len(theta) else 0):
        evener, unevenness = _evened(problem, space, found)
        if not found.value < np.inf or (found.converged and unevenness < 1e4):
            break
        space, found = evener, minimise(problem.objective, evener, found.theta, limit=60)
    usual = problem.with_usual_signs(found.theta)
    if (flipped := usual != found.theta).any():
        mirror = space.inverse @ np.where(flipped[:, None], -space.basis, space.basis)
        found = replace(found, theta=usual, curvature=mirror.T @ found.curvature @ mirror)
    return Solution(found, problem.objective, space)


def _evened(problem: Problem, space: Space, found: Optimum) -> tuple[Space, float]:
    """A space in which the objective bends more equally in all directions here, and by how much it does not yet.

    The features misjudge distance in a curve far from its start, and in a liability set at a far origin. A direction is
    stretched only as far as the information shows, since one that is truly flat must stay so.
    """
    tangent = space.tangent(found.theta)
    curves = np.linalg.eigvalsh(tangent.T @ found.curvature @ tangent)
    if found.converged and curves.min(initial=np.inf) > 1e-4 * curves.max(initial=0):
        return space, 1.0
    point = problem.objective.evaluate(found.theta, space.basis @ tangent, "expected")
    if not (tangent.size and point.value < np.inf and np.isfinite(point.curvature).all()):
        return space, 1.0
    informations, directions = np.linalg.eigh(point.curvature)
    steps, usual = tangent @ directions, len(problem.families)
    curves = informations + np.abs(np.einsum("ij,ik,kj->j", steps, found.curvature, steps)) * found.converged
    factors = np.where(informations > 1e-15 * informations[-1], np.sqrt(usual / np.abs(curves)).clip(max=100), 1.0)
    stretch = np.eye(len(steps)) + (steps * (factors - 1)) @ steps.T
    return replace(space, basis=space.basis @ stretch), float(factors.max() / factors.min()) ** 2


def _refine(problem: Problem, theta: Floats, levels: Ints) -> tuple[Ints, float]:
    """Raises the level of the families whose -2LL is least sure, until the rest is negligible; and the error left.

    A family's error is its change under the next finer rule. Two rules can agree by chance, so a share of its change
    from the coarser one counts too.
    """

    def at(which: Ints, more: int) -> tuple[Floats, Ints]:
        objective = problem.familywise(problem.families.take(which), levels[which] + more)
        found = objective.by_family(theta, np.zeros((len(theta), 0)))
        return np.full(len(which), np.nan) if found is None else found[0], objective.levels

    levels, pending = levels.copy(), np.arange(len(levels))
    coarser, own = at(pending, -1)[0], at(pending, 0)[0]
    finer, finest = own.copy(), np.zeros(len(levels), dtype=bool)
    while len(pending) and np.isfinite(own).all():
        finer[pending], reached = at(pending, 1)
        finest[pending] = reached <= levels[pending]
        changes = finer - own
        doubts = np.maximum(np.abs(changes), 0.2 * np.abs(own - coarser))
        order = np.argsort(doubts)
        order = order[~finest[order]]
        errors = np.maximum(np.abs(np.cumsum(changes[order])), np.sqrt(np.cumsum(doubts[order] ** 2)))
        pending = order[(errors < 0.4 * QUADRATURE_TOLERANCE).nonzero()[0].max(initial=-1) + 1 :]
        levels[pending] += 1
        coarser[pending], own[pending] = own[pending], finer[pending]
        if not len(pending):
            return levels, max(abs(changes.sum()), float(np.linalg.norm(np.where(finest, own - coarser, doubts))))
    return levels, np.inf


def _finish_integral(problem: Problem, theta: Floats) -> Solution:
    """Descends and refines in turn, until the rule is fine enough at the optimum itself."""
    space, levels = problem.space, np.full(len(problem.families), _BASE_LEVEL)
    found = minimise(problem.familywise(level=levels), space, theta, 5 * ROUGH, 40, confirm=False, radius=0.1)
    theta = problem.with_usual_signs(found.theta)
    levels, error = _refine(problem, theta, levels)
    for _ in range(5):
        objective = problem.familywise(level=levels)
        point = objective.evaluate(theta, space.basis)
        if point.value < np.inf:
            rougher = problem.familywise(level=np.maximum(levels - 2, 1))
            point = point._replace(curvature=rougher.evaluate(theta, space.basis, "observed").curvature)
        found = minimise(objective, space, theta, ROUGH / 4, 40, first=point, exact=True, confirm=False, radius=0.1)
        theta = problem.with_usual_signs(found.theta)
        if not point.value - found.value > 0.05 and (theta == found.theta).all():
            break
        levels, error = _refine(problem, theta, levels)
    return Solution(replace(found, converged=found.converged and error < QUADRATURE_TOLERANCE), objective, space, error)
