"""Factors that bring a statistic back to chi-square when the weights, or the normal distribution, are not quite
right."""

from __future__ import annotations

from typing import Any

import numpy as np

from twinlang.arrays import Floats
from twinlang.optimise.gauss_newton import null_space
from twinlang.probability import Z


def scaled_and_shifted(statistic: float, spread: Floats) -> float:
    """To the mean and variance of chi-square (Asparouhov and Muthén 2010a).

    `spread` is the covariance of the residuals whose squares add up to the statistic.
    """
    df = len(spread)
    return max(float(np.sqrt(df / (spread * spread).sum()) * (statistic - np.trace(spread)) + df), 0.0)


def unexplained(jacobian: Floats, df: int) -> Floats:
    """Orthonormal columns for the `df` directions in which the model can least move its weighted moments."""
    sizes = np.linalg.norm(jacobian, axis=0)
    directions = np.linalg.svd(jacobian / np.where(sizes > 0, sizes, 1))[0] if jacobian.size else null_space(jacobian.T)
    return directions[:, len(directions) - df :]


def from_family_differences(differences: Floats, weights: Floats, total: float | Floats, df: int) -> Any:
    """The factor for a difference in -2LL, from each family's own part of it.

    Under normality the parts' sum of squares is 4 times their sum. Its excess is the Satorra-Bentler factor, taken
    along the one direction in which the two fits differ; the variance is Vuong's (1989). It needs no derivatives, so it
    holds at a boundary and however the models are written, and a statistic that rests on one family cannot exceed 4.

    With several degrees of freedom that errs on the safe side. With one it has only its own noise to allow for, as
    Student's t does, with Satterthwaite's (1946) degrees of freedom.

    Families lie on the last axis. Any before it are for separate tests.
    """
    count = weights.sum(-1)
    squares = (differences - (np.vecdot(weights, differences) / count)[..., None]) ** 2
    variance = np.vecdot(weights, squares)
    factor = variance / (4 * total)
    if df == 1:
        noise = np.vecdot(weights, (squares - (variance / count)[..., None]) ** 2) / variance**2
        factor *= 1 + (Z**2 + 1) * noise / 4
    return np.where((factor > 0) & (factor < np.inf), factor, 1.0)[()]
