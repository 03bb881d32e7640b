"""The normal likelihood of pedigrees of any size, with its exact gradient and Hessian.

A pedigree's values have the covariance S = sum of G[m] (x) P[m]. Each P[m] is people by people, from the data:
the identity, a relationship matrix, or one of those times the people's moderators. Each G[m] is traits by traits, and
holds coefficients (Lange, Westlake and Spence 1976). The means are B X', for terms X. With W the inverse of S and
u = W (y - mean), the derivatives are those of `pooled`:

    d(-2LL)  = tr(W dS) - u' dS u - 2 u' dm
    d2(-2LL) = -tr(W dS W dS) + 2 (dS u + dm)' W (dS u + dm)

A change in G[m][s, t] puts P[m] u[t] in the place of trait s, and a change in B[s, x] puts X[x] there. So one table of
*directions*, the columns of X and then each P[m] u[t], serves both, and the coefficients are laid out as traits by
directions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.algebra.coefficients import Expansion
from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.sweep import LOG_2PI, SMALLEST_VARIANCE, sweep
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective

_SWEPT = 18
"""Up to this size, eliminating in many matrices at once is quicker than a call of LAPACK for each."""


@dataclass(frozen=True)
class PedigreeStack:
    """Pedigrees of one size. Those of one *shape* have the same covariance matrix, which is inverted once."""

    matrices: Floats
    """Shapes by m by people by people."""
    seen: Bools
    """Shapes by traits by people."""
    counts: Floats
    """Pedigrees of each shape."""
    shape: Ints
    """For each row, in rising order. A row is a pedigree, or one of a few with the sums of squares of many."""
    terms: Floats
    """Rows by people by terms of the mean."""
    values: Floats
    """Rows by traits by people, in standard units, and 0 where missing."""
    person: Ints
    """For each row that is a pedigree, one of its people."""

    def for_rows(self, by_shape: Floats) -> Floats:
        return by_shape if len(self.shape) == len(by_shape) else by_shape[self.shape]


def inverted(covariance: Floats) -> tuple[Floats, Floats] | None:
    """The inverses, and each value's variance given those before it. None unless all are positive."""
    if covariance.shape[1] <= _SWEPT:
        swept = covariance.transpose(1, 2, 0).copy()
        pivots = sweep(swept, range(len(swept))).T
        return (-swept.transpose(2, 0, 1).copy(), pivots) if pivots.min() > SMALLEST_VARIANCE else None
    from scipy.linalg.lapack import dpotri

    try:
        roots = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return None
    pivots = roots.diagonal(axis1=1, axis2=2) ** 2
    if not pivots.min() > SMALLEST_VARIANCE:
        return None
    halves = np.array([dpotri(root.T, overwrite_c=True)[0] for root in roots])
    inverses = halves + halves.mT
    np.einsum("sii->si", inverses)[...] /= 2
    return inverses, pivots


class _AtPoint:
    """One stack at one point, from its inverses. `mean` is B, and `pivots` give the determinants."""

    def __init__(self, stack: PedigreeStack, matrices: Floats, inverse: Floats, pivots: Floats, mean: Floats) -> None:
        self._stack, self._matrices, self._inverse, self.pivots = stack, matrices, inverse, pivots
        rows, self._traits, self._people = stack.values.shape
        residuals = stack.values - (stack.terms.reshape(-1, mean.shape[1]) @ mean.T).reshape(rows, self._people, -1).mT
        self._by_row = stack.for_rows(inverse)
        self._u = (self._by_row @ residuals.reshape(rows, -1, 1)).reshape(residuals.shape)
        self._residuals = residuals
        self.value = float(np.log(pivots).sum(1) @ stack.counts + np.vdot(self._u, residuals))

    def row_values(self) -> Floats:
        """Each row's part of `value`, where every row is a pedigree."""
        return self._stack.for_rows(np.log(self.pivots).sum(1)) + (self._u * self._residuals).sum((1, 2))

    def directions(self) -> Floats:
        """Rows by people by directions."""
        moved = self._stack.for_rows(self._matrices) @ self._u.mT[:, None]
        return np.concatenate([self._stack.terms, moved.transpose(0, 2, 1, 3).reshape(len(moved), self._people, -1)], 2)

    def gradients(self, directions: Floats) -> tuple[Floats, Floats]:
        """What each pedigree of a shape adds through its determinant, and each row through its residuals."""
        shapes, traits, people, terms = len(self._inverse), self._traits, self._people, self._stack.terms.shape[2]
        blocks = self._inverse.reshape(shapes, traits, people, traits, people).transpose(0, 1, 3, 2, 4)
        traces = blocks.reshape(shapes, traits**2, -1) @ self._matrices.reshape(shapes, -1, people**2).mT
        by_shape = np.zeros((shapes, traits, directions.shape[2]))
        by_shape[..., terms:] = traces.reshape(shapes, traits, traits, -1).mT.reshape(shapes, traits, -1)
        by_row = -self._u @ directions
        by_row[..., :terms] *= 2
        return by_shape.reshape(shapes, -1), by_row.reshape(len(by_row), -1)

    def curvature(self, directions: Floats, observed: bool) -> Floats:
        (rows, people, width), traits, terms = directions.shape, self._traits, self._stack.terms.shape[2]
        used = directions if observed else directions[..., :terms]
        count = used.shape[2]
        weighted = (self._by_row.reshape(rows, -1, people) @ used).reshape(rows, traits, people, traits, count)
        result = np.zeros((traits, width, traits, width))
        result[:, :count, :, :count] = 2 * np.tensordot(used, weighted, ([0, 1], [0, 2])).transpose(1, 0, 2, 3)
        result[:, terms:, :, terms:] += (-1 if observed else 1) * self._traces()
        return result.reshape(traits * width, -1)

    def _traces(self) -> Floats:
        """tr(W dS W dS). For G[m][s, t] and G[n][q, r] it is tr(W[r, s] P[m] W[t, q] P[n])."""
        (shapes, count, people, _), traits = self._matrices.shape, self._traits
        products = self._inverse.reshape(shapes, 1, -1, people) @ self._matrices
        products = products.reshape(shapes, count, traits, people, traits, people)
        products *= np.sqrt(self._stack.counts).reshape(-1, 1, 1, 1, 1, 1)
        left = products.transpose(1, 2, 4, 0, 3, 5).reshape(count * traits**2, -1)
        right = products.transpose(1, 2, 4, 0, 5, 3).reshape(count * traits**2, -1)
        by_m_r_s_n_t_q = (left @ right.T).reshape((count, traits, traits) * 2)
        return by_m_r_s_n_t_q.transpose(2, 0, 4, 5, 3, 1).reshape((traits, count * traits) * 2)


class KinshipObjective(Objective):
    """`slots` says which coefficient is at each place of traits by directions. The first term of the mean is 1."""

    def __init__(
        self,
        expand: Callable[[Floats, Floats], Expansion],
        stacks: Sequence[PedigreeStack],
        slots: Ints,
        centres: Floats,
        scales: Floats,
    ) -> None:
        self._expand, self._stacks, self._slots, self._centres = expand, stacks, slots, centres
        self._terms = stacks[0].terms.shape[2]
        of_directions = np.append(np.ones(self._terms), np.tile(scales, stacks[0].matrices.shape[1]))
        self._units = np.outer(scales, of_directions)
        values = sum(stack.counts @ stack.seen.sum(2) for stack in stacks)
        self._constant = float((LOG_2PI + 2 * np.log(scales)) @ values)
        self.size = sum(stack.matrices.size for stack in stacks)

    def _at(self, stack: PedigreeStack, coefficients: Floats) -> _AtPoint | None:
        table = coefficients[self._slots]
        table[:, 0] -= self._centres
        table /= self._units
        (shapes, traits, people), matrices = stack.seen.shape, stack.matrices.astype(float, copy=False)
        by_traits = table[:, self._terms :].reshape(traits, -1, traits).mT.reshape(traits**2, -1)
        blocks = (by_traits @ matrices.reshape(shapes, -1, people**2)).reshape(shapes, traits, traits, people, people)
        covariance = blocks.transpose(0, 1, 3, 2, 4).reshape(shapes, traits * people, -1)
        seen = stack.seen.reshape(shapes, -1)
        # A missing value becomes an independent standard normal, which changes no determinant.
        both_seen = None if seen.all() else seen[:, :, None] & seen[:, None]
        found = inverted(covariance if both_seen is None else np.where(both_seen, covariance, np.eye(seen.shape[1])))
        if found is None:
            return None
        inverse, pivots = found
        return _AtPoint(
            stack, matrices, inverse if both_seen is None else inverse * both_seen, pivots, table[:, : self._terms]
        )

    def _jacobian(self, expansion: Expansion) -> Floats:
        return expansion.jacobian[self._slots.ravel()] / self._units.reshape(-1, 1)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        expansion, count = self._expand(theta, basis), self._slots.size
        value, gradient, hessian = self._constant, np.zeros(count), np.zeros((count, count))
        for stack in self._stacks:
            point = self._at(stack, expansion.values)
            if point is None:
                return IMPOSSIBLE
            value += point.value
            if basis.shape[1]:
                directions = point.directions()
                by_shape, by_row = point.gradients(directions)
                gradient += stack.counts @ by_shape + by_row.sum(0)
                hessian += 0.0 if curvature == "none" else point.curvature(directions, curvature == "observed")
        jacobian = self._jacobian(expansion)
        result = jacobian.T @ hessian @ jacobian
        if curvature == "observed":
            weights = np.bincount(self._slots.ravel(), gradient / self._units.ravel(), len(expansion.values))
            result += expansion.weighted_hessian(weights)
        return Evaluation(value, gradient @ jacobian, result)

    def scores(self, theta: Floats, basis: Floats, stacks: Iterable[PedigreeStack], family: Ints) -> Floats:
        """Each family's gradient, from stacks in which every row is a pedigree. `family` is given for each person."""
        expansion = self._expand(theta, basis)
        jacobian, result = self._jacobian(expansion), np.zeros((family.max() + 1, basis.shape[1]))
        for stack in stacks:
            point = self._at(stack, expansion.values)
            assert point is not None
            by_shape, by_row = point.gradients(point.directions())
            np.add.at(result, family[stack.person], (stack.for_rows(by_shape) + by_row) @ jacobian)
        return result

    def values(self, theta: Floats, stacks: Iterable[PedigreeStack], family: Ints) -> Floats:
        """Likewise each family's part of the objective, without its constant."""
        coefficients, result = self._expand(theta, np.zeros((len(theta), 0))).values, np.zeros(family.max() + 1)
        for stack in stacks:
            point = self._at(stack, coefficients)
            assert point is not None
            np.add.at(result, family[stack.person], point.row_values())
        return result

    def narrowest(self, theta: Floats) -> float:
        coefficients = self._expand(theta, np.zeros((len(theta), 0))).values
        points = [self._at(stack, coefficients) for stack in self._stacks]
        pivots = np.concatenate([np.zeros(1) if point is None else point.pivots.ravel() for point in points])
        return float(pivots.min() / np.median(pivots))
