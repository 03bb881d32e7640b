"""Objectives that measure how far one model lies from another, for power analysis (Satorra and Saris 1985)."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.errors import NotConvergedError
from twinlang.estimators.interface import Implied
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective


class _Loss(NamedTuple):
    """For each implied number: its part of the objective, and that part's first and second derivatives."""

    values: Floats
    first: Floats
    second: Floats


class _Separable(Objective):
    def __init__(self, implied: Implied, loss: Callable[[Floats], _Loss]) -> None:
        self._implied, self._loss = implied, loss

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        found = self._implied(theta, basis)
        if found is None:
            return IMPOSSIBLE
        numbers, jacobian = found
        loss = self._loss(numbers)
        total = float(loss.values.sum())
        if not total < np.inf:
            return IMPOSSIBLE
        return Evaluation(total, loss.first @ jacobian, (jacobian.T * loss.second) @ jacobian)


def _numbers(implied: Implied, theta: Floats) -> Floats:
    found = implied(theta, np.zeros((len(theta), 0)))
    if found is None:
        raise NotConvergedError("The likelihood is undefined at these values. Is a variance zero?")
    return found[0]


def squared_distance(own: Implied, true: Implied, truth: Floats) -> Objective:
    """Between two models' weighted residuals. The sample's own moments cancel, and leave only its weights."""
    wanted = _numbers(true, truth)
    return _Separable(own, lambda found: _Loss((found - wanted) ** 2, 2 * (found - wanted), np.full(len(found), 2.0)))


def kullback_leibler(own: Implied, theta: Floats, true: Implied, truth: Floats) -> Objective:
    """Twice the divergence, by importance sampling from families drawn half at `truth` and half at `theta`.

    With r the model's density over the true one, the divergence is the true mean of r - 1 - log r. Unlike -log r alone,
    that has no noise of the first order, so a weak effect is found as precisely as a strong one. Drawing from both
    keeps r from having a long tail.
    """
    wanted = _numbers(true, truth)
    log_weights = np.log(2) - np.logaddexp(0, (wanted - _numbers(own, theta)) / 2)
    weights = np.exp(log_weights)

    def loss(found: Floats) -> _Loss:
        log_ratios = (wanted - found) / 2
        weighted = np.exp(log_weights + log_ratios)
        return _Loss(2 * (weighted - weights * (1 + log_ratios)), weights - weighted, weighted / 2)

    return _Separable(own, loss)
