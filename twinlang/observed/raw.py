"""Raw data: the families themselves, each with its weight."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import GroupLayout, GroupMoments, MomentLayout
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.observed.group_data import GroupData
from twinlang.observed.interface import Observed
from twinlang.observed.sample_moments import SampleMoments, sample_statistics
from twinlang.observed.sufficient import SufficientStatistics, pool
from twinlang.observed.units import Units
from twinlang.observed.usable import usable


def with_groups(families: Families, old: tuple[str, ...], new: tuple[str, ...]) -> Families:
    """The same families, for a model that lists its groups in another order."""
    if old == new:
        return families
    chances = None if families.group_chances is None else families.group_chances[[old.index(name) for name in new]]
    return replace(families, group=np.array([new.index(name) for name in old])[families.group], group_chances=chances)


class RawData(Observed):
    has_families = True

    def __init__(self, families: Families) -> None:
        self._families = families
        self.account, self.warnings = families.account, families.warnings

    @property
    def families(self) -> Families:
        return self._families

    def group_sizes(self, groups: int) -> Floats:
        if self._families.group_chances is not None:
            return self._families.group_chances @ self._families.weight_of()
        return np.bincount(self._families.group, self._families.weights, groups)

    def categories(self, trait: str) -> int:
        return len(self._families.levels[trait])

    @property
    def is_weighted(self) -> bool:
        return self._families.weights is not None

    def units(self, ordinal: Iterable[str]) -> Units:
        return Units.of(self._families, ordinal)

    def usable_by(self, model: Compiled) -> RawData:
        return RawData(usable(model, self._families))

    def regrouped(self, old: tuple[str, ...], new: tuple[str, ...]) -> RawData:
        return RawData(with_groups(self._families, old, new))

    def _in_group(self, group: int) -> Ints:
        if self._families.group_chances is not None:
            raise DataError("--group-probability needs maximum likelihood, since moments are taken group by group.")
        return (self._families.group == group).nonzero()[0]

    def sufficient_statistics(self, group: int, layout: GroupLayout, units: Units) -> SufficientStatistics:
        blocks = (layout.mean, layout.covariance)
        data = GroupData.of(self._families, self._in_group(group), layout.columns, blocks, units)
        mean_terms, covariance_terms = (data.fixed_terms(block, units) for block in blocks)
        return pool(data, layout.mean.slots, mean_terms, layout.covariance.slots, covariance_terms)

    def sample_moments(self, group: int, model: Compiled, peers: Sequence[GroupMoments], units: Units) -> SampleMoments:
        if self.is_weighted:
            raise DataError("--weight needs maximum likelihood, or ordinal traits: these moments take no weights.")
        layout = model.moments
        own = layout.groups[group]
        data = GroupData.of(self._families, self._in_group(group), own.columns, [each.mean for each in peers], units)
        return sample_statistics(own, data, units, layout.coefficients.size, layout.has_means, peers)

    def values_of(self, name: str) -> Floats:
        return self._families.values[name]

    def correlations(self, traits: Sequence[str]) -> Floats:
        values = np.array([self._families.values[name].ravel() for name in traits])
        seen = 1.0 * (values == values)
        values = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
        values /= np.sqrt((values**2).sum(1) / seen.sum(1))[:, None] + 1e-300
        matrix = values @ values.T / np.maximum(seen @ seen.T, 1)
        np.fill_diagonal(matrix, 1.0)
        return matrix

    def skewness(self, trait: str) -> float:
        values = self._families.values[trait]
        standard = (values - np.nanmean(values)) / (np.nanstd(values) or 1.0)
        return float(np.nanmean(standard * standard * standard))

    def shortcomings(self, model: Compiled) -> Iterator[str]:
        spec, families = model.spec, self._families
        present = np.any([~np.isnan(families.values[name]) for name in spec.observed], axis=0)
        for index, group in enumerate(spec.groups):
            seen = present[:, families.group == index]
            where = f"group {group}" if len(spec.groups) > 1 else "the sample"
            lacking = [pair for pair in combinations(range(len(seen)), 2) if not seen[list(pair)].all(0).any()]
            if not seen.size:
                yield f"{where} has no {'complete ' * isinstance(model.layout, MomentLayout)}families"
            elif lacking:
                pairs = ", ".join(f"{spec.members[one]} and {spec.members[other]}" for one, other in lacking)
                yield f"{where} has no complete pair of {pairs}"
        for one, other in combinations(spec.observed, 2):
            if not (~np.isnan(families.values[one]).all(0) & ~np.isnan(families.values[other]).all(0)).any():
                yield f"no family has both {one} and {other}"
        for name in model.structure.covariates:
            covariate, values = spec.covariates[name], np.where(present, families.values[name], np.nan)
            distinct = len(np.unique(values[~np.isnan(values)]))
            if distinct == 1:
                yield f"{name} is constant"
            elif distinct == 2 and covariate.numeric:
                yield f"{name} takes only two values, so its powers add nothing"
            elif not covariate.per_family and len(values) > 1 and not (np.abs(values - values[0]) > 0).any():
                yield f"{name} is the same for all members of a family"
