"""The counts that papers give: statistics, distinct equations, and degrees of freedom."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.identification.generic import generic_problem

_NO_SLOPE = 1e-13
"""A statistic whose slope in a random direction is below this share of its size depends on no parameter."""
_SAME = 1e-12
"""Two statistics whose values and slopes agree this closely at a random point differ only by rounding."""


@dataclass(frozen=True)
class Statistic:
    group: str
    columns: tuple[Column, ...]
    slot: int
    """Which coefficient of the model's moment layout is its expectation."""


@dataclass(frozen=True)
class Counts:
    statistics: tuple[Statistic, ...]
    equations: tuple[tuple[Statistic, ...], ...]
    """For each distinct expectation that is not constant, the statistics that share it."""
    standardised: int
    """The number of statistics when all the variances of a variable count as one."""


def checked_form(structure: Structure) -> Compiled:
    """The model as `check` judges it: as a list of moments, unless its likelihood uses more."""
    if not structure.has_higher_moments and not Compiled.of(structure, likelihood=True).layout.is_moment_list:
        return Compiled.of(structure, likelihood=True)
    return Compiled.of(structure, likelihood=False)


def count(model: Compiled) -> Counts | None:
    """None where the data determine more than a list of moments."""
    if not model.layout.is_moment_list:
        return None
    layout, statistics = model.moments, []
    for name, group in zip(model.spec.groups, layout.groups, strict=True):
        means = [((row,), slots[0]) for row, slots in enumerate(group.mean.slots) if layout.has_means]
        for rows, slot in (*means, *zip(group.statistics, group.slots, strict=True)):
            statistics.append(Statistic(name, tuple(group.columns[row] for row in rows), int(slot)))

    problem, random = generic_problem(model), np.random.default_rng(0)
    theta = next(problem.start_values.scattered(3, reach=0.2))
    expansion = layout.coefficients.at(theta, {}, problem.space.basis @ random.uniform(0.5, 1.5, (len(theta), 1)))
    # Each coefficient's value and slope, as one complex number, so that both are compared at once.
    points = expansion.values + 1j * expansion.jacobian[:, 0]
    equations: dict[int, list[Statistic]] = {}
    for each in statistics:
        if abs(points[each.slot].imag) > _NO_SLOPE * abs(points[each.slot]):
            same = np.abs(points - points[each.slot]) <= _SAME * abs(points[each.slot])
            equations.setdefault(int(same.argmax()), []).append(each)
    variances = [each.columns[0].name for each in statistics if each.columns == each.columns[:1] * 2]
    return Counts(
        tuple(statistics), tuple(map(tuple, equations.values())), len(statistics) - len(variances) + len(set(variances))
    )
