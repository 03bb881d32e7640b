"""The equilibrium at given values of the parameters, found as a population would find it.

The equations can have several solutions. The one that counts is reached by breeding from a population that mates at
random, so generations are iterated until they change little. Newton's method then gives the last digits. Where the
variances grow without end, or no couples could correlate as the model says, every unknown is NaN.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import isqrt
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from twinlang.algebra.generations.program import Program
from twinlang.algebra.lambdas import COMPLEX_STEP, Lambda
from twinlang.arrays import Bools, Floats

_GENERATIONS = 500
"""A population that is still moving after so many is left to Newton's method, and judged by its stability."""
_NEAR = 1e-4
"""A generation's change, in correlation units, below which Newton's method is safe to take over."""
_NEWTON_STEPS = 40
_SETTLED = 1e-9
"""Newton's method doubles its digits, so after a step this small the error is that of rounding."""
_ROUNDING = 1e-14
_SLACK = 1e-4
"""Mates may correlate this much beyond 1, so that a difference quotient can be taken at the bound."""


class FixedPoint:
    """Takes the parameters as numbers or arrays, real or with a complex step. Gives a row for each unknown.

    `variances` holds, for each unknown covariance, the places of its two variances among the unknowns. `mates` is
    the covariance matrix of a couple's assorted variables, row by row.
    """

    def __init__(
        self,
        program: Program,
        unknowns: Sequence[Symbol],
        start: Sequence[Expr],
        variances: Sequence[tuple[int, int]],
        mates: Sequence[Expr],
    ) -> None:
        self.unknowns = unknowns
        self.parameters: Sequence[Symbol] = program.parameters([*unknowns, *start, *mates])
        arguments = [*self.parameters, *unknowns]
        self._start = program.code(self.parameters, start)
        self._next = program.code(arguments, [program.definitions[unknown] for unknown in unknowns])
        self._mates = program.code(arguments, mates)
        self._variances = np.array(variances).T
        self._last: tuple[object, Floats, Floats] | None = None

    @np.errstate(all="ignore")
    def __call__(self, *values: Any) -> Floats:
        given = np.array(np.broadcast_arrays(*values))
        if 0 in given.shape[1:]:
            return np.zeros((len(self.unknowns), *given.shape[1:]), given.dtype)
        real = given.real.astype(float)
        for axis in range(1, real.ndim):  # complex steps in many directions share one real point
            first = real.take([0], axis)
            if (real == first).all():
                real = first
        solution, sensitivity = self._solved(real.reshape(len(real), -1) if real.size else np.zeros((0, 1)))
        solution = solution.reshape(-1, *real.shape[1:])
        if not np.iscomplexobj(given):
            return np.broadcast_to(solution, (len(solution), *given.shape[1:]))
        # The implicit function theorem: dx = (I - dg/dx)^-1 dg.
        direct = _rows(self._next, given, solution).imag
        sensitivity = sensitivity.reshape(*real.shape[1:], len(solution), len(solution))
        return solution + 1j * np.einsum("...ij,j...->i...", sensitivity, direct)

    def _solved(self, points: Floats) -> tuple[Floats, Floats]:
        """Unknowns by points, and for each point the inverse of I - dg/dx."""
        last, key = self._last, points.tobytes()
        if last is None or last[0] != key:
            self._last = last = (key, *self._refined(points, self._bred(points)))
        return last[1], last[2]

    def _units(self, state: Floats) -> Floats:
        one, other = np.abs(state[self._variances])
        return np.where(one * other > 0, np.sqrt(one * other), 1.0)

    def _bred(self, points: Floats) -> Floats:
        plain = points[:, 0] if points.shape[1] == 1 else points  # numbers are much quicker than arrays of one
        state = _rows(self._start, plain)
        for _ in range(_GENERATIONS):
            before, state = state, _rows(self._next, plain, state)
            if not (np.abs(state - before) > _NEAR * self._units(state)).any():
                break
        return state.reshape(len(state), -1)

    def _refined(self, points: Floats, state: Floats) -> tuple[Floats, Floats]:
        identity, was_settled = np.eye(len(state)), False
        for _ in range(_NEWTON_STEPS):
            units = self._units(state)
            moved = state[..., None] + (1j * COMPLEX_STEP) * units[..., None] * identity[:, None]
            following = _rows(self._next, points[..., None], moved)
            slopes = (following.imag / (COMPLEX_STEP * units[..., None])).transpose(1, 0, 2)
            usable = np.isfinite(slopes).all((1, 2)) & (np.abs(np.linalg.det(identity - slopes)) > 0)
            slopes[~usable] = 0.0
            inverse = np.linalg.inv(identity - slopes)
            step = np.einsum("nij,jn->in", inverse, (following[..., 0].real - state) / units)
            state = np.where(usable, state + units * step, np.nan)
            unsettled = (np.abs(step) > _SETTLED).any(0)
            if was_settled or not (np.abs(step) > _ROUNDING).any():
                break
            was_settled = not unsettled.any()  # one more step, so that the slopes too are those of the solution
        is_stable = np.abs(np.linalg.eigvals(slopes)).max(1) < 1
        state = np.where(is_stable & ~unsettled & self._can_mate(points, state), state, np.nan)
        return state, units.T[:, :, None] * inverse / units.T[:, None]

    def _can_mate(self, points: Floats, state: Floats) -> Bools:
        entries = _rows(self._mates, points, state)
        size = isqrt(len(entries))
        matrices = entries.T.reshape(points.shape[1], size, size)
        spreads = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
        correlations = matrices / spreads[:, None] / spreads[:, :, None]
        exists = np.isfinite(correlations).all((1, 2))
        correlations[~exists] = 0.0
        return np.asarray(exists & (np.linalg.eigvalsh(correlations) > -_SLACK).all(1))


def _rows(function: Lambda, *blocks: Floats) -> Floats:
    """The function's results for the rows of these blocks, as one array."""
    results = function(*(row for block in blocks for row in block))
    if all(block.ndim == 1 for block in blocks):
        return np.array(results, dtype=np.result_type(*blocks))
    shape = np.broadcast_shapes(*(block.shape[1:] for block in blocks))
    stacked = np.empty((len(results), *shape), np.result_type(*blocks))
    for row, result in zip(stacked, results, strict=True):
        row[...] = result
    return stacked
