"""A model, its data and an estimator, ready for the optimiser."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.estimators.least_squares import LeastSquares
from twinlang.estimators.pooled import PooledLikelihood
from twinlang.observed.group_data import GroupData, Units
from twinlang.observed.sufficient import pool
from twinlang.optimise.objective import Objective
from twinlang.optimise.space import Space
from twinlang.search.sign_choice import symmetries_in
from twinlang.search.start_values import StartValues

ESTIMATORS = ("ml", "adf", "dwls", "uls")
MAX_ORDINAL = 4
_FINE = 5
"""A level of quadrature whose error cannot be mistaken for a difference between models."""

Fingerprint = Callable[[Floats, Floats], tuple[Floats, Floats] | None]
"""Takes the parameters and a basis. None where the model is undefined."""


class Problem:
    """`families` must hold only values that the model can use.

    `peers` are all the models, this one included, that are to be fitted to the same moments.
    """

    def __init__(self, model: Compiled, families: Families, estimator: str, peers: Sequence[Compiled] = ()) -> None:
        spec = model.spec
        if (count := len(spec.ordinal) * len(spec.members)) > MAX_ORDINAL:
            raise ModelError(
                f"A family has {count} ordinal values, and the limit is {MAX_ORDINAL}. Model fewer traits or members."
            )
        self.model, self.families, self.estimator, self.peers = model, families, estimator, peers
        self.units = Units.of(families, spec.ordinal)
        self.start_values = StartValues(model, families, self.units)
        self.space: Space = self.start_values.space

    def __reduce__(self) -> tuple[object, ...]:
        return Problem, (self.model, self.families, self.estimator, self.peers)

    def on(self, families: Families) -> Problem:
        return Problem(self.model, families, self.estimator, self.peers)

    @cached_property
    def objective(self) -> Objective:
        return self.objective_on(self.families)

    @property
    def integrates(self) -> bool:
        return self.model.by_likelihood and self.model.likelihood.integrates

    def objective_on(self, families: Families) -> Objective:
        model, units = self.model, self.units
        if not model.by_likelihood:
            return LeastSquares(model, families, units, self.estimator, self.peers)
        layout = model.likelihood
        if not layout.is_plain:
            return self.familywise(families)
        groups = []
        for index, group in enumerate(layout.groups):
            if len(which := (families.group == index).nonzero()[0]):
                part = GroupData.of(families, which, group.columns, (group.mean, group.covariance), units)
                terms = part.fixed_terms(group.mean, units), part.fixed_terms(group.covariance, units)
                groups.append(pool((group.mean.slots, group.covariance.slots), terms, part.values, part.seen))
        centres, coefficients = units.inputs(layout.coefficients.paths.inputs, {}), layout.coefficients
        return PooledLikelihood(
            lambda theta, basis: coefficients.at(theta, centres, basis),
            groups,
            *units.of_columns(layout.groups[0].columns),
        )

    def familywise(self, families: Families | None = None, level: int | Ints = 0) -> FamilyLikelihood:
        chosen = self.families if families is None else families
        return FamilyLikelihood(self.model.likelihood, chosen, self.units, level)

    def fingerprint(self, families: Families | None = None) -> Fingerprint:
        """What the data determine, as numbers with a Jacobian: each family's log-density, or the moments.

        A likelihood's may be taken on some `families` only. Moments are always those of the whole sample.
        """
        objective = self.familywise(families, _FINE) if self.model.by_likelihood else self.objective
        assert isinstance(objective, FamilyLikelihood | LeastSquares)
        return objective.by_family if isinstance(objective, FamilyLikelihood) else objective.residuals

    @cached_property
    def sign_symmetries(self) -> list[tuple[int, ...]]:
        return symmetries_in(self.model, self.families)

    def with_usual_signs(self, theta: Floats) -> Floats:
        """Of the solutions that differ only in signs, the one whose earliest parameters are not negative."""
        theta = theta.copy()
        for flips in map(list, self.sign_symmetries):
            clear = [index for index in flips if abs(theta[index]) * self._strengths[index] > 1e-5]
            if theta[(clear or flips)[0]] < 0:
                theta[flips] *= -1
        return theta + 0.0

    def with_signs_of(self, theta: Floats, other: Floats) -> Floats:
        """A solution that differs from `theta` only in signs, and lies on the side of `other`."""
        theta, weights = theta.copy(), other * self._strengths**2
        for flips in map(list, self.sign_symmetries):
            if theta[flips] @ weights[flips] < 0:
                theta[flips] *= -1
        return theta

    @cached_property
    def _strengths(self) -> Floats:
        """How long a step it takes to change each parameter by 1 with the others unchanged."""
        return np.linalg.norm(self.space.inverse, axis=0)
