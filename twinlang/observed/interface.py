"""What every kind of data offers an estimator, whether it holds the families themselves or only a summary of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import GroupLayout, GroupMoments
from twinlang.arrays import Floats
from twinlang.data.families import Account, Families
from twinlang.observed.sample_moments import SampleMoments
from twinlang.observed.sufficient import SufficientStatistics
from twinlang.observed.units import Units


class Observed(ABC):
    """Groups are numbered as the model lists them."""

    account: Account
    warnings: tuple[str, ...]
    has_families: bool
    """Whether `families` can be asked for."""
    has_means = True

    @property
    @abstractmethod
    def families(self) -> Families:
        """The raw data. Where there are none, an error that says so."""

    @property
    def is_weighted(self) -> bool:
        """Whether the families have sampling weights, so that the objective is only a pseudo-likelihood."""
        return False

    @abstractmethod
    def group_sizes(self, groups: int) -> Floats:
        """How many families each of the model's groups has."""

    @abstractmethod
    def categories(self, trait: str) -> int:
        """How many categories an ordinal trait shows."""

    @abstractmethod
    def units(self, ordinal: Iterable[str]) -> Units: ...

    @abstractmethod
    def usable_by(self, model: Compiled) -> Observed:
        """Without whatever this model cannot use, all of which the account then lists."""

    @abstractmethod
    def regrouped(self, old: tuple[str, ...], new: tuple[str, ...]) -> Observed:
        """The same data, for a model that lists its groups in another order."""

    @abstractmethod
    def sufficient_statistics(self, group: int, layout: GroupLayout, units: Units) -> SufficientStatistics:
        """All that the normal likelihood asks of a group that has families."""

    @abstractmethod
    def sample_moments(self, group: int, model: Compiled, peers: Sequence[GroupMoments], units: Units) -> SampleMoments:
        """All that least squares asks of a group that has families. `peers` are to be fitted to the same moments."""

    @abstractmethod
    def values_of(self, name: str) -> Floats:
        """A variable's values, or some that are typical of it. They serve to find start values only."""

    @abstractmethod
    def correlations(self, traits: Sequence[str]) -> Floats:
        """Between traits within a person. They serve as start values only."""

    @abstractmethod
    def skewness(self, trait: str) -> float:
        """As a start value."""

    @abstractmethod
    def shortcomings(self, model: Compiled) -> Iterator[str]:
        """What these data lack that could leave an identified model undetermined, each as a clause."""
