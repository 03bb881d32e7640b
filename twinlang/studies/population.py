"""A true model with everything needed to draw samples from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import ModelError, TwinlangError
from twinlang.fitting.data_request import requirements_of
from twinlang.simulation.censoring_limits import own_limits
from twinlang.simulation.covariate_plan import Covariates, plan_covariates
from twinlang.simulation.distributions import Distribution
from twinlang.simulation.draw import draw
from twinlang.simulation.settings import missing_chances, true_values

if TYPE_CHECKING:
    from twinlang.data.sources import Data

READING = ("bind", "group_column", "groups", "where", "define", "levels", "sheet", "decimal")


@dataclass(frozen=True)
class Population:
    model: Compiled
    theta: Floats
    covariates: Covariates
    missing: Mapping[Column, float]
    limits: Mapping[str, Distribution]

    def draw(self, counts: Sequence[int], rng: np.random.Generator) -> Families:
        return draw(self.model, self.theta, counts, rng, self.covariates, self.missing, self.limits)


def population(
    truth: Structure,
    values: Mapping[str, float],
    fitted: Sequence[Structure] = (),
    *,
    covariates: Mapping[str, object] | None = None,
    covariates_from: Data | None = None,
    missing: Mapping[str, float] | float | None = None,
    limits: Mapping[str, object] | None = None,
    **reading: Any,
) -> Population:
    """Its samples also hold the covariates that the `fitted` models read. `reading` is for `covariates_from`."""
    if reading and covariates_from is None:
        flag = "--" + next(iter(reading)).replace("groups", "group").replace("_", "-")
        raise TwinlangError(f"{flag} says how to read a table of covariates. Name that with --covariates-from.")
    for each in fitted:
        _check_alike(truth, each)
    model, theta = true_values(truth, values)
    structures = [truth, *(each for each in fitted if set(each.covariates).isdisjoint(truth.spec.observed))]
    pool = None if covariates_from is None else _pool(structures, covariates or {}, covariates_from, reading)
    plan = plan_covariates(structures, covariates, pool)
    return Population(model, theta, plan, missing_chances(truth, missing), own_limits(truth.spec, limits))


def _pool(structures: Sequence[Structure], stated: Mapping[str, object], data: Data, reading: Any) -> Families:
    from twinlang.data.options import DataOptions
    from twinlang.simulation.resampling import read_pool

    required, names = requirements_of(structures), {key.partition("[")[0] for key in stated}
    names |= {rule.covariate for each in structures for rule in each.spec.censoring if rule.covariate}
    if not (rest := tuple(each for each in required.covariates if each.name not in names)):
        raise TwinlangError("A table of covariates is given, and the model has no covariate left to take from it.")
    return read_pool(data, replace(required, covariates=rest), DataOptions(**reading))


def _check_alike(truth: Structure, fitted: Structure) -> None:
    true, spec = truth.spec, fitted.spec
    problems = {
        "members": spec.members != true.members,
        "groups": spec.groups != true.groups,
        "observed variables": not set(spec.observed) <= set(true.observed),
        "ordinal variables": set(spec.ordinal) != set(true.ordinal) & set(spec.observed),
        "`censored ... if` lines": any(rule.condition and rule not in true.censoring for rule in spec.censoring),
        "covariates": any(spec.covariates[name].per_family for name in fitted.covariates if name in true.observed)
        or not (set(fitted.covariates) <= set(true.observed) or set(fitted.covariates).isdisjoint(true.observed)),
    }
    for what in (what for what, differs in problems.items() if differs):
        raise ModelError(f"{spec.name} cannot be fitted to data from {true.name}: their {what} differ.")
