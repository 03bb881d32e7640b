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

from twinlang.algebra.structure import Structure
from twinlang.language.expressions import Choice, Number
from twinlang.language.spec import ONLY_GROUP, UNRELATED, Spec
from twinlang.language.traversal import walk
from twinlang.teaching.expectations import readable

_MOST_COLUMNS = 6

Lacking = Literal["genes", "home", "one kind"]


@dataclass(frozen=True)
class Cure:
    kind: Literal["fix", "relative", "indicator", "moments"]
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


def _without(values: Mapping[str, list[Expr]]) -> dict[tuple[str, ...], Lacking]:
    """Sets of kinds that a new relative might not share. A kind that is 1 wherever it is known is a home."""
    shared = [kind for kind, each in values.items() if any(value != 0 for value in each)]
    home = tuple(kind for kind in shared if {value for value in values[kind] if value.is_number} == {1})
    genes = tuple(kind for kind in shared if kind not in home)
    sets: dict[tuple[str, ...], Lacking] = {genes: "genes", home: "home"}
    for kind in shared:
        sets.setdefault((kind,), "one kind")
    return {kinds: lacking for kinds, lacking in sets.items() if kinds}


def _in_all_cases(structure: Structure, values: Mapping[str, list[Expr]]) -> dict[str, list[Expr]]:
    """With each outcome of the comparisons, such as that for pairs of one sex and that for the others."""
    possible = structure.possible
    return {
        kind: [
            value.xreplace(case)
            for family in structure.families
            for case in possible.cases(each, family)
            for value in each
        ]
        for kind, each in values.items()
    }


def _written(structure: Structure, value: Expr) -> str:
    """As a model file has it, with members by name."""
    members = structure.spec.members
    text = str(readable(structure.families[0], value)).replace("**", "^")
    return re.sub(r'"[^"]*"|\[(\d+)\]', lambda at: f"[{members[int(at[1]) - 1]}]" if at[1] else at[0], text)


def _with_short_names(spec: Spec, lines: list[str]) -> tuple[str, ...]:
    """A comparison of two members is written once, on a `let` line."""
    for match in {each[0]: each for each in re.finditer(r"\((\w+)\[\w+\] == \1\[\w+\]\)", "\n".join(lines))}.values():
        name = unused_name(spec, f"same_{match[1]}")
        lines = [f"let {name} = {match[0]}", *(line.replace(match[0], name) for line in lines)]
    return tuple(lines)


def _goes_by_group(spec: Spec, kind: str) -> bool:
    given = spec.relatedness[kind]
    roots = [*([given.general] if given.general else []), *given.pairs.values(), *spec.definitions.values()]
    return any(isinstance(node, Choice) and node.by == "group" for node in walk(*roots))


def new_groups(structure: Structure) -> Iterator[Cure]:
    """Pairs like those of the first group, or else of the last, but for some kinds."""
    spec, values = structure.spec, _relatedness(structure)
    if len(spec.members) != 2:
        return
    old = [unused_name(spec, "Together")] if spec.groups == (ONLY_GROUP,) else list(spec.groups)
    for kinds, lacking in _without(_in_all_cases(structure, values)).items():
        for like in dict.fromkeys([0] if lacking == "genes" else [0, len(old) - 1]):
            pairs = "pairs" if len(old) == 1 else f"{old[like]} pairs"
            stem, title = {
                "genes": ("Adopted", "Add adoptees: unrelated children reared together"),
                "home": ("Apart" if len(old) == 1 else f"{old[like]}_apart", f"Add {pairs} reared apart"),
                "one kind": ("New", f"Add a group like the {pairs}, but with no {kinds[0]} relatedness"),
            }[lacking]
            groups = [*old, unused_name(spec, stem)]
            lines = [f"groups {', '.join(groups)}"]
            for kind, each in values.items():
                texts = [_written(structure, value) for value in (*each, S.Zero if kind in kinds else each[like])]
                if len(set(texts)) > 1:
                    choice = ", ".join(f"{group}: {text}" for group, text in zip(groups, texts, strict=True))
                    lines.append(f"relatedness {kind} = {{{choice}}}")
                elif _goes_by_group(spec, kind):
                    lines.append(f"relatedness {kind} = {texts[0]}")
            yield Cure("relative", title, _with_short_names(spec, lines))


def new_members(structure: Structure) -> Iterator[Cure]:
    """One more person in each family, who is no closer to anyone than the most distant relatives so far."""
    spec, values = structure.spec, _in_all_cases(structure, _relatedness(structure))
    known = {kind: [value for value in each if value.is_number] for kind, each in values.items()}
    if not values or not all(known.values()):
        return
    least = {kind: min((value for value in each if value != 0), default=S.Zero) for kind, each in known.items()}
    sorts: dict[tuple[str, ...], tuple[str, str]] = {(): ("sib", "Add a sibling to each family")}
    for kinds, lacking in _without(values).items():
        sorts[kinds] = {
            "genes": ("adoptee", "Add an adoptee to each family: an unrelated child reared with the others"),
            "home": ("sib_apart", "Add a sibling who was reared apart"),
            "one kind": ("relative", f"Add a member who has no {kinds[0]} relatedness to the others"),
        }[lacking]
    for kinds, (stem, title) in sorts.items():
        name = unused_name(spec, stem)
        wanted = least | dict.fromkeys(kinds, S.Zero)
        lines = [
            f"relatedness {kind}({member}, {name}) = {value}"
            for kind, value in wanted.items()
            if not (isinstance(general := spec.relatedness[kind].general, Number) and general.value == value)
            for member in spec.members
        ]
        yield Cure("relative", title, (f"members {', '.join(spec.members)}, {name}", *lines))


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
