"""The parts of a model that have a natural size: means, paths, and the moments of factors.

They give start values, moves between rival optima, and a measure of distance that is free of units and origins.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import sympy
from sympy import Expr, Symbol

from twinlang.algebra.atoms import Column, Datum, Param, Score
from twinlang.algebra.family import Family
from twinlang.algebra.functions import Formulas
from twinlang.algebra.terms import split

Role = Literal["mean", "loading", "product", "inner", "variance", "covariance", "relatedness", "shape", "threshold"]


@dataclass(frozen=True)
class Element:
    """The same part in different groups or members may have different formulas, and is then listed for each."""

    role: Role
    variable: str = ""
    factors: tuple[str, ...] = ()
    index: int = 0


@dataclass(frozen=True)
class FreeElements:
    parts: tuple[Element, ...]
    formulas: Formulas
    loads: Mapping[str, tuple[str, ...]]
    """The variables that each factor has a path to."""
    markers: Mapping[str, tuple[str, float]]
    """For a factor whose variance is free: a variable and the constant path that gives it that variable's units."""
    varying: tuple[bool, ...]
    """Whether each part changes with a numeric covariate or a moderator."""
    slopes: tuple[int, ...]
    """The parameters that are best begun at zero: those under `exp`, and those that only multiply data."""
    curved: tuple[int, ...]
    """The parameters inside a power, root, log or exp of the data. A path's plain `exp(b*M)` does not count."""
    moderators: tuple[str, ...]
    """The numeric variables that a path or a factor's variance changes with."""

    def with_formulas(self) -> Iterable[tuple[Element, Expr]]:
        return zip(self.parts, self.formulas.expressions, strict=True)


def equation_elements(family: Family, column: Column, shift: Expr = 0) -> Iterable[tuple[Element, Expr]]:
    symbols, equation = family.symbols, family.equations[column]
    causes = symbols.find([equation], Column)
    equation = equation.xreplace({s: symbols[Datum(c.name, c.member)] for s, c in causes.items()}) + shift
    scores = symbols.find([equation], Score)
    for monomial, value in split(equation, scores.keys()).items():
        bare = [scores[atom].factor for atom in monomial if atom in scores]
        names = tuple(bare or [score.factor for score in symbols.find(monomial, Score).values()][:1])
        role: Role = "mean" if not monomial else "product" if len(bare) > 1 else "loading"
        if role == "loading" and names[0] in family.spec.parental:
            role = "inner"
        yield Element(role, column.name, names), value
        for argument in (argument for atom in monomial for argument in atom.args):
            for inner, slope in split(argument, scores.keys()).items():
                names = tuple(score.factor for score in symbols.find(inner, Score).values())
                yield Element("inner", column.name, names), slope


def _factor_parts(family: Family) -> Iterable[tuple[Element, Expr]]:
    factors = family.factors
    for (names, member), value in factors.within.items():
        if len(names) == 2:
            value = factors.covariance(*(Score(name, member) for name in sorted(names)))
        yield Element("variance" if len(names) == 1 else "covariance", factors=tuple(sorted(names))), value
    for (kind, _, _), value in factors.relatedness.items():
        yield Element("relatedness", kind), value
    if factors.population:
        for index, value in enumerate(factors.population.equilibrium.heredity.assortment.values()):
            yield Element("inner", index=index), value
    for index, shape in enumerate((factors.skew, factors.coskew, factors.kurt)):
        for name, value in shape.items():
            yield Element("shape", factors=(name,), index=index), value


def elements(
    families: Sequence[Family],
    shifts: Sequence[Mapping[Column, Expr]],
    thresholds: Mapping[str, Sequence[Symbol]],
    theta: Sequence[Symbol],
) -> FreeElements:
    symbols = families[0].symbols
    found: dict[tuple[Element, Expr], None] = {}
    for family, shift in zip(families, shifts, strict=True):
        for column in family.equations:
            found |= dict.fromkeys(equation_elements(family, column, shift.get(column, 0)))
        found |= dict.fromkeys(_factor_parts(family))
    for name, cuts in thresholds.items():
        found |= dict.fromkeys((Element("threshold", name, index=index), cut) for index, cut in enumerate(cuts))

    loads: dict[str, dict[str, None]] = {}
    markers: dict[str, tuple[str, float]] = {}
    scaled = {part.factors[0] for part, value in found if part.role == "variance" and not value.is_number}
    for part, value in found:
        if part.role == "loading":
            loads.setdefault(part.factors[0], {})[part.variable] = None
            if value.is_number and part.factors[0] in scaled:
                markers.setdefault(part.factors[0], (part.variable, float(value)))

    free = [(part, value) for part, value in found if symbols.find([value], Param)]
    values = [value for _, value in free]
    data = symbols.find(values, Datum)
    left = {symbol for value in values for symbol in value.xreplace(dict.fromkeys(data, sympy.S.Zero)).free_symbols}
    powers = {s for value in values for power in value.atoms(sympy.exp) for s in power.free_symbols}
    present = {symbol for value in values for symbol in value.free_symbols}
    slopes = tuple(index for index, symbol in enumerate(theta) if symbol in (present - left) | powers)
    curves = (c for part, v in free for c in v.atoms(sympy.Pow, sympy.log, *[sympy.exp] * (part.role != "loading")))
    inside = {symbol for curve in curves if not curve.free_symbols.isdisjoint(data) for symbol in curve.free_symbols}
    spreads = [value for part, value in free if part.role not in ("mean", "relatedness")]
    ordinal = families[0].spec.ordinal
    return FreeElements(
        tuple(part for part, _ in free),
        Formulas(values, theta, symbols),
        {factor: tuple(names) for factor, names in loads.items()},
        markers,
        tuple(not value.free_symbols.isdisjoint(data) for value in values),
        slopes,
        tuple(index for index, symbol in enumerate(theta) if symbol in inside),
        tuple(dict.fromkeys(d.name for d in symbols.find(spreads, Datum).values() if d.name not in ordinal)),
    )
