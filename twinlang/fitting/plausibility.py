"""Stops for data that contradict what a model takes for granted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from twinlang.algebra.atoms import Datum, Param, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.errors import DataError
from twinlang.identification.generic import generic_problem
from twinlang.search.descent import explore
from twinlang.search.problem import Problem

_CLEARLY = 25.0
"""The chi-square, on one degree of freedom, at which a fixed mean is clearly wrong."""


def impossible_relatedness(
    problem: Problem, theta: Floats, estimated: bool
) -> Iterator[tuple[str, str, int, list[str]]]:
    """Kind, group, how many families and from which covariates, among relatednesses with or without parameters."""
    model, families = problem.model, problem.families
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
            which = families.group == index
            needed: list[Datum] = [datum for given in formulas.inputs for datum in data_behind(given)]
            data = {datum: families.values[datum.name][datum.member][which] for datum in needed}
            entries = formulas(theta, problem.units.inputs(formulas.inputs, data), (int(which.sum()) if data else 1,))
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
    continuous = [name for name in model.spec.observed if name not in model.spec.ordinal]
    if not model.names:
        return tuple(continuous)
    problem = generic_problem(model)
    start_values, parts = problem.start_values, model.elements.parts
    means = [row for row, part in enumerate(parts) if part.role == "mean"]
    theta = next(start_values.scattered(0))
    changes = start_values.jacobian(theta, problem.space.basis @ problem.space.tangent(theta))[means]
    rows = changes.reshape(len(means) * changes.shape[1], changes.shape[2])

    def is_free(name: str) -> bool:
        wanted = np.repeat([1.0 * (parts[row].variable == name) for row in means], changes.shape[1])
        return bool(wanted.any()) and np.allclose(
            rows @ np.linalg.lstsq(rows, wanted, rcond=1e-9)[0], wanted, atol=1e-6
        )

    return tuple(name for name in continuous if not is_free(name))


def check_intercepts(problem: Problem) -> None:
    """Gives each variable that lacks one an intercept, and stops if the data clearly want it."""
    model = problem.model
    if not (lacking := model.once(check_intercepts, lambda: _without_intercept(model))):
        return
    wider = Problem(
        model.structure.compiled(model.by_likelihood, model.categories, lacking), problem.families, problem.estimator
    )
    if (start := wider.space.restore(wider.start_values.neutral)) is None:
        return
    found = explore(wider, wider.objective, start)
    if not found.value < np.inf:
        return
    tangent = wider.space.tangent(found.theta)
    information = tangent.T @ wider.objective.evaluate(found.theta, wider.space.basis, "expected").curvature @ tangent
    covariance = 2 * np.linalg.inv(information + 1e-10 * np.trace(information) * np.eye(len(information)))
    for name in lacking:
        index = wider.model.names.index(f"intercept({name})")
        row, shift = wider.space.basis[index] @ tangent, found.theta[index]
        if shift**2 > _CLEARLY * (row @ covariance @ row):
            raise DataError(
                f"The model fixes the mean of {name}, and the data contradict it: their mean is "
                f"{problem.units.centres[name]:.4g}, which is {abs(shift):.4g} from what the model allows. Add an "
                f"intercept ({name} = mu + ...), or leave the means free by listing no order 1 (moments 2)."
            )
