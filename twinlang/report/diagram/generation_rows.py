"""Who stands where in the picture of a pedigree: a row for each generation, with mates side by side."""

from __future__ import annotations

from collections.abc import Sequence

from twinlang.language.pedigree import Pedigree


def generation_rows(pedigrees: Sequence[Pedigree]) -> tuple[tuple[int, ...], ...]:
    """One arrangement for all the groups' pedigrees, which have the same people."""
    people = range(len(pedigrees[0].people))
    couples = list(dict.fromkeys(couple for pedigree in pedigrees for couple in pedigree.couples))
    parents = {person: parents_of(pedigrees, person) for person in people}
    level = dict.fromkeys(people, 0)
    for _ in people:  # enough rounds for any depth, and an end where the groups contradict each other
        for person in people:
            level[person] = max([level[person], *(level[parent] + 1 for parent in parents[person])])
        for founder in (person for person in people if not parents[person]):
            mates = [level[mate] for couple in couples if founder in couple for mate in couple]
            above = min((level[child] - 1 for child in people if founder in parents[child]), default=0)
            level[founder] = max([level[founder], above, *mates])
    rows: list[tuple[int, ...]] = []
    for depth in sorted(set(level.values())):
        place = {person: at for row in rows for at, person in enumerate(row)}
        own = [person for person in people if level[person] == depth]
        born = [person for person in own if parents[person]]
        born.sort(key=lambda person: sum(place.get(parent, 0) for parent in parents[person]) / len(parents[person]))
        rows.append(_with_mates(born, own, couples))
    return tuple(rows)


def parents_of(pedigrees: Sequence[Pedigree], person: int) -> set[int]:
    """By birth or by adoption, in any group."""
    return {parent for each in pedigrees for parent in (*each.parents.get(person, ()), *each.rearing.get(person, ()))}


def _with_mates(born: list[int], everyone: list[int], couples: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """A founder joins on whichever side of their mate is free, and the first of several siblings has theirs outside."""
    row = list(born)
    pairs = [couple for couple in couples if set(couple) <= set(everyone)]
    for father, mother in pairs:
        if father not in row and mother not in row:
            row += [father, mother]
        elif father not in row or mother not in row:
            placed, joining = (father, mother) if father in row else (mother, father)
            at = row.index(placed)
            is_taken = at + 1 < len(row) and any({placed, row[at + 1]} == set(pair) for pair in pairs)
            row.insert(at if is_taken or (at == 0 and len(born) > 1) else at + 1, joining)
    return (*row, *(person for person in everyone if person not in row))
