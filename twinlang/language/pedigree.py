"""The pedigree of one group's families, as a checked model holds it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression
from twinlang.language.traversal import with_children

Couple: TypeAlias = tuple[int, int]
"""A father and a mother."""

ROLES = ("father", "mother")
MEASURES = ("inherited", "both_alleles", "identical", "same_mother", "same_father")
"""What `pedigree(...)` can ask for."""

MEASURE_COVARIATES = {f"pedigree({name})": name for name in MEASURES}
"""Where the pedigree is in the data, the model describes one pair of relatives, and these are the pair's covariates."""


@dataclass(frozen=True)
class Pedigree:
    """People are numbered as in `people`: the members, and then those who are not observed."""

    people: tuple[str, ...]
    order: tuple[int, ...]
    """Everyone, with parents before their children."""
    parents: Mapping[int, Couple]
    """By birth, of all but the founders."""
    rearing: Mapping[int, Couple]
    """The adoptive parents, or else those by birth."""
    couples: tuple[Couple, ...]
    """All mates, with or without children."""
    first_twin: Mapping[int, int]
    """For everyone, the first in `order` who is genetically identical to them."""

    @cached_property
    def _measures(self) -> dict[str, list[list[float]]]:
        import numpy as np

        from twinlang.pedigree.kinship import UNKNOWN, Kinship

        place = {person: at for at, person in enumerate(self.order)}

        def places(couples: Mapping[int, Couple], role: int) -> np.ndarray:
            return np.array([[place[couples[each][role]] if each in couples else UNKNOWN for each in self.order]])

        twins = np.array([[place[self.first_twin[person]] for person in self.order]])
        kinship = Kinship(
            places(self.parents, 0), places(self.parents, 1), twins, places(self.rearing, 0), places(self.rearing, 1)
        )
        back = np.argsort(self.order)
        return {name: kinship.measure(name)[0][np.ix_(back, back)].tolist() for name in MEASURES}

    def measure(self, name: str, first: int, second: int) -> Fraction:
        """Exact, since each is a sum of powers of a half."""
        return Fraction(self._measures[name][first][second])

    def for_pair(self, node: Expression, first: int, second: int) -> Expression:
        """A relatedness with this pair's numbers in place of each `pedigree(...)`."""
        if isinstance(node, ex.Measure):
            return ex.Number(node.span, self.measure(node.name, first, second))
        return with_children(node, lambda child: self.for_pair(child, first, second))
