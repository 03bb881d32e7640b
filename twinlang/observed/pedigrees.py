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
from twinlang.pedigree.batches import RelativeSets, relative_sets
from twinlang.pedigree.census import KINDS, MEASURES_NEEDED, UNRELATED, kinds_of_pairs, take_census

_PAIRS, _OF_EACH_KIND = 200, 12
"""How many pairs stand for the data when models are matched: so many in proportion, and at least so many of a kind."""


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

    def some_pairs(self, model: Compiled) -> Families:
        """Pairs of every kind that the data hold, as families of two. They are the same pairs for every model."""
        relatives, random = self.relatives(model), np.random.default_rng(0)
        kinds = [kinds_of_pairs(sets) for sets in relatives]
        totals = np.sum([np.bincount(each.ravel(), minlength=UNRELATED + 1) for each in kinds], axis=0)
        chances = np.maximum(_PAIRS / max(np.sum(totals[:UNRELATED]), 1), _OF_EACH_KIND / np.maximum(totals, 1))
        chances[UNRELATED] = _OF_EACH_KIND / max(totals[UNRELATED], 1)
        firsts, seconds, measures = [], [], {name: list[Floats]() for name in _measures(model)}
        for sets, own in zip(relatives, kinds, strict=True):
            which, pair = (random.random(own.shape) < chances[own]).nonzero()
            first, second = (each[pair] for each in np.triu_indices(sets.people.shape[1], 1))
            firsts.append(sets.people[which, first])
            seconds.append(sets.people[which, second])
            for name, measure in _measures(model).items():
                measures[name].append(sets.measures[measure][which, first, second].astype(float))
        pairs, others = (self.people.take(np.concatenate(each)) for each in (firsts, seconds))
        values = {
            name: np.concatenate([own[:1], others.values[name][:1]])[: len(own)] for name, own in pairs.values.items()
        }
        values |= {name: np.concatenate(parts)[None] for name, parts in measures.items()}
        return Families(pairs.group, values, pairs.levels, pairs.input_rows)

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
