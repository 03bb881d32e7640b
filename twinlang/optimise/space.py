"""Where the parameters may go, and how far a step is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from twinlang.algebra.functions import Smooth
from twinlang.algebra.symbols import Symbols
from twinlang.arrays import Bools, Floats
from twinlang.optimise.gauss_newton import null_space, solve

_NEAR = 1e-3
"""An extreme constraint holds if its gap is below this share of the gap a short step away. At a wrong root it is
not."""


def _gaps(constraints: Smooth, theta: Floats) -> tuple[Floats, Floats]:
    return constraints(theta, {}), constraints.jacobian(theta, {})


@dataclass(frozen=True)
class Space:
    """A step `z` moves the parameters by `basis @ z`. A step of length 1 changes the model by about one SD."""

    basis: Floats
    lower: Floats
    upper: Floats
    constraints: Smooth
    extremes: Smooth | None = None
    """Constraints whose derivatives stand for them among `constraints`. Those have other roots too, which are wrong."""

    @classmethod
    def unconstrained(cls, basis: Floats, upper: Floats | None = None) -> Space:
        """With no equality constraints, and with each parameter between `upper` and its negative."""
        upper = np.full(len(basis), np.inf) if upper is None else upper
        return cls(basis, -upper, upper, Smooth([], [], Symbols()))

    @cached_property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @cached_property
    def sizes(self) -> Floats:
        """How much each parameter can change in a step of length 1."""
        return np.linalg.norm(self.basis, axis=1)

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.inv(self.basis / self.sizes[:, None]) / self.sizes

    def step_between(self, start: Floats, end: Floats) -> Floats:
        return self.inverse @ (end - start)

    def normals(self, theta: Floats) -> Floats:
        """The gradients of the equality constraints."""
        if not len(self.constraints):
            return np.zeros((0, len(theta)))
        return self.constraints.jacobian(theta, {}) @ self.basis

    def tangent(self, theta: Floats, held: Bools | None = None) -> Floats:
        """The steps that keep the constraints, and leave the `held` parameters alone."""
        rows = self.normals(theta) if held is None else np.concatenate([self.normals(theta), self.basis[held]])
        return null_space(rows) if len(rows) else np.eye(len(theta))

    def inward(self, theta: Floats) -> Floats:
        """1 for a parameter at its lower bound, -1 at its upper bound, otherwise 0."""
        return 1.0 * (theta <= self.lower) - (theta >= self.upper)

    def restore(self, theta: Floats) -> Floats | None:
        """The nearest point that obeys the bounds and constraints, if one is found."""
        if self.is_bounded:
            theta = theta.clip(self.lower, self.upper)
        if not len(self.constraints):
            return theta
        if not self.extremes:
            return solve(partial(_gaps, self.constraints), theta, self.basis, self.lower, self.upper)
        near = solve(partial(_gaps, self.extremes), theta, self.basis, self.lower, self.upper, tolerance=_NEAR)
        found = solve(
            partial(_gaps, self.constraints), theta if near is None else near, self.basis, self.lower, self.upper
        )
        if found is None:
            return None
        gaps, _ = _gaps(self.extremes, found)
        step_away = np.abs(self.extremes(found[:, None] + 0.1 * self.basis, {}, (len(found),))).max(1)
        return found if (np.abs(gaps) <= _NEAR * step_away).all() else None
