"""An identified model's parameters in terms of its moments, and whether those moments allow other values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Dummy, Expr, S

from twinlang.teaching.equations import Equation
from twinlang.teaching.rivals import Rivals, elsewhere
from twinlang.teaching.solving import MAX_UNKNOWNS, SolvingStep, solve_in_turn
from twinlang.teaching.surface import Surface


@dataclass(frozen=True)
class SolvedParameters:
    steps: tuple[SolvingStep, ...]
    unsolved: tuple[str, ...]
    unique: bool | None
    """Up to the sign symmetries. None unless it was proved, or refuted by `rivals`."""
    rivals: Rivals | None = None


def solution(surface: Surface, equations: Sequence[Equation]) -> SolvedParameters:
    model = surface.model
    zeros = {Dummy(): each for each in model.constraints.expressions}
    found = solve_in_turn({each.name: each.formula for each in equations} | zeros, model.theta) if equations else []
    steps = []
    for step in found:
        if (value := step.value.xreplace(dict.fromkeys(zeros, S.Zero))).has(S.NaN, S.ComplexInfinity):
            break
        steps.append(replace(step, value=_tidy(value)))
    solved = {step.symbol for step in steps}
    unsolved = tuple(name for name, symbol in zip(model.names, model.theta, strict=True) if symbol not in solved)
    if not unsolved and sum(_has_two_roots(surface, step) for step in steps) == len(model.sign_symmetries):
        return SolvedParameters(tuple(steps), (), True)
    rivals = elsewhere(surface) if equations and surface.size <= MAX_UNKNOWNS else None
    return SolvedParameters(tuple(steps), unsolved, False if rivals else None, rivals)


def _tidy(value: Expr) -> Expr:
    return min(value, sympy.factor_terms(value, clear=False), key=sympy.count_ops)


def _has_two_roots(surface: Surface, step: SolvingStep) -> bool:
    """k such steps allow at most 2^k solutions. k sign symmetries give that many, which leaves room for no other."""
    index = surface.model.theta.index(step.symbol)
    return step.power % 2 == 0 and surface.model.lower[index] < 0 < surface.model.upper[index]
