"""How far the estimates would move from sample to sample."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.estimators.sandwich import SILENT, least_effect
from twinlang.fitting.estimate import Estimated
from twinlang.inference.quantity import Quantity
from twinlang.optimise.objective import NO_INFORMATION

_AT_A_BOUND = 1e-6
"""In standard deviations. The optimiser's last step brings a path that belongs at zero closer than this."""
_BESIDE = 4e-3
"""How far a path is moved off zero, in standard deviations: it changes no printed variance, and has information."""
_LEAST_CURVATURE = 30.0
"""Stands in for less, in a guess at an interval's width. It makes that about half a standard deviation."""
_ROUNDING, _FLAT = 1e-14, 1e-8
"""Of the largest eigenvalue: an information that is only rounding, and a curvature that gives no standard error."""
_ALONG_THE_FLAT = 1e-2
"""A quantity has no standard error if it changes along a flat direction by more than this share of it."""
_AT_AN_END = 1e-3
"""Of the standard error that a quantity would have if no bound held."""


class _Roots(NamedTuple):
    """Each has a row for each parameter, and times its own transpose is a covariance of the estimates."""

    theta: Floats
    root: Floats
    naive_root: Floats
    """From the curvature alone."""

    def mean_effect(self) -> float:
        """The sandwich's variance over the naive one, averaged over independent directions."""
        sizes = np.linalg.norm(self.naive_root, axis=1, keepdims=True) + 1e-300
        return float((np.linalg.lstsq(self.naive_root / sizes, self.root / sizes)[0] ** 2).sum() / self.root.shape[1])


class _Information(NamedTuple):
    curves: Floats
    directions: Floats
    """Its eigenvalues, and the parameters' moves that go with them."""
    is_expected: bool
    """Or else it is the scores' sum of squares, which non-normality has already inflated once."""

    def root(self) -> Floats:
        informed = self.curves > _ROUNDING * self.curves.max(initial=0)
        return self.directions[:, informed] * np.sqrt(2 / self.curves[informed])


class Uncertainty:
    """From the observed information, with a sandwich (Huber 1967; White 1982) where the estimator gives one."""

    def __init__(self, estimated: Estimated, robust: bool | None) -> None:
        self._estimator, self._solution, self._robust = estimated.problem.estimator, estimated.search.solution, robust
        self._start_values = estimated.problem.start_values
        space, optimum = self._solution.space, self._solution.optimum
        # A path at a bound of zero does not press on it, so that it is chance whether the optimiser holds it there.
        room = np.minimum(optimum.theta - space.lower, space.upper - optimum.theta)
        self.held = optimum.held | (room < _AT_A_BOUND * space.sizes)
        curves, directions = self._axes(space.tangent(optimum.theta, self.held), optimum.curvature)
        curved = curves > max(100 * self._solution.objective.noise, _FLAT) * curves.max(initial=0)
        self.theta = optimum.theta
        self.naive_root = directions[:, curved] * np.sqrt(2 / curves[curved])
        self.root = self._sandwich(optimum.theta, self.naive_root)
        self.is_sandwich = self.root is not self.naive_root
        self.flat = directions[:, ~curved]
        """Directions in which the objective has no curvature, so that no standard error exists."""

    def _axes(self, tangent: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        curves, directions = np.linalg.eigh(tangent.T @ curvature @ tangent)
        return curves, self._solution.space.basis @ tangent @ directions

    def _sandwich(self, theta: Floats, root: Floats) -> Floats:
        spread = self._estimator.score_covariance(theta, root, self._robust)
        if spread is None:
            return root
        ratios, directions = np.linalg.eigh(spread)
        silent = ratios < SILENT * ratios.max(initial=0)  # a path at zero is no better known for having no score
        ratios[silent] = ratios[~silent].sum() / max((~silent).sum(), 1)
        return root @ directions * np.sqrt(ratios)

    def errors(self, on_root: Floats, on_flat: Floats) -> Floats:
        """Standard errors, from quantities' derivatives along the columns of `root` and of `flat`."""
        errors = np.sqrt((on_root * on_root).sum(-1))
        if self.flat.size:
            errors[np.linalg.norm(on_flat, axis=-1) > _ALONG_THE_FLAT * errors] = np.nan
        return errors

    @cached_property
    def released_root(self) -> Floats:
        """Like `naive_root`, but letting parameters leave their bounds and move where it is flat. It is only a rough
        guess."""
        optimum = self._solution.optimum
        curves, directions = self._axes(self._solution.space.tangent(self.theta), optimum.curvature)
        return directions * np.sqrt(2 / np.maximum(np.abs(curves), _LEAST_CURVATURE))

    @cached_property
    def _mean_effect(self) -> float:
        is_defined = self.is_sandwich and self.root.size
        return _Roots(self.theta, self.root, self.naive_root).mean_effect() if is_defined else 1.0

    @cached_property
    def _least_effect(self) -> float:
        if not self._estimator.is_efficient:
            return 0.0
        roots = self._by_expected_information
        return float(least_effect(self._mean_effect if roots is None else roots.mean_effect()))

    def _information(self, theta: Floats) -> _Information | None:
        space, objective = self._solution.space, self._solution.objective
        expected = objective.expected_information(theta, space.basis)
        matrix = objective.evaluate(theta, space.basis, "expected").curvature if expected is None else expected
        if matrix.shape != space.basis.shape or not np.isfinite(matrix).all():
            return None
        return _Information(*self._axes(space.tangent(theta), matrix), is_expected=expected is not None)

    @cached_property
    def _information_here(self) -> _Information | None:
        return self._information(self.theta)

    def _step_off_zero(self, silent: Floats) -> Floats:
        """Along these directions and towards the neutral start, which the order of the parameters does not affect."""
        space, count = self._solution.space, silent.shape[1]
        shares = space.step_between(self.theta, self._start_values.neutral) @ space.inverse @ silent
        if not np.linalg.norm(shares) > _BESIDE:
            shares = 1.5 + np.sin(1.0 + np.arange(count))
        return silent @ shares * (_BESIDE * np.sqrt(count) / (np.linalg.norm(shares) or 1.0))

    @cached_property
    def _unbounded(self) -> _Roots | None:
        """As if variances could be negative and no bound held. None where the estimates are on no such edge.

        A path at zero hides its variance from the delta method. Just beside zero, the expected information is that of
        the variance itself.
        """
        if self._information_here is None:
            return None
        curves, directions, _ = self._information_here
        silent = curves < NO_INFORMATION * curves.max(initial=0)
        if not (silent.any() or self._solution.optimum.held.any()):
            return None
        step, space = self._step_off_zero(directions[:, silent]), self._solution.space
        leaves_bounds = (self.theta + step < space.lower) | (self.theta + step > space.upper)
        theta = space.restore(self.theta + np.where(leaves_bounds, -step, step))
        found = None if theta is None else self._information(theta)
        if theta is None or found is None:
            return None
        naive = found.root()
        if found.is_expected:
            return _Roots(theta, self._sandwich(theta, naive), naive)
        return _Roots(theta, naive * self._mean_effect, naive * np.sqrt(self._mean_effect))

    @property
    def is_on_an_edge(self) -> bool:
        return self._unbounded is not None

    def unbounded_error(self, quantity: Quantity) -> float:
        theta, root = self._unbounded[:2] if self._unbounded else (self.theta, self.root)
        return float(np.linalg.norm(quantity.slopes(theta, root)))

    def step_off_zero(self, quantity: Quantity) -> float:
        """For one parameter: how far `unbounded_error` had to move it, which is 0 unless it is a path at zero."""
        if self._unbounded is None or len(quantity.involved) > 1:
            return 0.0
        theta, (index,) = self._unbounded.theta, quantity.involved
        is_moved = abs(theta[index] - self.theta[index]) > _BESIDE / 10 * self._solution.space.sizes[index]
        return abs(quantity.value(theta) - quantity.value(self.theta)) if is_moved else 0.0

    @cached_property
    def _by_expected_information(self) -> _Roots | None:
        """The sandwich with that as its bread, where it is known."""
        here = self._information_here
        if here is None or not here.is_expected:
            return None
        return self._unbounded or _Roots(self.theta, self._sandwich(self.theta, here.root()), here.root())

    def _by_observed_information(self, quantity: Quantity) -> _Roots:
        if self._unbounded is not None:
            naive_error = float(np.linalg.norm(quantity.slopes(self.theta, self.naive_root)))
            # At 0, or at 1 for a share that is all the variance, what is left of its slopes is only rounding.
            size = min(abs(quantity.value(self.theta)), naive_error)
            if size < _AT_AN_END * self.unbounded_error(quantity) or not naive_error > 0:
                return self._unbounded
        return _Roots(self.theta, self.root, self.naive_root)

    def design_effect(self, quantity: Quantity) -> float:
        """The quantity's sandwich variance over its naive one.

        Both come from the expected information if possible. Where a quantity is weakly determined, the observed
        information strays far from that by chance. The profile already follows it, and should not be scaled for it.
        """
        if not self.is_sandwich:
            return 1.0
        roots = self._by_expected_information or self._by_observed_information(quantity)
        slopes = quantity.slopes(roots.theta, np.concatenate([roots.root, roots.naive_root], axis=1)).reshape(2, -1)
        robust, naive = (slopes * slopes).sum(1)
        return max(float(robust / naive), self._least_effect) if 0 < robust / naive < np.inf else self._mean_effect
