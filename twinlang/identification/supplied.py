"""Whether the data at hand supply what an identified model needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice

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
    space, objective = problem.space, problem.objective
    start = space.restore(problem.start_values.neutral)
    first = None if start is None else objective.evaluate(start, space.basis, "expected")
    if start is not None and first is not None and first.value < np.inf and np.isfinite(first.curvature.sum()):
        doubted = problem.integrates and any(_gaps(problem))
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
        causes = list(_gaps(problem)) or ["they hold too few families, or too few distinct values of a covariate"]
        raise NotIdentifiedError(
            f"The model is not identified by these data, which cannot determine {names}: {'; '.join(causes)}. "
            "Check --group and --where, add the missing kind of family, or --fix a parameter."
        )
    return first


def _nulls(problem: Problem) -> Iterator[Floats]:
    if problem.integrates:
        some = np.random.default_rng(0).permutation(len(problem.families))[:300]
        fingerprint = problem.fingerprint(problem.families.take(some))
        for theta, _, jacobian in generic_points(problem, fingerprint):
            yield null_directions(problem, theta, jacobian)
        return
    for theta in islice(problem.start_values.scattered(7, reach=0.6), 25):
        point = problem.objective.evaluate(theta, problem.space.basis, "expected")
        if point.value < np.inf and np.isfinite(point.curvature.sum()):
            yield _uninformed(problem, theta, point.curvature, 1e-13)


def _gaps(problem: Problem) -> Iterator[str]:
    """What these data lack that generic data have."""
    spec, families = problem.model.spec, problem.families
    present = np.any([~np.isnan(families.values[name]) for name in spec.observed], axis=0)
    for index, group in enumerate(spec.groups):
        seen, where = present[:, families.group == index], f"group {group}" if len(spec.groups) > 1 else "the sample"
        lacking = [pair for pair in combinations(range(len(seen)), 2) if not seen[list(pair)].all(0).any()]
        if not seen.size:
            yield f"{where} has no {'' if problem.model.by_likelihood else 'complete '}families"
        elif lacking:
            pairs = ", ".join(f"{spec.members[one]} and {spec.members[other]}" for one, other in lacking)
            yield f"{where} has no complete pair of {pairs}"
    for one, other in combinations(spec.observed, 2):
        if not (~np.isnan(families.values[one]).all(0) & ~np.isnan(families.values[other]).all(0)).any():
            yield f"no family has both {one} and {other}"
    for name in problem.model.structure.covariates:
        values = np.where(present, families.values[name], np.nan)
        distinct = len(np.unique(values[~np.isnan(values)]))
        if distinct == 1:
            yield f"{name} is constant"
        elif distinct == 2 and spec.covariates[name].numeric:
            yield f"{name} takes only two values, so its powers add nothing"
        elif not spec.covariates[name].per_family and len(values) > 1 and not (np.abs(values - values[0]) > 0).any():
            yield f"{name} is the same for all members of a family"
