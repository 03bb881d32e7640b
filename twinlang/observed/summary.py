"""A summary: each group's size, means and covariances. Its normal likelihood is that of any complete raw data with
them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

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
class GroupSummary:
    size: float
    mean: Floats
    covariance: Floats
    """With divisor n."""


class Summary(Observed):
    """`columns` label every group's means and covariances. `groups` leaves out those that have no families."""

    has_families = False

    def __init__(
        self,
        columns: Sequence[Column],
        groups: Mapping[int, GroupSummary],
        account: Account | None = None,
        warnings: tuple[str, ...] = (),
    ) -> None:
        self.columns, self.groups = tuple(columns), groups
        self.account, self.warnings = account or Account("the summary"), warnings

    def _only_moments(self) -> DataError:
        return DataError(f"This needs the families' own values, and {self.account.source} has only their moments.")

    @property
    def families(self) -> Families:
        raise self._only_moments()

    def group_sizes(self, groups: int) -> Floats:
        return np.array([self.groups[index].size if index in self.groups else 0 for index in range(groups)])

    def categories(self, trait: str) -> int:
        raise self._only_moments()

    def _within_person(self, one: str, other: str) -> tuple[float, float]:
        """The mean of `one`, and its covariance with `other`, over all members and groups."""
        members = [column.member for column in self.columns if column.name == one]
        rows, columns = ([self.columns.index(Column(name, member)) for member in members] for name in (one, other))
        groups = self.groups.values()
        sizes = [each.size for each in groups]
        mean = np.average([each.mean[rows].mean() for each in groups], weights=sizes)
        covariance = np.average([each.covariance[rows, columns].mean() for each in groups], weights=sizes)
        return float(mean), float(covariance)

    def units(self, ordinal: Iterable[str]) -> Units:
        moments = {column.name: self._within_person(column.name, column.name) for column in self.columns}
        centres = {name: mean for name, (mean, _) in moments.items()}
        return Units(centres, {name: float(np.sqrt(variance)) for name, (_, variance) in moments.items()}, {})

    def usable_by(self, model: Compiled) -> Summary:
        if not model.layout.is_moment_list:
            raise self._only_moments()
        return self

    def regrouped(self, old: tuple[str, ...], new: tuple[str, ...]) -> Summary:
        groups = {new.index(old[index]): each for index, each in self.groups.items()}
        return Summary(self.columns, groups, self.account, self.warnings)

    def sufficient_statistics(self, group: int, layout: GroupLayout, units: Units) -> SufficientStatistics:
        summary, order = self.groups[group], [self.columns.index(column) for column in layout.columns]
        centres, scales = units.of_columns(layout.columns)
        mean = (summary.mean[order, None] - centres) / scales
        covariance = summary.covariance[np.ix_(order, order)] / (scales * scales.T)
        return from_moments(summary.size, mean, covariance, layout.mean.slots, layout.covariance.slots)

    def sample_moments(self, group: int, model: Compiled, peers: Sequence[GroupMoments], units: Units) -> SampleMoments:
        raise self._only_moments()

    def values_of(self, name: str) -> Floats:
        mean, variance = self._within_person(name, name)
        return mean + np.sqrt(variance) * np.linspace(-1.7, 1.7, 24)

    def correlations(self, traits: Sequence[str]) -> Floats:
        covariance = np.array([[self._within_person(one, other)[1] for other in traits] for one in traits])
        deviations = np.sqrt(covariance.diagonal())
        return covariance / np.outer(deviations, deviations)

    def skewness(self, trait: str) -> float:
        return 0.0

    def shortcomings(self, model: Compiled) -> Iterator[str]:
        groups = enumerate(model.spec.groups)
        return (f"group {name} has no families" for index, name in groups if index not in self.groups)
