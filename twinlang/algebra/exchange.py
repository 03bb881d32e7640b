"""Whether two members of a family can trade places without changing the model."""

from __future__ import annotations

from sympy import Expr, S, Symbol

from twinlang.algebra import quantities
from twinlang.algebra.atoms import Column, Datum, Match, Score, data_behind
from twinlang.algebra.family import Family
from twinlang.algebra.generations.mating import derived_covariances
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.thresholds import telling_thresholds


def facts_of(family: Family) -> dict[tuple[object, tuple[int, ...]], Expr]:
    """Everything that a model says of a family, by subject and by the members whom it concerns."""
    factors, scores = family.factors, family.symbols.find(family.equations.values(), Score).values()
    kinds = {family.spec.factors[score.factor] for score in scores}
    return {
        **{(column.name, (column.member,)): value for column, value in family.equations.items()},
        **{(kind, (i, j)): value for (kind, i, j), value in factors.relatedness.items() if kind in kinds},
        **{(names, (member,)): value for (names, member), value in factors.within.items()},
        **{((x.name, y.name), (x.member, y.member)): value for (x, y), value in derived_covariances(family).items()},
        **{
            ((column.name, number), (column.member,)): value
            for column, cuts in telling_thresholds(family).items()
            for number, value in enumerate(cuts)
        },
    }


def traded(symbols: Symbols, expression: Expr, first: int, second: int) -> Expr:
    """With these two members in each other's places."""
    if first == second:
        return expression
    other = {first: second, second: first}

    def swap(atom: Score | Column | Datum | Match) -> Score | Column | Datum | Match:
        if not isinstance(atom, Match):
            name = atom.factor if isinstance(atom, Score) else atom.name
            return type(atom)(name, other.get(atom.member, atom.member))
        data = sorted(Datum(d.name, other.get(d.member, d.member)) for d in data_behind(atom))
        return Match(data[0], data[1] if len(data) > 1 else atom.right)

    found: dict[Symbol, Score | Column | Datum | Match] = symbols.find([expression], Score, Column, Datum, Match)
    return expression.xreplace({symbol: symbols[swap(atom)] for symbol, atom in found.items()})


def is_symmetric(family: Family, first: int, second: int) -> bool:
    rule, members = family.spec.ascertainment, family.spec.members
    if rule and (members[first] in rule.members) != (members[second] in rule.members):
        return False
    other = {first: second, second: first}
    facts, symbols = facts_of(family), family.symbols
    counterparts = dict.fromkeys(
        (value, facts.get((subject, tuple(other.get(m, m) for m in members)), S.NaN))
        for (subject, members), value in facts.items()
        if first in members or second in members or not value.is_Number
    )
    if any(one.is_Number and two.is_Number and one != two for one, two in counterparts):
        return False  # which settles most pairs of a large pedigree at little cost
    return all(
        quantities.same_function(traded(symbols, value, first, second), counterpart)
        for value, counterpart in counterparts
    )
