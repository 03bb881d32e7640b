"""Maximum likelihood where the data are only each group's moments."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, combinations_with_replacement

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.diagnostics import Code, Diagnostic
from twinlang.estimators.correlation_likelihood import CorrelationLikelihood, GroupCorrelations
from twinlang.estimators.interface import Estimator, FitTest, Implied, MomentRow, RegularPoint
from twinlang.estimators.likelihood import NormalLikelihood
from twinlang.estimators.sweep import LOG_2PI
from twinlang.observed.summary import Summary
from twinlang.optimise.objective import Objective
from twinlang.optimise.trust_region import Optimum


def _standardised(covariance: Floats) -> Floats:
    """The last axis holds the matrix, then its derivatives."""
    variances = np.einsum("aap->ap", covariance)
    deviations = np.sqrt(variances[:, 0])
    result = covariance / np.outer(deviations, deviations)[..., None]
    growth = variances[:, 1:] / variances[:, :1] / 2
    result[..., 1:] -= result[..., :1] * (growth[:, None] + growth)
    return result


class SummaryLikelihood(NormalLikelihood):
    """Means and variances that the summary lacks count neither in the fit nor in its degrees of freedom."""

    observed: Summary

    @cached_property
    def _columns(self) -> dict[int, dict[int, Column]]:
        """For each group, the columns that it has, by their places in the model's layout."""
        layouts, has = self.model.likelihood.groups, self.observed.has_column
        return {
            group: {at: column for at, column in enumerate(layouts[group].columns) if has(group, column)}
            for group in self.observed.groups
        }

    def _slots(self, group: int) -> tuple[Ints, Ints]:
        """Which coefficient each of those columns' means and covariances is."""
        layout, places = self.model.likelihood.groups[group], list(self._columns[group])
        return layout.mean.slots[places, 0], layout.covariance.slots[..., 0][np.ix_(places, places)]

    def _sample(self, group: int) -> Floats:
        """The covariances with divisor n, or else the correlations."""
        sample = self.observed.covariance_of(group, list(self._columns[group].values()))
        return sample if self.observed.has_variances else _standardised(sample[..., None])[..., 0]

    @cached_property
    def objective(self) -> Objective:
        if self.observed.has_variances:
            return super().objective
        layout = self.model.likelihood
        groups = [
            GroupCorrelations(each.size, self._sample(at), self._slots(at)[1])
            for at, each in self.observed.groups.items()
        ]
        return CorrelationLikelihood(lambda theta, basis: layout.coefficients.at(theta, {}, basis), groups)

    def _expected(self, theta: Floats, basis: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """Each group's means, and its covariances or correlations. The last axis holds them, then their derivatives."""
        expansion = self.model.likelihood.coefficients.at(theta, {}, basis)
        both = np.column_stack([expansion.values, expansion.jacobian])
        for group in sorted(self.observed.groups, key=self.model.spec.groups.__getitem__):
            mean, covariance = (both[slots] for slots in self._slots(group))
            yield group, mean, covariance if self.observed.has_variances else _standardised(covariance)

    def implied(self, families: Families | None = None) -> Implied:
        return self._whitened_moments

    def _whitened_moments(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
        """Scaled so that their squared distance is that of the information, in an order that all models share."""
        rows = []
        for group, mean, covariance in self._expected(theta, basis):
            columns = list(self._columns[group].values())
            order = sorted(range(len(columns)), key=columns.__getitem__)
            root = np.linalg.cholesky(self._sample(group)[np.ix_(order, order)])
            whitener = np.linalg.inv(root)
            by_derivative = np.moveaxis(covariance[np.ix_(order, order)], -1, 0)
            spread = (whitener @ by_derivative @ whitener.T).reshape(len(by_derivative), -1).T / np.sqrt(2)
            if not self.observed.has_variances:  # take out what a change of the columns' scales could do
                stretches = np.einsum("ia,aj->ija", whitener, root)
                axes, _ = np.linalg.qr((stretches + stretches.transpose(1, 0, 2)).reshape(-1, len(order)))
                spread -= axes @ (axes.T @ spread)
            share = np.sqrt(self.group_sizes[group] / self.group_sizes.sum())
            rows += [share * whitener @ mean[order], share * spread] if self.observed.has_means else [share * spread]
        found = np.concatenate(rows)
        return (found[:, 0], found[:, 1:]) if np.isfinite(found).all() else None

    def is_nearly_singular(self, implied: Floats) -> bool:
        return False

    def family_values(self, theta: Floats) -> Floats | None:
        return None

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest:
        """The saturated model has the sample's own moments."""
        summary, saturated_value, dependence, rows = self.observed, 0.0, 0.0, {}
        for group, mean, covariance in self._expected(optimum.theta, np.zeros((len(optimum.theta), 0))):
            name, columns = self.model.spec.groups[group], list(self._columns[group].values())
            own, sample = summary.groups[group], self._sample(group)
            _, log_determinant = np.linalg.slogdet(summary.covariance_of(group, columns))
            saturated_value += own.size * (log_determinant + len(columns) * (LOG_2PI + 1))
            dependence += own.size * (np.log(sample.diagonal()).sum() - np.linalg.slogdet(sample)[1])
            errors = np.sqrt(sample.diagonal() / own.size)
            pair_errors = np.sqrt((np.outer(sample.diagonal(), sample.diagonal()) + sample**2) / own.size)
            if not summary.has_variances:
                pair_errors = (1 - sample**2) / np.sqrt(own.size)
            pairs = combinations_with_replacement if summary.has_variances else combinations
            rows[group] = [
                MomentRow(name, (column,), own.mean[summary.columns.index(column)], mean[at, 0], errors[at])
                for at, column in enumerate(columns if summary.has_means else ())
            ] + [
                MomentRow(name, (columns[a], columns[b]), sample[a, b], covariance[a, b, 0], pair_errors[a, b])
                for a, b in pairs(range(len(columns)), 2)
            ]
        listed = tuple(row for group in sorted(rows) for row in rows[group])
        baseline = FitTest(float(dependence), sum(len(set(row.columns)) == 2 for row in listed))
        statistic = max(optimum.value - float(saturated_value), 0.0)
        return FitTest(
            statistic, len(listed) - parameters, listed, are_correlations=not summary.has_variances, baseline=baseline
        )

    def diagnostics(self) -> Iterator[Diagnostic]:
        message = (
            "Normality had to be assumed, because a summary does not show the families' values. If a trait is skewed "
            "or has outliers, the standard errors, intervals and tests may be too confident."
        )
        if not self.observed.has_variances:
            message += (
                " Only correlations were given: each trait's variance is set to 1, no mean is fitted, and the standard "
                "errors allow for that. They do not hold for tetrachoric or polychoric correlations."
            )
        elif not self.observed.has_means:
            message += " No means were given, so none is fitted."
        yield Diagnostic(Code.NORMALITY_ASSUMED, message)


def on_summaries(method: type[Estimator]) -> type[Estimator]:
    return SummaryLikelihood if method.fits_summaries else method
