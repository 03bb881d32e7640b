"""The numbers of a fit. Each table is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from twinlang.data.families import Account
from twinlang.diagnostics import Code, Diagnostic
from twinlang.estimators.interface import FitTest, RegularPoint
from twinlang.fitting.estimate import Estimated
from twinlang.inference.diagnose import diagnose, needing_higher_moments
from twinlang.inference.difference import difference_statistic
from twinlang.inference.estimands import Estimands, Setting
from twinlang.inference.estimate_tables import indexed_by_keys, with_keys_as_columns
from twinlang.inference.intervals import Estimate, Inference, Intervals
from twinlang.inference.limitations import better_fit, misfit, nearly_unidentified
from twinlang.inference.normalised import about_scale, moderation_pairs, skewed_moderated_traits
from twinlang.inference.people import People
from twinlang.inference.quantity import Quantity
from twinlang.lazy import lazy
from twinlang.observed.raw import RawData
from twinlang.probability import chi_square_tail

_PLACE = ["variable", *Setting._fields]
_POINTS = 9
_VAGUE = 0.5
_SCALES = ("as measured", "normal scores")


class FitResult:
    tests_scale = True
    """Whether to test moderation on two scales. A comparison has tests of its own."""

    def __init__(self, estimated: Estimated, inference: Inference, name: str | None = None) -> None:
        self.estimated, self.inference = estimated, inference
        self._problem, self._intervals = estimated.problem, Intervals(estimated, inference)
        self.spec = self._problem.model.spec
        self.name = name or self.spec.name
        self.method = self._problem.estimator
        self.estimator = self.method.name
        self.converged = bool(estimated.search.solution.optimum.converged)
        self.n_families = round(self.method.group_sizes.sum())
        self.n_parameters = estimated.n_parameters
        self.minus2ll = self.method.minus2ll(estimated.value)
        penalised = self.method.is_efficient and not self._problem.observed.is_weighted
        self.aic = estimated.value + 2 * self.n_parameters if penalised else None
        self.bic = (
            estimated.value + float(np.log(round(self.method.sample_size))) * self.n_parameters if penalised else None
        )
        self.data: Account = self._problem.observed.account
        self.starts, self.starts_agreed = estimated.search.starts, estimated.search.agreed
        self.rivals = list(estimated.search.rivals)
        """How much worse each other local optimum is."""
        self.quadrature_error = estimated.search.solution.quadrature_error

    @cached_property
    def _estimands(self) -> Estimands:
        model = self._problem.model
        return Estimands(model, People(model, self._problem.observed, self.method.units))

    @property
    def estimates(self) -> dict[str, float]:
        return dict(zip(self._problem.model.names, self.estimated.declared.tolist(), strict=True))

    @property
    def families_by_group(self) -> dict[str, int]:
        observed, sizes = self._problem.observed, self.method.group_sizes
        if observed.is_weighted:
            sizes = RawData(replace(observed.families, weights=None)).group_sizes(len(sizes))
        return dict(zip(self.spec.groups, map(round, sizes.tolist()), strict=True))

    @lazy
    def is_robust(self) -> bool:
        """Whether the standard errors are a sandwich, and tests are scaled to match."""
        return self._intervals.uncertainty.is_sandwich

    @property
    def given(self) -> dict[str, list[str]]:
        """For a variable with modelled moderators, their names: its variances and shares are conditional on them."""
        given = self._problem.model.structure.decompositions[0, 0].given
        return {name: list(dict.fromkeys(column.name for column in columns)) for name, columns in given.items()}

    @lazy
    def test_of_fit(self) -> FitTest:
        estimated, space = self.estimated, self._problem.space

        theta = next(self._problem.start_values.scattered(0, estimated.theta, 1e-5), estimated.theta)
        beside = RegularPoint(theta, space.basis @ space.tangent(theta))
        return self.method.test_of_fit(
            estimated.search.solution.optimum, self.n_parameters, beside, self.inference.robust
        )

    @property
    def chi2(self) -> float | None:
        return self.test_of_fit.chi2

    @property
    def df(self) -> int | None:
        return self.test_of_fit.df

    @property
    def p(self) -> float | None:
        return self.test_of_fit.p

    @lazy
    def moments(self) -> pd.DataFrame:
        """Observed against expected, with the standardised residual. Empty where there is no saturated model."""
        rows = [
            (row.group, " ".join(f"{c.name}[{c.member + 1}]" for c in row.columns), row.observed, row.expected, row.z)
            for row in self.test_of_fit.moments
        ]
        return pd.DataFrame(rows, columns=["group", "moment", "observed", "expected", "z"])

    @lazy
    def parameters(self) -> pd.DataFrame:
        return indexed_by_keys(self._intervals.parameters, self._intervals.of_parameters(), ["name"])

    @lazy
    def covariance(self) -> pd.DataFrame:
        """Of the parameters' estimates."""
        root, names = self._intervals.as_declared(self._intervals.uncertainty.root), self._problem.model.names
        return pd.DataFrame(root @ root.T, names, names)

    @np.errstate(all="ignore")
    def table_of(self, quantities: Sequence[Quantity], names: list[str]) -> pd.DataFrame:
        """Estimates and intervals, indexed by the quantities' keys, whose parts have these `names`."""
        return indexed_by_keys(quantities, self._intervals.of(quantities), names)

    @lazy
    def shares(self) -> pd.DataFrame:
        """Each kind's variance, averaged over the people in the fit, as a share of the total."""
        return self.table_of(self._estimands.shares, ["variable", "kind"])

    @lazy
    def broad_shares(self) -> pd.DataFrame:
        """Sums of shares, such as additive plus dominance, that no `derive` line gives."""
        return self.table_of(self._estimands.broad_shares, ["variable", "kind"])

    @lazy
    def derived(self) -> pd.DataFrame:
        return self.table_of(self._estimands.derived, ["name"])

    @lazy
    def shares_vary(self) -> bool:
        return any(self._estimands.shares_by(2))

    @lazy
    def correlations(self) -> pd.DataFrame:
        """Between variables, by kind of factor. NaN where either variable has no variance of that kind."""
        return self.table_of(self._estimands.correlations, ["kind", "first", "second"])

    def _where_they_vary(self, items: Sequence[Quantity], names: list[str], is_dense: bool = False) -> pd.DataFrame:
        """The usual intervals, except on a curve that is drawn at many points."""
        estimates: dict[int, Estimate] = {}
        on_a_curve = [self._estimands.is_on_a_curve(item.key[names.index("moderator")]) for item in items]
        for is_curve in set(on_a_curve):
            places = [at for at, each in enumerate(on_a_curve) if each == is_curve]
            found = self._intervals.of([items[at] for at in places], is_curve, never_profile=is_curve and is_dense)
            estimates |= dict(zip(places, found, strict=True))
        return with_keys_as_columns(items, [estimates[at] for at in range(len(items))], names)

    @lazy
    def correlations_by(self) -> pd.DataFrame:
        """Correlations by group, member, level and moderator value. Empty unless they vary."""
        items = list(self._estimands.correlations_by(_POINTS))
        return self._where_they_vary(items, [*Setting._fields, "kind", "first", "second"])

    @np.errstate(all="ignore")
    def shares_over(self, points: int) -> pd.DataFrame:
        """`shares_by` with this many values of each continuous moderator."""
        rows = list(self._estimands.shares_by(points))
        shares, variances, totals = ([row[column] for row in rows] for column in range(3))
        table = self._where_they_vary(shares, [*_PLACE, "kind"], points > _POINTS)
        for name, items in (("variance", variances), ("total", totals)):
            found = self._intervals.of(items, is_curve=True, never_profile=True)
            for column, field in ((name, "estimate"), (f"{name}_lower", "lower"), (f"{name}_upper", "upper")):
                table[column] = [getattr(each, field) for each in found]
        return table

    @np.errstate(all="ignore")
    def paths_over(self, points: int) -> pd.DataFrame:
        """`paths_by` with this many values of each continuous moderator."""
        return self._where_they_vary(list(self._estimands.paths_by(points)), [*_PLACE, "factor"], is_dense=True)

    @lazy
    def skewed_traits(self) -> list[str]:
        """Those whose paths are moderated."""
        return skewed_moderated_traits(self.estimated)

    @lazy
    def moderation_tests(self) -> pd.DataFrame:
        """For a skewed trait: the test that no path is moderated, as measured and on normal scores."""
        is_wanted = self.skewed_traits and self.tests_scale and self.converged and not self.method.budget.is_costly
        rows = []
        for scale, (null, own) in zip(
            _SCALES, moderation_pairs(self.estimated, self.skewed_traits) if is_wanted else (), strict=False
        ):
            df = own.n_parameters - null.n_parameters
            statistic = difference_statistic(null, own, df, self.inference.robust)
            rows.append((scale, statistic, df, chi_square_tail(statistic, df)))
        return pd.DataFrame(rows, columns=["scale", "statistic", "df", "p"])

    @cached_property
    def shares_by(self) -> pd.DataFrame:
        """Shares and variances by group, member and moderator value. Empty unless they vary."""
        return self.shares_over(_POINTS)

    @cached_property
    def paths_by(self) -> pd.DataFrame:
        """The moderated paths, as the equations write them, over each moderator's observed range."""
        return self.paths_over(_POINTS)

    @lazy
    def _first_diagnostics(self) -> list[Diagnostic]:
        """Those that need no interval."""
        about_data = [Diagnostic(Code.DATA, message) for message in self._problem.observed.warnings]
        return [*about_data, *diagnose(self.estimated)]

    @lazy
    def diagnostics(self) -> list[Diagnostic]:
        """Each warning with its code."""
        found = list(self._first_diagnostics)
        if needing_higher_moments(self._problem.model) and all(d.code is not Code.WEAK_IDENTIFICATION for d in found):
            vague = self.shares[self.shares.upper - self.shares.lower > _VAGUE]
            if len(vague):
                names = ", ".join(f"{kind} ({variable})" for variable, kind in vague.index)
                message = f"Weak identification: the skewness in these data barely determines the shares {names}."
                found.append(Diagnostic(Code.WEAK_IDENTIFICATION, message))
        if self.converged:
            found += misfit(self.test_of_fit, self.spec)
            if all(each.code is not Code.WEAK_IDENTIFICATION for each in found):
                found += nearly_unidentified(self._problem, self.parameters)
        found += better_fit(self._problem, self._intervals.lowest)
        if len(self.moderation_tests) and (text := about_scale(self.skewed_traits, *self.moderation_tests.p)):
            found.append(Diagnostic(Code.SCALE, text))
        if self.inference.ci == "bootstrap" and (failed := self.inference.replicates - self._intervals.draws.shape[1]):
            message = f"{failed} of {self.inference.replicates} bootstrap fits failed, and are not in the intervals."
            found.append(Diagnostic(Code.BOOTSTRAP_FAILURES, message))
        if self.converged and self._intervals.uncertainty.flat.size:
            message = "The fit is flat in some direction here, so some estimates have no standard error."
            found.append(Diagnostic(Code.FLAT, message))
        return found

    @property
    def first_warnings(self) -> list[str]:
        return [each.message for each in self._first_diagnostics]

    @lazy
    def warnings(self) -> list[str]:
        return [each.message for each in self.diagnostics]
