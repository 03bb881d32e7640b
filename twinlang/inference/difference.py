"""The test statistic of two nested fits, scaled so that it is chi-square when the data are not normal."""

from __future__ import annotations

from twinlang.arrays import Floats
from twinlang.estimators.interface import Estimator
from twinlang.fitting.estimate import Estimated

NO_DIFFERENCE = 1e-7
"""Two descents to the same optimum differ by less."""


def scaled_difference(
    null: Estimator, null_theta: Floats, larger: Estimator, theta: Floats, difference: float, df: int
) -> float:
    if not difference > NO_DIFFERENCE:
        return 0.0
    return difference / larger.difference_scale(theta, null, null_theta, difference, df)


def difference_statistic(null: Estimated, larger: Estimated, df: int, robust: bool | None) -> float:
    difference, estimator = max(null.value - larger.value, 0.0), larger.problem.estimator
    if not estimator.is_scaled(robust):
        return difference
    return scaled_difference(null.problem.estimator, null.theta, estimator, larger.theta, difference, df)
