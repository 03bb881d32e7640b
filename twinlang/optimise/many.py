"""Fisher scoring for many small problems at once, with the problems on the last axis.

The parameters are variances, so that a bound at zero is an ordinary one and there are no saddles. The same iteration
finds a minimum or the limit of a profile interval (Venzon and Moolgavkar 1988): a minimum is a limit with no pull.
There is no trust region and no second start. A problem that does not settle is reported as such, and the caller gives
it to `trust_region`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints

_AT_A_MINIMUM = 1e-10
_AT_A_LIMIT = 1e-7
"""The squared length of the last step, in units of chi-square. A limit's error is of that order too."""
_ITERATIONS = 60
_FULL_STEPS = 15
"""After these, steps are halved: scoring circles where the true curvature is over twice the information."""
_OVERSHOOT = 20.0
"""How far above its level the search for a limit may stray."""


class Scored(NamedTuple):
    value: Floats
    """Infinite where the point is impossible."""
    gradient: Floats
    information: Floats


Score = Callable[[Floats, Ints], Scored]
"""At these points, of the problems with these numbers."""
Solve = Callable[[Floats, Bools], Floats]
"""The inverses of matrices over the parameters that are free, with zeros elsewhere."""


class Reached(NamedTuple):
    variances: Floats
    value: Floats
    settled: Bools


class Pull(NamedTuple):
    """Raises the share that some variances have of the total, until the objective reaches `level`."""

    raised: Bools
    level: Floats


def share_of(chosen: Bools, variances: Floats) -> Floats:
    return variances[chosen].sum(0) / variances.sum(0)


def _step(point: Scored, inverse: Floats, onward: Floats, room: Floats) -> tuple[Floats, Floats]:
    """The step, and the gradient of the Lagrangian. `room` is how far the objective is to rise."""
    downhill, along = (np.einsum("ijn,jn->in", inverse, each) for each in (point.gradient, onward))
    squared = (2 * room + (point.gradient * downhill).sum(0)) / (onward * along).sum(0)
    multiplier = np.sqrt(np.where((squared > 0) & (squared < np.inf), squared, 0.0))
    return multiplier * along - downhill, point.gradient - multiplier * onward


def _bounded_step(
    point: Scored, solve: Solve, free: Bools, at_bound: Bools, onward: Floats, room: Floats
) -> tuple[Floats, Bools]:
    """Holds, one at a time, the variances that would go below zero. Also gives whether they all press on the bound."""
    step, slopes = _step(point, solve(point.information, free), onward, room)
    held = np.zeros_like(at_bound)
    while (again := np.flatnonzero((at_bound & (step < 0)).any(0))).size:
        held[np.where(at_bound, step, 0.0)[:, again].argmin(0), again] = True
        some = Scored(*(each[..., again] for each in point))
        inverse = solve(some.information, (free & ~held)[:, again])
        step[:, again], slopes[:, again] = _step(some, inverse, onward[:, again], room[again])
    return step, (held & (slopes < -1e-6)).sum(0) == 0


def _within_bounds(variances: Floats, step: Floats, pull: Pull | None) -> Floats:
    """The end of the step, or the first bound on the way. A pulled share stops short of 1, where it has no slope."""
    room = np.where(step < 0, -variances / step, np.inf)
    length = np.minimum(room.min(0), 1.0)
    if pull is not None:
        rest, change = variances[~pull.raised].sum(0), step[~pull.raised].sum(0)
        length = np.minimum(length, np.where(change < 0, -0.9 * rest / change, 1.0))
    return np.where(room <= length, 0.0, variances + length * step)


def descend(
    score: Score, solve: Solve, start: Floats, which: Ints, free: Bools, is_bounded: bool, pull: Pull | None = None
) -> Reached:
    """`which` numbers the problems for `score`. Only the `free` variances move. An impossible start stays as it is."""
    variances, point = start, score(start, which)
    reached = Reached(start.copy(), point.value.copy(), np.isinf(point.value))
    going, active, damping = ~reached.settled, np.arange(len(which)), np.ones(len(which))
    for iteration in range(_ITERATIONS):
        if not going.all():
            active, damping, variances = active[going], damping[going], variances[:, going]
            point = Scored(*(each[..., going] for each in point))
        if not active.size:
            break
        if pull is None:
            onward, room, ceiling = np.zeros_like(variances), np.zeros(len(active)), point.value + 1e-9
        else:
            onward, room = pull.raised[:, None] - share_of(pull.raised, variances), pull.level[active] - point.value
            ceiling = pull.level[active] + _OVERSHOOT
        movable = np.broadcast_to(free[:, None], variances.shape)
        step, is_right = _bounded_step(point, solve, movable, is_bounded & (variances <= 0), onward, room)
        length = np.einsum("in,ijn,jn->n", step, point.information, step)
        going = length >= (_AT_A_MINIMUM if pull is None else _AT_A_LIMIT)
        step *= np.where(going, damping * (1.0 if iteration < _FULL_STEPS else 0.5), 1.0)
        trial = _within_bounds(variances, step, pull) if is_bounded else variances + step
        ended = active[~going]
        reached.variances[:, ended], reached.value[ended] = trial[:, ~going], point.value[~going]
        reached.settled[ended] = (is_right & np.isfinite(length) & (np.abs(room) < 0.01))[~going]
        if not going.any():
            break
        found = score(trial, which[active])
        accepted = found.value <= ceiling
        variances, damping = np.where(accepted, trial, variances), np.where(accepted, 1.0, damping / 3)
        point = Scored(*(np.where(accepted, new, old) for new, old in zip(found, point, strict=True)))
    return reached
