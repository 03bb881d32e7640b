"""Recognising a variance-components model: one trait, with a regression for its mean and a sum for its covariance.

`P = mu + b*age + a*A + c*C + e*E` is one. Its mean is X (mu, b), and a family's covariance is a^2 K_A + c^2 K_C + e^2 I
for known matrices K. Such a model is recognised from the numbers that it implies, and not by any name.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Bools, Floats
from twinlang.data.families import Families
from twinlang.estimators.interface import Estimator
from twinlang.estimators.likelihood import NormalLikelihood
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units


@dataclass(frozen=True)
class Components:
    model: Compiled
    units: Units
    is_variance: Bools
    """For each parameter: whether it makes a component. The others are the regression's."""
    is_bounded: bool
    """Whether the components are squares of paths. Otherwise they are parameters, and may be negative."""
    sizes: Floats
    """Each component's variance where its parameter is 1."""
    relatedness: Floats
    """The matrices K, as groups by components by members by members."""
    slopes: Floats
    """Of each coefficient by each parameter of the regression."""

    def theta(self, variances: Floats, means: Floats) -> Floats:
        theta = np.empty(len(self.is_variance))
        theta[self.is_variance] = np.sqrt(variances / self.sizes) if self.is_bounded else variances / self.sizes
        theta[~self.is_variance] = means
        return theta

    def design(self, families: Families) -> Floats | None:
        """X, as members by columns by families, with orthonormal columns. None unless they span an intercept."""
        design = np.zeros((len(self.model.spec.members), self.slopes.shape[1], len(families)))
        for index, group in enumerate(self.model.likelihood.groups):
            which = (families.group == index).nonzero()[0]
            data = GroupData.of(families, which, group.columns, [group.mean], self.units)
            terms = data.fixed_terms(group.mean, self.units)
            for column, slots in zip(group.columns, group.mean.slots, strict=True):
                design[column.member][:, which] = self.slopes[slots].T @ terms
        columns = design.transpose(0, 2, 1).reshape(-1, design.shape[1])
        axes, strengths, _ = np.linalg.svd(columns / (np.linalg.norm(columns, axis=0) + 1e-300), full_matrices=False)
        if strengths[-1] < 1e-6 * strengths[0] or not np.allclose(axes @ axes.sum(0), 1.0, rtol=0, atol=1e-8):
            return None
        return np.sqrt(len(axes)) * axes.reshape(len(design), len(families), -1).transpose(0, 2, 1)


def as_components(estimator: Estimator) -> Components | None:
    """None for any other model or estimator, and where people differ in variance or families in weight."""
    model = estimator.model
    if type(estimator) is not NormalLikelihood or len(model.spec.observed) > 1 or len(model.constraints):
        return None
    families, layout, count = estimator.observed.families, model.likelihood, len(model.names)
    if families.weights is not None or families.group_chances is not None or model.structure.symbols.rescaled:
        return None
    if not count or any(len(group.covariance.terms) > 1 for group in layout.groups):
        return None
    centres = estimator.units.inputs(layout.coefficients.paths.inputs, {})

    def coefficients(theta: Floats) -> Floats:
        return layout.coefficients.at(theta, centres, np.zeros((count, 0))).values

    slopes = np.array([coefficients(axis) for axis in np.eye(count)]).T
    orders = [np.argsort([column.member for column in group.columns]) for group in layout.groups]
    slots = [group.covariance.slots[..., 0][np.ix_(at, at)] for group, at in zip(layout.groups, orders, strict=True)]
    matrices = slopes[np.array(slots)].transpose(0, 3, 1, 2)
    is_variance = (matrices != 0).any((0, 2, 3))
    mean_slots = np.concatenate([group.mean.slots.ravel() for group in layout.groups])
    diagonals = matrices[:, is_variance].diagonal(axis1=2, axis2=3)
    sizes = diagonals[0, :, 0]
    if is_variance.all() or not is_variance.any() or slopes[mean_slots][:, is_variance].any():
        return None
    if not (sizes > 0).all() or not np.allclose(diagonals, sizes[:, None], rtol=1e-12, atol=0):
        return None
    # Two different polynomials agree at a random point with probability zero.
    points = np.random.default_rng(0).uniform(0.5, 2.0, (3, count)) * [[1], [1], [-1]]
    for is_bounded in (True, False):
        powers = np.where(is_variance & is_bounded, 2, 1)
        is_open = (model.upper == np.inf) & ((model.lower == -np.inf) | ((model.lower == 0) & (powers == 2)))
        if is_open.all() and all(np.allclose(coefficients(at), slopes @ at**powers, 1e-10, 0) for at in points):
            relatedness = matrices[:, is_variance] / sizes[:, None, None]
            return Components(
                model, estimator.units, is_variance, is_bounded, sizes, relatedness, slopes[:, ~is_variance]
            )
    return None
