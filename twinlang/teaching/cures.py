"""Lines that make a model identified. Each proposal is compiled, and kept only if its rank is full."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from sympy import Add, S, Symbol

from twinlang.algebra.structure import Structure
from twinlang.errors import TwinlangError
from twinlang.identification.counts import checked_form
from twinlang.identification.rank import verdict
from twinlang.language.load import extend_spec
from twinlang.teaching.more_relatives import more_relatives
from twinlang.teaching.proposals import Cure, listed, more_moments, new_groups, new_members
from twinlang.teaching.surface import Surface, independent
from twinlang.teaching.textbook_cures import textbook_fixes, third_indicators

_SMALL, _LARGE = 40, 150
"""Numbers of parameters, above which fewer proposals are tried."""


@dataclass(frozen=True)
class Cures:
    found: tuple[Cure, ...]
    cut_short: bool
    """Whether the model's size left some sorts of cure untried."""


def cures(surface: Surface) -> Cures:
    structure, size = surface.model.structure, surface.size
    costly = size > _SMALL or surface.is_costly
    tries, wanted = (2, 1) if size > _LARGE else (3, 2) if costly else (8, 3)
    taught = _verified(structure, textbook_fixes(surface), tries, wanted) if surface.points else []
    others = (cure for cure in _fixes(surface) if all(cure.lines != each.lines for each in taught))
    found = taught + _verified(structure, others, tries, max(wanted - 2 * len(taught), 0))
    found += [] if costly else _verified(structure, third_indicators(structure.spec), tries, 1)
    if any(pedigree.couples for pedigree in structure.spec.pedigrees.values()):
        found += _verified(structure, more_relatives(structure.spec), 5, wanted)
    elif not structure.spec.pedigree_in_data:  # which is judged on every kind of relative already
        relatives = _verified(structure, new_groups(structure), tries, min(wanted, 2))
        found += relatives or ([] if costly else _verified(structure, new_members(structure), tries, 1))
    if not (costly or structure.spec.pedigree_in_data):
        found += _verified(structure, more_moments(structure), tries, 2)
    return Cures(tuple(found), costly)


def _verified(structure: Structure, proposals: Iterable[Cure], tries: int, wanted: int) -> list[Cure]:
    return list(islice((cure for cure in islice(proposals, tries) if _identifies(structure, cure)), wanted))


def cured_structure(structure: Structure, cure: Cure) -> Structure:
    return structure.once(
        (cured_structure, cure), lambda: Structure(extend_spec(structure.spec, ["\n".join(cure.lines)]))
    )


def _identifies(structure: Structure, cure: Cure) -> bool:
    try:
        cured = cured_structure(structure, cure)
        return not _adds_a_copy(structure, cured) and verdict(checked_form(cured)).identified
    except TwinlangError:
        return False


def _adds_a_copy(structure: Structure, cured: Structure) -> bool:
    """Whether a new member would be identical to another. Nobody can go out and find one for every family."""
    new = range(len(structure.spec.members), len(cured.spec.members))
    return any(cured.possible.identical(family)[member] != member for family in cured.families for member in new)


def _fixes(surface: Surface) -> Iterator[Cure]:
    if not surface.points:
        return
    wholesale = [*_equal_shapes(surface), *_dropped_kinds(surface)]
    yield from wholesale
    firsts = _in_order(surface)[: 8 if surface.lacking == 1 else 1]
    found = [cure for first in firsts if (cure := _constants(surface, first))]
    fresh = [cure for cure in found if all(cure.lines != other.lines for other in wholesale)]
    yield from sorted(fresh, key=lambda cure: not all(line.endswith(" = 0") for line in cure.lines))


def _in_order(surface: Surface) -> list[int]:
    """The declared parameters that are undetermined: regression paths first, intercepts last, and otherwise the
    last declared first, since a model is written with what matters most at the front."""
    model = surface.model
    alone = {term for value in model.structure.families[0].equations.values() for term in Add.make_args(value)}
    in_means = {s for part, value in model.elements.with_formulas() if part.role == "mean" for s in value.free_symbols}
    declared = [index for index in reversed(surface.loose) if index < len(model.spec.parameters)]
    return sorted(declared, key=lambda index: (model.theta[index] in alone, model.theta[index] not in in_means))


def _fix_line(surface: Surface, indices: Iterable[int], value: object) -> str:
    return f"fix {', '.join(surface.model.names[index] for index in sorted(indices))} = {value}"


def _at(surface: Surface, values: dict[int, float]) -> int | None:
    """How many blind directions are left with these parameters fixed. None if the values are impossible."""
    start = surface.points[0][0].copy()
    start[list(values)] = list(values.values())
    theta = surface.settle(start, list(values))
    null = None if theta is None else surface.blind(theta, list(values))
    return None if null is None else null.shape[1]


def _constants(surface: Surface, first: int) -> Cure | None:
    """Fixes parameters one after another, each at 0 if that removes a blind direction and otherwise at 1."""
    fixed: dict[int, float] = {}
    order = [first, *(index for index in _in_order(surface) if index != first)]
    for index in order[: 1 if surface.lacking == 1 else _SMALL if surface.size <= _LARGE else 0]:
        for value in (0, 1, round(float(surface.points[0][0][index]), 1)):
            if _at(surface, fixed | {index: value}) == surface.lacking - len(fixed) - 1:
                fixed[index] = value
                break
        if len(fixed) == surface.lacking:
            groups = {value: [at for at in fixed if fixed[at] == value] for value in fixed.values()}
            lines = tuple(_fix_line(surface, indices, f"{value:g}") for value, indices in groups.items())
            names = listed([surface.model.names[at] for at in sorted(fixed)])
            return Cure("fix", f"{'Choose a value for' if any(fixed.values()) else 'Leave out'} {names}", lines)
    return None


def _owned(surface: Surface, factors: Sequence[str], roles: Sequence[str] | None = None) -> list[int]:
    """The parameters that belong to these factors' parts of the model, and to no other part."""
    model, inside, outside = surface.model, set[Symbol](), set[Symbol]()
    for part, value in model.elements.with_formulas():
        own = set(part.factors) & set(factors) and (roles is None or part.role in roles)
        (inside if own else outside).update(value.free_symbols)
    return [index for index, symbol in enumerate(model.theta) if symbol in inside and symbol not in outside]


def _dropped_kinds(surface: Surface) -> Iterator[Cure]:
    model, factors = surface.model, surface.model.spec.factors
    for kind in reversed(dict.fromkeys(factors.values())):
        owned = _owned(surface, [name for name in factors if factors[name] == kind])
        zeros = {model.theta[index]: S.Zero for index in owned}
        variances = [
            each[kind] for parts in model.structure.decompositions.values() for each in parts.variances.values()
        ]
        gone = variances and all(S(variance).xreplace(zeros) == 0 for variance in variances)
        if gone and owned and set(owned) <= set(surface.loose) and _at(surface, dict.fromkeys(owned, 0)) == 0:
            yield Cure("fix", f"Leave out the {kind} variance", (_fix_line(surface, owned, 0),))


def _equal_shapes(surface: Surface) -> Iterator[Cure]:
    """Sets undetermined skewnesses equal to one that the data determine."""
    shapes = _owned(surface, list(surface.model.spec.factors), ["shape"])
    loose, null = [index for index in shapes if index in surface.loose], surface.points[0][1]
    for anchor in [index for index in shapes if index not in loose][:1]:
        choices = islice(combinations(loose, surface.lacking), 8)
        for chosen in islice((c for c in choices if len(independent(null, c)) == len(c)), 2):
            names = listed([surface.model.names[index] for index in (*chosen, anchor)])
            yield Cure(
                "fix", f"Assume that {names} are equal", (_fix_line(surface, chosen, surface.model.names[anchor]),)
            )
