"""Different parameter values that give the same data, and the directions that lead from one to another."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import sympy
from sympy import Expr, Symbol

from twinlang.arrays import Floats
from twinlang.teaching.surface import Surface, independent

_SHIFTS = (0.2, -0.2, 0.1, -0.1, 0.05, -0.05, 0.01, -0.01)
_STARTS = 24


@dataclass(frozen=True)
class Rivals:
    first: dict[str, float]
    second: dict[str, float]


@dataclass(frozen=True)
class Directions:
    steps: tuple[dict[Expr, Expr], ...]
    """For each direction, the change in each parameter or in its square."""
    everywhere: bool
    """Whether these hold at all values. Otherwise they hold for small steps from `at`."""
    at: dict[str, float]


def _named(surface: Surface, theta: Floats) -> dict[str, float]:
    return dict(zip(surface.model.names, theta.tolist(), strict=True))


def _pivots(surface: Surface, null: Floats) -> list[int]:
    """One parameter for each blind direction, the last declared first."""
    return independent(null, reversed(surface.loose), 1e-3)


def along_the_ridge(surface: Surface) -> Rivals | None:
    """From round values, moves one parameter by a round amount, and lets the other undetermined ones follow."""
    for theta, null in islice(surface.round_points(), 1 if surface.is_costly or surface.size > 100 else 3):
        pivots, gaps = _pivots(surface, null), surface.same_as(theta)
        held = [*pivots, *(index for index in range(surface.size) if index not in surface.loose)]
        for shift, pivot in product(_SHIFTS, pivots[:1]):
            start = theta.copy()
            start[pivot] = round(theta[pivot] + shift, 2)
            other = surface.settle(start, held, gaps) if start[pivot] else None
            if other is not None and surface.blind(other) is not None and _is_modest(other - theta, shift):
                return Rivals(_named(surface, theta), _named(surface, other))
    return None


def _is_modest(change: Floats, shift: float) -> bool:
    """The smallest shift is a last resort, and may move the others as far as it needs."""
    return bool(np.abs(change).max() < 0.3 or abs(shift) == min(map(abs, _SHIFTS)))


def elsewhere(surface: Surface) -> Rivals | None:
    """For an identified model, a separate solution that differs by more than signs."""
    random, usual = np.random.default_rng(0), surface.problem.signs.usual
    for theta, _ in islice(surface.round_points(), 2):
        gaps = surface.same_as(theta)
        for _ in range(_STARTS // 2):
            start = random.normal(theta, 1.5).clip(surface.model.lower + 0.05, surface.model.upper - 0.05)
            other = surface.settle(start, gaps=gaps)
            if other is not None and np.abs(usual(other) - usual(theta)).max() > 1e-3:
                return Rivals(_named(surface, theta), _named(surface, usual(other)))
    return None


def directions(surface: Surface, at: dict[str, float] | None) -> Directions | None:
    """In squares where that makes them the same everywhere, as it does for variance components."""
    if not surface.points:
        return None
    names = [Symbol(name) for name in surface.model.names]
    paths = {value for part, value in surface.model.elements.with_formulas() if part.role == "loading"}
    squared = np.array([2 if symbol in paths else 1 for symbol in surface.model.theta])
    for powers in (squared, np.ones_like(squared)) if len(surface.points) > 1 else ():
        pivots = _pivots(surface, surface.points[0][1])
        one, other = (
            _reduced((powers * theta ** (powers - 1))[:, None] * null, pivots) for theta, null in surface.points
        )
        if np.allclose(one, other, rtol=0, atol=10 * surface.tolerance):
            steps = _steps(surface, one, [name**power for name, power in zip(names, powers.tolist(), strict=True)])
            return Directions(tuple({key: _exact(x) for key, x in step.items()} for step in steps), True, {})
    theta = surface.points[0][0] if at is None else np.array(list(at.values()))
    null = surface.blind(theta)
    assert null is not None
    return Directions(_steps(surface, _reduced(null, _pivots(surface, null)), names), False, _named(surface, theta))


def _reduced(null: Floats, pivots: list[int]) -> Floats:
    """The same directions, each moving one pivot by 1 and no other pivot."""
    return null @ np.linalg.pinv(null[sorted(pivots)])


def _steps(surface: Surface, null: Floats, keys: list[Expr]) -> tuple[dict[Expr, Expr], ...]:
    return tuple(
        {key: sympy.Float(x) for key, x in zip(keys, column, strict=True) if abs(x) > 10 * surface.tolerance}
        for column in null.T
    )


def _exact(number: Expr) -> Expr:
    fraction = sympy.Rational(float(number)).limit_denominator(64)
    return fraction if abs(fraction - number) < 1e-6 else number
