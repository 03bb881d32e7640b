"""Whether a model is identified: the rank, at generic parameter values, of what the data determine.

A model is locally identified where that rank is full (Rothenberg 1971; Bekker, Merckens and Wansbeek 1994).

Where that is a list of moments, rational in the parameters, the rank is exact. With equality constraints the point
must obey them, and with covariates, moderators, thresholds or products the data determine a log-density; the rank is
then that of the gradients at many generic data points, in floating point, where a null direction shows as a gap of
many orders of magnitude.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np

from twinlang.algebra.atoms import data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.errors import ModelError
from twinlang.identification import modular
from twinlang.identification.generic import generic_points, generic_problem
from twinlang.optimise.space import Space
from twinlang.search.problem import Problem

_MOVED = 1e-4
"""A parameter takes part in a null direction if it moves by this share of its natural size. A direction is known only
to its Jacobian's precision over the next singular value, so this lies well above rounding."""


@dataclass(frozen=True)
class Verdict:
    parameters: int
    """Free, after constraints."""
    rank: int
    unidentified: tuple[str, ...]
    exact: bool

    @property
    def identified(self) -> bool:
        return self.rank == self.parameters


def verdict(model: Compiled) -> Verdict:
    return model.once(verdict, lambda: _exact(model) or _numeric(model))


def _exact(model: Compiled) -> Verdict | None:
    if not model.layout.is_moment_list or len(model.constraints):
        return None
    layout = model.layout
    results = []
    for seed in range(2):  # a chance zero can only lower the rank
        matrix = modular.jacobian(layout.coefficients, model.theta, seed)
        if matrix is None:
            return None
        results.append(modular.undetermined(matrix[layout.listed_slots]))
        if results[0][0] == len(model.names):
            break
    rank, loose = max(results, key=lambda result: result[0])
    return Verdict(len(model.names), rank, tuple(model.names[index] for index in loose), exact=True)


def null_directions(problem: Problem, theta: Floats, jacobian: Floats) -> Floats:
    """The steps, as columns, that keep the constraints and that the implied numbers do not show."""
    tangent = problem.space.tangent(theta)
    sizes = np.linalg.norm(jacobian, axis=1, keepdims=True)
    # Rows are brought to unit length, except those so short that this would blow their rounding up.
    shortest = 1e-3 * np.median(sizes) + 1e-8 * sizes.max(initial=0) + 1e-300
    rows = (jacobian / np.maximum(sizes, shortest)) @ tangent
    _, strengths, directions = np.linalg.svd(np.concatenate([rows, np.zeros((len(theta), rows.shape[1]))]), False)
    return tangent @ directions[strengths <= problem.estimator.tolerances.rank * strengths.max(initial=1.0)].T


def moved_by(space: Space, directions: Floats) -> list[int]:
    """The parameters that change along any of these steps."""
    return (np.linalg.norm(space.basis @ directions, axis=1) > _MOVED * space.sizes).nonzero()[0].tolist()


def relying_on_discordance(model: Compiled) -> list[str]:
    """The categorical covariates in which identical members must differ, if the model is to be identified."""

    def find() -> list[str]:
        spec, possible = model.spec, model.structure.possible
        has_identical = any(len(set(possible.identical(each))) < len(spec.members) for each in possible.families)
        signed = {datum.name for match in model.signed_comparisons.values() for datum in data_behind(match)}
        names = [
            name
            for name in spec.covariates
            if name in signed - spec.same.keys() and not spec.covariates[name].per_family
        ]
        if not (names and has_identical and verdict(model).identified) or _numeric(model, tuple(names)).identified:
            return []
        return [name for name in names if not _numeric(model, (name,)).identified] or names

    return model.once(relying_on_discordance, find)


def about_discordance(names: list[str]) -> str:
    return (
        f"The model is identified only through identical members who differ in {' or '.join(names)}. If they cannot "
        f"differ, it is not identified: say so with a line such as `same {names[0]} where additive = 1`."
    )


def _numeric(model: Compiled, shared_by_identical: tuple[str, ...] = ()) -> Verdict:
    if not model.names:
        return Verdict(0, 0, (), exact=True)
    problem, results = generic_problem(model, shared_by_identical), []
    if next(problem.start_values.scattered(0), None) is None:
        raise ModelError(
            "No parameter values obey all the constraints and bounds"
            + (", with an ordinal trait's mean at 0 and variance at 1" if model.spec.ordinal else "")
            + ". Remove a fix line, or widen a bound."
        )
    for theta, _, jacobian in islice(generic_points(problem, problem.estimator.implied()), 3):
        results.append((problem.space.tangent(theta).shape[1], null_directions(problem, theta, jacobian)))
        if not results[-1][1].size:
            break
    if not results:
        raise singular_model()
    free, null = min(results, key=lambda result: result[1].shape[1])
    loose = tuple(model.names[index] for index in moved_by(problem.space, null))
    return Verdict(free, free - null.shape[1], loose, exact=False)


def singular_model() -> ModelError:
    return ModelError(
        "The model gives some observed values no variance of their own, so they have no likelihood: it may say that "
        "twins are identical, or that one variable follows exactly from others. Give each variable a unique factor, "
        "and check that every relatedness and correlation is possible. A predictor that identical twins do share, such "
        "as a polygenic score, is declared with `covariate`."
    )
