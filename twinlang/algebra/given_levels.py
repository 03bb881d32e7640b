"""An expression for people of known levels: its comparisons become 0 or 1."""

import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from sympy import Expr, Integer, Pow, Rational, S, Symbol

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.symbols import Symbols
from twinlang.language.spec import Spec

Level: TypeAlias = str | Fraction | None
"""None is any level that the model does not name."""


def at_levels(symbols: Symbols, expression: Expr, given: Mapping[Datum, Level]) -> Expr:
    """A covariate that is given a number takes it wherever it stands."""
    values: dict[Symbol, Expr] = {}
    for symbol, datum in symbols.find([expression], Datum).items():
        if isinstance(number := given.get(datum), Fraction):
            values[symbol] = Rational(number.numerator, number.denominator)
    for symbol, match in symbols.find([expression], Match).items():
        sides = [given.get(side, side) if isinstance(side, Datum) else side for side in (match.left, match.right)]
        unknown = [side for side in sides if isinstance(side, Datum)]
        known = [side for side in sides if not isinstance(side, Datum)]
        if known == [None, None]:
            continue  # two levels without a name may or may not be the same
        if not unknown:
            values[symbol] = Integer(known[0] == known[1])
        elif known and known[0] is not None:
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
    matches = symbols.find(expressions, Match).values()
    data = {datum for match in matches for datum in data_behind(match)}
    levels: dict[Datum, tuple[Level, ...]] = {}
    for name, covariate in spec.covariates.items():
        numbers = sorted({m.right for m in matches if m.left.name == name and isinstance(m.right, Fraction)})
        named: tuple[Level, ...] = (*covariate.levels, *numbers)
        for datum in sorted(datum for datum in data if datum.name == name):
            levels[datum] = named if covariate.closed else (*named, None)
    return levels
