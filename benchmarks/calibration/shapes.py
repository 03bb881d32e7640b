"""Traits that are not normal: monotone transformations of a normal one, with the twin correlations that they then
have."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

Shape = Callable[[np.ndarray], np.ndarray]

BUILT_IN: dict[str, Shape] = {
    "normal": lambda z: z,
    "lognormal": lambda z: np.exp(0.5 * z),
    "t(6)": lambda z: stats.t.ppf(stats.norm.cdf(z), 6),
    "count": lambda z: stats.nbinom.ppf(stats.norm.cdf(z), 3, 0.3),
}


@cache
def shape_named(name: str) -> Shape:
    """One of `BUILT_IN`, or `FILE:COLUMN` for the distribution of a real trait."""
    if name in BUILT_IN:
        grid = np.linspace(-6.5, 6.5, 20_001)
        table = BUILT_IN[name](grid)
        return lambda z: table[np.searchsorted(grid, z).clip(max=len(grid) - 1)]
    path, column = name.rsplit(":", 1)
    values = np.sort(pd.read_csv(path)[column].dropna().to_numpy(float))
    return lambda z: values[(stats.norm.cdf(z) * len(values)).astype(int).clip(max=len(values) - 1)]


@cache
def correlation_after(name: str, latent: float) -> float:
    """Of two transformed variables, by the midpoint rule."""
    z = np.linspace(-6, 6, 2401)
    weights = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    values = shape_named(name)(z)
    values = values - weights @ values
    other = shape_named(name)(latent * z[:, None] + np.sqrt(1 - latent**2) * z)
    return float(weights @ (values * (other @ weights)) / (weights @ values**2))
