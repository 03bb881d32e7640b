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
from twinlang.description.reading import Pairs

TABLES = ("counts", "distributions", "prevalences", "concordances", "twin_correlations", "cross_trait", "tests")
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
        self.traits, self.levels = list(families.values), dict(families.levels)
        self.data, self.warnings = families.account, list(families.warnings)
        self.passed_over, self.notes = dict(pairs.passed_over), list[str]()
        self.n_families = len(families)
        members = {name: families.group == k for k, name in enumerate(pairs.groups)}
        self.families_by_group = {name: int(own.sum()) for name, own in members.items() if own.any()}
        values = {
            trait: {group: own.compress(members[group], axis=1) for group in self.families_by_group}
            for trait, own in families.values.items()
        }
        self._summarise(values)
        self._correlate(values)
        keys = ["trait", Test._fields[0]]
        self.tests = _frame(self._tests(values), keys, Test._fields[1:]).astype({"df": "Int64"})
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
            (trait, group, *method([pairs]), method.__name__)
            for trait, groups in values.items()
            for method in [polychoric if trait in self.levels else pearson]
            for group, pairs in groups.items()
        ]
        self.twin_correlations = _frame(twins, ["trait", "group"], columns)
        self.cross_trait = _frame(self._cross_trait(values), ["first", "second", "group", "kind"], columns)

    def _cross_trait(self, values: dict[str, dict[str, Floats]]) -> Iterator[tuple[Any, ...]]:
        classes = {
            trait: groups if trait in self.levels else {group: in_classes(pairs) for group, pairs in groups.items()}
            for trait, groups in values.items()
            if self.levels
        }
        for first, second in combinations(self.traits, 2):
            method, source = (polychoric, classes) if {first, second} & self.levels.keys() else (pearson, values)
            for group in self.families_by_group:
                x, y = source[first][group], source[second][group]
                for kind, partners in ((WITHIN, y), (ACROSS, y[::-1])):
                    entries = [np.array(entry) for entry in zip(x, partners, strict=True)]
                    yield first, second, group, kind, *method(entries), method.__name__

    def _tests(self, values: dict[str, dict[str, Floats]]) -> Iterator[tuple[Any, ...]]:
        for trait, groups in values.items():
            tested = (
                ordinal_tests(groups, len(self.levels[trait])) if trait in self.levels else continuous_tests(groups)
            )
            self.notes += [f"{trait}: {note}" for note in tested.notes]
            yield from ((trait, *test) for test in tested.tests)
