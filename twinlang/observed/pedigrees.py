"""Raw data whose pedigree came with them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.data.pedigree_people import PedigreePeople
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.observed.raw import RawData
from twinlang.observed.usable import usable
from twinlang.pedigree.by_size import RelativeSets, relative_sets
from twinlang.pedigree.census import KINDS, MEASURES_NEEDED, UNRELATED, kinds_of_pairs, take_census
from twinlang.pedigree.kinship import UNKNOWN


class PedigreeData(RawData):
    def __init__(self, people: PedigreePeople) -> None:
        super().__init__(people)
        self.people = people
        self._relatives: dict[tuple[frozenset[str], bool], list[RelativeSets]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return PedigreeData, (self.people,)

    def group_sizes(self, groups: int) -> Floats:
        return np.array([1.0 + self.people.sampled.family.max(initial=-1)])

    def relatives(self, model: Compiled, whole_families: bool = False) -> list[RelativeSets]:
        """With the measures that this model uses."""
        key = frozenset([*MEASURES_NEEDED, *_measures(model).values()]), whole_families
        if key not in self._relatives:
            self._relatives[key] = relative_sets(self.people.sampled, *key)
        return self._relatives[key]

    def usable_by(self, model: Compiled) -> PedigreeData:
        """The account then counts the pairs among those who are left."""
        people = usable(model, self.people)
        assert isinstance(people, PedigreePeople)
        result = PedigreeData(people)
        census = take_census(result.relatives(model))
        result.account = replace(people.account, pairs=census.pairs, inbred=census.inbred)
        if census.inbred and "both_alleles" in _measures(model).values():
            result.warnings += (
                f"{census.inbred:,} people are inbred. For them the chance of sharing both alleles is the usual "
                "approximation, and dominance has no effect on the mean.",
            )
        return result

    def with_a_relative(self, model: Compiled) -> Families:
        """Each person with one relative, as a family of two. It is the same relative for every model.

        The rarer a kind of pair, the likelier it is chosen, so that every kind that the data hold is present.
        """
        relatives, random, count = self.relatives(model), np.random.default_rng(0), len(self.people)
        kinds = [kinds_of_pairs(sets) for sets in relatives]
        totals = np.sum([np.bincount(each.ravel(), minlength=UNRELATED + 1) for each in kinds], axis=0)
        relative, measures = np.full(count, UNKNOWN), {name: np.zeros(count) for name in _measures(model)}
        for sets, own in zip(relatives, kinds, strict=True):
            if own.size:
                first, second = np.triu_indices(sets.people.shape[1], 1)
                lots = np.full(sets.measures["inherited"].shape, np.inf)
                lots[:, first, second] = lots[:, second, first] = random.exponential(totals[own])
                chosen = lots.argmin(2)
                relative[sets.people] = np.take_along_axis(sets.people, chosen, 1)
                for name, measure in _measures(model).items():
                    measures[name][sets.people] = np.take_along_axis(sets.measures[measure], chosen[..., None], 2)[
                        ..., 0
                    ]
        personal = {name: own[0] for name, own in self.people.values.items() if name not in MEASURE_COVARIATES}
        values = {name: np.array([own, np.append(own, np.nan)[relative]]) for name, own in personal.items()}
        values |= {name: own[None] for name, own in measures.items()}
        return Families(self.people.group, values, self.people.levels, self.people.input_rows)

    def shortcomings(self, model: Compiled) -> Iterator[str]:
        pairs = take_census(self.relatives(model)).pairs
        present = [kind for kind in KINDS if pairs[kind]]
        yield f"their only relatives are {', '.join(present)}" if present else "no two people with data are related"
        for name in model.structure.covariates:
            values = self.people.values[name][0]
            if name not in MEASURE_COVARIATES and np.nanmin(values) == np.nanmax(values):
                yield f"{name} is constant"


def _measures(model: Compiled) -> dict[str, str]:
    """Those that the model uses, by their names as covariates."""
    used = {each.name for each in model.structure.inputs if isinstance(each, Datum)}
    return {name: measure for name, measure in MEASURE_COVARIATES.items() if name in used}
