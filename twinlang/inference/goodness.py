"""The test of a model against the saturated one, and observed against expected moments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.functions import Smooth
from twinlang.arrays import Floats
from twinlang.estimators.least_squares import LeastSquares
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.fitting.estimate import Estimated
from twinlang.observed.group_data import GroupData
from twinlang.observed.sufficient import pool
from twinlang.optimise.space import Space, null_space
from twinlang.optimise.trust_region import minimise
from twinlang.probability import chi_square_tail

_MOST_MOMENTS = 1000


class MomentRow(NamedTuple):
    group: str
    columns: tuple[Column, ...]
    observed: float
    expected: float


@dataclass(frozen=True)
class Goodness:
    chi2: float | None = None
    df: int | None = None
    moments: tuple[MomentRow, ...] = ()

    @property
    def p(self) -> float | None:
        return chi_square_tail(self.chi2, self.df) if self.chi2 is not None and self.df else None


def goodness(estimated: Estimated) -> Goodness:
    objective = estimated.search.solution.objective
    if isinstance(objective, LeastSquares):
        return _of_moments(estimated, objective)
    return _of_likelihood(estimated) if estimated.problem.model.likelihood.is_moment_list else Goodness()


def _of_moments(estimated: Estimated, objective: LeastSquares) -> Goodness:
    problem, rows = estimated.problem, []
    for group, expected in objective.expected(estimated.theta).items():
        sample, columns = objective.statistics[group], problem.model.moments.groups[group].columns
        for index, each in enumerate(sample.columns):
            values = (np.array([sample.observed[index], expected[index]]) + sample.origin[index]) * sample.scales[index]
            rows += (
                [MomentRow(problem.model.spec.groups[group], tuple(columns[c] for c in each), *values)] if each else []
            )
    df = len(objective) - estimated.n_parameters
    if problem.estimator == "adf" or df == 0:
        return Goodness(estimated.value, df, moments=tuple(rows))
    # Scaled and shifted to the mean and variance of chi-square. The Jacobian is taken beside the estimate, which may
    # have a path at zero.
    beside = next(problem.start_values.scattered(0, estimated.theta, 1e-3), estimated.theta)
    jacobian = objective.residuals(beside, problem.space.basis @ problem.space.tangent(beside))[1]
    left = null_space(jacobian.T)
    spread = left.T @ objective.residual_covariance() @ left
    stretch = np.sqrt(df / (spread * spread).sum())
    chi2 = max(float(stretch * (estimated.value - np.trace(spread)) + df), 0.0)
    return Goodness(chi2, df, tuple(rows))


class _Itself(NamedTuple):
    """Coefficients that are the parameters themselves."""

    values: Floats
    jacobian: Floats

    def weighted_hessian(self, weights: Floats) -> float:
        return 0.0


def _of_likelihood(estimated: Estimated) -> Goodness:
    """Each group's saturated model has every mean and covariance that some family shows. It starts from the fit."""
    problem, total, count, rows = estimated.problem, 0.0, 0, []
    layout, families = problem.model.likelihood, problem.families
    fitted = layout.coefficients.at(estimated.theta, {}, np.zeros((len(estimated.theta), 0))).values
    for index, group in enumerate(layout.groups):
        if not len(which := (families.group == index).nonzero()[0]):
            continue
        part = GroupData.of(families, which, group.columns, (), problem.units)
        size, together = len(group.columns), 1.0 * part.seen @ part.seen.T > 0
        entries = [(a,) for a in range(size)] + [(a, b) for a in range(size) for b in range(a, size)]
        if len(entries) > _MOST_MOMENTS:
            return Goodness()
        slots = np.zeros((size, size, 1), dtype=int)
        for number, (a, b) in enumerate(entries[size:], size + 1):  # type: ignore[misc]
            slots[a, b] = slots[b, a] = number
        centres, scales = problem.units.of_columns(group.columns)
        ones = np.ones((1, len(part)))
        cells = pool((np.arange(1, size + 1)[:, None], slots), (ones, ones), part.values, part.seen)
        objective = PooledLikelihood(
            lambda theta, basis: _Itself(np.append(0.0, theta), np.insert(basis, 0, 0.0, axis=0)),
            [cells],
            centres,
            scales,
        )
        start = np.array([fitted[(group.mean if len(e) == 1 else group.covariance).slots[e][0]] for e in entries])
        basis = np.diag([scales[list(entry)].prod() for entry in entries])
        free = np.full(len(start), np.inf)
        found = minimise(
            objective, Space(basis, -free, free, Smooth([], [], problem.model.structure.symbols)), start, limit=80
        )
        if not found.converged:
            return Goodness()
        shown = [number for number, entry in enumerate(entries) if together[entry[0], entry[-1]]]
        total, count, name = total + found.value, count + len(shown), problem.model.spec.groups[index]
        rows += [MomentRow(name, tuple(group.columns[c] for c in entries[n]), found.theta[n], start[n]) for n in shown]
    return Goodness(max(estimated.value - total, 0.0), count - estimated.n_parameters, tuple(rows))
