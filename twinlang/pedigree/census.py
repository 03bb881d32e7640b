"""How many pairs of each kind of relative the data hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Ints
from twinlang.pedigree.by_size import PARENT, RelativeSets

MEASURES_NEEDED = ("inherited", "identical", "same_mother", "same_father")

KINDS = (
    "identical twins",
    "parent and child",
    "full siblings",
    "maternal half siblings",
    "paternal half siblings",
    "other first-degree relatives",
    "other second-degree relatives",
    "third-degree relatives",
    "more distant relatives",
)
UNRELATED = len(KINDS)

_DEGREES = 2.0 ** -np.array([1.5, 2.5, 3.5])
"""The least `inherited` of each degree: halfway, on a log scale, to the next (Manichaikul et al. 2010)."""


def kinds_of_pairs(sets: RelativeSets) -> Ints:
    """Sets by pairs, in the order of `triu_indices`: a place in `KINDS`, or `UNRELATED`."""
    first, second = np.triu_indices(sets.people.shape[1], 1)
    inherited = sets.measures["inherited"][:, first, second]
    identical, parent, mother, father = (
        sets.measures[name][:, first, second] for name in ("identical", PARENT, "same_mother", "same_father")
    )
    degrees = [inherited >= least for least in _DEGREES]
    conditions = [identical, parent, mother & father, mother, father, *degrees, inherited > 0]
    return np.select(conditions, list(np.arange(len(KINDS), dtype=np.int8)), np.int8(UNRELATED))


@dataclass(frozen=True)
class Census:
    pairs: dict[str, int]
    """By kind, with those that the data lack."""
    inbred: int


def take_census(relatives: Sequence[RelativeSets]) -> Census:
    counts, inbred = np.zeros(UNRELATED + 1, dtype=int), 0
    for sets in relatives:
        counts += np.bincount(kinds_of_pairs(sets).ravel(), minlength=len(counts))
        inbred += int((sets.measures["inherited"].diagonal(axis1=1, axis2=2) > 1).sum())
    return Census(dict(zip(KINDS, counts[:UNRELATED].tolist(), strict=True)), inbred)
