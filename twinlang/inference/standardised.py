"""Paths as they would be if every factor, composite and trait had variance 1, and the factors' correlations.

A path from X to Y is multiplied by sd(X) / sd(Y) (Wright 1934). As with the shares, the variances are those that remain
given the covariates. Each level has rows of its own, and a continuous moderator is at its mean. A variable that is not
linear in the factors has no such paths.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from sympy import Expr, S

from twinlang.algebra.atoms import Column, Datum, Match, Score, data_behind
from twinlang.algebra.paths import PathVariable, paths_of
from twinlang.algebra.quantities import covariances
from twinlang.arrays import Floats
from twinlang.inference.estimands import ByPlace, Estimands
from twinlang.inference.people import Average, GroupAndMember, Whom
from twinlang.inference.quantity import Quantity

KEYS = ["group", "member", "level", "relation", "source", "target"]
PATH, CORRELATION = "path", "correlation"


class Arrow(NamedTuple):
    """As its target's owner sees it."""

    relation: str
    source: str
    source_member: int | None
    """None for the owner."""
    target: str


class StandardisedPath(NamedTuple):
    arrow: Arrow
    whom: Whom
    levels: dict[str, str | float]
    """The labels of `whom.levels`."""
    quantity: Quantity


def name_of(variable: PathVariable) -> str:
    return variable.factor if isinstance(variable, Score) else variable.name


def _path(average: Average, row: int, theta: Floats) -> Floats:
    weight, source_variance, target_variance = average(theta)[row : row + 3]
    return weight * np.sqrt(source_variance / target_variance)


def _correlation(average: Average, row: int, theta: Floats) -> Floats:
    covariance, first_variance, second_variance = average(theta)[row : row + 3]
    return covariance / np.sqrt(first_variance * second_variance)


class Standardised(Estimands):
    def _arrows(self, place: GroupAndMember) -> Iterator[tuple[Arrow, tuple[Expr, Expr, Expr]]]:
        """Each with its weight or covariance, and the variances at its two ends."""
        (group, member), spec, paths = place, self._model.spec, paths_of(self._structure)
        family, factors = self._structure.families[group], []
        targets: list[PathVariable] = [Score(name, member) for name in paths.composites]
        for target in [*targets, *(Column(name, member) for name in spec.observed)]:
            arriving = {s: w[group] for s, w in paths.to(name_of(target), member).items() if w[group] != 0}
            sources = [source for source in arriving if isinstance(source, Score | Column)]
            if not all(family.is_linear(paths.in_factors(group, each)) for each in (target, *sources)):
                continue
            for source in sources:
                ends = paths.variance(group, source), paths.variance(group, target)
                owner = None if source.member == member else source.member
                yield Arrow(PATH, name_of(source), owner, name_of(target)), (arriving[source], *ends)
                factors += [name_of(source)] * (name_of(source) in spec.factors)
        for first, second in combinations([name for name in spec.factors if name in factors], 2):
            if frozenset([first, second]) in spec.covariances:
                matrix = covariances(family, [self._structure.symbols[Score(name, member)] for name in (first, second)])
                yield Arrow(CORRELATION, first, None, second), (matrix[0, 1], matrix[0, 0], matrix[1, 1])

    def _whoms(self, by_place: ByPlace) -> Iterator[Whom]:
        by_group, by_member = self._differs(by_place)
        found = self._structure.symbols.find([each for own in by_place.values() for each in own], Datum, Match)
        names = dict.fromkeys(datum.name for given in found.values() for datum in data_behind(given))  # type: ignore[arg-type]
        places = dict.fromkeys((g if by_group else None, m if by_member else None) for g, m in by_place)
        levels = self._combinations([name for name in names if self._people.is_categorical(name)])
        return (Whom(group, member, chosen) for (group, member), chosen in product(places, levels))

    def _is_bounded(self, arrow: Arrow, arrows: list[Arrow]) -> bool:
        """Whether it is a correlation, as a path is where the target's causes are independent."""
        spec, paths = self._model.spec, paths_of(self._structure)
        causes = [each for each in arrows if each.relation == PATH and each.target == arrow.target]
        behind = []
        for cause in causes:
            variable = Column if cause.source in spec.observed else Score
            wholes = [paths.in_factors(group, variable(cause.source, member)) for group, member in self._parts]
            behind.append({score.factor for score in self._structure.symbols.find(wholes, Score).values()})
        pairs = (frozenset(pair) for sets in combinations(behind, 2) for pair in product(*sets))
        is_independent = not spec.parental and all(len(pair) > 1 and pair not in spec.covariances for pair in pairs)
        return self._is_proper and (arrow.relation == CORRELATION or is_independent)

    def paths(self) -> Iterator[StandardisedPath]:
        """The arrows to one target are computed together, since they share its variance."""
        formulas = self._model.once(
            (Standardised, tuple(self._parts)), lambda: {place: dict(self._arrows(place)) for place in self._parts}
        )
        arrows = list(dict.fromkeys(arrow for own in formulas.values() for arrow in own))
        for subject in dict.fromkeys((arrow.relation, arrow.target) for arrow in arrows):
            arriving = [arrow for arrow in arrows if (arrow.relation, arrow.target) == subject]
            by_place = {
                place: tuple(each for arrow in arriving for each in own.get(arrow, (S.Zero, S.One, S.One)))
                for place, own in formulas.items()
            }
            for whom in self._whoms(by_place):
                places = [p for p in formulas if whom.group in (None, p[0]) and whom.member in (None, p[1])]
                average = self._people.average(by_place, whom)
                for at, arrow in enumerate(arriving):
                    if average and any(arrow in formulas[place] for place in places):
                        yield self._row(arrow, whom, average, 3 * at, self._is_bounded(arrow, arrows))

    def _row(self, arrow: Arrow, whom: Whom, average: Average, row: int, is_bounded: bool) -> StandardisedPath:
        spec = self._model.spec
        levels = {name: self._people.label(name, value) for name, value in whom.levels.items()}
        key = (
            None if whom.group is None else spec.groups[whom.group],
            None if whom.member is None else spec.members[whom.member],
            level_words(levels) or None,
            arrow.relation,
            arrow.source + ("" if arrow.source_member is None else f"[{spec.members[arrow.source_member]}]"),
            arrow.target,
        )
        function, largest = _path if arrow.relation == PATH else _correlation, 1.0 if is_bounded else np.inf
        quantity = Quantity(key, partial(function, average, row), average.involved, -largest, largest)
        return StandardisedPath(arrow, whom, levels, quantity)


def level_words(levels: dict[str, str | float]) -> str:
    return ", ".join(f"{name} = {x if isinstance(x, str) else format(x, 'g')}" for name, x in levels.items())
