"""A fit with what papers report besides its parameters and shares. Each table is computed when first asked for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sympy import Expr

from twinlang.arrays import Floats
from twinlang.inference.covariation import TOTAL, Covariation
from twinlang.inference.factor_scores import factor_scores
from twinlang.inference.fit_indices import FitIndices, fit_indices
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import Estimate
from twinlang.inference.people import People
from twinlang.inference.quantity import Quantity
from twinlang.inference.standardised import KEYS, Standardised, StandardisedPath
from twinlang.lazy import lazy

_MOST_PROFILED = 8
"""Rows of one of these tables. A longer one is profiled only with `--ci profile`, so that a fit stays quick."""


class ExtendedResult(FitResult):
    @lazy
    def _people(self) -> People:
        return People(self._problem.model, self._problem.observed, self.method.units)

    def has_levels(self, covariate: str) -> bool:
        """Whether it is categorical in these data."""
        return self._people.is_categorical(covariate)

    def _estimates_of(self, quantities: Sequence[Quantity]) -> list[Estimate]:
        return self._intervals.of(quantities, is_curve=len(quantities) > _MOST_PROFILED)

    @lazy
    def fit_indices(self) -> FitIndices:
        """CFI, TLI, and RMSEA with its 90% interval."""
        return fit_indices(self.test_of_fit, self.method.sample_size, int((self.method.group_sizes > 0).sum()))

    @lazy
    def standardised_paths(self) -> list[tuple[StandardisedPath, Estimate]]:
        rows = list(Standardised(self._problem.model, self._people).paths())
        return list(zip(rows, self._estimates_of([row.quantity for row in rows]), strict=True))

    @lazy
    def standardised(self) -> pd.DataFrame:
        """Standardised paths and the factors' correlations, by group, member and level where they differ."""
        rows = [(*row.quantity.key, *estimate) for row, estimate in self.standardised_paths]
        return pd.DataFrame(rows, columns=[*KEYS, *Estimate._fields])

    @lazy
    def phenotypic_correlations(self) -> pd.DataFrame:
        """The model's correlation of each pair of traits (`total`), and each kind's part of it.

        A part's `proportion` of the total has no limits where the total's interval holds 0.
        """
        pairs = list(Covariation(self._problem.model, self._people).phenotypic())
        table = self._indexed([part for part, _ in pairs], ["first", "second", "kind"])
        proportions = self._estimates_of([proportion for _, proportion in pairs])
        has_one_sign = dict(zip(table.index, table.lower * table.upper > 0, strict=True))
        is_clear = np.array([has_one_sign[first, second, TOTAL] for first, second, _ in has_one_sign], dtype=bool)
        return table.assign(
            proportion=[each.estimate for each in proportions],
            proportion_lower=np.where(is_clear, [each.lower for each in proportions], np.nan),
            proportion_upper=np.where(is_clear, [each.upper for each in proportions], np.nan),
        )

    @lazy
    def common_and_specific(self) -> pd.DataFrame:
        """In a pathway model: each kind's share from the common factors and from the trait's own. Otherwise empty."""
        quantities = list(Covariation(self._problem.model, self._people).common_and_specific())
        return self._indexed(quantities, ["variable", "part", "kind"])

    def _indexed(self, quantities: Sequence[Quantity], names: list[str]) -> pd.DataFrame:
        rows = [(*each.key, *found) for each, found in zip(quantities, self._estimates_of(quantities), strict=True)]
        return pd.DataFrame(rows, columns=[*names, *Estimate._fields]).set_index(names)

    @np.errstate(all="ignore")
    def factor_scores(self) -> pd.DataFrame:
        """Each member's regression scores on the factors and composites, with standard errors, given the estimates.

        `row` counts the data's rows from 1, without the header. It is empty for a relative who has none.
        """
        return factor_scores(self.estimated)

    @np.errstate(all="ignore")
    def estimate_of(self, formula: Expr) -> Estimate:
        """Of a formula in the symbols of the declared parameters."""
        model = self._problem.model
        if formula.is_Symbol:
            return Estimate(*self.parameters.iloc[list(model.theta).index(formula)])
        formulas, is_rescaled = model.formulas([formula]), bool(model.structure.symbols.rescaled)

        def value(theta: Floats) -> Floats:
            declared = model.declared(theta, {}, theta.shape[1:]) if is_rescaled else theta
            return formulas(declared, {}, theta.shape[1:])[0]

        involved = range(len(model.theta)) if is_rescaled else formulas.involved
        return self._intervals.of([Quantity((), value, involved)], is_curve=len(model.theta) > 2 * _MOST_PROFILED)[0]
