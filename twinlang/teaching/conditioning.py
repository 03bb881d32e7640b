"""The mean and covariance of moderated variables, given their modelled moderators.

With the moderators' values put into the paths, a variable P is linear in the factors. But those factors are no longer
standard: knowing M says something about M's own. For normal factors the correction is a regression,

    mean(P | M) = mean(P) + k V^-1 (M - mean(M)),        cov(P, Q | M) = cov(P, Q) - k V^-1 k',

where V is the moderators' covariance matrix and k holds the covariances of P with them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Symbol

from twinlang.algebra.atoms import Column, Datum, Score
from twinlang.algebra.family import Family
from twinlang.algebra.layouts import statistics_of
from twinlang.teaching.expectations import Expectations, Moment, column_name, readable

MAX_MODERATORS = 4


@dataclass(frozen=True)
class Conditional:
    given: tuple[Column, ...]
    moments: Mapping[Moment, Expr]
    """In the abbreviations of `where`."""
    where: Mapping[Symbol, Expr]

    def in_full(self) -> dict[Moment, Expr]:
        return {moment: value.xreplace(self.where) for moment, value in self.moments.items()}


def moderated_columns(family: Family) -> list[Column]:
    return [column for column in family.equations if family.moderators(column)]


def conditionals(family: Family, members: Sequence[int]) -> list[Conditional | None]:
    """For each of these members given their own moderators, then for the family. None where there is no formula."""
    moderated = moderated_columns(family)
    sets = [*([column for column in moderated if column.member == member] for member in members), moderated]
    return [_conditional(family, columns) for columns in dict.fromkeys(map(tuple, sets)) if columns]


def _conditional(family: Family, moderated: Sequence[Column]) -> Conditional | None:
    needed = {moderator for column in moderated for moderator in family.moderators(column)}
    given = [column for column in family.equations if column in needed]
    columns = [*given, *(column for column in moderated if column not in needed)]
    variables = [family.conditional[column] for column in columns]
    behind = family.symbols.find(variables[: len(given)], Score).values()
    normal = all(family.factors.is_normal(score.factor) for score in behind)
    if len(given) > MAX_MODERATORS or not normal or not all(map(family.is_linear, variables)):
        return None
    expect, names = Expectations(family, variables), dict[Expr, Symbol]()

    def short(i: int, j: int) -> Expr:
        if (value := expect(i, j)).is_Atom:
            return value
        one, other = column_name(columns[i]), column_name(columns[j])
        return names.setdefault(value, Symbol(f"V({one})" if i == j else f"V({one}, {other})"))

    size = len(given)
    spread = sympy.Matrix(size, size, lambda i, j: short(min(i, j), max(i, j)))
    determinant = sympy.expand(spread.det(method="laplace"))
    if determinant == 0:
        return None
    adjugate = spread.adjugate(method="laplace") if size > 1 else sympy.eye(1)
    links = {i: [short(i, j) for j in range(size)] for i in range(size, len(columns))}
    gaps = [readable(family, family.symbols[Datum(c.name, c.member)]) - expect(j) for j, c in enumerate(given)]

    def regression(left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
        return sympy.Add(*(left[i] * value * right[j] for (i, j), value in adjugate.todok().items())) / determinant

    moments = {}
    for places in statistics_of(len(links), (1, 2)):
        i, *other = indices = [size + place for place in places]
        change = -regression(links[i], links[other[0]]) if other else regression(links[i], gaps)
        moments[tuple(columns[index] for index in indices)] = expect(*indices) + change
    used = {symbol for value in moments.values() for symbol in value.free_symbols}
    return Conditional(tuple(given), moments, {symbol: value for value, symbol in names.items() if symbol in used})
