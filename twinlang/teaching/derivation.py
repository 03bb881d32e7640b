"""One moment derived term by term: multiply the deviations out, and take each product of scores' expectation."""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import prod

import sympy
from sympy import Expr

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.family import Family
from twinlang.algebra.moments import Moments
from twinlang.algebra.structure import Structure
from twinlang.algebra.terms import split
from twinlang.errors import TwinlangError
from twinlang.language.mistakes import did_you_mean
from twinlang.language.spec import Spec
from twinlang.teaching.expectations import Expectations, Moment, over_one_denominator, readable

MAX_ORDER = 4
MAX_PRODUCTS = 20_000

_FACTOR = re.compile(r"(\w+)\s*(?:\[\s*(\w+)\s*\])?\s*(?:\^\s*([1-9]))?[\s*,]*")


@dataclass(frozen=True)
class Term:
    coefficient: Expr
    scores: Expr
    expectation: Expr


@dataclass(frozen=True)
class Derivation:
    group: str
    moment: Moment
    deviations: dict[Column, Expr]
    """Each value less its mean; for a mean, the value itself."""
    terms: tuple[Term, ...]
    """All but those that mix factors and have expectation 0."""
    vanishing: int
    total: Expr


def read_moment(text: str, spec: Spec) -> tuple[tuple[str, ...], Moment]:
    """The groups and the moment that `P[1] P[2]`, `P[twin1]^2 P[twin2]` or `DZ: P[1] P[2]` names."""
    group, _, product = (part.strip() for part in text.rpartition(":"))
    if group and group not in spec.groups:
        raise TwinlangError(f"The moment names the group {group}, but the groups are {', '.join(spec.groups)}.")
    if not product or _FACTOR.sub("", product):
        name = spec.observed[0]
        raise TwinlangError(f"`{text}` is not a moment. Write a product of values, such as '{name}[1] {name}[1]'.")
    places = {key: at for at, name in enumerate(spec.members) for key in (name, str(at + 1))}
    columns = []
    for name, member, power in _FACTOR.findall(product):
        if name not in spec.observed:
            hint = did_you_mean(name, spec.observed) or f" Write a value as {spec.observed[0]}[1]."
            raise TwinlangError(f"The moment names {name}, which is not an observed variable.{hint}")
        if (place := places.get(member or "1" * (len(spec.members) == 1))) is None:
            raise TwinlangError(f"Say whose {name} the moment means: {name}[1] to {name}[{len(spec.members)}].")
        columns += [Column(name, place)] * int(power or 1)
    if len(columns) > MAX_ORDER:
        raise TwinlangError(f"A moment is a product of at most {MAX_ORDER} values, and `{text}` has {len(columns)}.")
    columns.sort(key=lambda column: (spec.observed.index(column.name), column.member))
    return (group,) if group else spec.groups, tuple(columns)


def derivations(structure: Structure, text: str) -> list[Derivation]:
    groups, moment = read_moment(text, structure.spec)
    return [_derive(family, moment) for family in structure.families if family.group in groups]


def _derive(family: Family, moment: Moment) -> Derivation:
    values = [family.solved[column] for column in moment]
    total = over_one_denominator(Expectations(family, values)(*range(len(moment))))
    scores = family.symbols.find(values, Score)
    deviations = {c: _deviation(family, v) if len(moment) > 1 else v for c, v in zip(moment, values, strict=True)}
    if prod(len(split(deviations[column], scores.keys())) for column in moment) > MAX_PRODUCTS:
        raise TwinlangError(f"This moment has more than {MAX_PRODUCTS:,} terms to list. Choose one of lower order.")
    products = split(sympy.Mul(*(deviations[column] for column in moment)), scores.keys())
    expect = Expectations(family, [sympy.Mul(*monomial) for monomial in products])
    terms = [
        Term(readable(family, coefficient), readable(family, sympy.Mul(*monomial)), expectation)
        for index, (monomial, coefficient) in enumerate(products.items())
        if (expectation := expect(index)) != 0 or len({scores[atom].factor for atom in monomial}) == 1
    ]
    terms.sort(key=lambda term: str(term.scores))
    shown = {column: readable(family, value) for column, value in deviations.items()}
    return Derivation(family.group, moment, shown, tuple(terms), len(products) - len(terms), total)


def _deviation(family: Family, value: Expr) -> Expr:
    parts = split(value, family.symbols.find([value], Score).keys())
    random = sympy.Add(*(sympy.Mul(coefficient, *monomial) for monomial, coefficient in parts.items() if monomial))
    return random - Moments(family.symbols, family.factors, [random]).mean(0).expression()
