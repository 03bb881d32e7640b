"""From a model and its families to estimates. This is the whole of a fit, read from top to bottom."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.generations.existence import require_equilibrium
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import DataError, NotIdentifiedError, TwinlangError
from twinlang.estimators.factory import Method, estimator_for
from twinlang.fitting.effort import forecast
from twinlang.fitting.liability_origin import check_liability_origin
from twinlang.fitting.plausibility import check_intercepts, check_relatedness
from twinlang.identification.rank import verdict
from twinlang.identification.slips import likely_slips
from twinlang.identification.supplied import check_supplied
from twinlang.language.mistakes import did_you_mean
from twinlang.observed.factory import as_observed
from twinlang.observed.interface import Observed
from twinlang.search.multistart import Search, search
from twinlang.search.problem import Problem


@dataclass(frozen=True)
class Estimated:
    problem: Problem
    search: Search

    def __reduce__(self) -> tuple[object, ...]:
        """Compiled functions do not pickle, so the last descent is made again."""
        return _resume, (self.problem, self.theta, replace(self.search, solution=None))  # type: ignore[arg-type]

    @property
    def theta(self) -> Floats:
        return self.search.solution.optimum.theta

    @property
    def value(self) -> float:
        return self.search.solution.optimum.value

    @property
    def declared(self) -> Floats:
        """The estimates of the parameters as the user declared them."""
        model = self.problem.model
        return model.declared(self.theta, {}) if model.structure.symbols.rescaled else self.theta

    @cached_property
    def n_parameters(self) -> int:
        return (
            self.problem.space.tangent(next(self.problem.start_values.scattered(0), self.theta)).shape[1]
            if len(self.problem.model.constraints)
            else len(self.theta)
        )


@np.errstate(all="ignore")
def _resume(problem: Problem, theta: Floats, found: Search) -> Estimated:
    return Estimated(problem, replace(found, solution=problem.finish(theta)))


def require_identified(model: Compiled, name: str = "") -> None:
    found = verdict(model)
    if not found.identified:
        raise NotIdentifiedError(
            f"{name or model.spec.name} is not identified: no data could determine {', '.join(found.unidentified)}. "
            + " ".join([*likely_slips(model.structure), "`twinlang check` says why, and lists cures."])
        )


def compile_for(structure: Structure, observed: Observed, method: Method) -> Compiled:
    return method.compile(structure, {name: observed.categories(name) for name in structure.spec.ordinal})


def estimate(
    structure: Structure,
    data: Families | Observed,
    method: Method,
    start: Mapping[str, float] | None = None,
    peers: Sequence[Structure] = (),
    real: bool = False,
) -> Estimated:
    """`start` is tried besides the automatic starts. `peers` are the models, this one included, to be compared.

    On `real` data a mean that the model fixes wrongly is a slip. On simulated data it is what is being studied.
    """
    observed = as_observed(data)
    if observed.has_families:
        check_liability_origin(structure, observed.families.values)
    require_identified(compile_for(structure, observed, method))
    if observed.has_families:
        structure = structure.centred_on(observed.families.values)
    model = compile_for(structure, observed, method)
    observed = observed.usable_by(model)
    if not observed.group_sizes(len(model.spec.groups)).any():
        reasons = "; ".join(f"{count} rows: {reason}" for reason, count in observed.account.left_out.items())
        raise DataError(f"No family is left to fit ({reasons}). Check which columns are read, with --bind.")
    problem = Problem(estimator_for(method, model, observed, [compile_for(peer, observed, method) for peer in peers]))
    check_relatedness(problem)
    problem.estimator.objective  # noqa: B018 (built first, so that only an evaluation is timed)
    began = time.thread_time()
    first = check_supplied(problem)
    seconds = time.thread_time() - began
    if real:
        check_intercepts(problem)
    given = [_start_from(problem, start)] if start else []
    with forecast(problem, seconds) as tick:
        return Estimated(problem, search(problem, given, first, tick))


def _start_from(problem: Problem, start: Mapping[str, float]) -> Floats:
    model, theta = problem.model, problem.model.declared(problem.start_values.neutral, {})
    for name, value in start.items():
        if name not in model.names:
            raise TwinlangError(
                f"--start names {name}, which is not a free parameter.{did_you_mean(name, model.names)}"
            )
        index = model.names.index(name)
        if (
            not isinstance(value, Real)
            or not np.isfinite(value)
            or not model.lower[index] <= value <= model.upper[index]
        ):
            raise TwinlangError(f"--start {name}={value} is not a number within the bounds of {name}.")
        theta[index] = value
    require_equilibrium(model.structure.as_written.families, dict(zip(model.names, theta.tolist(), strict=True)))
    return model.from_declared(theta)
