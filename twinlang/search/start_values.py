"""Start values, and a measure of distance, that do not depend on the data's units or on how a model is parameterised.

A parameter has no natural size: in `P = mu + (a + b*age)*A + e*E`, sensible values of `a` and `b` depend on the units
of P, and on the units and origin of age. But the *elements* of the model do have one: the mean `mu`, and the paths
`a + b*age` and `e`. Each element is evaluated at a few typical ages and standardised, here by the SD of P. With an SD
of 4, a path should start near 4 * sqrt(1/2) at every age, which gives a = 2.8 and b = 0.

So start values are whatever parameters bring the standardised elements nearest to their typical values, and the
distance between two sets of parameters is that between their standardised elements.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from twinlang.algebra.atoms import Datum, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.generations.existence import has_equilibrium
from twinlang.arrays import Floats, Ints
from twinlang.observed.interface import Observed
from twinlang.observed.units import Units
from twinlang.optimise.space import Space
from twinlang.search.approach import StandardisedElements
from twinlang.search.typical_values import TypicalValues, trend

_PROBES = 24
"""Values of each covariate at which an element is evaluated."""
_GROWTH, _MOST_GROWTHS = 1.5, 100
"""A Gauss-Newton step of that size is still nearly straight, and so many of them span any units."""
_SMALL_PATH, _FAR_AWAY = 0.05, 1.0
"""In standard deviations. Such a path gives a quarter of a percent of the variance, and is usually as far from zero."""
_TILT = 0.2
"""In standard deviations, about the size of a covariate's usual effect."""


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


class StartValues:
    def __init__(self, model: Compiled, observed: Observed, units: Units) -> None:
        self._model, self._elements = model, model.elements
        formulas, typical = self._elements.formulas, TypicalValues(model, observed, units)
        data: dict[Datum, Floats] = {}
        for datum in (datum for given in formulas.inputs for datum in data_behind(given)):
            liability = datum.name in model.spec.ordinal
            values = np.linspace(-1.7, 1.7, _PROBES) if liability else observed.values_of(datum.name)
            data[datum] = data[datum] if datum in data else _probe(values, len(data))
        table = np.array([typical.of(part) for part in self._elements.parts]).reshape(-1, 3)
        origins, sizes, typical_values = np.hsplit(table, 3)
        self._probes = _PROBES if data else 1
        inputs = units.inputs(formulas.inputs, data)
        self.standardised = StandardisedElements(model, inputs, self._probes, origins, sizes)
        self._typical = typical_values.repeat(self._probes, 1)
        if self._elements.never_flat:
            self._tilt(data)

        for size in (0.5, 0.2, 0.05, 2.0, 20.0, -0.5):  # the first at which every root and log exists
            theta = size * (1 + 0.2 * np.sin(np.arange(len(model.names))))
            theta[list(self._elements.slopes)] = 0.0
            theta = self.standardised.inside(theta)
            if np.isfinite(self.standardised(theta)).all():
                break
        if self._elements.saturates:
            theta = self._to_size(theta)
        self.other_shapes: list[Floats] = []
        """Further starts, for a model with parameters inside a curve."""
        if self._elements.curved:
            self.neutral, *self.other_shapes = self._best_shapes(theta, observed, units, data)
        else:
            self.neutral, basis = self.standardised.approach(theta, self._typical)
        if self._elements.nonlinear:
            basis = self.standardised.whitened(self.neutral)[0]
        self.space = Space(basis, model.lower, model.upper, model.constraints, model.extremes)

    def space_at(self, theta: Floats) -> Space:
        """With distances measured there."""
        return replace(self.space, basis=self.standardised.whitened(theta)[0])

    def _tilt(self, data: Mapping[Datum, Floats]) -> None:
        """Gives each element that cannot be flat a level, slopes and a bend of its own, all small."""
        never_flat, random = {self._model.theta[at] for at in self._elements.never_flat}, np.random.default_rng(0)
        for row, value in enumerate(self._elements.formulas.expressions):
            if not value.free_symbols.isdisjoint(never_flat):
                own = [data[datum] for datum in self._model.structure.symbols.find([value], Datum).values()]
                standard = [(each - each.mean()) / (each.std() or 1.0) for each in own]
                bend = sum(standard, np.zeros(self._probes)) ** 2 / (2 * len(own) or 1)
                terms = [np.ones(self._probes), *standard, bend]
                self._typical[row] += random.uniform(0.3, 1.0, len(terms)) @ terms * (_TILT / np.sqrt(len(terms)))

    def _to_size(self, theta: Floats) -> Floats:
        """Brings the paths and variances to the data's units by half as much again at a time."""
        is_spread = np.array([part.role in ("loading", "variance") for part in self._elements.parts])[:, None]
        for _ in range(_MOST_GROWTHS):
            now = self.standardised(theta)
            factors = np.where(is_spread & (now * self._typical > 0), self._typical / now, 1.0)
            if np.abs(np.log(factors)).max() < np.log(_GROWTH):
                break
            theta, _ = self.standardised.approach(theta, now * factors.clip(1 / _GROWTH, _GROWTH))
        return theta

    def back_from_infinity(self, theta: Floats) -> Floats | None:
        """A point with nearly these elements, where `theta` has run far away to make a path vanish. Otherwise None.

        That is the only way for `exp(c)*C` or `a*(A + k*E)` to lose a factor, and no step returns from there.
        """
        now, is_path = self.standardised(theta), np.array([part.role == "loading" for part in self._elements.parts])
        has_vanished = is_path & (np.abs(now).max(1) < _SMALL_PATH / 2)
        wanted = np.where(has_vanished[:, None], np.copysign(_SMALL_PATH, self._typical), now)
        found = self.space.restore(self.standardised.approach(self.neutral, wanted)[0]) if has_vanished.any() else None
        if found is None or self.standardised.misfit(found, wanted) > _SMALL_PATH**2 * self._probes:
            return None
        return found if np.linalg.norm(self.space.step_between(theta, found)) > _FAR_AWAY else None

    def _best_shapes(
        self, theta: Floats, observed: Observed, units: Units, data: Mapping[Datum, Floats]
    ) -> list[Floats]:
        """A parameter such as k in `b*(age - k)^2` has no effect on a flat mean, and no natural size of its own.

        So the means aim at the data's trends, and such parameters are drawn from the covariates' means and SDs.
        """
        elements, symbols, guesses = self._elements, self._model.structure.symbols, [0.5, -0.5, 0.8, 2.0]
        for row, (part, value) in enumerate(elements.with_formulas()):
            for datum in symbols.find([value], Datum).values():
                if part.role == "mean":
                    self._typical[row] += trend(observed.families, part.variable, datum.name, data[datum])
                centre, spread = units.centres[datum.name], units.scales[datum.name]
                guesses += [
                    centre,
                    centre - spread,
                    centre + spread,
                    spread,
                    *np.array([-3, -1, -0.3, 0.3, 1, 3]) / spread,
                ]
        random, curved, tried = np.random.default_rng(0), list(elements.curved), {}
        for _ in range(min(40 * len(curved) ** 2, 400)):
            theta = theta.copy()
            theta[curved] = random.choice(np.unique(guesses), len(curved))
            key = tuple(theta[curved])
            if key in tried:
                continue
            start = self.standardised.inside(theta)
            if np.isfinite(self.standardised(start)).all():
                found = self.standardised.approach(start, self._typical, curved)[0]
                tried[key] = self.standardised.misfit(found, self._typical), found
        return [found for _, found in sorted(tried.values(), key=lambda each: each[0])[:4]] or [theta]

    def straight_on(self, theta: Floats, move: Floats) -> Floats | None:
        """Where the elements get to if they go on changing as they do at the start of this move of the parameters."""
        elements = self.standardised
        wanted = elements(theta) + elements.jacobian(theta, move[:, None])[..., 0]
        return self.space.restore(elements.approach(theta, wanted)[0])

    def with_reversed(self, theta: Floats, index: int) -> Floats | None:
        """With one parameter's other sign, and the rest changing so that the elements change least."""
        if not self._model.lower[index] <= -theta[index] <= self._model.upper[index]:
            return None
        reversed_ = np.where(np.arange(len(theta)) == index, -theta, theta)
        held = [index, *self._elements.curved]
        return self.space.restore(self.standardised.approach(reversed_, self.standardised(theta), held)[0])

    def toward(self, theta: Floats, wanted: Floats) -> Floats | None:
        """What is wanted may be out of reach, as a negative one is for `exp(b)`. A short, straight step is then taken.

        That shows as a long way for a small change, except in a nonlinear model, whose ways may well be long.
        """
        elements = self.standardised
        found, gaps = elements.approach(theta, wanted, self._elements.curved)[0], wanted - elements(theta)
        is_near = np.linalg.norm(self.space.step_between(theta, found)) <= 3 * np.sqrt((gaps**2).mean(1).sum()) + 0.1
        if not (is_near or (self._elements.nonlinear and elements.misfit(found, wanted) < (gaps**2).sum())):
            step = np.einsum("ijk,ij->k", elements.jacobian(theta, self.space.basis), gaps) / (3 * self._probes)
            found = elements.inside(theta + self.space.basis @ step)
        return self.space.restore(found)

    def scattered(self, seed: int, around: Floats | None = None, reach: float = 1.0) -> Iterator[Floats]:
        """Random feasible points around the neutral start. Paths vary most, and their slopes and the means least."""
        random = np.random.default_rng(seed)
        centre = self.neutral if around is None else around
        standardised, changes = self.standardised(centre), self.standardised.jacobian(centre, self.space.basis)
        calm = np.array([part.role in ("mean", "threshold", "product", "inner") for part in self._elements.parts])
        widths = np.where(calm, 0.08, np.maximum(0.8 * np.abs(standardised).mean(1), 0.2))[:, None]
        varying = np.array(self._elements.varying, dtype=bool)
        failures = 0
        while failures < 10:
            move = changes @ random.standard_normal(len(centre))
            move /= np.sqrt((changes**2).sum(2).mean(1, keepdims=True)) + 1e-300
            move[varying] = (0.3 * move + 0.7 * move.mean(1, keepdims=True))[varying]
            moved = centre.copy()
            for index in self._elements.curved:
                moved[index] *= 1 + 0.1 * reach * random.standard_normal()
            found = self.toward(self.standardised.inside(moved), standardised + reach * widths * move)
            if found is not None and not has_equilibrium(self._model, found):
                found = None
            failures = failures + 1 if found is None else 0
            if found is not None:
                yield found
