"""Further data that might identify a model: another kind of relative, or another order of moments.

New relatives are made from the model's own kinds of relatedness. Kinds that differ between its groups or pairs play
the part of genes, and those that never differ the part of a home. Without the first come adoptees; without the second,
relatives reared apart.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from typing import Literal

from sympy import Expr, S

from twinlang.algebra.atoms import Datum, Match
from twinlang.algebra.structure import Structure
from twinlang.language.expressions import Number
from twinlang.language.spec import ONLY_GROUP, UNRELATED, Spec
from twinlang.teaching.expectations import readable

_MOST_COLUMNS = 6


@dataclass(frozen=True)
class Cure:
    kind: Literal["fix", "relative", "moments"]
    title: str
    lines: tuple[str, ...]
    """Statements for a file that uses the model."""


def listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def unused_name(spec: Spec, stem: str) -> str:
    taken = set(re.findall(r"\w+", re.sub("#.*", "", "\n".join([spec.text, *spec.used.values()]))))
    return next(name for number in count(1) if (name := stem + (str(number) if number > 1 else "")) not in taken)


def _relatedness(structure: Structure) -> dict[str, list[Expr]]:
    """For each kind, its value in each group and pair."""
    pairs = list(combinations(range(len(structure.spec.members)), 2))
    kinds = [kind for kind in dict.fromkeys(structure.spec.factors.values()) if kind != UNRELATED and pairs]
    return {kind: [each.factors.related(kind, *p) for each in structure.families for p in pairs] for kind in kinds}


def _without(values: Mapping[str, list[Expr]]) -> list[tuple[str, ...]]:
    """Sets of kinds that a new relative might not share."""
    shared = [kind for kind, each in values.items() if any(value != 0 for value in each)]
    varying = tuple(kind for kind in shared if len(set(values[kind])) > 1 or not values[kind][0].is_number)
    steady = tuple(kind for kind in shared if kind not in varying)
    return [kinds for kinds in dict.fromkeys([varying, steady, *((kind,) for kind in shared)]) if kinds]


def _written(structure: Structure, value: Expr) -> str:
    return str(readable(structure.families[0], value)).replace("**", "^")


def new_groups(structure: Structure) -> Iterator[Cure]:
    """Pairs like those of the first group, but for some kinds."""
    spec, values = structure.spec, _relatedness(structure)
    from_data = structure.symbols.find([value for each in values.values() for value in each], Datum, Match)
    if len(spec.members) != 2 or from_data:
        return
    old = [unused_name(spec, "Old")] if spec.groups == (ONLY_GROUP,) else list(spec.groups)
    groups = [*old, unused_name(spec, "New")]
    for kinds in _without(values):
        lines = [f"groups {', '.join(groups)}"]
        for kind, each in values.items():
            texts = [_written(structure, value) for value in (*each, S.Zero if kind in kinds else each[0])]
            choice = ", ".join(f"{group}: {text}" for group, text in zip(groups, texts, strict=True))
            lines.append(f"relatedness {kind} = " + (texts[0] if len(set(texts)) == 1 else f"{{{choice}}}"))
        yield Cure(
            "relative",
            f"Add a group of pairs like {old[0]}, but with no {listed(kinds, 'or')} relatedness",
            tuple(lines),
        )


def new_members(structure: Structure) -> Iterator[Cure]:
    """One more person in each family: as the general lines describe them, or sharing only the steady kinds."""
    spec, values = structure.spec, _relatedness(structure)
    name = unused_name(spec, "relative")
    members = f"members {', '.join(spec.members)}, {name}"
    yield Cure("relative", "Add a member to each family", (members,))
    for kinds in _without(values):
        wanted = {kind: S.Zero if kind in kinds else min(each, key=str) for kind, each in values.items()}
        if all(value.is_number for value in wanted.values()):
            lines = [
                f"relatedness {kind}({member}, {name}) = {value}"
                for kind, value in wanted.items()
                if not (isinstance(general := spec.relatedness[kind].general, Number) and general.value == value)
                for member in spec.members
            ]
            title = f"Add a member who has no {listed(kinds, 'or')} relatedness to the others"
            yield Cure("relative", title, (members, *lines))


def more_moments(structure: Structure) -> Iterator[Cure]:
    spec = structure.spec

    def orders(*added: int) -> str:
        return f"moments {', '.join(map(str, sorted({*spec.orders, *added})))}"

    for order in [order for order in (1, 2, 3, 4) if order not in spec.orders]:
        if order < 3 or (spec.skew if order == 3 else spec.kurt):
            yield Cure("moments", f"Use the moments of order {order}", (orders(order),))
    if spec.ordinal or structure.skewed or len(spec.observed) * len(spec.members) > _MOST_COLUMNS:
        return
    name, related = unused_name(spec, "s"), _relatedness(structure)
    kinds = sorted(dict.fromkeys(spec.factors.values()), key=lambda kind: all(x == 0 for x in related.get(kind, ())))
    pairs: list[tuple[str, ...]] = [pair[::-1] for pair in combinations(reversed(kinds), 2)] or [tuple(kinds)]
    for chosen in pairs:
        factors = [factor for factor, kind in spec.factors.items() if kind in chosen]
        lines = (orders(3), f"param {name}", *(f"skew({factor}) = {name}" for factor in factors))
        title = f"Use third moments, if {listed(factors)} are skewed, and equally so, and no other factor is"
        yield Cure("moments", title, lines)
