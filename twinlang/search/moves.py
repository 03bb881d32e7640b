"""Starts aimed at the places where rival optima lie.

Where a path changes with a moderator, the likelihood has a wall wherever that path is zero for some family, and a
descent stops at the first wall that it meets. So such models also start from the families with central moderator
values, where no path comes near zero, and then hop: a weak or crossing path changes sign, the slope of a unique path is
stretched or shrunk, or a weak factor's correlation changes sign.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.observed.raw import RawData
from twinlang.search.problem import Problem

_CENTRAL = 0.6
_WEAK = 0.3


def from_the_centre(problem: Problem) -> Floats | None:
    """The optimum for the families whose moderators are central."""
    families, units, elements = problem.observed.families, problem.estimator.units, problem.model.elements
    distance = np.zeros(len(families))
    for name in elements.moderators:
        standard = np.abs(families.values[name] - units.centres[name]) / units.scales[name]
        distance = np.fmax(distance, np.fmax.reduce(standard))
    theta, central = problem.space.restore(problem.start_values.neutral), distance <= np.quantile(distance, _CENTRAL)
    if theta is None or central.all() or central.sum() < 4 * len(theta):
        return None
    return problem.estimator.on(RawData(families.take(central)), units).explore(problem.space, theta).theta


def _is_own(model: Compiled, factor: str) -> bool:
    """Whether a factor can differ between the members of every group. Only its path keeps their variances apart."""
    kind, pairs = model.spec.factors[factor], list(combinations(range(len(model.spec.members)), 2))
    return all(family.factors.related(kind, *pair) != 1 for family in model.structure.families for pair in pairs)


def hops(problem: Problem, theta: Floats, contested: bool) -> Iterator[Floats | None]:
    """Where rivals have already shown, the walls are close together, and there are shorter hops too."""
    start_values, elements = problem.start_values, problem.model.elements
    standardised, weak = start_values.standardised(theta), set[str]()
    levels = standardised.mean(1, keepdims=True)
    for part in dict.fromkeys(elements.parts):
        rows = np.array([each == part for each in elements.parts])
        level, swing = levels[rows], (standardised - levels)[rows]
        size, reach, moves = np.abs(level).max(), np.abs(swing).max(), []
        if part.role in ("loading", "product") and (size < _WEAK or reach > size / 2):
            moves.append(swing - level)
        if part.role == "loading" and reach > max(size / 2, 0.15) and _is_own(problem.model, part.factors[0]):
            moves += [level + stretch * swing for stretch in (0.8, 1.2, 1.7, *(0.9, 1.1) * contested)]
        if part.role == "loading" and size < 1.5 * _WEAK:
            weak.update(part.factors)
        if part.role == "covariance" and not weak.isdisjoint(part.factors):
            moves += [swing + end for end in (-0.9, 0.9) if abs(end - level.mean()) > 0.4]
        for move in moves:
            wanted = standardised.copy()
            wanted[rows] = move
            yield start_values.toward(theta, wanted)


def one_sided_flips(problem: Problem, theta: Floats) -> Iterator[Floats | None]:
    """Where a path has one value for each sex or group, their signs relative to each other are rival optima."""
    elements, standardised = problem.model.elements, problem.start_values.standardised(theta)
    steady = {part for part, varying in zip(elements.parts, elements.varying, strict=True) if not varying}
    for part in dict.fromkeys(part for part in elements.parts if part.role == "loading" and part in steady):
        rows = np.array([each == part for each in elements.parts])[:, None]
        for value in np.unique(standardised[rows[:, 0]])[1:4] if not _is_own(problem.model, part.factors[0]) else ():
            yield problem.start_values.toward(
                theta, np.where(rows & (standardised == value), -standardised, standardised)
            )
