"""One generated model serves every test and polychoric correlation: two correlated columns, X and Y.

A `Part` is that model on one sample. A `Joint` fits several parts at once, and a hypothesis is a way of naming their
parameters: those with the same name are equal. The data are summed up once, however many hypotheses follow.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.language.load import parse_spec
from twinlang.observed.group_data import Units
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum, minimise
from twinlang.search.problem import Problem

LARGEST_R = 0.999999

_PAIR = f"""
members pair
observed X, Y
latent U, V
param r in [-{LARGEST_R}, {LARGEST_R}]
corr(U, V) = r
"""
_CONTINUOUS = """
param X_mean, Y_mean, X_sd, Y_sd
X = X_mean + X_sd*U
Y = Y_mean + Y_sd*V
"""
_ORDINAL = """
ordinal X, Y
X = U
Y = V
"""


@cache
def _structure(equations: str) -> Structure:
    return Structure(parse_spec(_PAIR + equations, "pair"))


@dataclass(frozen=True)
class Submodel:
    model: Compiled
    objective: Objective
    start: dict[str, float]
    """By name: r, and X_ or Y_ before mean and sd, or before t1, t2, ..."""


def _as_families(pairs: Floats) -> Families:
    size = pairs.shape[1]
    return Families(np.zeros(size, dtype=np.intp), {"X": pairs[:1], "Y": pairs[1:]}, {}, np.ones(size, dtype=np.intp))


def continuous_part(pairs: Floats, r: float) -> Submodel:
    """`pairs` has two rows, in units of about one standard deviation. `r` is a start."""
    model = _structure(_CONTINUOUS).compiled(True, {})
    start = {"r": r}
    for name, row in zip("XY", pairs, strict=True):
        start |= {f"{name}_mean": float(np.nanmean(row)), f"{name}_sd": float(np.nanstd(row))}
    return Submodel(model, Problem(model, _as_families(pairs), "ml").objective, start)


class Counted(FamilyLikelihood):
    """The likelihood of a contingency table: one family stands for each cell."""

    def __init__(self, model: Compiled, cells: Floats, counts: Ints) -> None:
        families = _as_families(cells)
        super().__init__(model.likelihood, families, Units.of(families, "XY"))
        self._counts = counts[self._order]


def ordinal_part(table: Ints) -> Submodel:
    """`table` counts X by Y, with a last row and column for missing values. Every category must occur.

    The part's families are the cells that are not empty, in the order of `table.nonzero()`.
    """
    sizes = np.array(table.shape) - 1
    model = _structure(_ORDINAL).compiled(True, dict(zip("XY", sizes.tolist(), strict=True)))
    cells = np.array(table.nonzero(), dtype=float)
    cells[cells == sizes[:, None]] = np.nan
    start = {"r": 0.0}
    for name, margin in (("X", table.sum(1)[:-1]), ("Y", table.sum(0)[:-1])):
        below = margin.cumsum()[:-1] / margin.sum()
        start |= {f"{name}_t{k}": NormalDist().inv_cdf(share) for k, share in enumerate(below, 1)}
    return Submodel(model, Counted(model, cells, table[table > 0]), start)


def cell_numbers(pairs: Floats, sizes: Sequence[int]) -> Ints:
    """Where each pair of categories falls in a flattened table for `ordinal_part`."""
    first, second = (np.fmin(row, size).astype(np.intp) for row, size in zip(pairs, sizes, strict=True))
    return first * (sizes[1] + 1) + second


def contingency(cells: Ints, sizes: Sequence[int]) -> Ints:
    return np.bincount(cells, minlength=(sizes[0] + 1) * (sizes[1] + 1)).reshape(sizes[0] + 1, -1)


class Joint(Objective):
    """`rename` takes a part's number and one of its parameters."""

    def __init__(self, parts: Sequence[Submodel], rename: Callable[[int, str], Hashable]) -> None:
        self.parts = parts
        self.has_quick_hessian, self.noise = parts[0].objective.has_quick_hessian, parts[0].objective.noise
        keys = [[rename(k, name) for name in part.model.names] for k, part in enumerate(parts)]
        self.names = list(dict.fromkeys(key for own in keys for key in own))
        self.places = [np.array([self.names.index(key) for key in own]) for own in keys]
        places = np.concatenate(self.places)
        starts = [part.start[name] for part in parts for name in part.model.names]
        self.start = np.bincount(places, starts) / np.bincount(places)
        upper = np.empty(len(self.names))
        upper[places] = np.concatenate([part.model.upper for part in parts])
        self._space = Space(np.eye(len(upper)), -upper, upper, parts[0].model.constraints)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        value, gradient, hessian = 0.0, np.zeros(basis.shape[1]), np.zeros((basis.shape[1],) * 2)
        for part, places in zip(self.parts, self.places, strict=True):
            found, steps = part.objective.evaluate(theta[places], np.eye(len(places)), curvature), basis[places]
            if not found.value < np.inf:
                return IMPOSSIBLE
            value, gradient = value + found.value, gradient + found.gradient @ steps
            if curvature != "none":
                hessian += steps.T @ found.curvature @ steps
        return Evaluation(value, gradient, NOTHING if curvature == "none" else hessian)

    def fit(self, start: Floats | None = None, hold: Hashable = None) -> Optimum:
        """The parameter that `hold` names stays at its start."""
        theta, space = self.start if start is None else start, self._space
        if hold is None:
            return minimise(self, space, theta, 1e-7, 200, confirm=False, radius=0.3)
        free = np.array([name != hold for name in self.names])
        space = replace(space, basis=np.eye(free.sum()), lower=space.lower[free], upper=space.upper[free])
        found = minimise(_Held(self, theta, free), space, theta[free], 1e-6, 100, confirm=False, radius=0.1)
        return replace(found, theta=_placed(theta, free, found.theta))


def _placed(theta: Floats, free: Bools, values: Floats) -> Floats:
    whole = theta.copy()
    whole[free] = values
    return whole


class _Held(Objective):
    def __init__(self, joint: Joint, theta: Floats, free: Bools) -> None:
        self._joint, self._theta, self._free = joint, theta, free
        self.has_quick_hessian, self.noise = joint.has_quick_hessian, joint.noise

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        steps = np.eye(len(self._free))[:, self._free] @ basis
        return self._joint.evaluate(_placed(self._theta, self._free, theta), steps, curvature)
