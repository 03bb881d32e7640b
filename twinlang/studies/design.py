"""A study, as its file describes it: cells to simulate, and how to sum them up."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256

from twinlang.algebra.structure import Structure
from twinlang.estimators.factory import Method
from twinlang.studies.population import Population

TIES = ("first", "average")


@dataclass(frozen=True)
class Candidate:
    """A model to fit."""

    name: str
    structure: Structure
    method: Method


@dataclass(frozen=True)
class Cell:
    """One true model at one sample size."""

    name: str
    population: Population
    counts: tuple[int, ...]
    candidates: tuple[Candidate, ...]
    seed: int
    intervals: str | None
    tests: bool
    replicates: int
    fingerprint: str
    """Of everything that a replicate's record depends on."""

    @property
    def size(self) -> str:
        groups = self.population.model.spec.groups
        return " ".join(f"{group}={count}" for group, count in zip(groups, self.counts, strict=True))

    @property
    def stream(self) -> int:
        """Gives each cell random numbers of its own, wherever it stands in the file."""
        return int.from_bytes(sha256(f"{self.name}\n{self.size}".encode()).digest()[:16])


@dataclass(frozen=True)
class Rule:
    """A way to pick one of `models` in each sample: by the lowest BIC, or by the twin correlations if `groups`.

    With `groups` (G, H), the first model is picked where r_G < `factor` r_H for `trait`, and otherwise the second.
    """

    name: str
    models: tuple[str, ...]
    ties: str = "first"
    groups: tuple[str, ...] = ()
    factor: float = 2.0
    trait: str = ""


@dataclass(frozen=True)
class Scoring:
    """What shapes the tables and no record, so it may change between runs."""

    title: str
    alpha: tuple[float, ...] = (0.10, 0.05, 0.01)
    power: tuple[float, ...] = (0.7, 0.9)
    power_alpha: float = 0.05
    equivocal: float = 10.0
    quantities: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()


@dataclass(frozen=True)
class Design:
    scoring: Scoring
    cells: tuple[Cell, ...]
