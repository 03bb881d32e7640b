"""Families drawn from a description."""

from dataclasses import dataclass

import numpy as np

from generated import implied
from generated.description import GROUP, MEMBER

FEWEST_FAMILIES = 3  # at each level, with no gaps, so that the data identify a rare level's parameters


@dataclass
class Sample:
    design: dict[str, np.ndarray]  # by family and member: GROUP, MEMBER and covariates, with levels counted from 0
    traits: np.ndarray  # by family, member and trait, with categories counted from 0 and NaN for a gap
    sides: np.ndarray  # likewise: 1 for a value that means "or above", -1 for "or below", and otherwise 0
    weights: np.ndarray  # by family
    chance_of_first_group: np.ndarray

    def take(self, families):
        design = {name: column[families] for name, column in self.design.items()}
        arrays = (self.traits, self.sides, self.weights, self.chance_of_first_group)
        return Sample(design, *(array[families] for array in arrays))

    def absent(self):
        return np.isnan(self.traits).all(axis=2)


def draw(model, rng):
    shape = (model.families, len(model.members))
    family, member = np.indices(shape)
    design = {GROUP: family % len(model.groups), MEMBER: member}
    for name, covariate in model.covariates.items():
        design[name] = _draw_covariate(covariate, implied.has_identical_twins(model, design), shape, rng)
    values = model.true_values()
    roots = np.linalg.cholesky(implied.covariances(model, values, design))
    deviations = roots @ rng.standard_normal((*roots.shape[:2], 1))
    traits = implied.means(model, values, design) + deviations.reshape(*shape, -1)
    for t, trait in enumerate(model.traits.values()):
        if trait.thresholds:
            traits[:, :, t] = (traits[:, :, t] > thresholds(model, trait, values, design)).sum(axis=0)
    sample = Sample(design, traits, np.zeros(traits.shape), np.ones(len(traits)), 1.0 * (design[GROUP][:, 0] == 0))
    _make_gaps(model, sample, rng)
    _censor(model, sample, rng)
    if model.weighting:
        sample.weights = 1.0 * rng.integers(1, 4, len(traits))
    if model.has_uncertain_groups:
        sample.chance_of_first_group = np.abs(sample.chance_of_first_group - rng.choice([0, 0.05, 0.3], len(traits)))
    if model.selection:
        members, lowest = model.selection
        return sample.take((traits[:, members, 0] >= lowest).any(axis=1))
    return sample


def thresholds(model, trait, values, design):
    """By threshold, family and member."""
    if trait.thresholds_by is None:
        return np.array([np.full(design[GROUP].shape, values[name]) for name in trait.thresholds])
    levels = model.levels(trait.thresholds_by)
    table = np.array([[values[f"{name}_{level}"] for level in levels] for name in trait.thresholds])
    return table[:, design[trait.thresholds_by]]


def _censor(model, sample, rng):
    for t, trait in enumerate(model.traits.values()):
        values = sample.traits[:, :, t]
        ceiling = rng.uniform(*trait.own_limits, values.shape) if trait.own_limits else trait.ceiling
        for side, limit in ((-1, trait.floor), (1, ceiling)):
            if limit is not None:
                is_beyond = side * (values - limit) > 0
                sample.sides[:, :, t][is_beyond] = side
                values[:] = np.where(is_beyond, limit, values)


def usable(model, sample):
    """The values in the fit: a person whose covariate is missing loses only the values that depend on it."""
    used = ~np.isnan(sample.traits)
    for t, name in enumerate(model.traits):
        for covariate in model.depends_on(name):
            used[:, :, t] &= ~np.isnan(sample.design[covariate])
    return used


def _draw_covariate(covariate, identical, shape, rng):
    count = len(covariate.levels)
    if count:
        weights = rng.uniform(1, 2, count)
        if covariate.has_rare_levels:
            weights[rng.permutation(count)[: count // 3]] = 0.02
        column = rng.choice(count, size=shape, p=weights / weights.sum()).astype(float)
        if covariate.has_rare_levels:
            column[: count * FEWEST_FAMILIES] = np.repeat(np.arange(count), FEWEST_FAMILIES)[:, None]
    else:
        column = rng.uniform(-1.5, 2, shape)
    if covariate.per_family or covariate.shared_by == "everyone":
        column[:] = column[:, :1]
    elif covariate.shared_by == "identical twins":
        column[identical, 1] = column[identical, 0]
    return column


def _make_gaps(model, sample, rng):
    """Missing completely at random, except in the first families, which guarantee the rare levels."""
    rare = [len(covariate.levels) for covariate in model.covariates.values() if covariate.has_rare_levels]
    spared = FEWEST_FAMILIES * max(rare, default=0)
    traits = sample.traits[spared:]
    traits[rng.random(traits.shape) < model.trait_gaps] = np.nan
    traits[rng.random(traits.shape[:2]) < model.absent_members] = np.nan
    for name, covariate in model.covariates.items():
        column = sample.design[name][spared:]
        column[rng.random(len(column) if covariate.per_family else column.shape) < model.covariate_gaps] = np.nan
