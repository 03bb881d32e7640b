"""From sets of relatives and a model's terms to the arrays of `kinship_objective`.

The model is compiled for one pair of relatives, whose measures of the pedigree are covariates. The first person's own
block of that covariance matrix gives a pedigree's diagonal, and the block between the two gives all the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from twinlang.algebra.atoms import FAMILY, Column, Datum
from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.estimators.kinship_objective import PedigreeStack
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units
from twinlang.pedigree.by_size import RelativeSets

MAX_VALUES = 6000
"""People times traits in one pedigree. Its matrices then take about 2 GB."""

_ENTRIES = 100_000
"""Of the covariance matrices that are handled together, so that they stay in the processor's cache."""
_ROTATED = 7
"""From this size on, few pedigrees share a shape, and rotating saves more than sharing does."""


class StackMaker:
    """`people` has one person as the first member of each family."""

    def __init__(self, layout: GroupLayout, people: Families, units: Units) -> None:
        self._layout, self._units = layout, units
        own = [at for at, column in enumerate(layout.columns) if column.member == 0]
        other = [layout.columns.index(Column(layout.columns[at].name, 1)) for at in own]
        self.columns = [layout.columns[at] for at in own]
        data = GroupData.of(people, np.arange(len(people)), self.columns, (layout.mean, layout.covariance), units)
        self._values, self._seen = data.values, data.seen
        self._covariates = {d.name: data.data[d] for d in layout.covariance.depends_on if d.member == 0}

        mean = layout.mean.slots[own]
        used = [0, *(1 + np.flatnonzero(mean[:, 1:].any(0)))]
        as_first = {datum: data.data.get(Datum(datum.name, 0), values) for datum, values in data.data.items()}
        self._terms = replace(data, data=as_first).fixed_terms(layout.mean, units)[used].T
        within, between = layout.covariance.slots[np.ix_(own, own)], layout.covariance.slots[np.ix_(own, other)]
        self._within, self._between = (np.flatnonzero(each.any((0, 1))) for each in (within, between))
        covariance = np.concatenate([within[..., self._within], between[..., self._between]], axis=2)
        self.slots = np.concatenate([mean[:, used], covariance.mT.reshape(len(own), -1)], axis=1)

    def stacks(self, relatives: list[RelativeSets]) -> list[PedigreeStack]:
        """Every row is a pedigree, or one person of a rotated pedigree."""
        largest = relatives[-1].people.shape[1]
        if largest * len(self.columns) > MAX_VALUES:
            raise DataError(
                f"One pedigree has {largest:,} people with {len(self.columns)} traits, and the limit is {MAX_VALUES:,} "
                "values. Model fewer traits at a time, or fit a part of it with --where."
            )
        plain, rotated = [], []
        for sets in relatives:
            for stack in self._of_one_size(sets):
                if self._can_rotate(stack):
                    rotated.append(_rotated(stack))
                else:
                    plain.append(stack)
        return [*plain, *_joined(rotated)]

    def _of_one_size(self, sets: RelativeSets) -> Iterator[PedigreeStack]:
        people = sets.people
        measures = {
            d: sets.measures[MEASURE_COVARIATES[d.name]]
            for d in self._layout.covariance.depends_on
            if d.member == FAMILY
        }
        seen = self._seen[:, people].transpose(1, 0, 2)
        shape = _equal_rows([seen, *measures.values(), *(values[people] for values in self._covariates.values())])
        order = np.argsort(shape, kind="stable")
        length = max(_ENTRIES // seen[0].size ** 2, 1)
        for some in _batches(order, shape[order], length):
            _, firsts, own_shape, counts = np.unique(
                shape[some], return_index=True, return_inverse=True, return_counts=True
            )
            examples = some[firsts]
            matrices = self._matrices(people[examples], {datum: values[examples] for datum, values in measures.items()})
            values = self._values[:, people[some]].transpose(1, 0, 2).copy()
            yield PedigreeStack(
                matrices, seen[examples], 1.0 * counts, own_shape, self._terms[people[some]], values, people[some, 0]
            )

    def _matrices(self, people: Ints, measures: Mapping[Datum, Floats]) -> Floats:
        terms, (shapes, size) = self._layout.covariance.terms, people.shape

        def evaluated(first: Ints, second: Ints, pairs: Mapping[Datum, Floats]) -> Floats:
            data = {datum: np.asarray(values, float) for datum, values in pairs.items()}
            for name, values in self._covariates.items():
                data |= {Datum(name, 0): values[first], Datum(name, 1): values[second]}
            grid = np.broadcast_shapes(first.shape, second.shape)
            return terms(np.zeros(0), self._units.inputs(terms.inputs, data), grid)

        between = evaluated(people[:, :, None], people[:, None], measures)[self._between]
        with_self = evaluated(people, people, dict.fromkeys(measures, np.ones(1)))
        result = np.zeros((shapes, len(self._within) + len(self._between), size, size))
        result[:, len(self._within) :] = between.swapaxes(0, 1)
        # A person's own variance has every measure at 1. What is left of a pair's term is then due to inbreeding.
        diagonals = np.concatenate([with_self[self._within], -with_self[self._between]])
        np.einsum("smii->smi", result)[...] += diagonals.swapaxes(0, 1)
        if not np.isfinite(result).all():
            raise DataError(
                "A log, root or division in a path or a relatedness is undefined for some people. Look for zero or "
                "negative values; recode them, or drop them with --where."
            )
        short = result.astype(np.float32)
        return short if size > _ROTATED and np.array_equal(short, result) else result

    def _can_rotate(self, stack: PedigreeStack) -> bool:
        has_two = self._within.tolist() == [0] and len(self._between) == 1
        return has_two and stack.seen.shape[2] >= _ROTATED and bool(stack.seen.all()) and stack.counts.mean() < _ROTATED


def _equal_rows(arrays: list[Floats]) -> Ints:
    """A number for each place on the first axis, the same where all the arrays agree."""
    rows = np.concatenate([np.ascontiguousarray(each).reshape(len(each), -1).view(np.uint8) for each in arrays], axis=1)
    return np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], return_inverse=True)[1]


def _batches(order: Ints, shape: Ints, length: int) -> list[Ints]:
    """Runs of about this many pedigrees that divide no shape."""
    starts = np.flatnonzero(np.diff(shape, prepend=-1))
    _, firsts = np.unique(starts // length, return_index=True)
    return np.split(order, starts[firsts[1:]])


def _rotated(stack: PedigreeStack) -> PedigreeStack:
    """Where there is the identity and one other matrix, its eigenvectors make the people independent.

    One decomposition then replaces an inversion at every step (Thompson and Shaw 1990).
    """
    strengths, axes = np.linalg.eigh(stack.matrices[:, 1].astype(float))
    axes, (_, traits, people) = stack.for_rows(axes), stack.values.shape
    strengths = stack.for_rows(strengths).ravel()
    matrices = np.column_stack([np.ones(len(strengths)), strengths])[..., None, None]
    terms = (axes.mT @ stack.terms).reshape(len(strengths), 1, -1)
    values = (stack.values @ axes).mT.reshape(len(strengths), traits, 1)
    everyone = np.arange(len(strengths))
    return PedigreeStack(
        matrices,
        np.ones(values.shape, bool),
        np.ones(len(everyone)),
        everyone,
        terms,
        values,
        stack.person.repeat(people),
    )


def _joined(rotated: list[PedigreeStack]) -> Iterator[PedigreeStack]:
    """Rotated people all have one size, so they need few stacks."""
    ends = np.cumsum([len(stack.shape) for stack in rotated]) // _ENTRIES
    for end in np.unique(ends):
        some = [vars(stack) for stack, own in zip(rotated, ends, strict=True) if own == end]
        joined = PedigreeStack(**{name: np.concatenate([each[name] for each in some]) for name in some[0]})
        yield replace(joined, shape=np.arange(len(joined.shape)))


def condensed(stack: PedigreeStack) -> PedigreeStack:
    """With the many pedigrees of a common shape replaced by a few rows with the same sums of squares and products."""
    width = stack.terms[0].size + stack.values[0].size
    common = np.flatnonzero(stack.counts > 2 * width)
    if not len(common):
        return stack
    rows = np.concatenate([each.reshape(len(each), -1) for each in (stack.terms, stack.values)], axis=1)
    kept, starts = np.ones(len(rows), dtype=bool), np.searchsorted(stack.shape, np.arange(len(stack.counts) + 1))
    for shape in common:
        start, end = starts[shape], starts[shape + 1]
        rows[start : start + width] = np.linalg.qr(rows[start:end], "r")
        kept[start + width : end] = False
    terms, values = np.split(rows[kept], [stack.terms[0].size], axis=1)
    return replace(
        stack,
        shape=stack.shape[kept],
        terms=terms.reshape(-1, *stack.terms.shape[1:]),
        values=values.reshape(-1, *stack.values.shape[1:]),
        person=stack.person[:0],
    )
