"""Stops for data that contradict what a model takes for granted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from twinlang.algebra.atoms import Datum, Param, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.intercepts import has_intercept
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.search.problem import Problem

_CLEARLY = 25.0
"""The chi-square, on one degree of freedom, at which a fixed mean is clearly wrong."""


def _in_group(families: Families, datum: Datum, group: int) -> Floats:
    return families.values[datum.name][datum.member][families.group == group]


def impossible_relatedness(
    problem: Problem, theta: Floats, estimated: bool
) -> Iterator[tuple[str, str, int, list[str]]]:
    """Kind, group, how many families and from which covariates, among relatednesses with or without parameters."""
    model = problem.model
    size, symbols = len(model.spec.members), model.structure.symbols
    pairs = list(combinations(range(size), 2))

    def varying() -> list:
        found = []
        for index, family in enumerate(model.structure.families):
            for kind in dict.fromkeys(model.spec.factors.values()):
                entries = [family.factors.related(kind, *pair) for pair in pairs]
                if not all(entry.is_number for entry in entries):
                    found.append((index, kind, bool(symbols.find(entries, Param)), model.formulas(entries)))
        return found

    for index, kind, has_parameters, formulas in model.once(impossible_relatedness, varying):
        if has_parameters == estimated:
            if not problem.estimator.group_sizes[index]:
                continue
            needed: list[Datum] = [datum for given in formulas.inputs for datum in data_behind(given)]
            data = {datum: _in_group(problem.observed.families, datum, index) for datum in needed}
            size_of_data = max(map(len, data.values()), default=1)
            entries = formulas(theta, problem.estimator.units.inputs(formulas.inputs, data), (size_of_data,))
            matrices = np.tile(np.eye(size), (entries.shape[1], 1, 1))
            matrices[:, *np.array(pairs).T[::-1]] = np.nan_to_num(entries.T)
            if count := int((np.linalg.eigvalsh(matrices)[:, :1] < -1e-6).sum()):
                yield kind, model.spec.groups[index], count, sorted({datum.name for datum in needed})


def check_relatedness(problem: Problem) -> None:
    for kind, _, count, names in impossible_relatedness(problem, problem.start_values.neutral, estimated=False):
        raise DataError(
            f"In {count} families, {' and '.join(names)} makes relatedness {kind} an impossible correlation. "
            "It must lie between -1 and 1: 0.5, not 50. Recode the column, or declare its codes with --missing."
        )


def _without_intercept(model: Compiled) -> tuple[str, ...]:
    """The continuous variables whose mean no parameter can move alone."""
    if 1 not in model.spec.orders:
        return ()
    structure = model.structure.as_written  # rescaled parameters may overflow at the random values that are tried
    continuous = [name for name in model.spec.observed if name not in model.spec.ordinal]
    return tuple(name for name in continuous if not has_intercept(structure.possible, name, structure.constraints))


def check_intercepts(problem: Problem) -> None:
    """Gives each variable that lacks one an intercept, and stops if the data clearly want it."""
    model = problem.model
    if not problem.observed.has_means:
        return
    if not (lacking := model.once(check_intercepts, lambda: _without_intercept(model))):
        return
    wider = Problem(type(problem.estimator)(model.with_intercepts(lacking), problem.observed))
    if (start := wider.space.restore(wider.start_values.neutral)) is None:
        return
    found = wider.explore(start)
    if not found.value < np.inf:
        return
    tangent = wider.space.tangent(found.theta)
    information = (
        tangent.T @ wider.estimator.objective.evaluate(found.theta, wider.space.basis, "expected").curvature @ tangent
    )
    covariance = 2 * np.linalg.inv(information + 1e-10 * np.trace(information) * np.eye(len(information)))
    for name in lacking:
        index = wider.model.names.index(f"intercept({name})")
        row, shift = wider.space.basis[index] @ tangent, found.theta[index]
        if shift**2 > _CLEARLY * (row @ covariance @ row):
            raise DataError(
                f"The model fixes the mean of {name}, and the data contradict it: their mean is "
                f"{problem.estimator.units.centres[name]:.4g}, which is {abs(shift):.4g} from what the model "
                f"allows. Add an intercept ({name} = mu + ...), or leave the means free by listing no order 1 "
                "(moments 2)."
            )
