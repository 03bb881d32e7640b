"""What a quantity's profile must allow for: signs that are arbitrary, and a zero that is an edge of the model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.arrays import Floats
from twinlang.fitting.estimate import Estimated
from twinlang.inference.profile import ProfilePoint
from twinlang.inference.quantity import Quantity
from twinlang.optimise.objective import Objective
from twinlang.optimise.space import Space

_NEGLIGIBLE = 0.02
"""A slope or curvature at zero below this share of its usual size is only the imprecision of that fit."""
_BESIDE = 1e-2
"""The generic point's distance, in standard deviations: clear of any path's zero, and still a possible model."""
_ROUNDING = 1e-9
"""Two values that differ by a smaller share are the same function."""
_AT_ZERO, _AT_A_BOUND = 1e-3, 1e-4
"""Of a parameter's size. A fit settles a path, which enters by its square, less exactly than a bound."""


class SignsAndEdges:
    """Questions about a quantity are answered at a generic point beside the estimates."""

    def __init__(self, estimated: Estimated) -> None:
        self._problem, self._theta, self._space = estimated.problem, estimated.theta, estimated.search.solution.space
        self._symmetries = [list(flips) for flips in self._problem.signs.symmetries]

    @cached_property
    def _generic(self) -> Floats:
        return self._theta + self._space.basis @ (_BESIDE * np.sin(1.0 + np.arange(len(self._theta))))

    def _value_when_reversed(self, quantity: Quantity, flips: list[int]) -> float:
        """At the generic point, with the signs of these parameters reversed."""
        mirror = self._generic.copy()
        mirror[flips] *= -1
        return quantity.value(mirror)

    def _reversing(self, quantity: Quantity) -> list[list[int]]:
        """The sign symmetries that change the quantity. Only the reported side of those may be explored."""
        own, found = quantity.value(self._generic), []
        for flips in (flips for flips in self._symmetries if not set(flips).isdisjoint(quantity.involved)):
            if not abs(self._value_when_reversed(quantity, flips) - own) <= _ROUNDING * abs(own):
                found.append(flips)
        return found

    def space_for(self, quantity: Quantity) -> Space:
        """Where the parameters may go while this quantity is profiled."""
        lower, reversing = self._space.lower.copy(), self._reversing(quantity)
        for first, *_ in reversing:
            lower[first] = min(self._theta[first], 0.0)
        return replace(self._space, lower=lower) if reversing else self._space

    def as_reported(self, quantity: Quantity) -> Quantity:
        """A path whose sign is arbitrary is reported as non-negative, so its interval ends at zero."""
        leads = len(quantity.involved) == 1 and any(flips[0] == quantity.involved[0] for flips in self._symmetries)
        is_itself = leads and quantity.value(self._generic) == self._generic[quantity.involved[0]]
        return replace(quantity, lowest=0.0) if is_itself else quantity

    @cached_property
    def _intercepts(self) -> set[int]:
        """Their zero is wherever the trait's origin happens to be, so there is no test for them to agree with."""
        model = self._problem.model
        means = [value for part, value in model.elements.with_formulas() if part.role in ("mean", "threshold")]
        data = dict.fromkeys(model.structure.symbols.find(means, Datum), 0)
        alone = {value.xreplace(data) for value in means}
        return {index for index, symbol in enumerate(model.theta) if symbol in alone}

    def is_an_intercept(self, quantity: Quantity) -> bool:
        return self._intercepts.issuperset(quantity.involved)

    def _paths_that_multiply(self, quantity: Quantity) -> Iterator[int]:
        """The paths with an edge at zero in which the quantity is odd. In a scalar model a sex's path is `k*a`, and its
        test of zero is that of `a`."""
        own = quantity.value(self._generic)
        for index in quantity.involved:
            is_path = [index] in self._symmetries or (self._space.lower[index], self._space.upper[index]) == (0, np.inf)
            if is_path and abs(self._value_when_reversed(quantity, [index]) + own) <= _ROUNDING * abs(own):
                yield index

    def is_one_sided(self, quantity: Quantity, null: ProfilePoint, objective: Objective) -> bool:
        """Whether zero is an edge of the model that is reached by setting one parameter. Its test is then a
        half-and-half mixture.

        A squared path has no such edge if the path's sign matters, as it does at one value of a moderator, or where its
        factor has other paths. The objective then has a slope along the path.
        """
        space, theta = self._space, null.theta
        if len(quantity.involved) == 1:
            index = quantity.involved[0]
            if [index] in self._symmetries or 0 in (space.lower[index], space.upper[index]):
                return True
        if any(abs(theta[at]) < _AT_ZERO * abs(self._theta[at]) for at in self._paths_that_multiply(quantity)):
            return True
        is_at_a_bound = np.minimum(theta - space.lower, space.upper - theta) < _AT_A_BOUND * space.sizes
        is_involved = np.isin(np.arange(len(theta)), quantity.involved)
        basis = space.basis @ space.tangent(theta, is_at_a_bound & ~is_involved)
        slopes, second = quantity.derivatives(theta, basis)
        if np.linalg.norm(slopes) > _NEGLIGIBLE * np.linalg.norm(quantity.slopes(self._theta, basis)):
            return quantity.lowest == 0 and int((is_at_a_bound & is_involved).sum()) == 1
        curvatures, axes = np.linalg.eigh(second)
        steepest = np.abs(curvatures).argmax()
        if (np.abs(curvatures) > _NEGLIGIBLE * abs(curvatures[steepest])).sum() != 1:
            return False
        path = basis @ axes[:, [steepest]] * np.sqrt(2 * abs(quantity.value(self._theta) / curvatures[steepest]))
        return bool(np.abs(objective.evaluate(theta, path).gradient).sum() < _NEGLIGIBLE * null.rise)

    def mirrors(self, theta: Floats) -> Iterator[Floats]:
        """A point with the signs as reported; and with the other signs too, where the path that sets them is zero."""
        usual = self._problem.signs.usual(theta)
        yield usual
        for first, *others in self._symmetries:
            if others and abs(usual[first]) < _AT_ZERO * self._space.sizes[first]:
                mirror = usual.copy()
                mirror[others] *= -1
                yield mirror

    def identity(self, quantity: Quantity) -> tuple[object, ...]:
        """The same for two quantities that are one function, as a share and a squared standardised path may be."""
        points = np.column_stack([self._generic, 3 * self._theta - 2 * self._generic])
        values = np.broadcast_to(quantity.function(points), 2)
        return *(f"{value:.11e}" for value in values), quantity.lowest, quantity.highest, *quantity.involved
