"""The first stage of WLSMV: each value's own regression on its covariates, by probit or by least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from twinlang.arrays import Bools, Floats, Ints
from twinlang.observed.group_data import runs

_STEPS = 40
_CONVERGED = 1e-9
_SEPARATED = 1e-7
"""Information, as a share of the largest, below which an estimate has run off towards infinity."""


@dataclass(frozen=True)
class Margin:
    """People with the same data are of one *kind*, and kinds lie on the last axis."""

    estimates: Floats
    kind: Ints
    """Of each family's member, or -1 where the value is missing."""
    bounds: Floats
    """The standardised residual's lower and upper limit; or, for a continuous value, one row with the residual."""
    slopes: Floats
    """Of the bounds by the estimates: bounds by estimates by kinds."""
    influence: Floats
    """How far one person of weight 1 moves each estimate."""
    category: Ints | None = None

    @property
    def is_ordinal(self) -> bool:
        return self.category is not None


def _normal_density(x: Floats) -> Floats:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def between(bounds: Floats) -> Floats:
    """The standard normal probability between a lower and an upper row, taken from the nearer tail."""
    sign = np.where(bounds[0] > 0, -1.0, 1.0)
    return sign * (ndtr(sign * bounds[1]) - ndtr(sign * bounds[0]))


def log_slopes(bounds: Floats) -> Floats:
    """Of the log of that probability, by each bound."""
    return np.array([[-1.0], [1.0]]) * _normal_density(bounds) / np.maximum(between(bounds), 1e-300)


def _kinds(seen: Bools, own: Ints) -> Ints:
    kind = np.full(len(seen), -1)
    kind[seen] = own
    return kind


def probit(codes: Ints, seen: Bools, weights: Floats, own: Floats, common: Floats) -> Margin | None:
    """Threshold k is `estimates[k] @ own + estimates[last] @ common`. None where no maximum exists.

    All but `seen` hold only the people who are seen. Every code from 0 to the highest occurs, and `own[0]` is 1.
    """
    order, starts = runs(np.array([*own[1:], *common, codes]))
    kind = np.empty(len(codes), dtype=int)
    kind[order] = np.arange(len(starts)).repeat(np.diff(starts, append=len(order)))
    first, counts, cuts = order[starts], np.bincount(kind, weights), int(codes.max())
    category = codes[first]
    is_cut = np.array([category - 1, category])[:, None] == np.arange(cuts)[:, None]
    by_own = (is_cut[:, :, None] * own[:, first]).reshape(2, -1, len(first))
    slopes = np.concatenate([by_own, is_cut.any(1)[:, None] * common[:, first]], axis=1)
    open_ends = np.where(is_cut.any(1), 0.0, [[-np.inf], [np.inf]])

    def log_likelihood(estimates: Floats) -> float:
        chances = between(estimates @ slopes + open_ends)
        return float(counts @ np.log(chances)) if chances.min() > 0 else -np.inf

    estimates = np.zeros(slopes.shape[1])
    estimates[: cuts * len(own) : len(own)] = ndtri(np.bincount(category, counts).cumsum()[:-1] / counts.sum())
    for _ in range(_STEPS):
        finite = estimates @ slopes
        by_bound = log_slopes(finite + open_ends)
        scores = np.einsum("bk,bpk->pk", by_bound, slopes)
        information = (scores * counts) @ scores.T
        information += sum(
            (each * (counts * curve)) @ each.T for each, curve in zip(slopes, finite * by_bound, strict=True)
        )
        strengths = np.linalg.eigvalsh(information)
        if not strengths[0] > _SEPARATED * strengths[-1]:
            return None
        step = np.linalg.solve(information, scores @ counts)
        if np.abs(step).max() < _CONVERGED:
            influence = np.linalg.solve(information, scores)
            return Margin(estimates, _kinds(seen, kind), finite + open_ends, slopes, influence, category)
        reached = log_likelihood(estimates)
        while log_likelihood(estimates + step) < reached - 1e-9 * abs(reached):
            step /= 2
        estimates = estimates + step
    return None


def regression(values: Floats, seen: Bools, weights: Floats, regressors: Floats) -> Margin | None:
    """The estimates are the slopes, then the residual variance. None where that is zero."""
    inverse = np.linalg.inv((regressors * weights) @ regressors.T)
    coefficients = inverse @ (regressors @ (weights * values))
    residuals = values - coefficients @ regressors
    variance = weights @ residuals**2 / weights.sum()
    if not variance > 1e-12:
        return None
    standard = residuals / np.sqrt(variance)
    slopes = np.vstack([-regressors / np.sqrt(variance), -standard / (2 * variance)])
    influence = np.vstack([inverse @ regressors * residuals, (residuals**2 - variance) / weights.sum()])
    kind = _kinds(seen, np.arange(len(values)))
    return Margin(np.append(coefficients, variance), kind, standard[None], slopes[None], influence)
