"""The normal likelihood of correlation matrices.

Correlations are not covariances: their diagonal is 1 in every sample, and they vary less. Fitting them as covariances
gives wrong standard errors, and for some models wrong estimates and tests (Cudeck 1989). So each column of each group
gets a free scale u, and the model's covariance matrix C is fitted to the rescaled correlations S = diag(u) R diag(u).
With W the inverse of C, and * the product entry by entry, a group of n families adds

    n (log|C| - 2 sum(log u) + u' (W * R) u)

That is convex in u. The scales are solved for at each evaluation, so they never appear as parameters. The gradient is
then the usual one at S, and the Hessian is the usual one less what the scales can absorb.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.pooled import Differentiated
from twinlang.estimators.sweep import LOG_2PI, SMALLEST_VARIANCE
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective

_NEWTON_STEPS = 200
_SETTLED = 1e-7
"""Newton's method doubles its digits, so after a step this small the error is that of rounding."""


class GroupCorrelations(NamedTuple):
    size: float
    correlations: Floats
    slots: Ints
    """Which coefficient each covariance is."""


def _best_scales(weights: Floats) -> Floats | None:
    """Minimises u' weights u - 2 sum(log u). That is self-concordant, so damped Newton steps always descend."""
    scales = 1 / np.sqrt(weights.diagonal())
    for _ in range(_NEWTON_STEPS):
        slope = weights @ scales - 1 / scales
        step = np.linalg.solve(weights + np.diag(scales**-2), slope)
        decrement = np.sqrt(abs(slope @ step))
        scales = scales - step / (1 + decrement * (decrement > 0.25))
        if decrement < _SETTLED:
            return scales
    return None


class CorrelationLikelihood(Objective):
    """`expand` takes the parameters and a basis."""

    def __init__(self, expand: Callable[[Floats, Floats], Differentiated], groups: Sequence[GroupCorrelations]) -> None:
        self._expand, self._groups = expand, groups
        self.size = sum(group.slots.size for group in groups)
        # As for raw data whose variances are 1 with divisor n - 1.
        self._constant = sum(g.size * len(g.slots) * (LOG_2PI + np.log(1 - 1 / g.size)) for g in groups)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion = self._expand(theta, basis)
        value, by_coefficient = self._constant, np.zeros(len(expansion.values))
        hessian = np.zeros((basis.shape[1],) * 2)
        for size, correlations, slots in self._groups:
            covariance = expansion.values[slots]
            if not np.isfinite(covariance).all() or np.linalg.eigvalsh(covariance)[0] < SMALLEST_VARIANCE:
                return IMPOSSIBLE
            inverse = np.linalg.inv(covariance)
            scales = _best_scales(inverse * correlations)
            if scales is None:
                return IMPOSSIBLE
            sample = correlations * np.outer(scales, scales)
            value += size * (np.linalg.slogdet(covariance)[1] - 2 * np.log(scales).sum() + (inverse * sample).sum())
            np.add.at(by_coefficient, slots, size * (inverse - inverse @ sample @ inverse))
            if curvature != "none":
                slopes = np.moveaxis(expansion.jacobian[slots], -1, 0)
                hessian += size * _curvature(inverse, sample if curvature == "observed" else covariance, slopes)
        if curvature == "observed":
            hessian += expansion.weighted_hessian(by_coefficient)
        return Evaluation(float(value), by_coefficient @ expansion.jacobian, hessian)


def _curvature(inverse: Floats, sample: Floats, slopes: Floats) -> Floats:
    """For one family. `slopes` are the derivatives of C. Each scale is measured as a share of its present value."""
    relative = inverse @ slopes
    weighted = relative @ (2 * inverse @ sample - np.eye(len(sample)))
    by_parameters = np.tensordot(relative, weighted, ((1, 2), (2, 1)))
    mixed = -2 * (relative @ inverse * sample).sum(-1)
    by_scales = 2 * (np.eye(len(sample)) + inverse * sample)
    return (by_parameters + by_parameters.T) / 2 - mixed @ np.linalg.solve(by_scales, mixed.T)
