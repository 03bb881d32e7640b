"""ADF fits of the skewed ACDE models as one would write them with SciPy: numerical derivatives and random starts."""

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import least_squares

from twinlang.arrays import Floats

SKEWED = {"acde_skew_ce": "ce", "acde_skew_de": "de", "acde_skew_cde": "cde"}
"""The skewed factors of each model."""

_POWERS = ((2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))


def _statistics(pairs: Floats) -> tuple[Floats, Floats]:
    """The central moments of orders 2 and 3, and a root of their weight matrix that allows for the estimated means."""
    x, y = (pairs - pairs.mean(0)).T
    xs, ys = ([np.ones_like(v), v, v * v, v * v * v] for v in (x, y))
    moments = {(i, j): xs[i] @ ys[j] / len(x) for i in range(4) for j in range(4 - i)}
    influences = [
        xs[i] * ys[j] - i * moments.get((i - 1, j), 0) * x - j * moments.get((i, j - 1), 0) * y for i, j in _POWERS
    ]
    root = np.linalg.cholesky(np.cov(influences, ddof=0) / len(x))
    return np.array([moments[powers] for powers in _POWERS]), solve_triangular(root, np.eye(len(root)), lower=True)


def _expected(theta: Floats, skewed: str) -> list[Floats]:
    a, c, d, e, s, *rest = theta
    third_c, third_d = c**3 * s * ("c" in skewed), d**3 * s * ("d" in skewed)
    variance, third = a * a + c * c + d * d + e * e, third_c + third_d + e**3 * s
    mz = a * a + c * c + d * d, third_c + third_d
    dz = a * a / 2 + c * c + d * d / 4, third_c + d**3 * sum(rest)
    return [np.array([variance, second, variance, third, co, co, third]) for second, co in (mz, dz)]


def chi_square(frame: pd.DataFrame, name: str, starts: int) -> float:
    skewed = SKEWED[name]
    groups = [_statistics(frame.loc[frame.zyg == group, ["P1", "P2"]].to_numpy()) for group in ("MZ", "DZ")]

    def residuals(theta: Floats) -> Floats:
        parts = zip(groups, _expected(theta, skewed), strict=True)
        return np.concatenate([weight @ (expected - observed) for (observed, weight), expected in parts])

    size = 5 + ("d" in skewed)
    first = np.array([*[np.sqrt(groups[0][0][0] / 4)] * 4, 1.0, 0.25])[:size]
    others = first * np.random.default_rng(0).uniform(0.5, 1.5, (starts - 1, size))
    lower = np.where(np.arange(size) < 4, 0, -np.inf)
    return min(2 * least_squares(residuals, start, bounds=(lower, np.inf)).cost for start in (first, *others))
