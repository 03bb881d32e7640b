"""Where the parameters may go, and how far a step is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinlang.algebra.functions import Smooth
from twinlang.arrays import Bools, Floats


def null_space(rows: Floats) -> Floats:
    """Orthonormal columns that span what is orthogonal to the rows."""
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    _, strengths, directions = np.linalg.svd(rows / np.where(sizes > 0, sizes, 1))
    return directions[(strengths > 1e-9).sum() :].T


@dataclass(frozen=True)
class Space:
    """A step `z` moves the parameters by `basis @ z`. A step of length 1 changes the model by about one SD."""

    basis: Floats
    lower: Floats
    upper: Floats
    constraints: Smooth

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
        for attempt in range(80):
            gaps, rows = self.constraints(theta, {}), self.normals(theta)
            sizes = np.linalg.norm(rows, axis=1)
            if not np.isfinite(gaps.sum() + sizes.sum()):
                return None
            if (np.abs(gaps) <= 1e-11 * sizes + 1e-30).all():
                return theta
            sizes[sizes == 0] = 1.0
            step = np.linalg.lstsq(rows / sizes[:, None], -gaps / sizes, rcond=1e-9)[0]
            if (held := self.inward(theta) != 0).any():
                free = null_space(self.basis[held])
                kept, *_ = np.linalg.lstsq(rows / sizes[:, None] @ free, -gaps / sizes, rcond=1e-9)
                step = free @ kept if np.allclose(rows @ free @ kept, -gaps, atol=0) else step
            moved = (theta + self.basis @ step / max(np.linalg.norm(step) / 1.5**attempt, 1.0)).clip(
                self.lower, self.upper
            )
            if (moved == theta).all():
                return theta if (np.abs(gaps) <= 1e-6 * sizes).all() and step.any() else None
            theta = moved
        return None
