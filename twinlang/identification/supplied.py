"""Whether the data at hand supply what an identified model needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from twinlang.arrays import Floats
from twinlang.errors import NotIdentifiedError
from twinlang.identification.generic import generic_points
from twinlang.identification.rank import moved_by, null_directions, singular_model
from twinlang.optimise.objective import Evaluation
from twinlang.search.problem import Problem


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
        if not doubted and not _uninformed(problem, start, first.curvature, 1e-8).size:
            return first
    else:
        first = None
    nulls = list(islice(_nulls(problem), 3))
    if not nulls:
        raise singular_model()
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


def _nulls(problem: Problem) -> Iterator[Floats]:
    if problem.estimator.budget.is_costly:
        some = np.random.default_rng(0).permutation(len(problem.observed.families))[: problem.estimator.budget.families]
        implied = problem.estimator.implied(problem.observed.families.take(some))
        for theta, _, jacobian in generic_points(problem, implied):
            yield null_directions(problem, theta, jacobian)
        return
    for theta in islice(problem.start_values.scattered(7, reach=0.6), 25):
        point = problem.estimator.objective.evaluate(theta, problem.space.basis, "expected")
        if point.value < np.inf and np.isfinite(point.curvature.sum()):
            yield _uninformed(problem, theta, point.curvature, 1e-13)
