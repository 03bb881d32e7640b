"""The likelihood-ratio test of a normal model against the saturated one, and which moments misfit.

With A the saturated model's information, B the covariance of its scores and D the Jacobian of the model's moments, the
statistic is a sum of squared residuals in the directions that A^(1/2) D does not span. Under normality B = A and it is
chi-square. Otherwise it is scaled and shifted by the covariance of those residuals (Yuan and Bentler 2000).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.estimators.independence import beyond, independent_value
from twinlang.estimators.interface import Estimator, FitTest, MomentRow, RegularPoint
from twinlang.estimators.saturated import Saturated
from twinlang.estimators.scaling import scaled_and_shifted, unexplained
from twinlang.observed.sufficient import SufficientStatistics, block_diagonal
from twinlang.optimise.trust_region import Optimum

MOST_MOMENTS = 1000
_INFORMED = 1e-9
"""Of the largest. Below it a direction has no information: no family shows that moment, or two terms are the same."""

ScoreCovariance = Callable[[Saturated, Floats], Floats | None]
"""Of one group's saturated model at its estimates. None where it is taken to be the information."""


class _GroupFit(NamedTuple):
    value: float
    labels: list[tuple[int, ...]]
    """The columns that each parameter is a moment of. Empty for one that is not worth a row."""
    observed: Floats
    expected: Floats
    root: Floats
    """Of the information: its informed directions by parameters, which are in the data's units."""
    inverse_root: Floats
    jacobian: Floats
    spread: Floats | None
    """The scores' covariance, in those directions."""
    independent_value: float
    beyond_independence: Floats
    """The directions among those in which the independence model cannot move."""


def _labels(saturated: Saturated, layout: GroupLayout, statistics: SufficientStatistics) -> list[tuple[int, ...]]:
    jointly_seen = 1.0 * statistics.seen @ statistics.seen.T > 0
    has_covariates = (layout.mean.slots[:, 1:] != 0).any(1)
    means = [(int(a),) if jointly_seen[a, a] and not has_covariates[a] else () for a in saturated.means[0]]
    return means + [(int(a), int(b)) if jointly_seen[a, b] else () for a, b in zip(*saturated.covariances, strict=True)]


def _fit_group(
    estimator: Estimator,
    index: int,
    statistics: SufficientStatistics,
    coefficients: Floats,
    jacobian: Floats,
    score_covariance: ScoreCovariance,
) -> _GroupFit | None:
    layout = estimator.model.likelihood.groups[index]
    saturated = Saturated(statistics, *estimator.units.of_columns(layout.columns), layout.mean.slots != 0)
    slots = np.concatenate([layout.mean.slots[saturated.means], layout.covariance.slots[..., 0][saturated.covariances]])
    found = saturated.fit(coefficients[slots])
    if not found.converged:
        return None
    strengths, directions = np.linalg.eigh(saturated.information(found.theta))
    informed = strengths > _INFORMED * strengths[-1]
    roots, directions = np.sqrt(strengths[informed]), directions[:, informed]
    spread = score_covariance(saturated, found.theta)
    is_free = np.concatenate([np.ones(len(saturated.means[0]), dtype=bool), np.equal(*saturated.covariances)])
    return _GroupFit(
        found.value,
        _labels(saturated, layout, statistics),
        found.theta,
        coefficients[slots],
        (directions * roots).T / saturated.units,
        directions / roots * saturated.units[:, None],
        jacobian[slots],
        None if spread is None else (directions / roots).T @ spread @ (directions / roots),
        independent_value(statistics, layout.mean.slots != 0, estimator.units.of_columns(layout.columns)[1]),
        beyond((directions * roots).T[:, is_free]),
    )


def _baseline(fits: Mapping[int, _GroupFit], spreads: list[Floats]) -> FitTest:
    statistic = max(sum(fit.independent_value - fit.value for fit in fits.values()), 0.0)
    directions = [fit.beyond_independence for fit in fits.values()]
    mean = sum(np.trace(each.T @ spread @ each) for each, spread in zip(directions, spreads, strict=True))
    return FitTest(statistic, sum(each.shape[1] for each in directions), unscaled=statistic, null_mean=float(mean))


def _rows(estimator: Estimator, fits: Mapping[int, _GroupFit], errors: Floats) -> Iterator[MomentRow]:
    each_error = iter(errors)
    for index, fit in fits.items():
        name, columns = estimator.model.spec.groups[index], estimator.model.likelihood.groups[index].columns
        for label, observed, expected in zip(fit.labels, fit.observed, fit.expected, strict=True):
            error = next(each_error)
            if label:
                yield MomentRow(name, tuple(columns[at] for at in label), observed, expected, error)


def normal_test_of_fit(
    estimator: Estimator,
    statistics: Mapping[int, SufficientStatistics],
    optimum: Optimum,
    parameters: int,
    beside: RegularPoint,
    score_covariance: ScoreCovariance,
) -> FitTest:
    layout, groups = estimator.model.likelihood, estimator.model.spec.groups
    if any(len(group.covariance.terms) > 1 for group in layout.groups):
        return FitTest(reason="the covariances change with a covariate or moderator, so no one model is saturated")
    size = len(layout.groups[0].columns)
    if size * (size + 3) // 2 > MOST_MOMENTS:
        return FitTest(reason=f"the saturated model has more than {MOST_MOMENTS:,} parameters in a group")
    centres = estimator.units.inputs(layout.coefficients.paths.inputs, {})
    coefficients = layout.coefficients.at(optimum.theta, centres, np.zeros((len(optimum.theta), 0))).values
    jacobian = layout.coefficients.at(beside.theta, centres, beside.directions).jacobian
    fits = {}
    for index, own in statistics.items():
        fit = _fit_group(estimator, index, own, coefficients, jacobian, score_covariance)
        if fit is None:
            where = f"group {groups[index]}" if len(groups) > 1 else "the sample"
            return FitTest(reason=f"{where} has too few complete families for the saturated model to have a maximum")
        fits[index] = fit

    statistic = max(optimum.value - sum(fit.value for fit in fits.values()), 0.0)
    whitened = np.concatenate([fit.root @ fit.jacobian for fit in fits.values()])
    df = max(len(whitened) - parameters, 0)
    residual_directions = unexplained(whitened, df)
    is_scaled = any(fit.spread is not None for fit in fits.values())
    spreads = [np.eye(len(fit.root)) if fit.spread is None else fit.spread for fit in fits.values()]
    spread = residual_directions.T @ block_diagonal(spreads) @ residual_directions
    to_moments = block_diagonal([fit.inverse_root for fit in fits.values()]) @ residual_directions
    errors = np.sqrt(((to_moments @ spread) * to_moments).sum(1))
    chi2 = scaled_and_shifted(statistic, spread) if is_scaled and df else statistic
    return FitTest(
        chi2,
        df,
        tuple(_rows(estimator, fits, errors)),
        is_scaled,
        unscaled=statistic,
        null_mean=float(np.trace(spread)),
        baseline=_baseline(fits, spreads),
    )
