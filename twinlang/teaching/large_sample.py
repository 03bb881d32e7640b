"""What a wrong model converges to at given true values, by fitting it as `fit` would.

The normal likelihood of a model without covariates sees only means and covariances, so a summary that holds
the true ones gives the limit itself. Any other model is fitted to a large simulated sample, and has a sampling error.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import NotConvergedError, TwinlangError
from twinlang.estimators.factory import default_method
from twinlang.fitting.estimate import estimate
from twinlang.inference.intervals import Inference, Intervals
from twinlang.observed.summary import Summary
from twinlang.simulation.covariate_plan import plan_covariates
from twinlang.simulation.draw import draw
from twinlang.simulation.exact import population_summary
from twinlang.teaching.closed_form import true_columns, true_family
from twinlang.teaching.expectations import polynomial_columns

_FAMILIES = {"exact": 120_000, "pooled": 500_000, "family by family": 100_000, "integrated": 10_000}


@dataclass(frozen=True)
class NumericLimit:
    estimates: Mapping[str, float]
    families: int
    errors: Mapping[str, float] | None
    """Standard errors from the simulation. None where the limit is exact."""
    notes: tuple[str, ...] = ()


def numeric_limit(
    fitted: Structure, truth: Compiled, theta: Floats, shares: Sequence[float], covariates: Mapping[str, object] | None
) -> NumericLimit:
    """`shares` are the sizes of the fitted model's groups, in proportion."""
    exact = _sees_only_covariances(fitted, truth.structure)
    total = (
        _FAMILIES["exact"] if exact else _sample_size(fitted) // math.ceil(len(truth.structure.families[0].solved) / 6)
    )
    sizes = np.round(total * np.array(shares) / sum(shares)).astype(int).tolist()
    observed = _summary(fitted, truth, theta, sizes) if exact else _drawn(fitted, truth, theta, sizes, covariates)
    estimated = estimate(fitted, observed, default_method(fitted))
    if not estimated.search.solution.optimum.converged:
        raise NotConvergedError(
            f"{fitted.spec.name} does not converge on these true values, so it has no limit to give."
        )
    names = estimated.problem.model.names
    spread = (
        None if exact else [each.se for each in Intervals(estimated, Inference("wald", robust=True)).of_parameters()]
    )
    errors = None if spread is None else dict(zip(names, np.nan_to_num(spread).tolist(), strict=True))
    return NumericLimit(
        dict(zip(names, estimated.declared.tolist(), strict=True)), sum(sizes), errors, observed.warnings
    )


def _sample_size(fitted: Structure) -> int:
    if fitted.has_higher_moments or (len(fitted.spec.ordinal) == len(fitted.spec.observed) and not fitted.inputs):
        return _FAMILIES["pooled"]
    layout = Compiled.of(fitted, likelihood=True).likelihood
    plain = layout.is_plain and all(len(group.covariance.terms) == 1 for group in layout.groups)
    has_products = any(group.nodes or group.stand_ins for group in layout.groups)
    return _FAMILIES["integrated" if has_products else "pooled" if plain else "family by family"]


def _sees_only_covariances(fitted: Structure, truth: Structure) -> bool:
    if fitted.has_higher_moments or truth.covariates or set(truth.spec.ordinal) & set(fitted.spec.observed):
        return False
    if truth.spec.censoring or truth.spec.ascertainment:
        return False
    columns = set(true_columns(fitted, truth))
    known = all(columns <= set(polynomial_columns(family)) for family in truth.families)
    return known and Compiled.of(fitted, likelihood=True).layout.is_moment_list


def _summary(fitted: Structure, truth: Compiled, theta: Floats, sizes: Sequence[int]) -> Summary:
    families = [true_family(truth.structure, group) for group in fitted.spec.groups]
    own = list(fitted.families[0].equations)
    return population_summary(truth, theta, families, sizes, true_columns(fitted, truth.structure), own)


def _drawn(
    fitted: Structure, truth: Compiled, theta: Floats, sizes: Sequence[int], covariates: Mapping[str, object] | None
) -> Families:
    spec, true = fitted.spec, truth.spec
    for name in set(fitted.covariates) - {*true.observed, *truth.structure.covariates}:
        raise TwinlangError(f"{true.name} does not say how {name} is distributed. Make it a covariate or a variable.")
    for name in fitted.covariates:
        if spec.covariates[name].per_family != (name in true.covariates and true.covariates[name].per_family):
            raise TwinlangError(f"{name} is per family in one model and per person in the other. Declare it alike.")
    plan = plan_covariates([truth.structure], covariates)
    drawn = draw(truth, theta, dict(zip(spec.groups, sizes, strict=True)), np.random.default_rng(0), plan)
    members, names = [true.members.index(member) for member in spec.members], (*spec.observed, *fitted.covariates)
    values = {name: rows if len(rows := drawn.values[name]) == 1 else rows[members] for name in names}
    levels = {n: each for n, each in drawn.levels.items() if n in spec.ordinal or (n in names and n in plan.levels)}
    groups = np.array([spec.groups.index(name) if name in spec.groups else -1 for name in true.groups])[drawn.group]
    return Families(groups, values, levels, drawn.input_rows, warnings=plan.warnings)
