"""The sampled people of a lineage in sets of relatives, with sets of one size stacked for array operations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.errors import DataError
from twinlang.pedigree.kinship import UNKNOWN, Kinship
from twinlang.pedigree.lineage import MAX_PEOPLE, Sampled

PARENT = "parent_and_child"
"""Beside the measures that a model can use: whether one of a pair is the other's parent."""

_ENTRIES = 1_000_000
"""Of the kinship matrices that are built together."""
_GROWTH = 1.25
"""Pedigrees are padded to a power of this, so that a few passes serve every size."""


@dataclass(frozen=True)
class RelativeSets:
    """Sets of equally many people. Nobody in a set is related to anybody outside it."""

    people: Ints
    """Sets by people: places among the sampled."""
    measures: Mapping[str, Floats | Bools]
    """Each is sets by people by people, in the smallest type that holds it exactly."""


def relative_sets(sampled: Sampled, measures: Collection[str], whole_families: bool) -> list[RelativeSets]:
    """One for each size, with `PARENT` and the `measures`, which must include `inherited`.

    People who are linked only by descendants without data are unrelated. They are set apart, unless `whole_families`
    are asked for.
    """
    lineage = sampled.lineage
    if np.bincount(sampled.people).max(initial=0) > 1:
        raise DataError("The people of a pedigree cannot be resampled one by one.")
    is_needed = lineage.with_ancestors(sampled.people)
    people = np.flatnonzero(is_needed)
    part = (lineage.family if whole_families else lineage.parts(is_needed))[people]
    order = np.lexsort([people, lineage.generation[people], part])
    people, (_, starts, sizes) = people[order], np.unique(part[order], return_index=True, return_counts=True)
    if sizes.max(initial=0) > MAX_PEOPLE:
        raise DataError(
            f"One pedigree connects {sizes.max():,} people, counting those with data and their ancestors, and the "
            f"limit is {MAX_PEOPLE:,}. Fit a part of it with --where, or cut it by emptying the parents of its "
            "earliest generations."
        )
    # Both have a last place for `UNKNOWN`, which also stands for the people who pad a pedigree.
    place, number = np.full(len(lineage) + 1, UNKNOWN), np.full(len(lineage) + 1, UNKNOWN)
    place[people] = np.arange(len(people)) - np.repeat(starts, sizes)
    number[sampled.people] = np.arange(len(sampled.people))
    padded = np.minimum(np.ceil(_GROWTH ** np.ceil(np.log(sizes) / np.log(_GROWTH))), sizes.max(initial=0))
    by_size = defaultdict(list)
    for size in np.unique(padded).astype(int):
        own, seats = np.flatnonzero(padded == size), np.arange(size)
        for some in np.array_split(own, min(len(own), 1 + len(own) * size**2 // _ENTRIES)):
            is_filled = seats < sizes[some, None]
            grid = np.where(is_filled, people[np.where(is_filled, starts[some, None] + seats, 0)], UNKNOWN)
            father, mother = (
                np.where(is_filled, place[each[grid]], UNKNOWN) for each in (lineage.father, lineage.mother)
            )
            kinship = Kinship(
                father, mother, np.where(is_filled, place[lineage.first_twin[grid]], seats), father, mother
            )
            for sets in _sampled_only(kinship, number[grid], measures):
                by_size[sets.people.shape[1]].append(sets)
    return [_joined(each) for _, each in sorted(by_size.items())]


def _sampled_only(kinship: Kinship, numbers: Ints, names: Collection[str]) -> Iterator[RelativeSets]:
    is_child = np.any([each[:, :, None] == np.arange(numbers.shape[1]) for each in (kinship.father, kinship.mother)], 0)
    measures = {name: _compact(kinship.measure(name)) for name in names} | {PARENT: is_child | is_child.mT}
    is_sampled = numbers != UNKNOWN
    seats, counts = _usual_order(kinship.inherited, is_child, is_sampled), is_sampled.sum(1)
    for count in np.unique(counts):
        which = np.flatnonzero(counts == count)
        own = seats[which, :count]
        pairs = which[:, None, None], own[:, :, None], own[:, None, :]
        yield RelativeSets(numbers[which[:, None], own], {name: values[pairs] for name, values in measures.items()})


def _usual_order(inherited: Floats, is_child: Bools, is_sampled: Bools) -> Ints:
    """The sampled first, sorted by how they stand to the others.

    Families of one shape then mostly get the same matrix, whatever the order of the rows, and can share the work.
    """
    closeness = (inherited + 2 * is_child) * is_sampled[:, None]
    standing = (closeness * closeness).sum(2)
    return np.lexsort([(closeness @ standing[..., None])[..., 0], standing, ~is_sampled])


def _compact(measure: Floats) -> Floats | Bools:
    for kind in (bool, np.float32):
        if np.array_equal(measure.astype(kind), measure):
            return measure.astype(kind)
    return measure


def _joined(parts: list[RelativeSets]) -> RelativeSets:
    measures = {name: np.concatenate([part.measures[name] for part in parts]) for name in parts[0].measures}
    return RelativeSets(np.concatenate([part.people for part in parts]), measures)
