"""One trait's row, by the ordinary `fit`. This is what a scan means; the batch is only a quicker way to the same."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.data.arrange import read_families
from twinlang.data.column import Cells
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.diagnostics import Code
from twinlang.errors import NotConvergedError, TwinlangError, TwinlangWarning
from twinlang.fitting.common_sample import check_same_statistics, never_worse
from twinlang.fitting.estimate import Estimated, estimate
from twinlang.inference.diagnose import diagnose
from twinlang.inference.difference import difference_statistic
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import Inference
from twinlang.inference.nesting import Nesting, find_nestings
from twinlang.scan.background import Background

Row = dict[str, Any]

FIRST_COLUMNS = ("converged", "n_families", "minus2ll")
LAST_COLUMNS = ("statistic", "p", "q", "p_familywise", "reason", "warnings")
ENDINGS = ("", "_lower", "_upper")

FAILURES = (TwinlangError, ArithmeticError, np.linalg.LinAlgError)
"""What one trait's values can cause."""
_NOT_CONVERGED = "The fit did not converge. Fit this trait alone, with --start values."


def failed(reason: object) -> Row:
    return {"converged": False, "reason": str(reason)}


def column_names(result: FitResult) -> list[str]:
    """For the shares, the correlations and the derived quantities, in that order."""
    is_alone = len(result.spec.observed) == 1
    names = [kind if is_alone else f"{variable}_{kind}" for variable, kind in result.shares.index]
    is_pair = len(result.spec.observed) == 2
    names += [f"r_{kind}" + f"_{first}_{second}" * (not is_pair) for kind, first, second in result.correlations.index]
    taken = {*FIRST_COLUMNS, *LAST_COLUMNS, "trait", *(name + ending for name in names for ending in ENDINGS)}
    return names + [f"derived_{name}" if name in taken else name for name in result.derived.index]


def with_null(larger: Estimated, null: Structure) -> list[Estimated]:
    """The null fitted to the same observations, and the larger model, which it may have led to a better optimum."""
    problem = larger.problem
    peers = [problem.model.structure.as_written, null]
    fits = [estimate(null, problem.observed, type(problem.estimator), peers=peers), larger]
    check_same_statistics(fits, ["the null", problem.model.spec.name])
    fits = never_worse(fits, [(0, 1)])
    if not fits[0].search.solution.optimum.converged:
        raise NotConvergedError("The null model did not converge. Compare the two models on this trait alone.")
    return fits


def nesting_of(fits: Sequence[Estimated]) -> Nesting:
    found = find_nestings(fits).get((0, 1))
    if found is None or not found.df:
        raise TwinlangError("--null-fix must leave a special case of the model, with fewer free parameters.")
    return found


@dataclass(frozen=True)
class Single:
    fit: Callable[..., FitResult]
    """Takes a table and `bind`."""
    variable: str
    background: Background
    required: Requirements
    reading: DataOptions
    inference: Inference
    null: Structure | None
    common_warnings: frozenset[str]
    """Those that hold for every trait, and are given once."""
    shown_in_the_row: frozenset[Code] = frozenset([Code.AT_BOUND, Code.DISCORDANT])
    nesting: Nesting | None = None
    """Where it is known to be the same for every trait."""

    def _bind(self, cells: Sequence[Cells]) -> Mapping[str, tuple[str, ...]]:
        return {**self.reading.bind, self.variable: tuple(each.name for each in cells)}

    def _own(self, messages: Iterable[str]) -> str:
        """It is no news that one trait of many has no use for a missing code."""
        own = (text for text in messages if text not in self.common_warnings and not text.startswith("--missing"))
        return " ".join(own)

    def data_warnings(self, cells: Sequence[Cells]) -> str:
        """Reads the trait as a fit would, with the same errors."""
        reading = replace(self.reading, bind=self._bind(cells))
        return self._own(read_families(self.background.with_trait(cells), self.required, reading).warnings)

    def row(self, cells: Sequence[Cells]) -> Row:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", TwinlangWarning)
                return self._row_of(self.fit(self.background.with_trait(cells), bind=self._bind(cells)))
        except FAILURES as error:
            return failed(error)

    def _row_of(self, result: FitResult) -> Row:
        if not result.converged:
            return failed(_NOT_CONVERGED)
        test: Row = {}
        if self.null is not None:
            try:
                null, larger = with_null(result.estimated, self.null)
                nesting = self.nesting or nesting_of([null, larger])
            except FAILURES as error:
                test["reason"] = f"No test: {error}"
            else:
                result = result if larger is result.estimated else FitResult(larger, self.inference)
                statistic = difference_statistic(null, larger, nesting.df, self.inference.robust)
                test = {"statistic": statistic, "p": nesting.p_value(statistic), "reference": nesting.reference}
        row = dict(zip(FIRST_COLUMNS, (result.converged, result.n_families, result.minus2ll), strict=True))
        tables = (result.shares, result.correlations, result.derived)
        numbers = [each for table in tables for each in zip(table.estimate, table.lower, table.upper, strict=True)]
        for name, own in zip(column_names(result), numbers, strict=True):
            row |= {name + ending: value for ending, value in zip(ENDINGS, own, strict=True)}
        found = [each.message for each in diagnose(result.estimated) if each.code not in self.shown_in_the_row]
        return row | test | {"warnings": self._own([*result.estimated.problem.observed.warnings, *found])}
