"""Choosing each family's quadrature rule, so that the error in -2LL is negligible at the optimum itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.optimise.descent import ROUGH, Solution, UsualSigns
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import minimise

TOLERANCE = 0.005
"""The error allowed in -2LL: half the last digit that papers print."""
_BASE_LEVEL = 2
_SETTLED = 0.05
"""A descent that gains less has moved the estimates by under a quarter of a standard error, so the rules still hold."""

Likelihood = Callable[[Families, Ints], FamilyLikelihood]
"""Of these families, each at its level of quadrature."""


def _refine(likelihood: Likelihood, families: Families, theta: Floats, levels: Ints) -> tuple[Ints, float]:
    """Raises the level of the families whose -2LL is least sure, until the rest is negligible; and the error left.

    A family's error is its change under the next finer rule. Two rules can agree by chance, so a share of its change
    from the coarser one counts too.
    """
    levels = levels.copy()

    def at(which: Ints, more: int) -> tuple[Floats, Ints]:
        objective = likelihood(families.take(which), levels[which] + more)
        found = objective.by_family(theta, np.zeros((len(theta), 0)))
        return np.full(len(which), np.nan) if found is None else found[0], objective.levels

    pending = np.arange(len(levels))
    coarser, _ = at(pending, -1)
    own, _ = at(pending, 0)
    finer, is_finest = own.copy(), np.zeros(len(levels), dtype=bool)
    while len(pending) and np.isfinite(own).all():
        finer[pending], reached = at(pending, 1)
        is_finest[pending] = reached <= levels[pending]
        changes = finer - own
        doubts = np.maximum(np.abs(changes), 0.2 * np.abs(own - coarser))
        order = np.argsort(doubts)
        order = order[~is_finest[order]]
        errors = np.maximum(np.abs(np.cumsum(changes[order])), np.sqrt(np.cumsum(doubts[order] ** 2)))
        negligible = (errors < 0.4 * TOLERANCE).nonzero()[0].max(initial=-1) + 1
        pending = order[negligible:]
        if not len(pending):
            return levels, max(abs(changes.sum()), float(np.linalg.norm(np.where(is_finest, own - coarser, doubts))))
        levels[pending] += 1
        coarser[pending] = own[pending]
        own[pending] = finer[pending]
    return levels, np.inf


def descend_and_refine(
    likelihood: Likelihood, families: Families, space: Space, theta: Floats, usual_signs: UsualSigns
) -> Solution:
    """In turn. The Hessian is taken with a coarser rule, since it need only be good to a few digits."""
    levels = np.full(len(families), _BASE_LEVEL)
    found = minimise(likelihood(families, levels), space, theta, 5 * ROUGH, 40, confirm=False, radius=0.1)
    theta = usual_signs(found.theta)
    levels, error = _refine(likelihood, families, theta, levels)
    for _ in range(5):
        objective = likelihood(families, levels)
        point = objective.evaluate(theta, space.basis)
        if point.value < np.inf:
            coarser = likelihood(families, np.maximum(levels - 2, 1))
            point = point._replace(curvature=coarser.evaluate(theta, space.basis, "observed").curvature)
        found = minimise(objective, space, theta, ROUGH / 4, 40, first=point, exact=True, confirm=False, radius=0.1)
        theta = usual_signs(found.theta)
        if not point.value - found.value > _SETTLED and (theta == found.theta).all():
            break
        levels, error = _refine(likelihood, families, theta, levels)
    return Solution(replace(found, converged=found.converged and error < TOLERANCE), objective, space, error)
