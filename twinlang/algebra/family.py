"""One person's equations expanded to a whole family, and solved for its observed values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy
from sympy import Expr
from sympy.utilities.iterables import strongly_connected_components

from twinlang.algebra.atoms import Column, Datum, Score
from twinlang.algebra.factors import Factors, translate_factors
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import MAX_TERMS, expanded_size, split
from twinlang.algebra.translate import Translator
from twinlang.language.spec import Spec

MAX_LOOP = 8


@dataclass(frozen=True)
class Family:
    spec: Spec
    symbols: Symbols
    group: str
    equations: Mapping[Column, Expr]
    """As written, by variable and then member."""
    factors: Factors

    @cached_property
    def solved(self) -> dict[Column, Expr]:
        """Each value in terms of scores and covariates alone."""
        return self._solve(self.equations)

    @cached_property
    def conditional(self) -> dict[Column, Expr]:
        """Like `solved`, but a modelled variable that acts as a moderator stays in, as a `Datum`."""
        given = {column: self.with_moderators_held(column) for column in self.equations}
        return self.solved if given == self.equations else self._solve(given)

    def in_scores(self, expression: Expr) -> Expr:
        columns = self.symbols.find([expression], Column)
        return expression.xreplace({symbol: self.solved[column] for symbol, column in columns.items()})

    def is_linear(self, expression: Expr) -> bool:
        scores = self.symbols.find([expression], Score).keys()
        return all(len(monomial) < 2 and set(monomial) <= scores for monomial in split(expression, scores))

    def moderators(self, column: Column) -> list[Column]:
        data = self.symbols.find([self.conditional[column]], Datum).values()
        return [Column(datum.name, datum.member) for datum in data if datum.name in self.spec.observed]

    @cached_property
    def loops(self) -> list[list[Column]]:
        """Sets of values that cause each other, causes first. Most sets are a single value."""
        causes = {column: list(self.symbols.find([e], Column).values()) for column, e in self.equations.items()}
        edges = [(column, cause) for column, each in causes.items() for cause in each]
        return strongly_connected_components((list(self.equations), edges))

    def with_moderators_held(self, column: Column) -> Expr:
        """The equation, with a `Datum` for each modelled variable that acts as a moderator in it."""
        equation = self.equations[column]
        causes = self.symbols.find([equation], Column)
        if not causes:
            return equation
        loop = next(each for each in self.loops if column in each)
        nonlinear = {
            symbol
            for monomial in split(equation, causes.keys() | self.symbols.find([equation], Score).keys())
            for atom in monomial
            if len(monomial) > 1 or not atom.is_Symbol
            for symbol in atom.free_symbols
        }
        held = {
            symbol: self.symbols[Datum(cause.name, cause.member)]
            for symbol, cause in causes.items()
            if symbol in nonlinear and cause not in loop and cause.name not in self.spec.ordinal
        }
        return equation.xreplace(held)

    def _solve(self, equations: Mapping[Column, Expr]) -> dict[Column, Expr]:
        known: dict[Expr, Expr] = {}
        for loop in self.loops:
            unknowns = [self.symbols[column] for column in loop]
            sides = [equations[column] for column in loop]
            if len(loop) > 1 or sides[0].has(unknowns[0]):
                sides = self._solve_feedback(loop, sides)
            for column, unknown, side in zip(loop, unknowns, sides, strict=True):
                known[unknown] = side.xreplace(known)
                if expanded_size(known[unknown]) > MAX_TERMS:
                    raise self._error(column, f"with its causes put in, this has more than {MAX_TERMS:,} terms.")
        return {column: known[self.symbols[column]] for column in equations}

    def _solve_feedback(self, loop: list[Column], sides: list[Expr]) -> list[Expr]:
        names = ", ".join(dict.fromkeys(column.name for column in sorted(loop)))
        if len(loop) > MAX_LOOP:
            raise self._error(loop[0], f"feedback among {names} joins more than {MAX_LOOP} values. Cut a path.")
        unknowns = [self.symbols[column] for column in loop]
        rows = [split(side, set(unknowns)) for side in sides]
        for column, row in zip(loop, rows, strict=True):
            if not row.keys() <= {(), *((unknown,) for unknown in unknowns)}:
                raise self._error(column, f"feedback among {names} must be linear, and here it is not. Cut a path.")
        matrix = sympy.eye(len(loop)) - sympy.Matrix([[row.get((u,), 0) for u in unknowns] for row in rows])
        determinant = sympy.expand(matrix.det(method="laplace"))
        if determinant == 0:
            raise self._error(min(loop), f"feedback among {names} has no single solution. Give its paths other values.")
        adjugate = matrix.adjugate(method="laplace") if len(loop) > 1 else sympy.eye(1)
        return [entry / determinant for entry in adjugate * sympy.Matrix([row.get((), 0) for row in rows])]

    def _error(self, column: Column, message: str) -> Exception:
        return self.spec.equations[column.name].span.error(message)


def expand_family(spec: Spec, symbols: Symbols, group: str) -> Family:
    translate = Translator(spec, symbols, group)
    equations = {
        Column(name, member): translate(spec.equations[name], member)
        for name in spec.observed
        for member in range(len(spec.members))
    }
    return Family(spec, symbols, group, equations, translate_factors(spec, translate))
