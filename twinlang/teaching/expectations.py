"""A model's moments as formulas, given the covariates, in the model's own names."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import cache, partial

import sympy
from sympy import Expr

from twinlang.algebra.atoms import Column, Datum, Match, Param, Score
from twinlang.algebra.family import Family
from twinlang.algebra.layouts import statistics_of
from twinlang.algebra.moments import Moments
from twinlang.algebra.terms import expanded_size, split

Moment = tuple[Column, ...]
"""One column for a mean; more for a central moment."""

_SMALL = 150


def column_name(column: Column) -> str:
    return f"{column.name}[{column.member + 1}]"


def moment_name(moment: Moment) -> str:
    return " ".join(map(column_name, moment))


def readable(family: Family, expression: Expr) -> Expr:
    return family.symbols.readable(sympy.S(expression), len(family.spec.members))


def over_one_denominator(expression: Expr) -> Expr:
    """Feedback gives every term the same denominator, which is better written once."""
    if not any(power.exp.is_negative for power in expression.atoms(sympy.Pow)) or expanded_size(expression) > _SMALL:
        return expression
    return min(expression, sympy.together(expression), key=sympy.count_ops)


class Expectations:
    """The moments of any expressions in a family's scores. A path such as `a + alpha*M` is kept in one piece."""

    def __init__(self, family: Family, variables: Sequence[Expr]) -> None:
        self._members, self._symbols = len(family.spec.members), deepcopy(family.symbols)
        data: dict[Expr, Datum | Match] = family.symbols.find(variables, Datum, Match)
        constants = {s: self._symbols[Param(family.symbols.label(each, self._members))] for s, each in data.items()}
        self._readable = cache(partial(self._symbols.readable, members=self._members))
        self._moments = Moments(self._symbols, family.factors, [each.xreplace(constants) for each in variables])

    def __call__(self, *indices: int) -> Expr:
        return self._moments.moment(indices).expression(self._readable)


def polynomial_columns(family: Family) -> list[Column]:
    """The values whose moments have formulas."""
    scores = family.symbols.find(family.solved.values(), Score).keys()
    return [c for c, value in family.solved.items() if all(set(term) <= scores for term in split(value, scores))]


def expected_moments(family: Family, orders: Sequence[int]) -> dict[Moment, Expr]:
    columns = polynomial_columns(family)
    expect = Expectations(family, [family.solved[column] for column in columns])
    return {
        tuple(columns[index] for index in indices): over_one_denominator(expect(*indices))
        for indices in statistics_of(len(columns), orders)
    }
