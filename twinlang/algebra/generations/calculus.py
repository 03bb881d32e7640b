"""Linear equations and derivatives, worked out as further steps of a program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol

from sympy import Add, Expr, S, Symbol

from twinlang.arrays import Floats


class Solver(Protocol):
    """Finds the steps that are defined in terms of each other."""

    parameters: Sequence[Symbol]
    unknowns: Sequence[Symbol]

    def __call__(self, *values: Any) -> Floats: ...

    def __hash__(self) -> int: ...


class Steps(Protocol):
    """What this module uses of a `Program`."""

    definitions: dict[Symbol, Expr]

    @property
    def solvers(self) -> Mapping[Symbol, Solver]: ...

    def step(self, definition: Expr) -> Expr: ...


def solution(program: Steps, rows: Sequence[Sequence[Expr]]) -> list[Expr]:
    """By Gauss-Jordan elimination, with no exchange of rows. The right sides are in the last column."""
    table = [list(row) for row in rows]
    for at in range(len(table)):
        pivot = table[at]
        for index, row in enumerate(table):
            if index != at and row[at] != 0:
                ratio = program.step(row[at] / pivot[at])
                table[index] = [program.step(x - ratio * y) for x, y in zip(row, pivot, strict=True)]
    return [row[-1] / row[at] for at, row in enumerate(table)]


class Derivatives:
    """As formulas, for algebra that needs them. A fit takes complex steps instead, which is quicker."""

    def __init__(self, program: Steps) -> None:
        self._program = program
        self._slope = cache(self._derive)
        self._of_unknowns = cache(self._solve)

    def of(self, step: Symbol, parameter: Symbol) -> Expr:
        return self._slope(step, parameter, True)

    def _derive(self, symbol: Symbol, by: Symbol, total: bool) -> Expr:
        """Unless `total`, the unknowns are held fixed."""
        program = self._program
        if symbol == by:
            return S.One
        if symbol in program.solvers:
            return self._of_unknowns(program.solvers[symbol], by)[symbol] if total else S.Zero
        return self._through(program.definitions[symbol], by, total) if symbol in program.definitions else S.Zero

    def _through(self, definition: Expr, by: Symbol, total: bool) -> Expr:
        slopes = {symbol: self._slope(symbol, by, total) for symbol in sorted(definition.free_symbols, key=str)}
        return self._program.step(
            Add(*(definition.diff(symbol) * slope for symbol, slope in slopes.items() if slope != 0))
        )

    def _solve(self, solver: Solver, parameter: Symbol) -> dict[Symbol, Expr]:
        """From x = g(x, parameter) follows (I - dg/dx) dx = dg."""
        rows = []
        for unknown in solver.unknowns:
            following = self._program.definitions[unknown]
            left = [int(other == unknown) - self._through(following, other, False) for other in solver.unknowns]
            rows.append([*left, self._through(following, parameter, False)])
        return dict(zip(solver.unknowns, map(self._program.step, solution(self._program, rows)), strict=True))
