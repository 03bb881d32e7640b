"""The flat table of a model: a row for every mean, path, variance, covariance and relatedness, with its formula.

`P = mu + (a + b*age)*A + e*E` has, for each group and member, the rows

    mean     P      mu
    loading  P  A   a + b*age
    loading  P  E   e

Start values, the signs of paths, moderation tables and diagrams all read it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sympy import Expr

from twinlang.algebra.atoms import FAMILY, Column, Datum, Score
from twinlang.algebra.family import Family
from twinlang.algebra.terms import Monomial, split

Role = Literal[
    "mean",
    "loading",
    "product",
    "inner",
    "variance",
    "covariance",
    "relatedness",
    "shape",
    "threshold",
    "parental",
    "assortment",
]
"""`product` multiplies several factors, and `inner` stands inside a function of them. A mean holds any observed
causes. `parental` is the path from a term such as `father(P)`."""


@dataclass(frozen=True)
class Element:
    """What a row is about. One element may have different formulas in different groups, members and levels."""

    role: Role
    variable: str = ""
    factors: tuple[str, ...] = ()
    index: int = 0


class TableRow(NamedTuple):
    member: int
    """`FAMILY` for what belongs to no one member."""
    element: Element
    formula: Expr
    term: Monomial = ()
    """What a path multiplies: one member's score, or a product or function of scores."""


def equation_rows(family: Family, column: Column) -> Iterator[TableRow]:
    """An observed cause appears as a `Datum`, as a covariate does."""
    symbols, equation = family.symbols, family.equations[column]
    causes = symbols.find([equation], Column)
    equation = equation.xreplace({s: symbols[Datum(c.name, c.member)] for s, c in causes.items()})
    scores = symbols.find([equation], Score)
    for monomial, value in split(equation, scores.keys()).items():
        bare = [scores[atom].factor for atom in monomial if atom in scores]
        names = tuple(bare or [score.factor for score in symbols.find(monomial, Score).values()][:1])
        role: Role = "mean" if not monomial else "product" if len(bare) > 1 else "loading"
        if role == "loading" and names[0] in family.spec.parental:
            role = "parental"
        yield TableRow(column.member, Element(role, column.name, names), value, monomial)
        for argument in (argument for atom in monomial for argument in atom.args):
            for inner, slope in split(argument, scores.keys()).items():
                names = tuple(score.factor for score in symbols.find(inner, Score).values())
                yield TableRow(column.member, Element("inner", column.name, names), slope)


def _factor_rows(family: Family) -> Iterator[TableRow]:
    factors = family.factors
    for (names, member), value in factors.within.items():
        if len(names) == 2:
            value = factors.covariance(*(Score(name, member) for name in sorted(names)))
        role: Role = "variance" if len(names) == 1 else "covariance"
        yield TableRow(member, Element(role, factors=tuple(sorted(names))), value)
    kinds = set(family.spec.factors.values())
    for (kind, first, second), value in factors.relatedness.items():
        if kind in kinds and first <= second:
            yield TableRow(FAMILY, Element("relatedness", kind), value)
    for index, shape in enumerate((factors.skew, factors.coskew, factors.kurt)):
        for name, value in shape.items():
            yield TableRow(FAMILY, Element("shape", factors=(name,), index=index), value)
    if factors.population:
        for index, value in enumerate(factors.population.equilibrium.heredity.assortment.values()):
            yield TableRow(FAMILY, Element("assortment", index=index), value)


def parameter_table(family: Family) -> list[TableRow]:
    """One group's rows: those of the equations, then those of the factors."""
    return [*(row for column in family.equations for row in equation_rows(family, column)), *_factor_rows(family)]
