"""Everyone in a register, with their parents, and the parts into which they fall."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.pedigree.kinship import UNKNOWN

MAX_PEOPLE = 3000
"""In one pedigree. Its covariance matrix is dense, so time grows with the cube of this."""


@dataclass(frozen=True)
class Lineage:
    """People are numbered from 0. Each array has a place for each."""

    father: Ints
    mother: Ints
    first_twin: Ints
    """The first person who is genetically identical to this one: for most, the person themself."""

    def __len__(self) -> int:
        return len(self.father)

    @cached_property
    def generation(self) -> Ints:
        """0 for a founder. `UNKNOWN` below a circle of descent, or below more than `MAX_PEOPLE` generations."""
        result = np.append(np.full(len(self), UNKNOWN), 0)  # an unknown parent, at the end, holds nobody up
        waiting = np.arange(len(self))
        for depth in range(MAX_PEOPLE):
            is_ready = (result[self.father[waiting]] != UNKNOWN) & (result[self.mother[waiting]] != UNKNOWN)
            if not is_ready.any():
                break
            result[waiting[is_ready]] = depth
            waiting = waiting[~is_ready]
        return result[:-1]

    def circle_above(self, person: int) -> list[int]:
        """People who are their own ancestors, each the child of the next, from one who has no generation."""
        path: dict[int, None] = {}
        while person not in path:
            path[person] = None
            parents = (int(self.father[person]), int(self.mother[person]))
            stuck = [parent for parent in parents if parent != UNKNOWN and self.generation[parent] == UNKNOWN]
            if not stuck:
                return []
            person = stuck[0]
        people = list(path)
        return people[people.index(person) :]

    @cached_property
    def family(self) -> Ints:
        """A number for each connected part."""
        return self.parts(np.ones(len(self), dtype=bool))

    def parts(self, present: Bools) -> Ints:
        """A number for each part that is connected by way of these people, who must include their own parents."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        people = np.tile(np.flatnonzero(present), 3)
        others = np.concatenate([each[present] for each in (self.father, self.mother, self.first_twin)])
        is_link = others != UNKNOWN
        links = coo_array((np.ones(is_link.sum(), bool), (people[is_link], others[is_link])), (len(self), len(self)))
        return connected_components(links, directed=False)[1]

    def with_ancestors(self, people: Ints) -> Bools:
        """These people, and all who are needed to say how they are related."""
        found = np.zeros(len(self) + 1, dtype=bool)
        found[UNKNOWN] = True
        while len(people):
            found[people] = True
            linked = np.concatenate([self.father[people], self.mother[people], self.first_twin[people]])
            people = np.unique(linked[~found[linked]])
        return found[:-1]


@dataclass(frozen=True)
class Sampled:
    """The people of a lineage who have data."""

    lineage: Lineage
    people: Ints

    def take(self, which: Ints | Bools) -> Sampled:
        return Sampled(self.lineage, self.people[which])

    @cached_property
    def family(self) -> Ints:
        """For each, a number from 0 that they share with all who are connected to them."""
        return np.unique(self.lineage.family[self.people], return_inverse=True)[1]
