"""The equilibrium at given values of the parameters, found as a population would find it.

The equations can have several solutions. The one that counts is reached by breeding from a population that mates at
random, so generations are iterated until they change little. Newton's method then gives the last digits. Where the
variances grow without end, or no couples could correlate as the model says, every unknown is NaN.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from math import isqrt, prod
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
_UNCHECKED = 60
"""So many unknowns are bred, over the generations, in about the time that it takes to check whether they still move."""
_NEWTON_STEPS = 40
_CHORD_STEPS, _LAST_CHORD = 3, 1e-7
"""Each gains four or five digits at the points of a difference quotient, so a last step this small leaves eleven."""
_REMEMBERED = 32
"""Solutions. A profile asks for its own point many times, and between those for the estimates and a few others."""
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
        self._variances = tuple(np.array(variances).T)
        self._solved_at = lru_cache(_REMEMBERED)(self._solve_at)

    @np.errstate(all="ignore")
    def __call__(self, *values: Any) -> Floats:
        given = np.array(np.broadcast_arrays(*values))
        if 0 in given.shape[1:]:
            return np.zeros((len(self.unknowns), *given.shape[1:]), given.dtype)
        real = given.real.astype(float).reshape(len(given), -1) if given.size else np.zeros((0, 1))
        if not np.iscomplexobj(given):
            return self._solved(real)[0].reshape(-1, *given.shape[1:]).copy()
        points = given.reshape(real.shape)
        found = self._beside_the_first(points)
        if found is None:
            # The implicit function theorem: dx = (I - dg/dx)^-1 dg.
            solution, sensitivity = self._solved(real)
            found = solution + 1j * np.einsum("nij,jn->in", sensitivity, _rows(self._next, points, solution).imag)
        return found.reshape(-1, *given.shape[1:])

    def _beside_the_first(self, points: Floats) -> Floats | None:
        """Derivatives are taken at one point, or at several that are very close. Newton's steps with the first point's
        slopes then serve them all, and carry the complex steps along. None if the points are not that close."""
        first = points[:, :1].real.copy()
        state, (sensitivity,) = self._solved(first)
        is_one_point = (points.real == first).all()
        for _ in range(1 if is_one_point else _CHORD_STEPS):
            step = sensitivity @ (_rows(self._next, points, state) - state)
            state = state + step
        if is_one_point:
            return state
        units = self._units(state[:, :1].real)
        slope_change, slopes = (np.abs(each.imag / units).max() for each in (step, state))
        is_settled = np.abs(step.real / units).max() < _LAST_CHORD and slope_change <= _LAST_CHORD * slopes
        return state if is_settled else None

    def _solved(self, points: Floats) -> tuple[Floats, Floats]:
        """Unknowns by points, and for each point the inverse of I - dg/dx."""
        if points.shape[1] == 1:
            return self._solved_at(points.tobytes())
        return self._refined(points, self._bred(points))

    def _solve_at(self, parameters: bytes) -> tuple[Floats, Floats]:
        point = np.frombuffer(parameters)[:, None]
        return self._refined(point, self._bred(point))

    def _units(self, state: Floats) -> Floats:
        first, second = self._variances
        product = np.abs(state[first] * state[second])
        return np.sqrt(product + (product == 0))

    def _bred(self, points: Floats) -> Floats:
        state = _rows(self._start, points)
        unchecked = _UNCHECKED // len(state) if points.shape[1] == 1 else 0
        for _ in range(_GENERATIONS // (unchecked + 1)):
            if unchecked:
                values, numbers = list(points.flat), list(state.flat)
                for _ in range(unchecked):
                    numbers = self._next(*values, *numbers)
                state = np.array(numbers, dtype=float)[:, None]
            before, state = state, _rows(self._next, points, state)
            if not (np.abs(state - before) > _NEAR * self._units(state)).any():
                break
        return state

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
    shape, kind = np.broadcast(*(block[:1] for block in blocks)).shape[1:], np.result_type(*blocks)
    if prod(shape) == 1:  # numbers are much quicker than arrays of one
        return np.array(function(*chain.from_iterable(block.flat for block in blocks)), kind).reshape(-1, *shape)
    results = function(*chain.from_iterable(blocks))
    stacked = np.empty((len(results), *shape), kind)
    for row, result in zip(stacked, results, strict=True):
        row[...] = result
    return stacked
