"""Telling whether two formulas are one function, without multiplying them out.

Each is evaluated modulo a large prime, at a random point. Different rational functions agree there with a chance of
about their degree over the prime (Schwartz 1980), which is below 1e-15.
"""

from collections.abc import Mapping
from functools import cache
from math import prod
from random import Random

from sympy import Expr, Symbol

_PRIME = 2**61 - 1


def residue(expression: Expr, known: Mapping[Symbol, int]) -> int:
    """`known` holds the residues of the symbols that stand for formulas."""
    if expression.is_Rational:
        return expression.p * pow(expression.q, -1, _PRIME) % _PRIME
    if expression.is_Atom:
        return (
            known[expression]
            if expression in known
            else _random(expression.name if expression.is_Symbol else str(expression))
        )
    parts = [residue(argument, known) for argument in expression.args]
    if expression.is_Add or expression.is_Mul:
        return (sum(parts) if expression.is_Add else prod(parts)) % _PRIME
    if expression.is_Pow and expression.exp.is_Integer and parts[0]:
        return pow(parts[0], int(expression.exp), _PRIME)
    return _random(f"{type(expression).__name__}{parts}")  # a root or an exp, which is equal only to itself


@cache
def _random(name: str) -> int:
    return Random(name).randrange(1, _PRIME)
