"""Choosing among solutions that differ only in signs, for the kinds of family that the data hold."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from sympy import Integer

from twinlang.algebra.atoms import Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.possible import Case
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.observed.group_data import runs
from twinlang.observed.interface import Observed
from twinlang.observed.units import Units
from twinlang.optimise.space import Space

_CLEARLY_SIGNED = 1e-5
"""A path of fewer standard deviations is zero to the optimiser's precision, so its sign decides nothing."""


def _outcomes(matches: list[Match], families: Families) -> frozenset[tuple[int, ...]]:
    """Each distinct group and set of outcomes, with -1 for one that is unknown."""
    data = {datum: families.values[datum.name][datum.member] for match in matches for datum in data_behind(match)}
    outcomes = Units({}, {}, families.levels).inputs(matches, {d: np.nan_to_num(values) for d, values in data.items()})
    rows = [families.group]
    for match in matches:
        is_unknown = np.isnan([data[datum] for datum in data_behind(match)]).any(0)
        rows.append(np.where(is_unknown, -1, outcomes[match]))
    table = np.array(rows, dtype=int)
    order, starts = runs(table)
    return frozenset(map(tuple, table[:, order[starts]].T.tolist()))


def symmetries_in(model: Compiled, observed: Observed) -> list[tuple[int, ...]]:
    """The sets of parameters whose signs can change together, for every kind of family that these data hold."""
    compared, groups = model.signed_comparisons, model.spec.groups
    if compared:
        seen = _outcomes(list(compared.values()), observed.families)
    else:
        seen = frozenset((group,) for group in observed.group_sizes(len(groups)).nonzero()[0].tolist())

    def find() -> list[tuple[int, ...]]:
        cases: dict[str, list[Case]] = defaultdict(list)
        for group, *outcomes in sorted(seen):
            cases[groups[group]].append({s: Integer(x) for s, x in zip(compared, outcomes, strict=True) if x >= 0})
        return model.sign_symmetries_where(cases)

    return model.once((symmetries_in, seen), find)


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
        """Of the solutions that differ only in signs, the one whose earliest paths are not negative."""
        theta = theta.copy()
        for flips in map(list, self.symmetries):
            clear = [index for index in flips if abs(theta[index]) * self._strengths[index] > _CLEARLY_SIGNED]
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
