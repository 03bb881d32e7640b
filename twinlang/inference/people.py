"""Averages over the people in a fit, as functions of the parameters.

Where 60% are women, the additive variance is 0.6 a_f^2 + 0.4 a_m^2. Putting 0.4 in the place of `(sex == "male")` would
give (0.6 a_f + 0.4 a_m)^2, or worse, and the answer would depend on how the model is written. So a formula is evaluated
for each *stratum* of people who are alike in group, role and levels, and the results are averaged. A continuous
moderator is held at its mean among the people.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sympy import Expr

from twinlang.algebra.atoms import Datum, Input, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Formulas
from twinlang.arrays import Bools, Floats
from twinlang.observed.group_data import runs
from twinlang.observed.interface import Observed
from twinlang.observed.units import Units

GroupAndMember: TypeAlias = tuple[int, int]
"""A group, and a member who stands for all those that the model treats alike."""

_MOST_LEVELS = 32
"""A number that is only compared, and has more values than this, is not worth a row for each."""


class _Stratified(NamedTuple):
    formulas: Formulas
    inputs: Mapping[Input, Any]
    weights: Floats


class Average:
    """Of several formulas at once. The parameters may be complex, and may have further axes."""

    def __init__(self, parts: Sequence[_Stratified]) -> None:
        self._parts = parts
        self.involved = sorted({index for part in parts for index in part.formulas.involved})

    @classmethod
    def of(cls, formulas: Formulas) -> Average:
        """Formulas that are the same for everyone."""
        return cls([_Stratified(formulas, {}, np.ones(1))])

    def __call__(self, theta: Floats) -> Floats:
        shape, total = theta.shape[1:], 0.0
        for formulas, inputs, weights in self._parts:
            if len(weights) == 1:
                total = total + weights[0] * formulas(theta, inputs, shape)
            else:
                total = total + formulas(theta[..., None], inputs, (*shape, len(weights))) @ weights
        return np.asarray(total)


@dataclass(frozen=True)
class Whom:
    """Some of the people, or all of them."""

    group: int | None = None
    member: int | None = None
    levels: Mapping[str, float] = field(default_factory=dict)
    """Only those with these values of their own."""
    values: Mapping[str, float] = field(default_factory=dict)
    """Continuous moderators, set to these values in place of their means."""


EVERYONE = Whom()


class _Strata(NamedTuple):
    data: dict[Datum, Floats]
    counts: Floats


class People:
    """Those with at least one observed value in the fit."""

    def __init__(self, model: Compiled, observed: Observed, units: Units) -> None:
        self._model, self._observed, self._units = model, observed, units
        self._strata: dict[tuple[GroupAndMember, tuple[Datum, ...]], _Strata] = {}
        self._values: dict[str, Floats] = {}
        self._means: dict[str, float] = {}

    @cached_property
    def _present(self) -> Bools:
        values = self._observed.families.values
        return np.any([~np.isnan(values[name]) for name in self._model.spec.observed], axis=0)

    @cached_property
    def places(self) -> list[GroupAndMember]:
        """Those that have people."""
        groups, members = range(len(self._model.spec.groups)), dict.fromkeys(self._model.structure.alike)
        places = [(group, member) for group in groups for member in members]
        return [place for place in places if self._stratify(place, ()).counts.sum() > 0]

    def _own(self, name: str) -> tuple[Floats, Floats]:
        """The people's known values, and their weights."""
        families = self._observed.families
        values, weights = np.broadcast_arrays(families.values[name], families.weight_of(), self._present)[:2]
        known = self._present & ~np.isnan(values)
        return values[known], weights[known]

    def values_of(self, name: str) -> Floats:
        """The distinct ones, in order."""
        if name not in self._values:
            self._values[name] = np.unique(self._own(name)[0])
        return self._values[name]

    def _mean(self, name: str) -> float:
        if name not in self._means:
            values, weights = self._own(name)
            self._means[name] = float(values @ weights / weights.sum())
        return self._means[name]

    def is_categorical(self, name: str) -> bool:
        """A number with two values is an indicator, and one that is only compared is a code."""
        if name not in self._model.spec.covariates:
            return False
        is_code = all(each.name != name for each in self._model.structure.inputs if isinstance(each, Datum))
        return name in self._units.levels or len(self.values_of(name)) <= (_MOST_LEVELS if is_code else 2)

    def label(self, name: str, value: float) -> str | float:
        return self._units.levels[name][int(value)] if name in self._units.levels else float(value)

    def _stratify(self, place: GroupAndMember, data: tuple[Datum, ...]) -> _Strata:
        """The people at a place, counted by their values of `data`. Those for whom one is unknown are left out."""
        if (place, data) not in self._strata:
            self._strata[place, data] = self._count(place, data)
        return self._strata[place, data]

    def _count(self, place: GroupAndMember, data: tuple[Datum, ...]) -> _Strata:
        group, first = place
        members = [member for member, label in enumerate(self._model.structure.alike) if label == first]
        if not self._observed.has_families:
            return _Strata({}, self._observed.group_sizes(len(self._model.spec.groups))[[group]] * len(members))
        families, columns = self._observed.families, []
        for member in members:
            which, traded = self._present[member] & (families.group == group), {first: member, member: first}
            rows = [families.values[datum.name][traded.get(datum.member, datum.member), which] for datum in data]
            columns.append(np.array([*rows, families.weight_of(which)]))
        table = np.concatenate(columns, axis=1)
        table = table[:, ~np.isnan(table).any(0)]
        if not (data and table.size):
            return _Strata(dict.fromkeys(data, np.zeros(1)), table[-1].sum(keepdims=True))
        order, starts = runs(table[:-1])
        return _Strata(
            dict(zip(data, table[:-1, order[starts]], strict=True)), np.add.reduceat(table[-1, order], starts)
        )

    def _own_datum(self, name: str, member: int) -> Datum:
        return Datum(name, -1 if self._model.spec.covariates[name].per_family else member)

    def _part(self, formulas: Formulas, place: GroupAndMember, whom: Whom) -> _Stratified:
        compared = {datum for given in formulas.inputs if isinstance(given, Match) for datum in data_behind(given)}
        plain = [given for given in formulas.inputs if isinstance(given, Datum)]
        chosen = {self._own_datum(name, place[1]): value for name, value in whom.levels.items()}
        discrete = compared | {datum for datum in plain if self.is_categorical(datum.name)} | chosen.keys()
        strata = self._stratify(place, tuple(sorted(discrete)))
        kept = strata.counts > 0
        for datum, value in chosen.items():
            kept &= strata.data[datum] == value
        weights = strata.counts[kept]
        data: dict[Datum, Any] = {datum: values[kept] for datum, values in strata.data.items()}
        data |= {datum: np.full(len(weights), whom.values[datum.name]) for datum in data if datum.name in whom.values}
        inputs = self._units.inputs([given for given in formulas.inputs if given not in plain], data)
        for datum in plain:
            is_continuous = not self.is_categorical(datum.name)
            inputs[datum] = (
                np.float64(whom.values.get(datum.name, self._mean(datum.name))) if is_continuous else data[datum]
            )
        if len(weights) == 1:
            inputs = {given: np.ravel(value)[0] for given, value in inputs.items()}
        return _Stratified(formulas, inputs, weights)

    def average(
        self, by_place: Mapping[GroupAndMember, tuple[Expr, ...]], whom: Whom = EVERYONE, cse: bool = False
    ) -> Average | None:
        """`by_place` has each place's own formulas for the same things. None where no one is meant."""
        model, steady, parts = self._model, dict[Formulas, float](), []
        for place in self.places:
            if whom.group in (None, place[0]) and whom.member in (None, place[1]):
                expressions = by_place[place]
                formulas = model.once((Average, expressions), lambda own=expressions: model.formulas(own, cse))  # type: ignore[misc]
                part = self._part(formulas, place, whom)
                if formulas.inputs:
                    parts.append(part)
                else:
                    steady[formulas] = steady.get(formulas, 0.0) + part.weights.sum()
        parts += [_Stratified(formulas, {}, np.array([count])) for formulas, count in steady.items()]
        parts = [part for part in parts if part.weights.sum() > 0]
        total = sum(part.weights.sum() for part in parts)
        return Average([part._replace(weights=part.weights / total) for part in parts]) if parts else None
