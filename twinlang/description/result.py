"""The tables of a description."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from twinlang.arrays import Floats
from twinlang.description import trait_statistics
from twinlang.description.assumptions import Test, continuous_tests, ordinal_tests
from twinlang.description.correlations import Correlation, in_classes, pearson, polychoric
from twinlang.description.residualising import adjusted, adjusted_polychoric, predictors
from twinlang.description.twin_pairs import Pairs

TABLES = (
    "counts",
    "distributions",
    "prevalences",
    "concordances",
    "twin_correlations",
    "cross_trait",
    "slopes",
    "tests",
)
WITHIN, ACROSS = "within person", "cross twin"


def _frame(rows: Iterable[Sequence[Any]], keys: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """Its index has its levels in the order of the rows, so that pandas takes it as sorted."""
    frame = pd.DataFrame(list(rows), columns=[*keys, *columns])
    codes, levels = zip(*(pd.factorize(frame[key]) for key in keys), strict=True)
    return frame[list(columns)].set_axis(pd.MultiIndex(levels, codes, names=list(keys)))


class DescriptionResult:
    """Each name in `TABLES` is a DataFrame."""

    def __init__(self, pairs: Pairs) -> None:
        families = pairs.families
        self.traits, self.adjusted_for = list(pairs.traits), list(pairs.covariates)
        self.levels = {name: own for name, own in families.levels.items() if name in self.traits}
        self.data, self.warnings = families.account, list(families.warnings)
        self.passed_over, self.notes = dict(pairs.passed_over), list(pairs.notes)
        self.n_families = len(families)
        members = {group: families.group == place for place, group in enumerate(pairs.groups)}
        self.groups = {group.name: group for group, own in members.items() if own.any()}
        self.families_by_group = {name: int(members[group].sum()) for name, group in self.groups.items()}

        def by_group(both: Floats) -> dict[str, Floats]:
            return {name: both.compress(members[group], axis=1) for name, group in self.groups.items()}

        self.values = {trait: by_group(families.values[trait]) for trait in self.traits}
        """By trait and group, with a row for each twin."""
        columns = predictors(families, self.adjusted_for)
        regressions = {
            trait: adjusted(trait, families.values[trait], columns, trait in self.levels)
            for trait in (self.traits if self.adjusted_for else ())
        }
        self.adjusted_values = self.values | {trait: by_group(each.values) for trait, each in regressions.items()}
        self._offsets = {t: by_group(each.offsets) for t, each in regressions.items() if each.offsets is not None}
        slopes = ((trait, *slope) for trait, each in regressions.items() for slope in each.slopes.items())
        self.slopes = _frame(slopes, ["trait", "covariate"], ["slope"])
        self._summarise(self.values)
        self._correlate(self.adjusted_values)
        keys = ["trait", Test._fields[0]]
        self.tests = _frame(self._tests(pairs.is_sex_adjusted), keys, Test._fields[1:]).astype({"df": "Int64"})
        if not pairs.ordered:
            self.notes.append(
                "Without --member-column the order of twins is arbitrary, so tests across twins say little."
            )

    def _summarise(self, values: dict[str, dict[str, Floats]]) -> None:
        each = [(trait, group, pairs) for trait, groups in values.items() for group, pairs in groups.items()]
        counts = ((trait, group, *trait_statistics.counts(pairs)) for trait, group, pairs in each)
        self.counts = _frame(counts, ["trait", "group"], trait_statistics.PairCounts._fields)
        moments = (
            (trait, group, twin, *trait_statistics.distribution(row))
            for trait, group, pairs in each
            if trait not in self.levels
            for twin, row in enumerate(pairs, 1)
        )
        self.distributions = _frame(moments, ["trait", "group", "twin"], trait_statistics.TraitDistribution._fields)
        keys = ["trait", "group", "category"]
        categories = [
            ((trait, group, label), pairs, k)
            for trait, group, pairs in each
            for k, label in enumerate(self.levels.get(trait, ()))
        ]
        shares = ((*key, *trait_statistics.prevalence(pairs, k)) for key, pairs, k in categories)
        self.prevalences = _frame(shares, keys, trait_statistics.Prevalence._fields)
        rates = ((*key, *trait_statistics.concordance(pairs, k)) for key, pairs, k in categories)
        self.concordances = _frame(rates, keys, trait_statistics.Concordance._fields)

    def _correlate(self, values: dict[str, dict[str, Floats]]) -> None:
        columns = [*Correlation._fields, "method"]
        twins = [
            (trait, group, *self._correlation([pairs], [self._offsets_of(trait, group)], is_ordinal))
            for trait, groups in values.items()
            for is_ordinal in [trait in self.levels]
            for group, pairs in groups.items()
        ]
        self.twin_correlations = _frame(twins, ["trait", "group"], columns)
        self.cross_trait = _frame(self._cross_trait(values), ["first", "second", "group", "kind"], columns)

    def _offsets_of(self, trait: str, group: str) -> Floats:
        return self._offsets[trait][group] if trait in self._offsets else np.zeros_like(self.values[trait][group])

    def _correlation(self, entries: list[Floats], offsets: list[Floats], is_ordinal: bool) -> tuple[Any, ...]:
        """With the method's name."""
        if not is_ordinal:
            return *pearson(entries), "pearson"
        plain = polychoric(entries)
        return *(adjusted_polychoric(entries, offsets, plain) if self.adjusted_for else plain), "polychoric"

    def _cross_trait(self, values: dict[str, dict[str, Floats]]) -> Iterator[tuple[Any, ...]]:
        classes = {
            trait: groups if trait in self.levels else {group: in_classes(pairs) for group, pairs in groups.items()}
            for trait, groups in values.items()
            if self.levels
        }
        for first, second in combinations(self.traits, 2):
            is_ordinal = first in self.levels or second in self.levels
            source = classes if is_ordinal else values
            for group in self.groups:
                for kind, order in ((WITHIN, [0, 1]), (ACROSS, [1, 0])):
                    entries = np.stack([source[first][group], source[second][group][order]], axis=1)
                    offsets = np.stack([self._offsets_of(first, group), self._offsets_of(second, group)[order]], axis=1)
                    yield first, second, group, kind, *self._correlation(list(entries), list(offsets), is_ordinal)

    def _tests(self, is_sex_adjusted: bool) -> Iterator[tuple[Any, ...]]:
        for trait, values in self.adjusted_values.items():
            groups = {self.groups[name]: pairs for name, pairs in values.items()}
            if trait in self.levels:
                offsets = {self.groups[name]: own for name, own in self._offsets.get(trait, {}).items()}
                tested = ordinal_tests(groups, len(self.levels[trait]), offsets or None, is_sex_adjusted)
            else:
                tested = continuous_tests(groups, is_sex_adjusted)
            self.notes += [f"{trait}: {note}" for note in tested.notes]
            yield from ((trait, *test) for test in tested.tests)
