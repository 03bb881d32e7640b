"""The numbers of a fit. Each table is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from twinlang.data.families import Account
from twinlang.diagnostics import Code, Diagnostic
from twinlang.estimators.interface import FitTest, RegularPoint
from twinlang.fitting.estimate import Estimated
from twinlang.inference import estimands
from twinlang.inference.diagnose import diagnose, needing_higher_moments
from twinlang.inference.estimands import Estimands, Setting
from twinlang.inference.intervals import Estimate, Inference, Intervals
from twinlang.inference.people import People
from twinlang.inference.quantity import Quantity
from twinlang.lazy import lazy
from twinlang.probability import Z

_PLACE = ["variable", *Setting._fields]
_POINTS = 9
_VAGUE = 0.5


def _table(items: Sequence[Quantity], estimates: Sequence[Estimate], names: list[str]) -> pd.DataFrame:
    rows = [(*item.key, *estimate) for item, estimate in zip(items, estimates, strict=True)]
    return pd.DataFrame(rows, columns=[*names, *Estimate._fields])


class FitResult:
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
        penalised = self.method.is_efficient
        self.aic = estimated.value + 2 * self.n_parameters if penalised else None
        self.bic = estimated.value + float(np.log(self.n_families)) * self.n_parameters if penalised else None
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
        return dict(zip(self.spec.groups, map(round, self.method.group_sizes.tolist()), strict=True))

    @lazy
    def is_robust(self) -> bool:
        """Whether the standard errors are a sandwich, and tests are scaled to match."""
        spread = self._intervals.spread
        return spread.root is not spread.naive_root

    @property
    def given(self) -> dict[str, list[str]]:
        """For a variable with modelled moderators, their names: its variances and shares are conditional on them."""
        given = self._problem.model.structure.decompositions[0, 0].given
        return {name: list(dict.fromkeys(column.name for column in columns)) for name, columns in given.items()}

    @lazy
    def test_of_fit(self) -> FitTest:
        estimated, space = self.estimated, self._problem.space

        def beside() -> RegularPoint:
            theta = next(self._problem.start_values.scattered(0, estimated.theta, 1e-3), estimated.theta)
            return RegularPoint(theta, space.basis @ space.tangent(theta))

        return self.method.test_of_fit(estimated.search.solution.optimum, self.n_parameters, beside)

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
        """Observed against expected. Empty where the likelihood uses more than a list of moments."""
        rows = [
            (row.group, " ".join(f"{c.name}[{c.member + 1}]" for c in row.columns), row.observed, row.expected)
            for row in self.test_of_fit.moments
        ]
        return pd.DataFrame(rows, columns=["group", "moment", "observed", "expected"])

    def _method(self, doubtful: bool) -> str:
        if self.inference.ci != "auto":
            return self.inference.ci
        return self._intervals.careful if doubtful else "wald"

    @lazy
    def parameters(self) -> pd.DataFrame:
        model, numbers = self._problem.model, self._intervals.wald_parameters()
        weak = any(each.code is Code.WEAK_IDENTIFICATION for each in self._first_diagnostics)
        methods = [self._method(weak or doubtful) for doubtful in np.isnan(numbers[:, 1])]
        methods = ["fixed" if error == 0 else method for error, method in zip(numbers[:, 1], methods, strict=True)]
        if chosen := [index for index, method in enumerate(methods) if method not in ("wald", "fixed")]:
            items = estimands.parameters(model)
            found = self._intervals.each([items[index] for index in chosen], [methods[index] for index in chosen])
            for index, estimate in zip(chosen, found, strict=True):
                numbers[index, 2:], methods[index] = estimate[2:4], estimate.interval
                numbers[index, 1] = estimate.se if estimate.interval == "bootstrap" else numbers[index, 1]
        columns = dict(zip(Estimate._fields, (*numbers.T, methods), strict=True))
        return pd.DataFrame(columns, model.once("index", lambda: pd.Index(model.names, name="name")).copy(), copy=False)

    @lazy
    def covariance(self) -> pd.DataFrame:
        """Of the parameters' estimates."""
        root, names = self._intervals.as_declared(self._intervals.spread.root), self._problem.model.names
        return pd.DataFrame(root @ root.T, names, names)

    @lazy
    def _doubtful_shares(self) -> set[str]:
        """The variables with a share near the edge of its range. That skews their other shares' intervals too."""
        found, optimum = set(), self.estimated.search.solution.optimum
        fragile = optimum.held.any() or needing_higher_moments(self._problem.model)
        for share in self._estimands.shares:
            value, error, *_ = self._intervals.wald(share)
            inside = min(value - share.lowest, share.highest - value) > 1.25 * Z * error + 1e-4
            if share.involved and (fragile or not inside):
                found.add(share.key[0])
        return found

    def _share_table(self, items: Sequence[Quantity]) -> pd.DataFrame:
        auto = self.inference.ci == "auto"
        methods = [self._method(auto and item.key[0] in self._doubtful_shares) for item in items]
        return _table(items, self._intervals.each(items, methods), ["variable", "kind"]).set_index(["variable", "kind"])

    @lazy
    def shares(self) -> pd.DataFrame:
        return self._share_table(self._estimands.shares)

    @lazy
    def broad_shares(self) -> pd.DataFrame:
        """Sums of shares, such as additive plus dominance, that no `derive` line gives."""
        return self._share_table(self._estimands.broad_shares)

    @lazy
    def derived(self) -> pd.DataFrame:
        items, auto = estimands.derived(self._problem.model), self.inference.ci == "auto"
        methods = [self._method(auto and bool(self._doubtful_shares or self._intervals.is_curved(i))) for i in items]
        return _table(items, self._intervals.each(items, methods), ["name"]).set_index("name")

    def _quick(self, items: Sequence[Quantity], dense: bool = False) -> list[Estimate]:
        """For the long tables, which are profiled only on request, and for plots, which never are."""
        costly = self.inference.ci == "auto" or (dense and self.inference.ci == "profile")
        return self._intervals.each(items, ["ellipsoid" if costly else self.inference.ci] * len(items))

    @lazy
    def shares_vary(self) -> bool:
        return any(self._estimands.shares_by(2))

    @lazy
    def correlations(self) -> pd.DataFrame:
        """Between variables, by kind of factor. NaN where either variable has no variance of that kind."""
        items, names = self._estimands.correlations, ["kind", "first", "second"]
        return _table(items, self._correlation_estimates(items), names).set_index(names)

    def _correlation_estimates(self, items: Sequence[Quantity]) -> list[Estimate]:
        theta = self.estimated.theta
        return [
            found if item.exists(theta) else Estimate(np.nan, np.nan, np.nan, np.nan, found.interval)
            for item, found in zip(items, self._quick(items), strict=True)
        ]

    @lazy
    def correlations_by(self) -> pd.DataFrame:
        """Correlations by group, member, level and moderator value. Empty unless they vary."""
        items = list(self._estimands.correlations_by(_POINTS))
        return _table(items, self._correlation_estimates(items), [*Setting._fields, "kind", "first", "second"])

    @np.errstate(all="ignore")
    def shares_over(self, points: int) -> pd.DataFrame:
        """`shares_by` with this many values of each continuous moderator."""
        rows = list(self._estimands.shares_by(points))
        shares, variances, totals = ([row[column] for row in rows] for column in range(3))
        table = _table(shares, self._quick(shares, points > _POINTS), [*_PLACE, "kind"])
        distinct = {total.key[:-1]: total for total in totals}
        by_place = dict(zip(distinct, self._quick(list(distinct.values()), True), strict=True))
        for name, found in (
            ("variance", self._quick(variances, True)),
            ("total", [by_place[t.key[:-1]] for t in totals]),
        ):
            for column, field in ((name, "estimate"), (f"{name}_lower", "lower"), (f"{name}_upper", "upper")):
                table[column] = [getattr(each, field) for each in found]
        return table

    @np.errstate(all="ignore")
    def paths_over(self, points: int) -> pd.DataFrame:
        """`paths_by` with this many values of each continuous moderator."""
        items = list(self._estimands.paths_by(points))
        return _table(items, self._quick(items, True), [*_PLACE, "factor"])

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
        if self.inference.ci == "bootstrap" and (failed := self.inference.replicates - self._intervals.draws.shape[1]):
            message = f"{failed} of {self.inference.replicates} bootstrap fits failed, and are not in the intervals."
            found.append(Diagnostic(Code.BOOTSTRAP_FAILURES, message))
        if self.converged and self._intervals.spread.flat.size:
            message = "The fit is flat in some direction here, so some estimates have no standard error."
            found.append(Diagnostic(Code.FLAT, message))
        return found

    @property
    def first_warnings(self) -> list[str]:
        return [each.message for each in self._first_diagnostics]

    @lazy
    def warnings(self) -> list[str]:
        return [each.message for each in self.diagnostics]
