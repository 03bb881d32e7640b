"""Equations solved for their parameters one at a time, with a bounded effort.

Treat each product of unknowns as a variable of its own, and eliminate. For ACE, with m1 = a^2 + c^2 and
m2 = a^2/2 + c^2, that leaves rows which hold a^2 and c^2 alone. They then count as known, and the search begins again.
Where no row holds one unknown alone, a ratio of rows may: (b1*b2) * (b1^2*b2*s) / (b1*b2^2*s) is b1^2.

Every step follows from the equations, so there are no solutions but those that the steps' roots give.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import lcm
from random import Random

import sympy
from sympy import QQ, Expr, Symbol
from sympy.polys.rings import PolyElement, PolyRing

from twinlang.algebra.terms import expanded_size

MAX_UNKNOWNS = 24
MAX_EQUATIONS = 60
MAX_TERMS = 150

_Powers = tuple[int, ...]
_Row = dict[_Powers, PolyElement]
"""A sum that is zero: for each product of unknowns, its coefficient."""


@dataclass(frozen=True)
class SolvingStep:
    """`symbol ** power` is `value`, which holds the equations' names and the symbols of earlier steps."""

    symbol: Symbol
    power: int
    value: Expr


def solve_in_turn(equations: Mapping[Symbol, Expr], unknowns: Sequence[Symbol]) -> list[SolvingStep]:
    """`equations` gives each named quantity's formula. Fewer steps than unknowns means that the search gave up."""
    if not 0 < len(unknowns) <= MAX_UNKNOWNS or len(equations) > MAX_EQUATIONS:
        return []
    system, steps = _System(equations, unknowns), list[SolvingStep]()
    while more := system.next_steps():
        steps += more
    return steps


def _cleared(name: Expr, formula: Expr, ring: PolyRing) -> PolyElement | None:
    """The equation `name = formula` without its denominators, if it is then a small polynomial."""
    if expanded_size(formula) > MAX_TERMS or not formula.is_rational_function():
        return None
    top, bottom = sympy.fraction(sympy.together(formula))
    try:
        return ring(top - name * bottom) if expanded_size(top) + expanded_size(bottom) <= MAX_TERMS else None
    except ValueError:  # an irrational number
        return None


def _is_news(row: _Row, alone: Mapping[int, tuple[_Powers, Expr]]) -> bool:
    """Whether the row holds one unknown only, which was not yet found, or was found only up to its sign."""
    found = [(index, power) for powers in row for index, power in enumerate(powers) if power]
    if len(found) != 1:
        return False
    index, power = found[0]
    return index not in alone or power % 2 > alone[index][0][index] % 2


class _System:
    def __init__(self, equations: Mapping[Symbol, Expr], unknowns: Sequence[Symbol]) -> None:
        self._ring, self._open = PolyRing([*unknowns, *equations], QQ), set(range(len(unknowns)))
        random = Random(0)
        point = {symbol: sympy.Rational(random.randrange(1, 10**4), 10**4 + 7) for symbol in unknowns}
        usable = {name: found for name, each in equations.items() if (found := _cleared(name, each, self._ring))}
        self._polynomials, self._one = list(usable.values()), (0,) * self._ring.ngens
        point |= {name: equations[name].xreplace(point) for name in usable}
        self._point = point

    def next_steps(self) -> list[SolvingStep]:
        """The unknowns that can now be had alone. Those that need a long denominator may have a shorter one later."""
        rows: list[_Row] = []
        alone: dict[int, tuple[_Powers, Expr]] = {}
        for rows in self._eliminations():
            for powers, value in self._products([row for row in rows if _is_news(row, alone)]):
                alone[powers.index(max(powers))] = powers, value
        if not alone:
            return [step] if (step := self._from_ratio(list(self._products(rows)))) else []
        plain = [index for index in sorted(alone) if not sympy.denom(alone[index][1]).is_Add]
        chosen: list[int] = []
        for index in plain or [min(alone, key=lambda index: sympy.count_ops(alone[index][1]))]:
            if alone[index][0][index] % 2 or not any(self._share_a_sign(index, other) for other in chosen):
                chosen.append(index)
        return [self._step(*alone[index]) for index in chosen]

    def _share_a_sign(self, one: int, other: int) -> bool:
        """Where a*b occurs, b is better had from it once a is known than from b^2, which hides its sign."""
        return any(powers[one] % 2 and powers[other] % 2 for each in self._polynomials for powers in each)

    def _step(self, powers: Sequence[int], value: Expr) -> SolvingStep:
        index = next(index for index, power in enumerate(powers) if power)
        self._open.remove(index)
        return SolvingStep(self._ring.symbols[index], int(powers[index]), value)

    def _row(self, polynomial: PolyElement) -> _Row:
        row: _Row = {}
        for powers, number in polynomial.items():
            unknown = tuple(power * (index in self._open) for index, power in enumerate(powers))
            row.setdefault(unknown, self._ring.zero)[self._ring.monomial_ldiv(powers, unknown)] = number
        return row

    def _eliminations(self) -> Iterator[list[_Row]]:
        """The reduced rows after each further equation, shortest equations first."""
        reduced: dict[_Powers, _Row] = {}
        for row in sorted(map(self._row, self._polynomials), key=lambda row: (len(row), sum(map(len, row.values())))):
            for pivot, other in reduced.items():
                row = self._without(row, pivot, other)
            if unknown := [powers for powers in row if any(powers) and self._counts(row[powers])]:
                pivot = max(unknown, key=lambda powers: (sum(map(bool, powers)), powers))
                reduced = {key: self._without(other, pivot, row) for key, other in reduced.items()} | {pivot: row}
                reduced = {key: each for key, each in reduced.items() if each}
                yield list(reduced.values())

    def _without(self, row: _Row, pivot: _Powers, other: _Row) -> _Row:
        """A row that grows too long is dropped."""
        if pivot not in row:
            return row
        zero, mine, theirs = self._ring.zero, row[pivot], other[pivot]
        if len(mine) * sum(map(len, other.values())) + len(theirs) * sum(map(len, row.values())) > 2 * MAX_TERMS:
            return {}
        mine, theirs = mine.cancel(theirs)
        result = {key: theirs * row.get(key, zero) - mine * other.get(key, zero) for key in row | other}
        return {key: value for key, value in result.items() if value}

    def _counts(self, coefficient: PolyElement) -> bool:
        """False for one that is zero whenever the equations hold."""
        return coefficient.is_term or coefficient.as_expr().xreplace(self._point) != 0

    def _products(self, rows: Sequence[_Row]) -> Iterator[tuple[_Powers, Expr]]:
        """Each product of unknowns that a row holds alone, with its value."""
        for row in rows:
            unknown = [powers for powers in row if any(powers)]
            if len(unknown) == 1 and self._one in row and self._counts(row[unknown[0]]):
                top, bottom = (-row[self._one]).cancel(row[unknown[0]])
                yield unknown[0], top.as_expr() / bottom.as_expr()

    def _from_ratio(self, products: Sequence[tuple[_Powers, Expr]]) -> SolvingStep | None:
        if not products:
            return None
        exponents, _ = sympy.Matrix([powers for powers, _ in products]).row_join(sympy.eye(len(products))).rref()
        for row in exponents.tolist():
            scale = lcm(*(entry.q for entry in row))
            powers, weights = [scale * entry for entry in row[: self._ring.ngens]], row[self._ring.ngens :]
            if sum(map(bool, powers)) == 1:
                parts = (value ** (scale * weight) for (_, value), weight in zip(products, weights, strict=True))
                return self._step(powers, sympy.Mul(*parts))
        return None
