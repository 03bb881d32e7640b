"""Whether the data at hand supply what an identified model needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from twinlang.algebra.possible import Unnamed
from twinlang.arrays import Floats
from twinlang.data.families import label_key
from twinlang.data.options import code_text
from twinlang.errors import DataError, NotIdentifiedError
from twinlang.identification.generic import generic_points, random_points
from twinlang.identification.rank import moved_by, null_directions, singular_model
from twinlang.observed.representative import representative
from twinlang.optimise.objective import Evaluation
from twinlang.search.problem import Problem

_CLEARLY_INFORMED = 1e-8
"""Where the information has no smaller relative eigenvalue at the start, no further look is needed."""
_UNINFORMED = 1e-13
"""At a random point, a relative eigenvalue below this is rounding: the information holds the Jacobian's squares."""


def _uninformed(problem: Problem, theta: Floats, information: Floats, threshold: float) -> Floats:
    tangent = problem.space.tangent(theta)
    strengths, directions = np.linalg.eigh(tangent.T @ information @ tangent)
    return tangent @ directions[:, strengths <= threshold * strengths.max(initial=0)]


def check_supplied(problem: Problem) -> Evaluation | None:
    """Raises unless these data identify the model. Returns the objective at the neutral start, to save a step."""
    space, objective = problem.space, problem.estimator.objective
    start = space.restore(problem.start_values.neutral)
    first = None if start is None else objective.evaluate(start, space.basis, "expected")
    if start is not None and first is not None and first.value < np.inf and np.isfinite(first.curvature.sum()):
        doubted = problem.estimator.budget.is_costly and any(problem.observed.shortcomings(problem.model))
        if not doubted and not _uninformed(problem, start, first.curvature, _CLEARLY_INFORMED).size:
            return first
    else:
        first = None
    nulls = list(islice(_nulls(problem), 3))
    if not nulls:
        raise _unnamed_level(problem) or singular_model()
    null = min(nulls, key=lambda each: each.shape[1])
    if null.size:
        names = ", ".join(problem.model.names[index] for index in moved_by(space, null))
        causes = list(problem.observed.shortcomings(problem.model)) or [
            "they hold too few families, or too few distinct values of a covariate"
        ]
        raise NotIdentifiedError(
            f"The model is not identified by these data, which cannot determine {names}: {'; '.join(causes)}. "
            "Check --group and --where, add the missing kind of family, or --fix a parameter."
        )
    return first


def _unnamed_level(problem: Problem) -> DataError | None:
    """For data with a level at which the model gives a variable no variance."""
    spec = problem.model.spec
    for name, levels in problem.model.structure.possible.levels.items():
        if name in problem.model.structure.covariates and not (
            spec.covariates[name].closed or isinstance(levels[0], Unnamed)
        ):
            families, named = problem.observed.families, {label_key(str(code_text(level))) for level in levels}
            values = np.unique(families.values[name][~np.isnan(families.values[name])])
            labels = [families.levels[name][int(x)] if name in families.levels else code_text(x) for x in values]
            for label in (label for label in labels if label_key(label) not in named):
                return DataError(
                    f"{name} is {label} for some people, and the model gives them no variance. Write paths for that "
                    f"level too, or declare it missing with --missing {name}={label}."
                )
    return None


def _nulls(problem: Problem) -> Iterator[Floats]:
    if problem.estimator.budget.is_costly:
        families = problem.observed.families
        some = families.take(representative(families, problem.estimator.budget.families))
        for theta, _, jacobian in generic_points(problem, problem.estimator.implied(some)):
            null = null_directions(problem, theta, jacobian)
            whole = problem.estimator.implied()(theta, problem.space.basis) if null.size else None
            yield null if whole is None else null_directions(problem, theta, whole[1])
        return
    for theta in random_points(problem):
        point = problem.estimator.objective.evaluate(theta, problem.space.basis, "expected")
        if point.value < np.inf and np.isfinite(point.curvature.sum()):
            yield _uninformed(problem, theta, point.curvature, _UNINFORMED)
