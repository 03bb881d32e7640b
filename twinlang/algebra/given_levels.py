"""A covariate's levels, and an expression for people of known levels, in which comparisons become 0 or 1.

`possible` says which combinations of them a family can have.
"""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from sympy import Expr, Integer, Pow, Rational, S, Symbol

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.symbols import Symbols
from twinlang.language.spec import Covariate, Spec


@dataclass(frozen=True)
class Unnamed:
    """A level that the model does not name."""

    place: int = 0


Level: TypeAlias = str | Fraction | Unnamed
"""A label, or a number that is compared with."""


def named_levels(covariate: Covariate, matches: Iterable[Match]) -> tuple[Level, ...]:
    """Its labels, and then the numbers that these comparisons set beside it."""
    own = (match.right for match in matches if match.left.name == covariate.name)
    return *covariate.levels, *dict.fromkeys(right for right in own if isinstance(right, Fraction))


def at_levels(symbols: Symbols, expression: Expr, given: Mapping[Datum, Level]) -> Expr:
    """A covariate that is given a number takes it wherever it stands."""
    values: dict[Symbol, Expr] = {}
    for symbol, datum in symbols.find([expression], Datum).items():
        number = given.get(datum)
        if isinstance(number, Fraction):
            values[symbol] = Rational(number.numerator, number.denominator)
    for symbol, match in symbols.find([expression], Match).items():
        sides = [given.get(side, side) if isinstance(side, Datum) else side for side in (match.left, match.right)]
        unknown = [side for side in sides if isinstance(side, Datum)]
        known = [side for side in sides if not isinstance(side, Datum)]
        if known == [Unnamed(), Unnamed()]:
            continue  # two levels without a name may or may not be the same
        if not unknown:
            values[symbol] = Integer(known[0] == known[1])
        elif known and not isinstance(known[0], Unnamed):
            values[symbol] = symbols[Match(unknown[0], known[0])]
    absent = {symbol for symbol, value in values.items() if value == 0 and isinstance(symbols.atom(symbol), Match)}
    return _replaced(expression, values, absent) if values else expression


def _replaced(expression: Expr, values: Mapping[Symbol, Expr], absent: set[Symbol]) -> Expr:
    """Like `xreplace`, but quick to drop a term whose indicator is 0. A ratio is worked out, since it may be 0/0."""
    if not expression.args:
        return values.get(expression, expression)
    is_absent = expression.is_Mul and any(part in absent for part in expression.args)
    if is_absent and all(power.exp.is_positive for power in expression.atoms(Pow)):
        return S.Zero
    parts = [_replaced(part, values, absent) for part in expression.args]
    return expression if all(map(operator.is_, parts, expression.args)) else expression.func(*parts)


def levels_behind(spec: Spec, symbols: Symbols, expressions: Iterable[Expr]) -> dict[Datum, tuple[Level, ...]]:
    """The levels of each value that the expressions compare, in the order of the covariates and then the members."""
    matches = list(symbols.find(expressions, Match).values())
    matches.sort(key=lambda match: match.right if isinstance(match.right, Fraction) else 0)
    data = {datum for match in matches for datum in data_behind(match)}
    levels: dict[Datum, tuple[Level, ...]] = {}
    for name, covariate in spec.covariates.items():
        named = named_levels(covariate, matches)
        for datum in sorted(datum for datum in data if datum.name == name):
            levels[datum] = named if covariate.closed else (*named, Unnamed())
    return levels
