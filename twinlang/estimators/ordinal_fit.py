"""The likelihood-ratio test of a model with ordinal traits against the saturated liability model.

In each group that has free thresholds for every ordinal column, a free mean and variance for every continuous one, a
free slope for each covariate term that the model gives a column, and a free correlation for every pair. It is written
as a model of one member, and fitted as any other. It takes the normality of the liabilities as given.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.estimators.interface import Estimator, FitTest, MomentRow
from twinlang.language.load import parse_spec
from twinlang.observed.group_data import GroupData
from twinlang.observed.sample_moments import orthonormal
from twinlang.observed.units import Units
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import minimise

_LARGEST_R = 0.9999
_MOST_COLUMNS = 12


class _Column(NamedTuple):
    is_ordinal: bool
    slopes: int


class _OrdinalGroupFit(NamedTuple):
    values: Floats
    """Minus twice each family's log-likelihood."""
    parameters: int
    correlations: dict[tuple[int, int], tuple[float, float]]
    """By pair of columns, with the standard error."""


@lru_cache(maxsize=64)
def _structure(columns: tuple[_Column, ...], pairs: tuple[tuple[int, int], ...]) -> Structure:
    lines = ["members one"]
    for at, column in enumerate(columns):
        slopes = [f"b{at}_{k}*z{at}_{k}" for k in range(column.slopes)]
        lines += [f"observed y{at}", f"latent U{at}"]
        lines += [line for k in range(column.slopes) for line in (f"covariate z{at}_{k}", f"param b{at}_{k}")]
        lines += [f"ordinal y{at}"] if column.is_ordinal else [f"param m{at}, s{at}"]
        lines += [f"y{at} = " + " + ".join([f"U{at}" if column.is_ordinal else f"m{at} + s{at}*U{at}", *slopes])]
    for a, b in pairs:
        lines += [f"param r{a}_{b} in [-{_LARGEST_R}, {_LARGEST_R}]", f"corr(U{a}, U{b}) = r{a}_{b}"]
    return Structure(parse_spec("\n".join(lines), "saturated"))


def _fit_group(estimator: Estimator, index: int, which: Ints, is_related: bool = True) -> _OrdinalGroupFit | None:
    """Without correlations it is the independence model."""
    layout, families = estimator.model.likelihood.groups[index], estimator.observed.families
    data = GroupData.of(families, which, layout.columns, [layout.mean], estimator.units)
    terms, scales = data.fixed_terms(layout.mean, estimator.units), estimator.units.of_columns(layout.columns)[1]
    values: dict[str, Floats] = {}
    columns: dict[int, _Column] = {}
    categories, thresholds = dict[str, int](), list[float]()
    for row, column in enumerate(layout.columns):
        seen, at, is_ordinal = data.seen[row], len(columns), column.name in estimator.model.spec.ordinal
        present, codes = np.unique(data.values[row, seen], return_inverse=True)
        if len(present) < 2:
            if len(present) and not is_ordinal:
                return None
            continue  # absent, or all in one category, which has probability 1
        values[f"y{at}"] = np.full((1, len(data)), np.nan)
        values[f"y{at}"][0, seen] = codes if is_ordinal else data.values[row, seen]
        _, *regressors = orthonormal(terms[layout.mean.slots[row] != 0][:, seen]) if len(terms) > 1 else [None]
        for k, regressor in enumerate(regressors):
            values[f"z{at}_{k}"] = np.zeros((1, len(data)))
            values[f"z{at}_{k}"][0, seen] = regressor
        columns[row] = _Column(is_ordinal, len(regressors))
        if is_ordinal:
            counts = np.bincount(codes, data.weights[seen])
            categories[f"y{at}"] = len(present)
            thresholds += [NormalDist().inv_cdf(share) for share in counts.cumsum()[:-1] / counts.sum()]
    if not columns:
        return _OrdinalGroupFit(np.zeros(len(data)), 0, {})
    rows = list(columns)
    pairs = tuple(
        (a, b)
        for a, b in combinations(range(len(rows)), 2)
        if is_related and (data.seen[rows[a]] & data.seen[rows[b]]).any()
    )
    model = Compiled.of(_structure(tuple(columns.values()), pairs), True, categories)
    own = Families(np.zeros(len(data), dtype=int), values, {}, np.ones(len(data), dtype=int), weights=data.weights)
    objective = FamilyLikelihood(
        model.likelihood, own, Units(dict.fromkeys(values, 0.0), dict.fromkeys(values, 1.0), {})
    )
    declared = [1.0 * name.startswith("s") for name in model.names[: len(model.names) - len(thresholds)]]
    space = Space.unconstrained(np.eye(len(model.names)), model.upper)
    found = minimise(objective, space, np.array(declared + thresholds), 1e-5, 200, confirm=False, radius=0.3)
    by_family = objective.by_family(found.theta, np.zeros((len(found.theta), 0)))
    if by_family is None or not found.converged:
        return None
    continuous = [row for row, column in columns.items() if not column.is_ordinal]
    errors = np.sqrt(np.abs(2 * np.linalg.pinv(found.curvature).diagonal()))
    places = {(rows[a], rows[b]): model.names.index(f"r{a}_{b}") for a, b in pairs}
    return _OrdinalGroupFit(
        by_family[0] + 2 * np.log(scales[continuous, 0]) @ data.seen[continuous],
        len(model.names),
        {pair: (found.theta[at], errors[at]) for pair, at in places.items()},
    )


def _rows(estimator: Estimator, index: int, fit: _OrdinalGroupFit, coefficients: Floats) -> Iterator[MomentRow]:
    layout = estimator.model.likelihood.groups[index]
    covariance = coefficients[layout.covariance.slots[..., 0]]
    for (a, b), (observed, error) in fit.correlations.items():
        expected = covariance[a, b] / np.sqrt(covariance[a, a] * covariance[b, b])
        yield MomentRow(
            estimator.model.spec.groups[index], (layout.columns[a], layout.columns[b]), observed, expected, error
        )


def ordinal_test_of_fit(estimator: Estimator, theta: Floats, parameters: int, robust: bool) -> FitTest:
    """Its rows are polychoric, polyserial and Pearson correlations."""
    layout, families = estimator.model.likelihood, estimator.observed.families
    if any(len(group.covariance.terms) > 1 or group.mean.terms.involved for group in layout.groups):
        return FitTest(reason="the covariances change with a covariate or moderator, so no one model is saturated")
    if any(group.thresholds and len(group.thresholds.terms) > 1 for group in layout.groups):
        return FitTest(reason="the thresholds change with a covariate, so no one model is saturated")
    if len(layout.groups[0].columns) > _MOST_COLUMNS:
        return FitTest(reason=f"a family has more than {_MOST_COLUMNS} values, some of them ordinal")
    differences = estimator.family_values(theta)
    assert differences is not None
    centres = estimator.units.inputs(layout.coefficients.paths.inputs, {})
    coefficients = layout.coefficients.at(theta, centres, np.zeros((len(theta), 0))).values
    df, rows = -parameters, list[MomentRow]()
    gains: list[tuple[float, int]] = []
    for index in np.unique(families.group).tolist():
        which = (families.group == index).nonzero()[0]
        fit = _fit_group(estimator, index, which)
        if fit is None:
            return FitTest(reason=f"the saturated model has no maximum in group {estimator.model.spec.groups[index]}")
        differences[which] -= fit.values
        df += fit.parameters
        rows += _rows(estimator, index, fit, coefficients)
        if independent := _fit_group(estimator, index, which, is_related=False):
            gains.append((float(families.weight_of(which) @ (independent.values - fit.values)), len(fit.correlations)))
    is_whole = len(gains) == len(np.unique(families.group))
    baseline = FitTest(sum(gain for gain, _ in gains), sum(count for _, count in gains)) if is_whole else None
    statistic = max(float(families.weight_of() @ differences), 0.0)
    is_scaled = robust and df > 0 and statistic > 0
    factor = estimator.scale_of_differences(differences, statistic, df) if is_scaled else 1.0
    return FitTest(
        statistic / factor,
        max(df, 0),
        tuple(rows),
        is_scaled,
        unscaled=statistic,
        are_correlations=True,
        null_mean=factor * df,
        baseline=baseline,
    )
