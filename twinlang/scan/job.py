"""All that a worker needs to turn a block of traits into rows, or into the statistics of permuted samples."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.arrange import NOTHING_OBSERVED
from twinlang.data.families import Families
from twinlang.estimators.factory import Method
from twinlang.fitting.estimate import estimate
from twinlang.inference.difference import difference_statistic
from twinlang.scan.background import values_in
from twinlang.scan.batch import Regression, TraitBatch, statistics_of
from twinlang.scan.screening import needs_reading
from twinlang.scan.single import FAILURES, Row, Single, failed, with_null
from twinlang.scan.traits import TraitBlock


@dataclass(frozen=True)
class Job:
    single: Single
    structure: Structure
    method: Method
    seated: Families
    """With the stand-in's values for the scanned variable."""
    usable: Families
    """The same, without the values that depend on a missing covariate."""
    batch: TraitBatch | None = None
    tested: tuple[Regression, Regression] | None = None
    """The null and the larger model, where both are of variance components."""
    df: int = 0

    def _values(self, families: Families, block: TraitBlock) -> Floats:
        return values_in(families.values[self.single.variable], block.numbers)

    def _batched(self, block: TraitBlock) -> dict[int, Row]:
        assert self.batch is not None
        values = self._values(self.seated, block)
        needs = needs_reading(values, self.seated.group, self.single.required)
        rows = self.batch.rows(values if self.usable is self.seated else self._values(self.usable, block))
        # A fault of the whole table, such as double entry, shows in any trait. So one is read whatever it looks like.
        is_table_sound = False
        for at in rows:
            rows[at]["warnings"] = ""
            if needs[at] or not is_table_sound:
                try:
                    rows[at]["warnings"] = self.single.data_warnings(block.cells_of(at))
                    is_table_sound = is_table_sound or not needs[at]
                except FAILURES as error:
                    rows[at] = failed(error)
        return {at: row for at, row in rows.items() if at not in block.cells}

    def rows(self, block: TraitBlock) -> list[Row]:
        known = self._batched(block) if self.batch else {}
        known |= {at: failed(trait.fault) for at, trait in enumerate(block.traits) if trait.fault}
        return [known[at] if at in known else self.single.row(block.cells_of(at)) for at in range(len(block.traits))]

    def _statistic(self, families: Families, values: Floats) -> float:
        assert self.single.null is not None
        families = replace(families, values={**families.values, self.single.variable: values})
        seen = [~np.isnan(families.values[name]).all(0) for name in self.structure.spec.observed]
        with suppress(*FAILURES):
            found = estimate(self.structure, families.keep(np.any(seen, axis=0), NOTHING_OBSERVED), self.method)
            null, larger = with_null(found, self.single.null)
            if larger.search.solution.optimum.converged:
                df = larger.n_parameters - null.n_parameters
                return difference_statistic(null, larger, df, self.single.inference.robust)
        return np.nan

    def _batched_statistics(self, families: Families, values: Floats) -> Floats:
        regrouped = [model.regrouped(families) for model in self.tested or ()]
        models = [model for model in regrouped if model is not None]
        if len(models) < 2:
            return np.full(values.shape[1], np.nan)
        null, larger = models
        return statistics_of(null, *larger.solve(values), values, self.df, self.single.inference.robust is not False)

    def largest_statistics(self, block: TraitBlock, permutations: Sequence[int]) -> list[Row]:
        """For each permutation, the block's largest statistic and how many of its fits failed.

        A permutation depends on the seed and its number alone, so every trait gets the same ones.
        """
        values, rows = self._values(self.usable, block), []
        for number in permutations:
            random = np.random.default_rng([self.single.inference.seed, number])
            families = replace(self.usable, group=random.permutation(self.usable.group))
            statistics = self._batched_statistics(families, values)
            for at in np.isnan(statistics).nonzero()[0]:
                statistics[at] = self._statistic(families, values[:, at])
            largest, failures = np.nan_to_num(statistics).max(), np.isnan(statistics).sum()
            rows.append({"permutation": number, "largest": float(largest), "failures": int(failures)})
        return rows
