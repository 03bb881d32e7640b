"""The measures of a pedigree, from which a model defines its kinds of relatedness with `pedigree(...)`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinlang.arrays import Bools, Floats, Ints

UNKNOWN = -1
"""In place of a parent who is not in the pedigree."""


@dataclass(frozen=True)
class Kinship:
    """Pedigrees of one size. Each field is pedigrees by people, and holds places within the same pedigree.

    Parents come before their children. Each measure is pedigrees by people by people.
    """

    father: Ints
    mother: Ints
    first_twin: Ints
    """The first person who is genetically identical to this one: for most, the person themself."""
    rearing_father: Ints
    rearing_mother: Ints

    @cached_property
    def _padded(self) -> Floats:
        """`inherited`, with a last row and column of zeros for `UNKNOWN` to point at."""
        count, size = self.father.shape
        result, each = np.zeros((count, size + 1, size + 1)), np.arange(count)
        for person in range(size):
            twin = self.first_twin[:, person]
            is_copy = twin != person
            father = np.where(is_copy, twin, self.father[:, person])
            mother = np.where(is_copy, twin, self.mother[:, person])
            row = (result[each, father, :person] + result[each, mother, :person]) / 2
            result[:, person, :person] = row
            result[:, :person, person] = row
            between_parents = result[each, father, mother]
            result[:, person, person] = np.where(is_copy, between_parents, 1 + between_parents / 2)
        return result

    @property
    def inherited(self) -> Floats:
        """Twice the kinship coefficient, with 1 plus the inbreeding coefficient on the diagonal.

        This is the numerator relationship matrix, by the tabular method (Lynch and Walsh 1998, chapter 26).
        """
        return self._padded[:, :-1, :-1]

    @property
    def both_alleles(self) -> Floats:
        """The coefficient of fraternity (Lynch and Walsh 1998, chapter 7), exact unless one of a pair is inbred."""
        each = np.arange(len(self.father))[:, None, None]

        def between(one: Ints, other: Ints) -> Floats:
            return self._padded[each, one[:, :, None], other[:, None, :]]

        alike = between(self.father, self.father) * between(self.mother, self.mother)
        crossed = between(self.father, self.mother)
        return np.where(self._is_identical, 1.0, (alike + crossed * crossed.mT) / 4)

    @property
    def _is_identical(self) -> Bools:
        return self.first_twin[:, :, None] == self.first_twin[:, None, :]

    @property
    def identical(self) -> Floats:
        return 1.0 * self._is_identical

    @property
    def same_mother(self) -> Floats:
        return self._same(self.rearing_mother)

    @property
    def same_father(self) -> Floats:
        return self._same(self.rearing_father)

    def _same(self, parent: Ints) -> Floats:
        """Identical twins have one parent, even where nobody knows who it is."""
        equal = parent[:, :, None] == parent[:, None, :]
        return 1.0 * (equal & ((parent != UNKNOWN)[:, :, None] | self._is_identical))

    def measure(self, name: str) -> Floats:
        return getattr(self, name)
