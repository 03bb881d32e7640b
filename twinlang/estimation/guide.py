"""Start values, and a measure of distance, from a model's outline and the data's units.

Each mean, path and factor moment is evaluated at a few probe values of the covariates and divided by its natural
size. Start values are whatever parameters bring these *features* nearest to sensible targets, however the model is
parameterised; and distance between parameters is distance between features.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.meanings import Datum, data_behind
from twinlang.algebra.outline import Part
from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families
from twinlang.estimation.sample import Units
from twinlang.estimation.space import Space

_PROBES = 24


@cache
def _shuffle(seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(_PROBES)


def _probe(values: Floats, seed: int) -> Floats:
    """Evenly spaced quantiles, or every distinct value if there are few, in an order that the data do not affect."""
    ordered = np.sort(values[values == values])
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0] if len(ordered) else np.zeros(1)
    if len(distinct) <= _PROBES:
        return distinct[_shuffle(seed) % len(distinct)]
    places = (_shuffle(seed) + 0.5) / _PROBES
    spread = ordered[(places * len(ordered)).astype(int)]
    return spread if spread.min() < spread.max() else distinct[(places * len(distinct)).astype(int)]


def _correlations(families: Families, names: tuple[str, ...]) -> Floats:
    """Between variables within a person, shrunk until they are possible."""
    if len(names) == 1:
        return np.ones((1, 1))
    values = np.array([families.values[name].ravel() for name in names])
    seen = 1.0 * (values == values)
    values = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    values /= np.sqrt((values**2).sum(1) / seen.sum(1))[:, None] + 1e-300
    matrix = values @ values.T / np.maximum(seen @ seen.T, 1)
    np.fill_diagonal(matrix, 1.0)
    ridge = max(0.02 - np.linalg.eigvalsh(matrix)[0], 0.0)
    return (matrix + ridge * np.eye(len(names))) / (1 + ridge)


class _Targets:
    """What each part should be in a model that shares every variable's variance evenly among its factors."""

    def __init__(self, model: Compiled, families: Families, units: Units) -> None:
        self._outline, self._families, self._units = model.outline, families, units
        self._place = {name: index for index, name in enumerate(model.spec.observed)}
        self._correlations = _correlations(families, model.spec.observed)
        self._root = np.linalg.cholesky(self._correlations) if len(self._place) > 1 else self._correlations
        self._home = {factor: names[0] for factor, names in model.outline.loads.items()}
        self._rank = {factor: index for index, factor in enumerate(model.spec.factors)}

    def _unit(self, factor: str) -> float:
        variable, path = self._outline.markers.get(factor, ("", 1.0))
        return self._units.scales[variable] / abs(path) if variable else 1.0

    def _share(self, factor: str) -> float:
        """Of its first variable's variance. Slightly uneven, so that no two factors start as copies."""
        home = self._home.get(factor)
        return (1 + 0.1 * np.sin(1 + 2 * self._rank[factor])) / max(list(self._home.values()).count(home), 1)  # type: ignore[arg-type]

    def _variance(self, factor: str) -> float:
        return self._share(factor) if factor in self._outline.markers else 1.0

    def of(self, part: Part) -> tuple[float, float, float]:
        """The part's origin and unit, and its target in those terms."""
        scale = self._units.scales.get(part.variable, 1.0)
        unit = float(np.prod([self._unit(factor) for factor in part.factors])) if self._outline.markers else 1.0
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
            case "relatedness":
                return 0.0, 1.0, 0.4
            case "shape":
                return 0.0, 3.0, self._shape(part) / 3
        values = self._families.values[part.variable]
        below = ((values <= part.index).sum() + 0.5 * (part.index + 1)) / ((values == values).sum() + 20)
        return 0.0, 1.0, NormalDist().inv_cdf(below)

    def _shape(self, part: Part) -> float:
        if part.index == 2 or (home := self._home.get(part.factors[0])) is None:
            return 0.5
        standard = (self._families.values[home] - self._units.centres[home]) / self._units.scales[home]
        skewness = 2 * np.nanmean(standard * standard * standard)
        return float(np.copysign(max(abs(skewness), 0.5), skewness)) * (0.3 if part.index else 1.0)


class Guide:
    def __init__(self, model: Compiled, families: Families, units: Units) -> None:
        self._model, self._outline = model, model.outline
        formulas, targets = self._outline.formulas, _Targets(model, families, units)
        data: dict[Datum, Floats] = {}
        for datum in (datum for given in formulas.inputs for datum in data_behind(given)):
            liability = datum.name in model.spec.ordinal
            values = np.linspace(-1.7, 1.7, _PROBES) if liability else families.values[datum.name]
            data[datum] = data[datum] if datum in data else _probe(values, len(data))
        self._inputs, self._shape = units.inputs(formulas.inputs, data), (_PROBES if data else 1,)
        table = np.array([targets.of(part) for part in self._outline.parts]).reshape(-1, 3)
        self._origins, self._units, self._targets = table[:, :1], table[:, 1:2], table[:, 2:].repeat(*self._shape, 1)

        for size in (0.5, 0.2, 0.05, 2.0, 20.0, -0.5):  # the first at which every root and log exists
            theta = size * (1 + 0.2 * np.sin(np.arange(len(model.names))))
            theta[list(self._outline.slopes)] = 0.0
            if np.isfinite(self.features(theta := self._inside(theta))).all():
                break
        self.neutral, basis = self._approach(theta, self._targets)
        self.space = Space(basis, model.lower, model.upper, model.constraints)

    def _inside(self, theta: Floats) -> Floats:
        lower, upper = self._model.lower, self._model.upper
        if ((lower <= theta) & (theta <= upper)).all():
            return theta
        margin = np.minimum(0.1 * (upper - lower), 0.5 * np.abs(theta - theta.clip(lower, upper)))
        return theta.clip(lower + margin, upper - margin)

    def features(self, theta: Floats) -> Floats:
        """Parts by probes."""
        return (self._outline.formulas(theta, self._inputs, self._shape) - self._origins) / self._units

    def jacobian(self, theta: Floats, directions: Floats) -> Floats:
        """Parts by probes by directions."""
        return self._outline.formulas.slopes(theta, directions, self._inputs, self._shape) / self._units[..., None]

    def _whiten(self, theta: Floats) -> tuple[Floats, Floats]:
        """A basis along which the features change at unit speed, and those changes."""
        count = len(theta)
        rows = np.nan_to_num(self.jacobian(theta, np.eye(count)), copy=False).reshape(-1, max(count, 1))[:, :count]
        sizes = np.sqrt((rows * rows).sum(0) / self._shape[0])
        sizes[sizes == 0] = 1.0
        scaled = rows / (sizes * np.sqrt(self._shape[0]))
        if len(self._model.constraints):
            normals = self._model.constraints.jacobian(theta, {}) / sizes
            scaled = np.concatenate([scaled, normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300)])
        if len(scaled) < count:
            scaled = np.concatenate([scaled, np.zeros((count, count))])
        _, strengths, directions = np.linalg.svd(scaled, full_matrices=False)
        basis = (directions / np.where(strengths > 3e-14, strengths, 1.0)[:, None] / sizes).T
        return basis, rows @ basis

    def _approach(self, theta: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Gauss-Newton. Most models are linear in their parameters, and arrive in one step."""
        gaps = (targets - self.features(theta)).ravel()
        for _ in range(60):
            basis, changes = self._whiten(theta)
            step = np.nan_to_num(gaps) @ changes / self._shape[0]
            foreseen = gaps - changes @ step
            for share in 0.5 ** np.arange(40):
                trial = self._inside(theta + share * (basis @ step))
                left = (targets - self.features(trial)).ravel()
                if left @ left <= gaps @ gaps or (np.isnan(gaps).any() and np.isfinite(left).all()):
                    break
            else:
                break
            gained, theta, gaps = gaps @ gaps - left @ left, trial, left
            if np.abs(left - foreseen).max(initial=0) < 1e-6 or gained < 1e-4:
                break
        return theta, basis

    def toward(self, theta: Floats, targets: Floats) -> Floats | None:
        return self.space.restore(self._approach(theta, targets)[0])

    def scattered(self, seed: int, around: Floats | None = None, reach: float = 1.0) -> Iterator[Floats]:
        """Random feasible points around the neutral start. Paths vary most, and their slopes and the means least."""
        random = np.random.default_rng(seed)
        centre = self.neutral if around is None else around
        features, changes = self.features(centre), self.jacobian(centre, self.space.basis)
        calm = np.array([part.role in ("mean", "threshold", "product", "inner") for part in self._outline.parts])
        widths = np.where(calm, 0.08, np.maximum(0.8 * np.abs(features).mean(1), 0.2))[:, None]
        varying = np.array(self._outline.varying, dtype=bool)
        failures = 0
        while failures < 10:
            move = changes @ random.standard_normal(len(centre))
            move /= np.sqrt((changes**2).sum(2).mean(1, keepdims=True)) + 1e-300
            move[varying] = (0.3 * move + 0.7 * move.mean(1, keepdims=True))[varying]
            found = self.toward(centre, features + reach * widths * move)
            failures = failures + 1 if found is None else 0
            if found is not None:
                yield found
