"""Factors that are not normal, drawn with exactly the cumulants that a model declares.

A factor is a sum of independent parts, each shared by some of the members. Cumulants of independent parts add, so
a pair's joint cumulant is that of the parts which both hold. DZ twins' D is a shared part of variance 1/4 and an own
part of variance 3/4.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from math import sqrt

import numpy as np

from twinlang.arrays import Floats
from twinlang.errors import ModelError

MAX_MEMBERS = 12
_SLACK = 1e-9


@dataclass(frozen=True)
class Shape:
    """Standardised cumulants. None where the model says nothing."""

    skew: float
    kurt: float | None = None
    coskew: float | None = None

    @property
    def is_possible(self) -> bool:
        return self.kurt is None or self.kurt >= self.skew**2 - 2 - _SLACK


def standard_scores(shape: Shape, size: int, rng: np.random.Generator) -> Floats:
    """Mean 0 and variance 1: a gamma, a difference of two gammas for longer tails, or a beta for shorter ones."""
    skew = shape.skew
    kurt = 1.5 * skew**2 if shape.kurt is None else shape.kurt
    if abs(skew) < 1e-6 and abs(kurt) < 1e-12:
        return rng.standard_normal(size)
    if kurt >= 1.5 * skew**2:
        scale = sqrt(kurt / 6)
        up, down = (max(3 / kurt + sign * skew / (4 * scale**3), 0.0) for sign in (1, -1))
        return scale * (rng.standard_gamma(up, size) - up - (rng.standard_gamma(down, size) - down))
    total = max(3 * (kurt - skew**2 + 2) / (1.5 * skew**2 - kurt), 0.0)
    mean = (1 - (total + 2) * skew / sqrt(((total + 2) * skew) ** 2 + 16 * (total + 1))) / 2
    values = rng.beta(total * mean, total * (1 - mean), size) if total > _SLACK else 1.0 * (rng.random(size) < mean)
    return (values - mean) / sqrt(mean * (1 - mean) / (total + 1))


def skewed_scores(factor: str, shape: Shape, related: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Members by families. `related` is the members' correlation matrix."""
    scores = np.zeros((len(related), size))
    for holders, variance, own in _parts(factor, shape, tuple(map(tuple, related))):
        scores[list(holders)] += sqrt(variance) * standard_scores(own, size, rng)
    return scores


@lru_cache(maxsize=256)
def _parts(
    factor: str, shape: Shape, related: tuple[tuple[float, ...], ...]
) -> list[tuple[tuple[int, ...], float, Shape]]:
    """Each part's holders, variance and shape."""
    from scipy.optimize import nnls

    if not shape.is_possible:
        raise ModelError(
            f"No distribution has skew({factor}) = {shape.skew:g} and kurt({factor}) = {shape.kurt:g}. The kurtosis "
            f"must be at least skew^2 - 2 = {shape.skew**2 - 2:.4g}; undeclared, it is 0 where order 4 is listed."
        )
    if len(related) > MAX_MEMBERS:
        raise ModelError(f"A factor that is not normal can be drawn for {MAX_MEMBERS} members at most. Model fewer.")
    members = range(len(related))
    sets = [each for size in members for each in combinations(members, size + 1)]
    pairs = list(combinations_with_replacement(members, 2))
    holds = np.array([[1.0 * (i in each and j in each) for each in sets] for i, j in pairs])
    wanted = np.array([related[i][j] for i, j in pairs])
    variances, gap = nnls(holds, wanted)
    used = (variances > _SLACK).nonzero()[0]
    thirds = variances[used] * shape.skew
    if shape.coskew is not None:
        joint = np.where((wanted > _SLACK) & (wanted < 1 - _SLACK), shape.coskew, wanted * shape.skew)
        thirds = np.linalg.lstsq(holds[:, used], joint)[0]
        gap += float(np.abs(holds[:, used] @ thirds - joint).max())
    parts = [
        (sets[at], variance, Shape(third / variance**1.5, None if shape.kurt is None else shape.kurt / variance))
        for at, variance, third in zip(used, variances[used], thirds, strict=True)
    ]
    if gap > 1e-7 or not all(own.is_possible for _, _, own in parts):
        raise ModelError(
            f"{factor} is drawn as a sum of parts that members share, and no such parts have its relatedness, skewness "
            f"and kurtosis together. Keep its relatedness non-negative, and lower its skewness or raise kurt({factor})."
        )
    return parts
