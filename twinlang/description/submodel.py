"""Two correlated columns, X and Y, serve every test and polychoric correlation.

A `Submodel` is their saturated model on one sample. A `Joint` fits several at once, and a hypothesis is a way of naming
their parameters: those with the same name are equal. The data are summed up once, however many hypotheses follow.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.estimators.saturated import Saturated
from twinlang.language.load import parse_spec
from twinlang.observed.group_data import GroupData
from twinlang.observed.units import Units
from twinlang.optimise.objective import Objective
from twinlang.optimise.space import Space
from twinlang.optimise.sums import SumOfObjectives
from twinlang.optimise.trust_region import Optimum, minimise

LARGEST_R = 0.999999

_LIABILITIES = f"""
members pair
observed X, Y
ordinal X, Y
latent U, V
param r in [-{LARGEST_R}, {LARGEST_R}]
corr(U, V) = r
"""


@cache
def _liabilities(has_offsets: bool = False) -> Structure:
    equations = "covariate x, y\nX = x + U\nY = y + V" if has_offsets else "X = U\nY = V"
    return Structure(parse_spec(_LIABILITIES + equations, "pair"))


@dataclass(frozen=True)
class Submodel:
    objective: Objective
    start: dict[str, float]
    """In the parameters' order. `r` is the correlation of liabilities or the covariance of measurements, and the other
    names are X_ or Y_ before mean and variance, or before t1, t2, ..."""
    largest_r: float = np.inf


def _as_families(pairs: Floats, weights: Floats | None = None) -> Families:
    size = pairs.shape[1]
    group, rows = np.zeros(size, dtype=np.intp), np.ones(size, dtype=np.intp)
    return Families(group, {"X": pairs[:1], "Y": pairs[1:]}, {}, rows, weights=weights)


def continuous_part(pairs: Floats, r: float) -> Submodel:
    """`pairs` has two rows, in units of about one standard deviation. `r` is a start for their correlation."""
    seen, size = ~np.isnan(pairs), pairs.shape[1]
    data = GroupData(np.arange(size), np.nan_to_num(pairs), seen, {}, np.ones(size))
    saturated = Saturated.of(data, np.zeros((2, 1)), np.ones((2, 1)))
    means, variances = np.nanmean(pairs, axis=1), np.nanvar(pairs, axis=1)
    start = {"X_mean": means[0], "Y_mean": means[1], "X_variance": variances[0]}
    return Submodel(saturated.objective, start | {"r": r * variances.min(), "Y_variance": variances[1]})


def ordinal_part(table: Ints) -> Submodel:
    """`table` counts X by Y, with a last row and column for missing values. Every category must occur.

    The submodel's families are the cells that are not empty, in the order of `table.nonzero()`, weighted by their
    counts.
    """
    sizes = np.array(table.shape) - 1
    model = Compiled.of(_liabilities(), True, dict(zip("XY", sizes.tolist(), strict=True)))
    cells = np.array(table.nonzero(), dtype=float)
    cells[cells == sizes[:, None]] = np.nan
    margins = table.sum(1)[:-1], table.sum(0)[:-1]
    thresholds = [NormalDist().inv_cdf(share) for margin in margins for share in margin.cumsum()[:-1] / margin.sum()]
    families = _as_families(cells, 1.0 * table[table > 0])
    objective = FamilyLikelihood(model.likelihood, families, Units.of(families, "XY"))
    return Submodel(objective, dict(zip(model.names, [0.0, *thresholds], strict=True)), LARGEST_R)


def ordinal_part_with_offsets(pairs: Floats, offsets: Floats, r: float = 0.0) -> Submodel:
    """Each liability has a known mean. `pairs` holds categories, of which every one up to the highest must occur."""
    margins = [np.bincount(row[~np.isnan(row)].astype(np.intp)) for row in pairs]
    model = Compiled.of(_liabilities(True), True, {"X": len(margins[0]), "Y": len(margins[1])})
    thresholds = [
        offset.mean() + np.sqrt(1 + offset.var()) * NormalDist().inv_cdf(share)
        for margin, offset in zip(margins, offsets, strict=True)
        for share in margin.cumsum()[:-1] / margin.sum()
    ]
    families = _as_families(pairs)
    families = replace(families, values={**families.values, "x": offsets[:1], "y": offsets[1:]})
    objective = FamilyLikelihood(model.likelihood, families, Units.of(families, "XY"))
    return Submodel(objective, dict(zip(model.names, [r, *thresholds], strict=True)), LARGEST_R)


def cell_numbers(pairs: Floats, sizes: Sequence[int]) -> Ints:
    """Where each pair of categories falls in a flattened table for `ordinal_part`."""
    first, second = (np.fmin(row, size).astype(np.intp) for row, size in zip(pairs, sizes, strict=True))
    return first * (sizes[1] + 1) + second


def contingency(cells: Ints, sizes: Sequence[int]) -> Ints:
    return np.bincount(cells, minlength=(sizes[0] + 1) * (sizes[1] + 1)).reshape(sizes[0] + 1, -1)


class Joint(SumOfObjectives):
    """`rename` takes a part's number and one of its parameters."""

    def __init__(self, parts: Sequence[Submodel], rename: Callable[[int, str], Hashable]) -> None:
        self.parts = parts
        keys = [[rename(k, name) for name in part.start] for k, part in enumerate(parts)]
        self.names = list(dict.fromkeys(key for own in keys for key in own))
        self.places = [np.array([self.names.index(key) for key in own]) for own in keys]
        places = np.concatenate(self.places)
        starts = [value for part in parts for value in part.start.values()]
        self.start = np.bincount(places, starts) / np.bincount(places)
        upper = np.empty(len(self.names))
        upper[places] = [part.largest_r if name == "r" else np.inf for part in parts for name in part.start]
        self.space = Space.unconstrained(np.eye(len(upper)), upper)
        super().__init__([part.objective for part in parts], self.places)

    def fit(self, start: Floats | None = None) -> Optimum:
        return minimise(self, self.space, self.start if start is None else start, 1e-7, 200, confirm=False, radius=0.3)
