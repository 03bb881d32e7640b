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
            traits[:, :, t] = np.digitize(traits[:, :, t], [values[name] for name in trait.thresholds])
    sample = Sample(design, traits)
    _make_gaps(model, sample, rng)
    return sample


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
