"""The Satorra-Bentler scaled difference, against a calculation that shares no code with it."""

import numpy as np
import pytest
from cases import ACE, FACTORS, compare, sample
from scipy.stats import multivariate_normal

FREE = FACTORS + "param mu, va, vc, ve\nvar(A) = va\nvar(C) = vc\nvar(E) = ve\nP = mu + A + C + E"


def log_densities(frame, mu, va, ve, vc=0.0):
    result = np.empty(len(frame))
    for group, relatedness in (("MZ", 1), ("DZ", 0.5)):
        rows = (frame.iloc[:, 0] == group).to_numpy()
        between = relatedness * va + vc
        covariance = [[va + vc + ve, between], [between, va + vc + ve]]
        result[rows] = multivariate_normal.logpdf(frame.loc[rows, ["P1", "P2"]], [mu, mu], covariance)
    return result


def inflation(frame, estimates):
    """The trace of the inverse information times the scores' sum of squares, by finite differences."""
    names, theta, step = list(estimates), np.array(list(estimates.values())), 1e-4

    def scores(point):
        def at(values):
            return log_densities(frame, **dict(zip(names, values, strict=True)))

        return np.array([(at(point + step * e) - at(point - step * e)) / (2 * step) for e in np.eye(len(point))])

    information = np.array([(scores(theta - step * e) - scores(theta + step * e)).sum(1) for e in np.eye(len(theta))])
    return np.trace(np.linalg.solve(information / (2 * step), scores(theta) @ scores(theta).T))


def test_the_difference_is_divided_by_the_added_inflation():
    frame = sample("use ace", ACE | {"c": 0.2}, pairs=1500)
    frame[["P1", "P2"]] = np.exp(0.4 * frame[["P1", "P2"]])
    found = compare({"null": FREE + "\nfix vc = 0", "free": FREE}, frame, robust=True)
    null, free = found.fits
    factor = inflation(frame, free.estimates) - inflation(frame, null.estimates)
    assert factor > 1.1
    assert found.tests.statistic[0] == pytest.approx((null.minus2ll - free.minus2ll) / factor, rel=1e-3)
