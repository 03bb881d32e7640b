"""Data arranged by family, and the account of how the input became them."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from twinlang.arrays import Bools, Floats, Ints


def label_key(label: str) -> str:
    """What is left of a label or a column's name when case, spaces and Unicode's second forms do not count."""
    return "".join((label if label.isascii() else unicodedata.normalize("NFKC", label)).split()).casefold()


@dataclass(frozen=True)
class Account:
    """Every input row is used, or counted in `left_out` under one reason."""

    source: str = "data"
    rows: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns read for each variable, and for "group", "family" and "member"."""
    values_left_out: Mapping[str, int] = field(default_factory=dict)
    """Values dropped from families, by reason."""
    sheet: str | None = None
    """The sheet, data frame or zipped file that was read."""
    pairs: Mapping[str, int] = field(default_factory=dict)
    """With a pedigree in the data: how many pairs of each kind of relative are in the fit."""
    inbred: int = 0
    """How many people in the fit have parents who are related."""

    @property
    def rows_used(self) -> int:
        return self.rows - sum(self.left_out.values())


@dataclass(frozen=True)
class Families:
    """Families lie on the last axis of every array."""

    group: Ints
    """An index into the model's groups."""
    values: Mapping[str, Floats]
    """Members by families, NaN where missing. A per-family covariate has one row."""
    levels: Mapping[str, tuple[str, ...]]
    """For ordinal traits (in order) and text covariates: the labels that the values 0, 1, ... stand for."""
    input_rows: Ints
    """How many rows of the input each family took."""
    account: Account = field(default_factory=Account)
    warnings: tuple[str, ...] = ()
    weights: Floats | None = None
    """How many times each family counts in a fit. None where each counts once."""
    group_chances: Floats | None = None
    """Groups by families, where groups are uncertain. `group` is then the likeliest."""
    source_rows: Ints | None = None
    """Members by families: each one's place among the input's rows, or -1. None for data that were not read."""

    def __len__(self) -> int:
        return len(self.group)

    def weight_of(self, which: Ints | Bools | slice = slice(None)) -> Floats:
        return (np.ones(len(self)) if self.weights is None else self.weights)[which]

    def may_be_in(self, group: int) -> Bools:
        return self.group == group if self.group_chances is None else self.group_chances[group] > 0

    def with_mean_weight_of_one(self) -> Families:
        """Sampling weights have no unit. In this one they add up to the number of families."""
        return (
            self if self.weights is None or not len(self) else replace(self, weights=self.weights / self.weights.mean())
        )

    def take(self, which: Ints | Bools) -> Families:
        """These families, with the account untouched: for resampling."""
        values = {name: array[:, which] for name, array in self.values.items()}
        weights = None if self.weights is None else self.weights[which]
        chances = None if self.group_chances is None else self.group_chances[:, which]
        rows, sources = self.input_rows[which], None if self.source_rows is None else self.source_rows[:, which]
        return replace(
            self,
            source_rows=sources,
            group=self.group[which],
            values=values,
            input_rows=rows,
            weights=weights,
            group_chances=chances,
        )

    def keep(self, kept: Bools, reason: str) -> Families:
        """These families, with the others' rows counted as left out for `reason`."""
        if kept.all():
            return self
        left_out = dict(self.account.left_out)
        left_out[reason] = left_out.get(reason, 0) + int(self.input_rows[~kept].sum())
        return replace(self.take(kept), account=replace(self.account, left_out=left_out))
