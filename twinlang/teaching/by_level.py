"""A formula with comparisons in it, written out for each combination of levels that a family can have."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import sympy
from sympy import Expr, Symbol

from twinlang.algebra.atoms import FAMILY, Datum, Match, data_behind
from twinlang.algebra.family import Family
from twinlang.algebra.possible import ChosenLevels, Level, PossibleFamilies, Unnamed
from twinlang.algebra.structure import Structure
from twinlang.algebra.terms import expanded_size

MOST_COMBINATIONS = 16
"""Above this a list is longer than the formula with its comparisons."""
_SMALL = 200


class AtLevels(NamedTuple):
    levels: str
    """As in `sex[1] == "female", sex[2] == "male"`."""
    formula: Expr


def by_level(structure: Structure, family: Family, formula: Expr) -> list[AtLevels]:
    """`formula` is in the model's own names. The list is empty if it has no comparison, or too many."""
    members, possible = len(structure.spec.members), structure.possible
    named = {Symbol(structure.symbols.label(m, members)): m for m in structure.inputs if isinstance(m, Match)}
    matches = {symbol: match for symbol, match in named.items() if symbol in formula.free_symbols}
    data = sorted({datum for match in matches.values() for datum in data_behind(match)})
    holders = {datum: _holder(possible, family, datum) for datum in data}
    free = sorted(set(holders.values()))
    levels = [possible.levels[datum.name] for datum in free]
    if not matches or prod(map(len, levels)) > MOST_COMBINATIONS:
        return []
    found: dict[str, Expr] = {}
    for chosen in product(*levels):
        assignment = dict(zip(free, chosen, strict=True))
        outcomes = possible.outcomes(matches, assignment, family)
        words = _described(structure, {datum: assignment[holder] for datum, holder in holders.items()})
        found.setdefault(words, _tidy(formula.xreplace(outcomes)))
    return list(map(AtLevels, found, found.values()))


def _holder(possible: PossibleFamilies, family: Family, datum: Datum) -> Datum:
    """Identical twins have one sex between them."""
    return datum if datum.member == FAMILY else Datum(datum.name, possible.sharing(datum.name, family)[datum.member])


def _described(structure: Structure, assignment: ChosenLevels) -> str:
    """Where the model names no level, all that matters is who has the same one."""
    by_name: dict[str, dict[str, Level]] = defaultdict(dict)
    for datum, level in assignment.items():
        by_name[datum.name][structure.symbols.label(datum, len(structure.spec.members))] = level
    phrases = []
    for name, own in by_name.items():
        named = [level for level in structure.possible.levels[name] if not isinstance(level, Unnamed)]
        first, *others = own
        if named:
            phrases += [_condition(label, level, named) for label, level in own.items()]
        else:
            phrases += [f"{first} {'==' if own[first] == own[other] else '!='} {other}" for other in others]
    return ", ".join(phrases)


def _condition(label: str, level: Level, named: Sequence[Level]) -> str:
    def written(each: Level) -> str:
        return f'"{each}"' if isinstance(each, str) else str(each)

    if isinstance(level, Unnamed):
        return ", ".join(f"{label} != {written(each)}" for each in named)
    return f"{label} == {written(level)}"


def _tidy(formula: Expr) -> Expr:
    """The terms of `rg*x + (1/2 - rg)*x` cancel only when they are multiplied out."""
    return min(formula, sympy.expand(formula), key=sympy.count_ops) if expanded_size(formula) <= _SMALL else formula
