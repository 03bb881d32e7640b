"""Choosing among solutions that differ only in signs, for the kinds of family that the data hold."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.observed.group_data import runs
from twinlang.observed.interface import Observed
from twinlang.observed.units import Units
from twinlang.optimise.space import Space


def symmetries_in(model: Compiled, observed: Observed) -> list[tuple[int, ...]]:
    """The sets of parameters whose signs can change together, for the kinds of family that these data hold."""
    matches = [each for each in model.structure.inputs if isinstance(each, Match)]
    if not any(isinstance(match.right, Datum) for match in matches):
        return model.sign_symmetries
    families = observed.families
    data = {d: families.values[d.name][d.member] for match in matches for d in data_behind(match)}
    known = ~np.isnan(list(data.values())).any(0)
    outcomes = Units({}, {}, families.levels).inputs(matches, {datum: values[known] for datum, values in data.items()})
    table = np.array([families.group[known], *outcomes.values()], dtype=int)
    order, starts = runs(table)
    seen = frozenset(map(tuple, table[:, order[starts]].T.tolist()))

    def occurs(group: str, wanted: Mapping[Match, int]) -> bool:
        rows = [row[1:] for row in seen if row[0] == model.spec.groups.index(group)]
        return not rows or any(all(wanted.get(m, x) == x for m, x in zip(matches, row, strict=True)) for row in rows)

    return model.once(seen, lambda: model.sign_symmetries_where(occurs))


class Signs:
    def __init__(self, model: Compiled, observed: Observed, space: Space) -> None:
        self._model, self._observed, self._space = model, observed, space

    @cached_property
    def symmetries(self) -> list[tuple[int, ...]]:
        return symmetries_in(self._model, self._observed)

    @cached_property
    def _strengths(self) -> Floats:
        """How long a step it takes to change each parameter by 1 with the others unchanged."""
        return np.linalg.norm(self._space.inverse, axis=0)

    def usual(self, theta: Floats) -> Floats:
        """Of the solutions that differ only in signs, the one whose earliest parameters are not negative."""
        theta = theta.copy()
        for flips in map(list, self.symmetries):
            clear = [index for index in flips if abs(theta[index]) * self._strengths[index] > 1e-5]
            if theta[(clear or flips)[0]] < 0:
                theta[flips] *= -1
        return theta + 0.0

    def nearest(self, theta: Floats, other: Floats) -> Floats:
        """A solution that differs from `theta` only in signs, and lies on the side of `other`."""
        theta, weights = theta.copy(), other * self._strengths**2
        for flips in map(list, self.symmetries):
            if theta[flips] @ weights[flips] < 0:
                theta[flips] *= -1
        return theta
