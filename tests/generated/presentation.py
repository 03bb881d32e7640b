"""Choices in how a model and its data are written down, none of which may change a result."""

from dataclasses import dataclass, field
from math import prod

import numpy as np

CHANGES = ("reorder", "rename", "recode", "units", "shuffle rows", "placeholders")

# No word of the language is reserved, so some of these are keywords, or constants elsewhere.
WORDS = (  # noqa: SIM905
    "pi lambda gamma beta oak elm fir yew ash birch cedar larch maple pine rowan hazel holly alder aspen beech "
    "wren lark kite swan crow dove hawk ibis rook tern heron finch robin stork eagle egret raven snipe quail "
    "iron zinc gold neon xenon boron argon radon nickel cobalt copper silver carbon helium latent param größe"
).split()


@dataclass
class Presentation:
    names: dict[str, str] = field(default_factory=dict)  # the written name, where it differs
    codes: dict[str, list[int]] = field(default_factory=dict)  # a covariate's levels, or a trait's categories
    units: dict[str, float] = field(default_factory=dict)  # what a trait or moderator is multiplied by
    origins: dict[str, float] = field(default_factory=dict)  # what is then added to a trait
    parameter_order: list[str] = field(default_factory=list)
    statement_seed: int | None = None  # None keeps the order
    row_seed: int | None = None
    placeholder_seed: int = 0

    def name(self, name):
        return self.names.get(name, name)

    def level(self, model, covariate, level):
        """A level as the data hold it: a label or a number."""
        if covariate in self.codes:
            return self.codes[covariate][level]
        return self.name(model.covariates[covariate].levels[level])

    def scale(self, units):
        return prod(self.units.get(name, 1.0) ** power for name, power in units.items())

    def written_value(self, name, value):
        return value * self.units.get(name, 1.0) + self.origins.get(name, 0.0)

    def origin(self, parameter):
        if parameter.role != "intercept":
            return 0.0
        (trait,) = parameter.units
        return self.origins.get(trait, 0.0)

    def in_written_units(self, parameter, value):
        return value * self.scale(parameter.units) + self.origin(parameter)


def present(model, changes, seed):
    """Each change has its own random numbers, so it is the same alone as among others."""
    rng = {change: np.random.default_rng([seed, number]) for number, change in enumerate(CHANGES, start=1)}
    chosen = Presentation(parameter_order=list(model.parameters))
    if "reorder" in changes:
        chosen.statement_seed = seed
        rng["reorder"].shuffle(chosen.parameter_order)
    if "rename" in changes:
        chosen.names = _new_names(model, rng["rename"])
    if "recode" in changes:
        chosen.codes = _new_codes(model, rng["recode"])
    if "units" in changes:
        for name in model.continuous_traits() + model.moderators():
            chosen.units[name] = float(10 ** rng["units"].uniform(-3, 3))
        causes = {cause for trait in model.traits.values() for cause in trait.causes}
        for name in model.continuous_traits():
            if name not in causes:  # a cause's origin would move the intercept of its effect too
                chosen.origins[name] = chosen.units[name] * float(rng["units"].uniform(-50, 50))
    if "shuffle rows" in changes:
        chosen.row_seed = seed
    if "placeholders" in changes:
        chosen.placeholder_seed = 1 + seed
    return chosen


def _new_names(model, rng):
    labels = [label for covariate in model.covariates.values() for label in covariate.levels]
    old = [*model.traits, *model.covariates, *model.members, *model.groups, *model.kinds, *labels]
    names = dict(zip(old, rng.permutation(WORDS).tolist()[: len(old)], strict=True))
    numbered = [*model.factors, *model.parameters, *model.heritabilities]
    names |= {name: f"q{number}" for name, number in zip(numbered, rng.permutation(len(numbered)), strict=True)}
    for name, trait in model.traits.items():
        names |= {threshold: f"{names[name]}_t{number}" for number, threshold in enumerate(trait.thresholds, start=1)}
        for level in model.levels(trait.thresholds_by) if trait.thresholds_by else ():
            names |= {f"{stem}_{level}": f"{names[stem]}_{names[level]}" for stem in trait.thresholds}
    return names


def _new_codes(model, rng):
    codes = {}
    for name, covariate in model.covariates.items():
        if covariate.levels:
            codes[name] = (rng.integers(2) + rng.permutation(len(covariate.levels))).tolist()
    for name, trait in model.traits.items():
        if trait.thresholds:
            codes[name] = list(range(1, len(trait.thresholds) + 2))
    return codes
