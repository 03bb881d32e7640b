"""What a wrong model converges to at given true values, by fitting it as `fit` would.

The normal likelihood of a model without covariates sees only means and covariances, so families made to have exactly
the true ones give the limit itself. Any other model is fitted to a large simulated sample, and has a sampling error.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import statistics_of
from twinlang.algebra.moments import Moments
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import ModelError, NotConvergedError, TwinlangError
from twinlang.fitting.estimate import compile_for, estimate
from twinlang.identification.rank import is_moment_list
from twinlang.inference.intervals import Inference, Intervals
from twinlang.simulation.covariate_plan import plan_covariates
from twinlang.simulation.draw import draw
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
    families = (
        _exact_families(fitted, truth, theta, sizes) if exact else _drawn(fitted, truth, theta, sizes, covariates)
    )
    estimated = estimate(fitted, families, fitted.default_estimator)
    if not estimated.search.solution.optimum.converged:
        raise NotConvergedError(
            f"{fitted.spec.name} does not converge on these true values, so it has no limit to give."
        )
    names = compile_for(fitted, families, fitted.default_estimator).names
    spread = None if exact else Intervals(estimated, Inference(robust=True)).wald_parameters()[:, 1]
    errors = None if spread is None else dict(zip(names, np.nan_to_num(spread).tolist(), strict=True))
    return NumericLimit(
        dict(zip(names, estimated.declared.tolist(), strict=True)), sum(sizes), errors, families.warnings
    )


def _sample_size(fitted: Structure) -> int:
    if fitted.default_estimator != "ml" or (
        len(fitted.spec.ordinal) == len(fitted.spec.observed) and not fitted.inputs
    ):
        return _FAMILIES["pooled"]
    layout = fitted.compiled(likelihood=True).likelihood
    plain = layout.is_plain and all(len(group.covariance.terms) == 1 for group in layout.groups)
    return _FAMILIES["integrated" if layout.integrates else "pooled" if plain else "family by family"]


def _sees_only_covariances(fitted: Structure, truth: Structure) -> bool:
    if fitted.default_estimator != "ml" or truth.covariates or set(truth.spec.ordinal) & set(fitted.spec.observed):
        return False
    columns = set(true_columns(fitted, truth))
    known = all(columns <= set(polynomial_columns(family)) for family in truth.families)
    return known and is_moment_list(fitted.compiled(likelihood=True))


def _exact_families(fitted: Structure, truth: Compiled, theta: Floats, sizes: Sequence[int]) -> Families:
    columns, blocks = true_columns(fitted, truth.structure), []
    count, statistics = len(columns), statistics_of(len(columns), (1, 2))
    sizes = [size and max(size, 2 * count + 2) for size in sizes]
    for group, size in zip(fitted.spec.groups, sizes, strict=True):
        family = true_family(truth.structure, group)
        moments = Moments(family.symbols, family.factors, [family.solved[column] for column in columns])
        values = truth.formulas([moments.moment(each).expression() for each in statistics])(theta, {})
        covariance = np.zeros((count, count))
        covariance[np.triu_indices(count)] = values[count:]
        if not np.isfinite(values).all() or np.linalg.eigvalsh(covariance, "U")[0] <= 0:
            raise ModelError(f"These values give group {group} an impossible or singular covariance matrix.")
        blocks.append(values[:count, None] + np.linalg.cholesky(covariance.T) @ _standard(count, size))
    data = np.concatenate(blocks, axis=1).reshape(len(fitted.spec.observed), len(fitted.spec.members), -1)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return Families(groups, dict(zip(fitted.spec.observed, data, strict=True)), {}, np.ones_like(groups))


def _standard(count: int, size: int) -> Floats:
    """Rows whose means are exactly 0, and whose covariance matrix is exactly the identity."""
    noise = np.random.default_rng(0).standard_normal((count, size))
    if not size:
        return noise
    noise -= noise.mean(1, keepdims=True)
    return np.linalg.solve(np.linalg.cholesky(noise @ noise.T / size), noise)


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
