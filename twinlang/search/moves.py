"""Starts aimed at the places where rival optima lie.

Where a path changes with a moderator, the likelihood has a wall wherever that path is zero for some family, and a
descent stops at the first wall that it meets. So such models also start from the families with central moderator
values, where no path comes near zero, and then hop: a weak or crossing path changes sign, the slope of a unique path is
stretched or shrunk, or a weak factor's correlation changes sign. Where the data say little, one factor's rising
variance can pass for another's, so all the slopes are also reversed together.
"""

from collections.abc import Iterator

import numpy as np

from twinlang.arrays import Floats
from twinlang.observed.raw import RawData
from twinlang.search.problem import Problem

# These only choose starts, whose misses benchmarks/optimum.py counts. Paths are in standard deviations.
_CENTRAL = 0.6
"""The share of the families that count as central. For one normal moderator they lie within about 1.2 of its mean."""
_FAMILIES_PER_PARAMETER = 4
"""With fewer central families, their optimum is no guide."""
_WEAK, _FAIRLY_WEAK = 0.3, 0.45
"""A weak path gives under a tenth of the variance, and its sign is in doubt. So are the correlations of a factor
with a fairly weak one."""
_STEEP = 0.15
"""A path that swings by less has no wall near, and is much the same with its slope reversed."""
_STRETCHES, _SHORT_STRETCHES = (0.8, 1.2, 1.7), (0.9, 1.1)
"""Of a slope. Each moves the path's zero past some of the most extreme families."""
_FAR_CORRELATION, _ANOTHER_CORRELATION = 0.9, 0.4
"""A correlation hops to the first, of either sign, if that is further than the second from where it is."""
_CROSSING_LEVEL = 0.3
"""Of a path's former level, which becomes its slope. It keeps about its variance, and is zero for central families."""
_WITHIN_REACH = 50.0
"""Slopes whose reversal costs more are too well known to have a rival on the other side."""


def from_the_centre(problem: Problem) -> Floats | None:
    """The optimum for the families whose moderators are central."""
    families, units, elements = problem.observed.families, problem.estimator.units, problem.model.elements
    distance = np.zeros(len(families))
    for name in elements.moderators:
        standard = np.abs(families.values[name] - units.centres[name]) / units.scales[name]
        distance = np.fmax(distance, np.fmax.reduce(standard))
    theta, central = problem.space.restore(problem.start_values.neutral), distance <= np.quantile(distance, _CENTRAL)
    if theta is None or central.all() or central.sum() < _FAMILIES_PER_PARAMETER * len(theta):
        return None
    estimator = problem.estimator.on(RawData(families.take(central)), units)
    return estimator.explore(problem.space, problem.led_in(estimator.objective, theta)).theta


def _is_bounded(problem: Problem, row: int) -> bool:
    model = problem.model
    own = model.elements.formulas.expressions[row].free_symbols
    return any(symbol in own and lower == 0 for symbol, lower in zip(model.theta, model.lower, strict=True))


def _mirrored(problem: Problem, standardised: Floats, row: int) -> Floats:
    """A bound keeps this path from changing sign. The same model results if all else about its factor does."""
    parts = problem.model.elements.parts
    (factor,) = parts[row].factors
    is_odd = np.array([part.role in ("loading", "covariance") and part.factors.count(factor) == 1 for part in parts])
    wanted = np.where(is_odd[:, None], -standardised, standardised)
    wanted[row] += 2 * standardised[row].mean()
    return wanted


def _with_slopes_reversed(problem: Problem, theta: Floats, standardised: Floats) -> Iterator[Floats]:
    is_path = np.array([part.role == "loading" for part in problem.model.elements.parts])[:, None]
    wanted = np.where(is_path, 2 * standardised.mean(1, keepdims=True) - standardised, standardised)
    if not np.abs(wanted - standardised).max() > _STEEP:
        return
    objective, start = problem.estimator.objective, problem.start_values.toward(theta, wanted)
    if start is not None and objective.value(start) < objective.value(theta) + _WITHIN_REACH:
        yield start


def crossings(problem: Problem, theta: Floats) -> Iterator[Floats | None]:
    """With one moderated unique path steep enough to cross zero, either way. Only a few families can favour that."""
    standardised, is_personal = problem.start_values.standardised(theta), problem.model.structure.possible.is_personal
    for row, part in enumerate(problem.model.elements.parts):
        level, spread = standardised[row].mean(), standardised[row].std()
        if part.role == "loading" and problem.model.elements.varying[row] and is_personal(part.factors[0]) and spread:
            for sign in (1, -1):
                wanted = standardised.copy()
                wanted[row] = level * (_CROSSING_LEVEL + sign * (standardised[row] - level) / spread)
                yield problem.start_values.toward(theta, wanted)


def hops(problem: Problem, theta: Floats, contested: bool) -> Iterator[Floats | None]:
    """Where rivals have already shown, the walls are close together, and there are shorter hops too."""
    start_values, elements = problem.start_values, problem.model.elements
    standardised, weak = start_values.standardised(theta), set[str]()
    is_personal = problem.model.structure.possible.is_personal
    levels = standardised.mean(1, keepdims=True)
    for row, part in enumerate(elements.parts):
        level, swing = levels[row], standardised[row] - levels[row]
        size, reach, moves = np.abs(level).max(), np.abs(swing).max(), []
        if part.role in ("loading", "product") and (size < _WEAK or reach > size / 2):
            moves.append(swing - level)
        if part.role == "loading" and reach > max(size / 2, _STEEP) and is_personal(part.factors[0]):
            moves += [level + stretch * swing for stretch in _STRETCHES + (_SHORT_STRETCHES if contested else ())]
        if part.role == "loading" and size < _FAIRLY_WEAK:
            weak.update(part.factors)
        if part.role == "covariance" and not weak.isdisjoint(part.factors):
            ends = (-_FAR_CORRELATION, _FAR_CORRELATION)
            moves += [swing + end for end in ends if abs(end - level.mean()) > _ANOTHER_CORRELATION]
        for move in moves:
            wanted = standardised.copy()
            wanted[row] = move
            yield start_values.toward(theta, wanted)
        if moves and part.role == "loading" and reach > 0 and _is_bounded(problem, row):
            yield start_values.toward(theta, _mirrored(problem, standardised, row))
    yield from _with_slopes_reversed(problem, theta, standardised)
