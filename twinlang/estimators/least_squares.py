"""Estimation from moments: the sum over groups of n (expected - observed)' V (expected - observed)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.observed.group_data import GroupData, Units
from twinlang.observed.sample_moments import SampleMoments, sample_statistics
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective

_FEWEST = 10


class LeastSquares(Objective):
    """V is the inverse of the statistics' covariance (adf), of its diagonal (dwls), or the identity (uls)."""

    def __init__(
        self, model: Compiled, families: Families, units: Units, estimator: str, peers: Sequence[Compiled]
    ) -> None:
        layout, group_names = model.moments, model.spec.groups
        self._coefficients = layout.coefficients
        self._centres = units.inputs(layout.coefficients.paths.inputs, {})
        self.statistics: dict[int, SampleMoments] = {}
        self._roots = []
        for index, group in enumerate(layout.groups):
            if len(which := (families.group == index).nonzero()[0]):
                theirs = [peer.moments.groups[peer.spec.groups.index(group_names[index])] for peer in peers or [model]]
                part = GroupData.of(families, which, group.columns, [each.mean for each in theirs], units)
                found = sample_statistics(group, part, units, layout.coefficients.size, layout.has_means, theirs)
                self.statistics[index] = found
                self._roots.append(np.sqrt(found.count) * _weight_root(found, estimator, group_names[index]))
        parts = list(zip(self._roots, self.statistics.values(), strict=True))
        self._design = np.concatenate([root @ each.design for root, each in parts])
        self._target = np.concatenate([root @ (each.observed + each.origin) for root, each in parts])

    def __len__(self) -> int:
        return len(self._target)

    def residuals(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats]:
        """The weighted residuals, whose squares add up to the objective, and their Jacobian."""
        expansion = self._coefficients.at(theta, self._centres, basis)
        return self._design @ expansion.values - self._target, self._design @ expansion.jacobian

    def residual_covariance(self) -> Floats:
        """How the weighted residuals vary from sample to sample. For adf it is the identity."""
        result, start = np.zeros((len(self), len(self))), 0
        for root, each in zip(self._roots, self.statistics.values(), strict=True):
            place = slice(start, start := start + len(root))
            result[place, place] = root @ each.covariance @ root.T / each.count
        return result

    def expected(self, theta: Floats) -> dict[int, Floats]:
        values = self._coefficients.at(theta, self._centres, np.zeros((len(theta), 0))).values
        return {group: each.design @ values - each.origin for group, each in self.statistics.items()}

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion = self._coefficients.at(theta, self._centres, basis)
        residuals = self._design @ expansion.values - self._target
        weights, hessian = 2 * residuals @ self._design, NOTHING
        if not (value := float(residuals @ residuals)) < np.inf:
            return IMPOSSIBLE
        if curvature != "none":
            jacobian = self._design @ expansion.jacobian
            hessian = 2 * jacobian.T @ jacobian
            if curvature == "observed":
                hessian += expansion.weighted_hessian(weights)
        return Evaluation(value, weights @ expansion.jacobian, hessian)


def _weight_root(statistics: SampleMoments, estimator: str, group: str) -> Floats:
    size, count = len(statistics.observed), statistics.count
    needed = max(size + 2, _FEWEST) if estimator == "adf" else _FEWEST
    cure = "list fewer moments, or use --estimator dwls" if estimator == "adf" else "use maximum likelihood"
    if count < needed:
        raise DataError(
            f"Group {group} has {count} complete families, and {estimator} needs at least {needed} for its {size} "
            f"moments (ten times that for sound tests). Add families, or {cure}."
        )
    if estimator == "uls":
        return np.eye(size)
    spread = np.sqrt(statistics.covariance.diagonal())
    if spread.min() > 1e-8:
        if estimator == "dwls":
            return np.diag(1 / spread)
        strengths, directions = np.linalg.eigh(statistics.covariance / np.outer(spread, spread))
        if strengths[0] > 1e-11 * strengths[-1]:
            return (directions / np.sqrt(strengths)).T / spread
    raise DataError(
        f"The weight matrix of group {group} is singular: its {size} moments need at least {needed} families with "
        f"different values, and no variable may have only a few values or repeat another. Mend the data, or {cure}."
    )
