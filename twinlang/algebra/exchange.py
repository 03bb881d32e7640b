"""Whether two members of a family can trade places without changing the model."""

from __future__ import annotations

from sympy import Expr, Symbol

from twinlang.algebra import quantities
from twinlang.algebra.family import Family
from twinlang.algebra.meanings import Column, Datum, Match, Score, data_behind


def facts_of(family: Family) -> dict[tuple[object, tuple[int, ...]], Expr]:
    """Everything that a model says of a family, by subject and by the members whom it concerns."""
    factors, scores = family.factors, family.symbols.find(family.equations.values(), Score).values()
    kinds = {family.spec.factors[score.factor] for score in scores}
    return {
        **{(column.name, (column.member,)): value for column, value in family.equations.items()},
        **{(kind, (i, j)): value for (kind, i, j), value in factors.relatedness.items() if kind in kinds},
        **{(names, (member,)): value for (names, member), value in factors.within.items()},
    }


def is_symmetric(family: Family, first: int, second: int) -> bool:
    other = {first: second, second: first}

    def swap(meaning: Score | Column | Datum | Match) -> Score | Column | Datum | Match:
        if not isinstance(meaning, Match):
            name = meaning.factor if isinstance(meaning, Score) else meaning.name
            return type(meaning)(name, other.get(meaning.member, meaning.member))
        data = sorted(Datum(d.name, other.get(d.member, d.member)) for d in data_behind(meaning))
        return Match(data[0], data[1] if len(data) > 1 else meaning.right)

    facts, symbols = facts_of(family), family.symbols
    found: dict[Symbol, Score | Column | Datum | Match] = symbols.find(facts.values(), Score, Column, Datum, Match)
    swapped = {symbol: symbols[swap(meaning)] for symbol, meaning in found.items()}
    return all(
        quantities.same_function(value.xreplace(swapped), facts[subject, tuple(other.get(m, m) for m in members)])
        for (subject, members), value in facts.items()
    )
