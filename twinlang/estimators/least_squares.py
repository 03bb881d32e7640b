"""Estimation from moments: the sum over groups of n (expected - observed)' V (expected - observed) (Browne 1984)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from twinlang.algebra.coefficients import Coefficients
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Inputs
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.diagnostics import Code, Diagnostic
from twinlang.errors import DataError, ModelError
from twinlang.estimators.divergence import squared_distance
from twinlang.estimators.independence import least_squares_baseline
from twinlang.estimators.interface import Budget, Estimator, FitTest, Implied, MomentRow, RegularPoint
from twinlang.estimators.scaling import scaled_and_shifted, unexplained
from twinlang.observed.interface import Observed
from twinlang.observed.raw import RawData
from twinlang.observed.sample_moments import SampleMoments
from twinlang.observed.sufficient import block_diagonal
from twinlang.optimise.gauss_newton import null_space
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective
from twinlang.optimise.trust_region import Optimum

FAMILIES_A_MOMENT = 200
"""In each group. With fewer, adf's weights are so noisy that it is biased, and its intervals miss (docs/figures.md)."""
_FEWEST = 10
"""Complete families in a group, below which a moment's sampling variance cannot be estimated at all."""
_CONSTANT = 1e-8
"""A moment whose SD, in standard units, is below this does not vary between families."""
_SINGULAR = 1e-11
"""The smallest eigenvalue of the moments' correlations, over the largest, that leaves an inverse five good digits."""


class SumOfSquares(Objective):
    """Of the weighted residuals, which are `design @ coefficients - observed`."""

    def __init__(self, coefficients: Coefficients, centres: Inputs, design: Floats, observed: Floats) -> None:
        self._coefficients, self._centres, self._design, self._observed = coefficients, centres, design, observed

    def __len__(self) -> int:
        return len(self._observed)

    def coefficients(self, theta: Floats) -> Floats:
        return self._coefficients.at(theta, self._centres, np.zeros((len(theta), 0))).values

    def residuals(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats]:
        """With their Jacobian."""
        expansion = self._coefficients.at(theta, self._centres, basis)
        return self._design @ expansion.values - self._observed, self._design @ expansion.jacobian

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion = self._coefficients.at(theta, self._centres, basis)
        residuals = self._design @ expansion.values - self._observed
        value = float(residuals @ residuals)
        if not value < np.inf:
            return IMPOSSIBLE
        by_coefficient, hessian = 2 * residuals @ self._design, NOTHING
        if curvature != "none":
            jacobian = self._design @ expansion.jacobian
            hessian = 2 * jacobian.T @ jacobian
        if curvature == "observed":
            hessian += expansion.weighted_hessian(by_coefficient)
        return Evaluation(value, by_coefficient @ expansion.jacobian, hessian)


class LeastSquares(Estimator):
    """A subclass gives V. Standard errors are a sandwich, and the test of fit is scaled and shifted."""

    cure = "use maximum likelihood"
    """What to do where the data cannot give V."""

    @abstractmethod
    def weight_root(self, moments: SampleMoments) -> Floats | None:
        """A matrix R with R'R = V, for one group's moments in standard units. None if V does not exist."""

    def fewest_families(self, moments: int) -> int:
        return _FEWEST

    @classmethod
    def compile(cls, structure: Structure, categories: Mapping[str, int] | None = None) -> Compiled:
        if structure.spec.ordinal:
            raise ModelError("An ordinal trait is fitted by ml or dwls. Choose one, or leave out --estimator.")
        rule = structure.spec.ascertainment or next(iter(structure.spec.censoring), None)
        if rule:
            raise ModelError(f"Only maximum likelihood can allow for `{rule}`. Leave out --estimator.")
        return Compiled.of(structure, False, categories)

    @classmethod
    def budget_for(cls, model: Compiled) -> Budget:
        return Budget(population=100_000, pilot=100_000)

    @classmethod
    def fitted_orders(cls, structure: Structure) -> frozenset[int]:
        return frozenset(structure.spec.orders)

    @cached_property
    def sample_moments(self) -> dict[int, SampleMoments]:
        def layouts(name: str) -> Sequence:
            return [peer.moments.groups[peer.spec.groups.index(name)] for peer in self.peers or [self.model]]

        return {
            group: self.observed.sample_moments(group, self.model, layouts(name), self.units)
            for group, name in enumerate(self.model.spec.groups)
            if self.group_sizes[group]
        }

    @property
    def fitted_statistics(self) -> Floats:
        return np.concatenate([each.observed for each in self.sample_moments.values()])

    def _checked_root(self, moments: SampleMoments, group: str) -> Floats:
        size = len(moments.observed)
        needed = self.fewest_families(size)
        if moments.count < needed:
            raise DataError(
                f"Group {group} has {moments.count} complete families, and {self.name} needs at least {needed} for its "
                f"{size} moments (ten times that for sound tests). Add families, or {self.cure}."
            )
        root = self.weight_root(moments)
        if root is None:
            raise DataError(
                f"The weight matrix of group {group} is singular: its {size} moments need at least {needed} families "
                "with different values, and no variable may have only a few values or repeat another. Mend the data, "
                f"or {self.cure}."
            )
        return np.sqrt(moments.count) * root

    @cached_property
    def _weighted(self) -> list[tuple[Floats, SampleMoments]]:
        """Each group's root of nV, with its moments."""
        names = self.model.spec.groups
        return [(self._checked_root(each, names[group]), each) for group, each in self.sample_moments.items()]

    @cached_property
    def objective(self) -> SumOfSquares:
        coefficients = self.model.moments.coefficients
        design = np.concatenate([root @ each.design for root, each in self._weighted])
        observed = np.concatenate([root @ (each.observed + each.origin) for root, each in self._weighted])
        return SumOfSquares(coefficients, self.units.inputs(coefficients.paths.inputs, {}), design, observed)

    def implied(self, families: Families | None = None) -> Implied:
        return self.objective.residuals

    @cached_property
    def _residual_covariance(self) -> Floats:
        """How the weighted residuals vary from sample to sample."""
        return block_diagonal([root @ each.covariance @ root.T / each.count for root, each in self._weighted])

    def score_covariance(self, theta: Floats, directions: Floats, robust: bool | None) -> Floats | None:
        if self.is_efficient:
            return None
        _, jacobian = self.objective.residuals(theta, directions)
        return jacobian.T @ self._residual_covariance @ jacobian

    def _spanned(self, theta: Floats) -> Floats:
        """Orthonormal columns for the directions in which the model can move its weighted moments."""
        constraints = self.model.constraints
        free = null_space(constraints.jacobian(theta, {})) if len(constraints) else np.eye(len(theta))
        _, jacobian = self.objective.residuals(theta, free)
        return null_space(null_space(jacobian.T).T)

    def difference_scale(self, theta: Floats, null: Estimator, null_theta: Floats, difference: float, df: int) -> float:
        """Satorra and Bentler's (2001): the residuals' variance in the directions that the larger model adds."""
        assert isinstance(null, LeastSquares)
        if df > 1:
            spans = self._spanned(theta), null._spanned(null_theta)
            larger, smaller = (np.trace(each.T @ self._residual_covariance @ each) for each in spans)
            if spans[0].shape[1] - spans[1].shape[1] == df and larger > smaller:
                return float(larger - smaller) / df
        nowhere = np.zeros((len(theta), 0)), np.zeros((len(null_theta), 0))
        gap = null.objective.residuals(null_theta, nowhere[1])[0] - self.objective.residuals(theta, nowhere[0])[0]
        return float(gap @ self._residual_covariance @ gap / (gap @ gap))

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest:
        df = len(self.objective) - parameters
        _, jacobian = self.objective.residuals(*beside)
        residual_directions = unexplained(jacobian, df)
        spread = residual_directions.T @ self._residual_covariance @ residual_directions
        to_moments = block_diagonal([np.linalg.inv(root) for root, _ in self._weighted]) @ residual_directions
        rows = tuple(self._moment_rows(optimum.theta, np.sqrt(((to_moments @ spread) * to_moments).sum(1))))
        chi2 = optimum.value if self.is_efficient or df == 0 else scaled_and_shifted(optimum.value, spread)
        baseline = least_squares_baseline(self._weighted, self.is_efficient)
        return FitTest(chi2, df, rows, not self.is_efficient, unscaled=optimum.value, baseline=baseline)

    def _moment_rows(self, theta: Floats, errors: Floats) -> Iterator[MomentRow]:
        coefficients, each_error = self.objective.coefficients(theta), iter(errors)
        for group, moments in self.sample_moments.items():
            name, columns = self.model.spec.groups[group], self.model.moments.groups[group].columns
            observed = (moments.observed + moments.origin) * moments.scales
            expected = moments.design @ coefficients * moments.scales
            for index, which in enumerate(moments.columns):
                error = next(each_error) * moments.scales[index]
                if which:
                    yield MomentRow(name, tuple(columns[at] for at in which), observed[index], expected[index], error)

    def divergence(
        self, true: Estimator, truth: Floats, theta: Floats, families: Families, redraw: Callable[[], Families]
    ) -> Objective:
        own, other = (each.on(RawData(families)).implied() for each in (self, true))
        return squared_distance(own, other, truth)


class Unweighted(LeastSquares):
    """V is the identity."""

    name = "uls"
    title = "unweighted least squares"

    def weight_root(self, moments: SampleMoments) -> Floats | None:
        return np.eye(len(moments.observed))


class DiagonallyWeighted(LeastSquares):
    """V is the inverse of the moments' sampling variances."""

    name = "dwls"
    title = "diagonally weighted least squares"

    def weight_root(self, moments: SampleMoments) -> Floats | None:
        deviations = np.sqrt(moments.covariance.diagonal())
        return np.diag(1 / deviations) if deviations.min() > _CONSTANT else None


class DistributionFree(LeastSquares):
    """V is the inverse of the moments' whole sampling covariance: Browne's asymptotically distribution-free method."""

    name = "adf"
    title = "asymptotically distribution-free least squares"
    is_efficient = True
    cure = "list fewer moments, or use --estimator dwls"

    def fewest_families(self, moments: int) -> int:
        return max(moments + 2, _FEWEST)

    def weight_root(self, moments: SampleMoments) -> Floats | None:
        deviations = np.sqrt(moments.covariance.diagonal())
        if not deviations.min() > _CONSTANT:
            return None
        strengths, directions = np.linalg.eigh(moments.covariance / np.outer(deviations, deviations))
        return (directions / np.sqrt(strengths)).T / deviations if strengths[0] > _SINGULAR * strengths[-1] else None

    def diagnostics(self) -> Iterator[Diagnostic]:
        for group, moments in self.sample_moments.items():
            if moments.count < 20 * len(moments.observed):
                yield Diagnostic(
                    Code.SMALL_SAMPLE,
                    f"Group {self.model.spec.groups[group]} has {moments.count} families for {len(moments.observed)} "
                    "moments. With so few, adf is biased and its test rejects too often; compare --estimator dwls.",
                )


class WeightedToSuit(DistributionFree):
    """The default for higher moments: adf where every group is large enough for it, and otherwise dwls."""

    @classmethod
    def create(cls, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
        layout, sizes = model.moments, observed.group_sizes(len(model.spec.groups))
        moments = len(layout.groups[0].statistics) + layout.has_means * len(layout.groups[0].columns)
        is_large = sizes[sizes > 0].min() >= FAMILIES_A_MOMENT * moments
        return (DistributionFree if is_large else DiagonallyWeighted)(model, observed, peers)
