"""Expressions taken apart into products of chosen variables, and the limits on how large they may grow."""

from collections import defaultdict
from collections.abc import Mapping, Set
from functools import lru_cache
from math import comb, prod
from typing import TypeAlias

from sympy import Add, Expr, Mul, S, Symbol, srepr

from twinlang.errors import ModelError

MAX_TERMS = 20_000
MAX_DEGREE = 24

Monomial: TypeAlias = tuple[Expr, ...]
"""Variables, and functions of them that are not polynomial, in a fixed order and with repeats."""

Terms: TypeAlias = dict[Monomial, Expr]


@lru_cache(maxsize=1 << 16)
def expanded_size(expression: Expr) -> int:
    """An upper limit on the number of terms once everything is multiplied out, found without doing so."""
    sizes = [expanded_size(argument) for argument in expression.args]
    if expression.is_Mul:
        return prod(sizes)
    if expression.is_Pow and expression.exp.is_Rational:
        return comb(sizes[0] + min(max(int(abs(expression.exp)), 1), MAX_TERMS) - 1, sizes[0] - 1)
    return sum(sizes) or 1


@lru_cache(maxsize=1 << 16)
def order_key(expression: Expr) -> str:
    """A sort key that is the same in every process."""
    return expression.name if expression.is_Symbol else srepr(expression)


def roots_in(expression: Expr) -> list[Expr]:
    """What stands under a root in the expression's outermost product, unless it is a number."""
    factors = Mul.make_args(expression)
    return [
        each.base for each in factors if each.is_Pow and each.exp.is_Rational and each.exp.q > 1 and each.free_symbols
    ]


def split(expression: Expr, variables: Set[Symbol], centres: Mapping[Symbol, Symbol] | None = None) -> Terms:
    """The coefficient of each monomial in `variables`. The coefficients are not multiplied out.

    With a centre `o` for `x`, the monomials are in `x - o`: `(a + b*x)*A` gives `a + b*o` for `(A,)`
    and `b` for `(A, x - o)`.
    """
    if expression.free_symbols.isdisjoint(variables):
        return {(): expression} if expression != 0 else {}
    if centres and expression in centres:
        return {(): centres[expression], (expression - centres[expression],): S.One}
    if expression.is_Add:
        return _collect([item for term in expression.args for item in split(term, variables, centres).items()])
    if expression.is_Mul:
        factors = [split(factor, variables, centres) for factor in expression.args]
    elif expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        factors = [split(expression.base, variables, centres)] * min(int(expression.exp), MAX_DEGREE + 1)
    else:
        return {(expression,): S.One}
    if sum(max(map(len, factor), default=0) for factor in factors) > MAX_DEGREE:
        raise ModelError(f"A term multiplies more than {MAX_DEGREE} factors and variables. Lower its powers.")
    result = factors[0]
    for factor in factors[1:]:
        result = _collect(
            [(tuple(sorted(m + n, key=order_key)), x * y) for m, x in result.items() for n, y in factor.items()]
        )
    return result


def _collect(items: list[tuple[Monomial, Expr]]) -> Terms:
    parts = defaultdict(list)
    for monomial, coefficient in items:
        parts[monomial].append(coefficient)
    return {monomial: total for monomial, each in parts.items() if (total := Add(*each)) != 0}
