"""A model whose paths differ by level gets a panel for each level, in which every comparison has become 0 or 1.

Where relatedness depends on whether twins share a level, as in qualitative sex limitation, unlike pairs get one too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

from sympy import Expr

from twinlang.algebra.atoms import FAMILY, Column, Datum, Match, Score, data_behind
from twinlang.algebra.paths import PathTerm, paths_of
from twinlang.algebra.possible import Level, Unnamed
from twinlang.algebra.structure import Structure
from twinlang.report.figures import printable

MOST_PANELS = 8
"""With more, the labels keep their comparisons."""


@dataclass(frozen=True)
class Panel:
    title: str
    groups: tuple[int, ...]
    """Those in which such a family can occur."""
    levels: Mapping[Datum, Level] = field(default_factory=dict)
    is_mixed: bool = False

    def applied(self, structure: Structure, formula: Expr) -> Expr:
        matches = structure.symbols.find([formula], Match) if self.levels else {}
        settled = {s: match for s, match in matches.items() if all(each in self.levels for each in data_behind(match))}
        family = structure.families[self.groups[0]]
        return formula.xreplace(structure.possible.outcomes(settled, dict(self.levels), family)) if settled else formula


def whole(structure: Structure) -> Panel:
    return Panel("", tuple(range(len(structure.families))))


def panels_of(structure: Structure) -> list[Panel]:
    spec, levels = structure.spec, structure.possible.levels
    relatedness = [row.formula for table in structure.tables for row in table if row.element.role == "relatedness"]
    names = _compared(structure, [*_varying(structure), *relatedness])
    options = [levels[name] if levels[name] != (Unnamed(0), Unnamed(1)) else levels[name][:1] for name in names]
    if not names or len(list(zip(product(*options), range(MOST_PANELS + 1), strict=False))) > MOST_PANELS:
        return [whole(structure)]
    people = [dict(zip(names, chosen, strict=True)) for chosen in product(*options)]
    families = [[person] * len(spec.members) for person in people]
    for name in _compared(structure, relatedness):
        if len(spec.members) != 2:
            return [whole(structure)]
        families += [] if spec.covariates[name].per_family else _unlike_pairs(name, levels[name], people, structure)
    panels = [panel for family in families if (panel := _panel(structure, family)).groups]
    return panels if 1 < len(panels) <= MOST_PANELS else [whole(structure)]


def _varying(structure: Structure) -> Iterator[Expr]:
    """All but the intercepts, whose differences by level are paths from boxes."""
    paths, spec = paths_of(structure), structure.spec
    for name, member in product([*spec.observed, *paths.composites], range(len(spec.members))):
        for source, weights in paths.to(name, member).items():
            yield from weights if isinstance(source, Score | Column) else ()
            yield from weights if isinstance(source, PathTerm) and source.has_factors else ()
    yield from (
        row.formula for table in structure.tables for row in table if row.element.role in ("variance", "covariance")
    )


def _compared(structure: Structure, formulas: Sequence[Expr]) -> list[str]:
    found = {each.name for match in structure.symbols.find(formulas, Match).values() for each in data_behind(match)}
    return [name for name in structure.possible.levels if name in found]


def _unlike_pairs(
    name: str, levels: Sequence[Level], people: Sequence[dict[str, Level]], structure: Structure
) -> list[list[dict[str, Level]]]:
    pairs = list(combinations(levels, 2))
    pairs += [pair[::-1] for pair in pairs if structure.alike != (0, 0)]
    references = [person for person in people if person[name] == levels[0]]
    return [[person | {name: level} for level in pair] for person in references for pair in pairs]


def _panel(structure: Structure, family: Sequence[Mapping[str, Level]]) -> Panel:
    spec, possible = structure.spec, structure.possible
    levels = {
        Datum(name, FAMILY if spec.covariates[name].per_family else member): level
        for member, person in enumerate(family)
        for name, level in person.items()
    }
    groups = tuple(
        group
        for group, each in enumerate(structure.families)
        if all(
            family[member][name] == family[first][name]
            for name in family[0]
            for member, first in enumerate(possible.sharing(name, each))
        )
    )
    titles = [_title(name, [person[name] for person in family], possible.levels[name]) for name in family[0]]
    return Panel(printable("; ".join(titles)), groups, levels, is_mixed=family[0] != family[-1])


def _title(name: str, held: Sequence[Level], levels: Sequence[Level]) -> str:
    distinct = list(dict.fromkeys(held))
    named = [str(level) for level in levels if not isinstance(level, Unnamed)]
    if not named:
        return f"{'same' if len(distinct) == 1 else 'different'} {name}"
    other = f"not {named[0]}" if len(named) == 1 else "other"
    return f"{name}: " + " and ".join(other if isinstance(level, Unnamed) else str(level) for level in distinct)
