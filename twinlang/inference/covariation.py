"""What traits have in common: their correlations divided by kind, and common against specific variance."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from sympy import Add, Expr, S

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.paths import PathVariable, paths_of
from twinlang.algebra.quantities import MIXED, covariances
from twinlang.arrays import Floats
from twinlang.inference.estimands import Estimands
from twinlang.inference.people import Average, GroupAndMember
from twinlang.inference.quantity import Quantity

TOTAL, COMMON, SPECIFIC = "total", "common", "specific"


def _part_of_correlation(average: Average, row: int, theta: Floats) -> Floats:
    moments = average(theta)
    return moments[row] / np.sqrt(moments[-2] * moments[-1])


def _ratio(average: Average, row: int, whole: int, theta: Floats) -> Floats:
    moments = average(theta)
    return moments[row] / moments[whole]


class Covariation(Estimands):
    """Of the variables that are linear in the factors. Covariances are averaged over the people, then divided."""

    def _linear(self) -> list[str]:
        families = self._structure.families
        return [
            name
            for name in self.kinds
            if all(families[g].is_linear(families[g].solved[Column(name, member)]) for g, member in self._parts)
        ]

    def _covariances(self, place: GroupAndMember, first: str, second: str, kinds: list[str]) -> tuple[Expr, ...]:
        """The total, each kind's, and the two variances."""
        own, family = self._parts[place], self._structure.families[place[0]]
        by_kind = {kind: own.covariances.get((kind, first, second), S.Zero) for kind in kinds}
        if MIXED in kinds:
            whole = covariances(family, [family.solved[Column(name, place[1])] for name in (first, second)])[0, 1]
            by_kind[MIXED] = whole - Add(*by_kind.values())
        return Add(*by_kind.values()), *by_kind.values(), own.totals[first], own.totals[second]

    def phenotypic(self) -> Iterator[tuple[Quantity, Quantity]]:
        """Each correlation, then each kind's part of it; and the same as proportions of the correlation."""
        for first, second in combinations(self._linear(), 2):
            by_place = {place: self._covariances(place, first, second, self.kinds[first]) for place in self._parts}
            average = self._people.average(by_place)
            for row, kind in enumerate([TOTAL, *self.kinds[first]]):
                if average and any(own[row] != 0 for own in by_place.values()):
                    key, largest = (first, second, kind), 1.0 if self._is_proper else np.inf
                    is_all = all(own[row] == own[0] for own in by_place.values())
                    yield (
                        Quantity(key, partial(_part_of_correlation, average, row), average.involved, -largest, largest),
                        Quantity(key, partial(_ratio, average, row, 0), [] if is_all else average.involved),
                    )

    def _reach(self, traits: list[str]) -> dict[str, set[str]]:
        """The traits that each factor acts on."""
        reach: dict[str, set[str]] = {}
        for (group, member), name in ((place, name) for place in self._parts for name in traits):
            solved = self._structure.families[group].solved[Column(name, member)]
            for score in self._structure.symbols.find([solved], Score).values():
                reach.setdefault(score.factor, set()).add(name)
        return reach

    def common_and_specific(self) -> Iterator[Quantity]:
        """Shares from the factors that reach several traits, and from those that reach one.

        Only a model in which every trait has both sorts, uncorrelated, is a pathway model. Its latent traits have
        common shares alone.
        """
        spec, traits, paths = self._model.spec, self._linear(), paths_of(self._structure)
        reach = self._reach(traits) if len(traits) > 1 and not spec.parental else {}
        common = {factor for factor, reached in reach.items() if len(reached) > 1}
        specific = reach.keys() - common
        has_both = all(
            {name for factor in sort for name in reach[factor]} == set(traits) for sort in (common, specific)
        )
        if not (reach and has_both) or any(len(pair) > 1 and pair & specific for pair in spec.covariances):
            return
        for name in (name for name, kind in paths.composites.items() if not kind):
            if all(self._factors_of(place, Score(name, place[1])) <= common for place in self._parts):
                yield from self._shares_from(name, {COMMON: common})
        for name in traits:
            yield from self._shares_from(name, {COMMON: common, SPECIFIC: specific})

    def _factors_of(self, place: GroupAndMember, variable: PathVariable) -> set[str]:
        whole = paths_of(self._structure).in_factors(place[0], variable)
        return {score.factor for score in self._structure.symbols.find([whole], Score).values()}

    def _shares_from(self, name: str, sorts: dict[str, set[str]]) -> Iterator[Quantity]:
        spec, paths = self._model.spec, paths_of(self._structure)
        rows = [(sort, kind) for sort in sorts for kind in dict.fromkeys(spec.factors.values())]
        by_place = {}
        for group, member in self._parts:
            variable = (Column if name in spec.observed else Score)(name, member)
            whole, family = paths.in_factors(group, variable), self._structure.families[group]
            scores = self._structure.symbols.find([whole], Score)
            only = {
                sort: whole.xreplace({symbol: S.Zero for symbol, score in scores.items() if score.factor not in kept})
                for sort, kept in sorts.items()
            }
            parts = [covariances(family, [only[sort]], kind)[0, 0] for sort, kind in rows]
            by_place[group, member] = (*parts, Add(*parts))
        average, limits = self._people.average(by_place), (0.0, 1.0) if self._is_proper else ()
        for row, (sort, kind) in enumerate(rows):
            if average and any(own[row] != 0 for own in by_place.values()):
                yield Quantity((name, sort, kind), partial(_ratio, average, row, -1), average.involved, *limits)
