"""A summary: each group's size, means and covariances. Its normal likelihood is that of any complete raw data with
them. It may lack the means, or the variances too, and it may add higher moments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import GroupLayout, GroupMoments
from twinlang.arrays import Floats
from twinlang.data.families import Account, Families
from twinlang.errors import DataError
from twinlang.observed.interface import Observed
from twinlang.observed.sample_moments import SampleMoments
from twinlang.observed.sufficient import SufficientStatistics, from_moments
from twinlang.observed.units import Units


@dataclass(frozen=True)
class HigherMoments:
    """Every moment up to some order, with the sampling covariance that least squares takes its weights from."""

    statistics: tuple[tuple[int, ...], ...]
    """Each is a sorted list of columns: one for a mean, and more for a central moment."""
    values: Floats
    """With divisor n."""
    covariance: Floats


@dataclass(frozen=True)
class GroupSummary:
    """A column that the group lacks, as a control family lacks birth parents, has NaN for all its moments."""

    size: float
    mean: Floats
    covariance: Floats
    """With divisor n."""
    higher: HigherMoments | None = None


@dataclass(eq=False)
class Summary(Observed):
    columns: Sequence[Column]
    """They label every group's means and covariances."""
    groups: Mapping[int, GroupSummary]
    """Without those that have no families."""
    account: Account = field(default_factory=lambda: Account("the summary"))
    warnings: tuple[str, ...] = ()
    has_means: bool = True
    """If not, every group's `mean` is 0, and says nothing."""
    has_variances: bool = True
    """If not, each column was standardised within each group, and only the correlations say anything."""

    has_families = False

    @property
    def highest_order(self) -> int:
        """Of the moments whose sampling covariance every group has, or 0."""
        return min(max(map(len, each.higher.statistics)) if each.higher else 0 for each in self.groups.values())

    def _only_moments(self) -> DataError:
        return DataError(f"This needs the families' own values, and {self.account.source} has only their moments.")

    @property
    def families(self) -> Families:
        raise self._only_moments()

    def group_sizes(self, groups: int) -> Floats:
        return np.array([self.groups[index].size if index in self.groups else 0 for index in range(groups)])

    def categories(self, trait: str) -> int:
        raise self._only_moments()

    def _places(self, name: str) -> list[int]:
        return [self.columns.index(column) for column in sorted(self.columns) if column.name == name]

    def _within_person(self, one: str, other: str) -> tuple[float, float]:
        """The mean of `one`, and its covariance with `other`, among the people of all groups."""
        rows, columns = self._places(one), self._places(other)
        groups = self.groups.values()
        weights = np.repeat([each.size for each in groups], len(rows))
        first = np.concatenate([each.mean[rows] for each in groups])
        second = np.concatenate([each.mean[columns] for each in groups])
        within = np.concatenate([each.covariance[rows, columns] for each in groups])
        weights, first, second, within = (each[~np.isnan(within)] for each in (weights, first, second, within))
        if not len(weights):
            return 0.0, 0.0
        mean = np.average(first, weights=weights)
        between = (first - mean) * (second - np.average(second, weights=weights))
        return float(mean), float(np.average(within + between, weights=weights))

    def units(self, ordinal: Iterable[str]) -> Units:
        moments = {column.name: self._within_person(column.name, column.name) for column in self.columns}
        centres = {name: mean for name, (mean, _) in moments.items()}
        return Units(centres, {name: float(np.sqrt(variance)) for name, (_, variance) in moments.items()}, {})

    def usable_by(self, model: Compiled) -> Summary:
        if not model.layout.is_moment_list:
            raise self._only_moments()
        return self

    def regrouped(self, old: tuple[str, ...], new: tuple[str, ...]) -> Summary:
        return replace(self, groups={new.index(old[index]): each for index, each in self.groups.items()})

    def has_column(self, group: int, column: Column) -> bool:
        return not np.isnan(self.groups[group].mean[self.columns.index(column)])

    def covariance_of(self, group: int, columns: Sequence[Column]) -> Floats:
        order = [self.columns.index(column) for column in columns]
        return self.groups[group].covariance[np.ix_(order, order)]

    def sufficient_statistics(self, group: int, layout: GroupLayout, units: Units) -> SufficientStatistics:
        """Without means, those of the model are left out too: slot 0 holds a zero."""
        summary, order = self.groups[group], [self.columns.index(column) for column in layout.columns]
        centres, scales = units.of_columns(layout.columns)
        mean = (summary.mean[order, None] - centres) / scales
        covariance = self.covariance_of(group, layout.columns) / (scales * scales.T)
        mean_slots = layout.mean.slots if self.has_means else np.zeros_like(layout.mean.slots)
        return from_moments(summary.size, mean, covariance, mean_slots, layout.covariance.slots)

    def sample_moments(self, group: int, model: Compiled, peers: Sequence[GroupMoments], units: Units) -> SampleMoments:
        summary, layout = self.groups[group], model.moments.groups[group]
        if summary.higher is None:
            raise self._only_moments()
        means = [(at,) for at in range(len(layout.columns))] if model.moments.has_means else []
        statistics = (*means, *layout.statistics)
        order = [self.columns.index(column) for column in layout.columns]
        place = {statistic: at for at, statistic in enumerate(summary.higher.statistics)}
        chosen = [place[tuple(sorted(order[at] for at in statistic))] for statistic in statistics]

        centres, deviations = (each[:, 0] for each in units.of_columns(layout.columns))
        scales = np.array([deviations[list(statistic)].prod() for statistic in statistics])
        origin = np.concatenate([centres[: len(means)], np.zeros(len(layout.statistics))]) / scales
        design = np.zeros((len(statistics), model.moments.coefficients.size))
        design[np.arange(len(statistics)), np.concatenate([layout.mean.slots[: len(means), 0], layout.slots])] = 1.0
        return SampleMoments(
            count=round(summary.size),
            columns=statistics,
            observed=summary.higher.values[chosen] / scales - origin,
            covariance=summary.size * summary.higher.covariance[np.ix_(chosen, chosen)] / np.outer(scales, scales),
            design=design / scales[:, None],
            origin=origin,
            scales=scales,
        )

    def values_of(self, name: str) -> Floats:
        mean, variance = self._within_person(name, name)
        return mean + np.sqrt(variance) * np.linspace(-1.7, 1.7, 24)

    def correlations(self, traits: Sequence[str]) -> Floats:
        covariance = np.array([[self._within_person(one, other)[1] for other in traits] for one in traits])
        deviations = np.sqrt(covariance.diagonal())
        return covariance / np.outer(deviations, deviations)

    def skewness(self, trait: str) -> float:
        if self.highest_order < 3:
            return 0.0
        third = [
            each.higher.values[each.higher.statistics.index((at, at, at))]
            for each in self.groups.values()
            if each.higher
            for at in self._places(trait)
        ]
        return float(np.mean(third) / self._within_person(trait, trait)[1] ** 1.5)

    def shortcomings(self, model: Compiled) -> Iterator[str]:
        groups = enumerate(model.spec.groups)
        yield from (f"group {name} has no families" for index, name in groups if index not in self.groups)
        for index in self.groups:
            lacking = {model.spec.members[each.member] for each in self.columns if not self.has_column(index, each)}
            if lacking:
                yield f"group {model.spec.groups[index]} lacks values of {', '.join(sorted(lacking))}"
        if not self.has_variances:
            yield "correlations alone do not show how variances differ between groups or members"
        elif not self.has_means:
            yield "they have no means"
