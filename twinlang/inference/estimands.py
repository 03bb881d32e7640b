"""Everything that a fit reports with an interval: parameters, shares and correlations, overall and where they vary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from sympy import Add, Expr, S

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.exchange import traded
from twinlang.algebra.proper import is_always_proper
from twinlang.algebra.quantities import REMAINDERS, same_function
from twinlang.arrays import Floats
from twinlang.inference.people import EVERYONE, Average, GroupAndMember, People, Whom
from twinlang.inference.quantity import Quantity

_FEW = 7
"""A number with no more values than this is shown at each of them."""
_NO_SHARE = 1e-7
"""A share below this is a path that the optimiser has brought to zero."""
_MOST_CURVES = 32
"""Combinations of levels for which a table has rows of its own."""

ByPlace = Mapping[GroupAndMember, tuple[Expr, ...]]


class Setting(NamedTuple):
    """Where a row of a table applies. Whatever makes no difference is None."""

    group: str | None
    member: str | None
    level: str | None
    """The levels of further covariates, as in `sex = male`."""
    moderator: str | None
    value: Any


def _of_parameters(
    model: Compiled, name: str, expression: Expr, lowest: float = -np.inf, highest: float = np.inf
) -> Quantity:
    formulas = model.once((_of_parameters, expression), lambda: model.formulas([expression]))
    return Quantity(
        (name,), partial(_combined, Average.of(formulas), itemgetter(0)), formulas.involved, lowest, highest
    )


def parameters(model: Compiled) -> list[Quantity]:
    result = []
    for index, (name, expression) in enumerate(zip(model.names, model.declared.expressions, strict=True)):
        limits = model.lower[index], model.upper[index]
        if expression.is_Symbol:
            result.append(Quantity((name,), itemgetter(index), [index], *limits))
        else:
            result.append(_of_parameters(model, name, expression, *limits))
    return result


def _combined(average: Average, combine: Callable[[Floats], Floats], theta: Floats) -> Floats:
    return combine(average(theta))


def _share(rows: Sequence[int], variances: Floats) -> Floats:
    """The last of the variances is the total."""
    return sum(variances[row] for row in rows) / variances[-1]


def _correlation(moments: Floats) -> Floats:
    covariance, first_variance, second_variance, _, _ = moments
    return covariance / np.sqrt(first_variance * second_variance)


def _both_vary(average: Average, theta: Floats) -> bool:
    _, first_variance, second_variance, first_total, second_total = average(theta)
    return bool(min(first_variance / first_total, second_variance / second_total) > _NO_SHARE)


class Estimands:
    def __init__(self, model: Compiled, people: People) -> None:
        self._model, self._people, self._structure = model, people, model.structure
        self._parts = {place: model.structure.decompositions[place] for place in people.places}
        self._is_proper = model.once(is_always_proper, lambda: is_always_proper(model))

    @cached_property
    def kinds(self) -> dict[str, list[str]]:
        """For each variable whose variance has a formula everywhere."""
        parts = self._parts.values()
        return {
            name: list(dict.fromkeys(kind for each in parts for kind in each.variances[name]))
            for name in self._model.spec.observed
            if all(name in each.variances for each in parts)
        }

    def _variances(self, variable: str) -> ByPlace:
        """Each kind's, then the total."""
        return {
            place: (*(S(each.variances[variable].get(k, 0)) for k in self.kinds[variable]), each.totals[variable])
            for place, each in self._parts.items()
        }

    def _averaged_variances(self, variable: str, whom: Whom) -> Average | None:
        is_conditional = any(variable in each.given for each in self._parts.values())
        return self._people.average(self._variances(variable), whom, cse=is_conditional)

    def _share(self, key: tuple[Any, ...], variable: str, kinds: Sequence[str], average: Average) -> Quantity:
        rows, formulas = [self.kinds[variable].index(kind) for kind in kinds], self._variances(variable).values()
        sums = [(Add(*(each[row] for row in rows)), each[-1]) for each in formulas]
        is_constant = all(part == 0 for part, _ in sums) or all(part == total for part, total in sums)
        is_proportion = self._is_proper and REMAINDERS.isdisjoint(kinds)
        limits = (0.0, 1.0 if REMAINDERS.isdisjoint(self.kinds[variable]) else np.inf) if is_proportion else ()
        function = partial(_combined, average, partial(_share, rows))
        return Quantity(key, function, [] if is_constant else average.involved, *limits)

    @cached_property
    def shares(self) -> list[Quantity]:
        """Each kind's variance averaged over the people, then divided by the total."""
        return [
            self._share((variable, kind), variable, [kind], average)
            for variable, kinds in self.kinds.items()
            if (average := self._averaged_variances(variable, EVERYONE))
            for kind in kinds
        ]

    def _share_that_is(self, expression: Expr) -> tuple[str, str] | None:
        """The variable and kind whose share is this formula for everyone."""
        for variable, kinds in self.kinds.items():
            formulas = set(self._variances(variable).values())
            if all(each[-1].free_symbols == expression.free_symbols for each in formulas):
                for row, kind in enumerate(kinds):
                    if all(same_function(each[row] / each[-1], expression) for each in formulas):
                        return variable, kind
        return None

    @cached_property
    def derived(self) -> list[Quantity]:
        """One that is a share, as h2 usually is, is that share under another name, with its range and its interval."""
        model, result = self._model, []
        for name, expression in model.structure.derived.items():
            key = model.once((Estimands, expression, *self._parts), partial(self._share_that_is, expression))
            share = next((each for each in self.shares if each.key == key), None) if key else None
            result.append(replace(share, key=(name,)) if share else _of_parameters(model, name, expression))
        return result

    @cached_property
    def broad_shares(self) -> list[Quantity]:
        """The sum of the shares of the kinds that identical members share and others do not: broad heritability.

        Data that divide it poorly may still determine it well. It is left out where a `derive` line already gives it.
        """
        result, derived_values = [], self._structure.derived.values()
        for variable, kinds in self.kinds.items():
            formulas = list(self._variances(variable).values())
            present = [kind for row, kind in enumerate(kinds) if any(each[row] != 0 for each in formulas)]
            genetic = [kind for kind in present if kind in self._structure.possible.genetic_kinds]
            average = self._averaged_variances(variable, EVERYONE) if len(genetic) > 1 else None
            if average:
                sums = {Add(*(each[kinds.index(kind)] for kind in genetic)) / each[-1] for each in formulas}
                if not any(all(same_function(own, other) for own in sums) for other in derived_values):
                    result.append(self._share((variable, " + ".join(genetic)), variable, genetic, average))
        return result

    def _correlation_formulas(self) -> dict[tuple[str, str, str], ByPlace]:
        """By kind and pair of variables: the covariance, the two variances of that kind, and the two totals."""
        parts = self._parts.items()
        return {
            (kind, first, second): {
                place: (
                    each.covariances.get((kind, first, second), S.Zero),
                    each.variances[first][kind],
                    each.variances[second][kind],
                    each.totals[first],
                    each.totals[second],
                )
                for place, each in parts
            }
            for kind, first, second in dict.fromkeys(key for _, each in parts for key in each.covariances)
            if first in self.kinds and second in self.kinds
        }

    def _correlation(self, key: tuple[Any, ...], by_place: ByPlace, average: Average) -> Quantity:
        is_constant = all(covariance == 0 for covariance, *_ in by_place.values())
        largest = 1.0 if self._is_proper else np.inf
        function, involved = partial(_combined, average, _correlation), [] if is_constant else average.involved
        variances = tuple(partial(_combined, average, itemgetter(row)) for row in (1, 2))
        return Quantity(key, function, involved, -largest, largest, partial(_both_vary, average), variances)

    @cached_property
    def correlations(self) -> list[Quantity]:
        """The covariance averaged over the people, over the root of the two averaged variances."""
        return [
            self._correlation(key, by_place, average)
            for key, by_place in self._correlation_formulas().items()
            if (average := self._people.average(by_place))
        ]

    def _differs(self, by_place: ByPlace) -> tuple[bool, bool]:
        """By group, and by member."""
        symbols = self._structure.symbols
        own = {place: [traded(symbols, each, 0, place[1]) for each in formulas] for place, formulas in by_place.items()}

        def differs(axis: int) -> bool:
            first: dict[int, list[Expr]] = {}
            pairs = ((first.setdefault(place[1 - axis], formulas), formulas) for place, formulas in own.items())
            return any(not all(map(same_function, one, other)) for one, other in pairs)

        return differs(0), differs(1)

    def _grid(self, name: str, points: int) -> Floats:
        values = self._people.values_of(name)
        return values if len(values) <= _FEW else np.linspace(values[0], values[-1], points)

    def _combinations(self, names: Sequence[str]) -> list[dict[str, float]]:
        levels = [self._people.values_of(name) for name in names]
        if prod(map(len, levels)) > _MOST_CURVES:
            return []
        return [dict(zip(names, chosen, strict=True)) for chosen in product(*levels)]

    def _settings(self, by_place: ByPlace, points: int, may_average: bool = True) -> Iterator[tuple[Setting, Whom]]:
        """Each group, member, level and moderator value that these formulas differ by. None if they never do.

        A covariate's level is averaged over the other covariates' levels, unless that is ruled out, as for a path.
        """
        spec, people = self._model.spec, self._people
        key = (Estimands._differs, tuple(by_place.items()))
        by_group, by_member = self._model.once(key, lambda: self._differs(by_place))
        found = self._structure.symbols.find([each for own in by_place.values() for each in own], Datum, Match)
        names = dict.fromkeys(datum.name for given in found.values() for datum in data_behind(given))  # type: ignore[arg-type]
        categorical = [name for name in names if people.is_categorical(name)]
        continuous = [name for name in names if name not in categorical]

        rows: list[tuple[dict[str, float], str | None, float]] = []
        for name in categorical if may_average else () if continuous else categorical[:1]:
            for others in [{}] if may_average else self._combinations(categorical[1:]):
                rows += [(others, name, value) for value in people.values_of(name)]
        for name in continuous:
            for others in self._combinations(categorical) or [{}] * may_average:
                rows += [(others, name, value) for value in self._grid(name, points)]
        if not names and (by_group or by_member):
            rows.append(({}, None, 0.0))

        places = dict.fromkeys((g if by_group else None, m if by_member else None) for g, m in by_place)
        for (group, member), (others, moderator, value) in product(places, rows):
            labels = {name: people.label(name, each) for name, each in others.items()}
            setting = Setting(
                None if group is None else spec.groups[group],
                None if member is None else spec.members[member],
                ", ".join(f"{n} = {x if isinstance(x, str) else format(x, 'g')}" for n, x in labels.items()) or None,
                moderator,
                None if moderator is None else people.label(moderator, value),
            )
            own = {} if moderator is None else {moderator: value}
            yield (
                setting,
                Whom(group, member, others | own) if moderator in categorical else Whom(group, member, others, own),
            )

    def is_on_a_curve(self, moderator: str | None) -> bool:
        return moderator is not None and not self._people.is_categorical(moderator)

    def shares_by(self, points: int) -> Iterator[tuple[Quantity, Quantity, Quantity]]:
        """A share, its variance and the total, keyed by variable, setting and kind."""
        for variable, kinds in self.kinds.items():
            for setting, whom in self._settings(self._variances(variable), points):
                average = self._averaged_variances(variable, whom)
                for row, kind in enumerate(kinds) if average else ():
                    assert average is not None
                    key = (variable, *setting, kind)
                    share = self._share(key, variable, [kind], average)
                    part = Quantity(key, partial(_combined, average, itemgetter(row)), average.involved, share.lowest)
                    yield share, part, Quantity(key, partial(_combined, average, itemgetter(-1)), average.involved, 0.0)

    def correlations_by(self, points: int) -> Iterator[Quantity]:
        """Keyed by setting, kind and pair of variables."""
        for key, by_place in self._correlation_formulas().items():
            own_kind = {place: formulas[:3] for place, formulas in by_place.items()}
            for setting, whom in self._settings(own_kind, points):
                if average := self._people.average(by_place, whom):
                    yield self._correlation((*setting, *key), by_place, average)

    def paths_by(self, points: int) -> Iterator[Quantity]:
        """Each path that changes with the data, as written, keyed by variable, setting and factor."""
        loadings = {place: self._structure.loadings[place] for place in self._parts}
        for variable, factor in dict.fromkeys(key for each in loadings.values() for key in each):
            by_place = {place: (each.get((variable, factor), S.Zero),) for place, each in loadings.items()}
            for setting, whom in self._settings(by_place, points, may_average=False):
                if setting.moderator and (average := self._people.average(by_place, whom)):
                    function = partial(_combined, average, itemgetter(0))
                    yield Quantity((variable, *setting, factor), function, average.involved)
