"""What each element of a model should roughly be, going by the data."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.parameter_table import Element
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.observed.interface import Observed
from twinlang.observed.units import Units
from twinlang.search.typical_liability import typical_liability


def trend(families: Families, variable: str, covariate: str, at: Floats) -> Floats:
    """The variable's mean at these values of the covariate, in standard units, from a dozen bins."""
    y, x = (each.ravel() for each in np.broadcast_arrays(families.values[variable], families.values[covariate]))
    known = ~np.isnan(x + y)
    if known.sum() < 24:
        return 0 * at
    x, y = x[known], (y[known] - y[known].mean()) / (y[known].std() or 1)
    _, bins = np.unique(np.searchsorted(np.quantile(x, np.arange(1, 12) / 12), x), return_inverse=True)
    return np.interp(at, np.bincount(bins, x) / np.bincount(bins), np.bincount(bins, y) / np.bincount(bins))


def _correlations(observed: Observed, names: tuple[str, ...]) -> Floats:
    """Between variables within a person, shrunk until they are possible."""
    if len(names) == 1:
        return np.ones((1, 1))
    matrix = observed.correlations(names)
    ridge = max(0.02 - np.linalg.eigvalsh(matrix)[0], 0.0)
    return (matrix + ridge * np.eye(len(names))) / (1 + ridge)


class TypicalValues:
    """What each part should be in a model that shares every variable's variance evenly among its factors."""

    def __init__(self, model: Compiled, observed: Observed, units: Units) -> None:
        self._elements, self._observed = model.elements, observed
        self._spec = model.spec
        self._liabilities = {name: typical_liability(model, observed.families, name) for name in model.spec.ordinal}
        self._units = replace(
            units,
            centres={**units.centres, **{name: each.centre for name, each in self._liabilities.items()}},
            scales={**units.scales, **{name: each.scale for name, each in self._liabilities.items()}},
        )
        # Fewest factors first, which is a Cholesky decomposition's own order however its traits were declared.
        factors = Counter(name for names in model.elements.loads.values() for name in names)
        order = tuple(sorted(model.spec.observed, key=factors.__getitem__))
        self._place = {name: index for index, name in enumerate(order)}
        self._correlations = _correlations(observed, order)
        self._root = np.linalg.cholesky(self._correlations) if len(self._place) > 1 else self._correlations
        self._home = {factor: min(names, key=order.index) for factor, names in model.elements.loads.items()}
        self._rank = {factor: index for index, factor in enumerate(model.spec.factors)}

    def _unit(self, factor: str) -> float:
        variable, path = self._elements.markers.get(factor, ("", 1.0))
        return self._units.scales[variable] / abs(path) if variable else 1.0

    def _share(self, factor: str) -> float:
        """Of its first variable's variance. Slightly uneven, so that no two factors start as copies."""
        home = self._home.get(factor)
        return (1 + 0.1 * np.sin(1 + 2 * self._rank[factor])) / max(list(self._home.values()).count(home), 1)  # type: ignore[arg-type]

    def _variance(self, factor: str) -> float:
        return self._share(factor) if factor in self._elements.markers else 1.0

    def of(self, part: Element) -> tuple[float, float, float]:
        """The part's origin and unit, and its typical value in those terms."""
        scale = self._units.scales.get(part.variable, 1.0)
        unit = float(np.prod([self._unit(factor) for factor in part.factors])) if self._elements.markers else 1.0
        match part.role:
            case "mean":
                return self._units.centres[part.variable], scale, 0.0
            case "loading":
                (factor,) = part.factors
                path = self._root[self._place[part.variable], self._place[self._home[factor]]]
                path = path if abs(path) > 0.1 else np.copysign(0.1, path)
                return 0.0, scale / unit, path * np.sqrt(self._share(factor) / self._variance(factor))
            case "product":
                return 0.0, scale / unit, 0.0
            case "inner":
                return 0.0, 1 / unit, 0.0
            case "variance":
                return 0.0, unit**2, self._variance(part.factors[0])
            case "covariance":
                one, other = (self._place.get(self._home.get(factor, ""), 0) for factor in part.factors)
                spread = np.sqrt(self._variance(part.factors[0]) * self._variance(part.factors[1]))
                return 0.0, unit, (0.1 if one == other else 0.9 * self._correlations[one, other]) * spread
            case "parental":  # weak, so that an equilibrium exists, but not 0, where an assorted term may not vary
                return 0.0, scale / self._spread_of_parents(part), 0.05
            case "assortment":
                return 0.0, 1.0, 0.1
            case "relatedness":
                return 0.0, 1.0, 0.4
            case "shape":
                return 0.0, 3.0, self._shape(part) / 3
        liability = self._liabilities[part.variable]
        return liability.centre, scale, (liability.thresholds[part.index] - liability.centre) / scale

    def _spread_of_parents(self, part: Element) -> float:
        """Of the X in `father(X)`. A `let` name is taken to be in the units of the variable that it acts on."""
        source = self._spec.parental[part.factors[0]].operand.name
        if source in self._spec.factors:
            return self._unit(source)
        return self._units.scales[source if source in self._spec.observed else part.variable]

    def _shape(self, part: Element) -> float:
        if part.index == 2 or (home := self._home.get(part.factors[0])) is None:
            return 0.5
        skewness = 2 * self._observed.skewness(home)
        return float(np.copysign(max(abs(skewness), 0.5), skewness)) * (0.3 if part.index else 1.0)
