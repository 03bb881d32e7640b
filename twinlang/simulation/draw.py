"""Families drawn from a model: covariates first, then factor scores, then each value from its solved equation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from twinlang.algebra.atoms import Column, Datum
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Formulas, Inputs
from twinlang.arrays import Floats
from twinlang.data.families import Account, Families
from twinlang.errors import ModelError, TwinlangError
from twinlang.language.outcomes import threshold_name
from twinlang.observed.units import Units
from twinlang.simulation.censoring_limits import censored
from twinlang.simulation.covariate_plan import Covariates, plan_covariates
from twinlang.simulation.distributions import Distribution
from twinlang.simulation.scores import ImpossibleFactorsError, linked_factors, normal_values
from twinlang.simulation.selected import each_until_selected, screened


def draw(
    model: Compiled,
    theta: Floats,
    counts: Sequence[int] | Mapping[str, int],
    rng: np.random.Generator,
    covariates: Covariates | None = None,
    missing: Mapping[Column, float] | None = None,
    limits: Mapping[str, Distribution] | None = None,
) -> Families:
    """`counts` are by group, after any selection. `missing` is each value's chance of being lost, completely at random.

    `limits` are for the traits that are censored at each person's own.
    """
    spec = model.spec
    sizes = [counts.get(name, 0) for name in spec.groups] if isinstance(counts, Mapping) else list(counts)
    plan = plan_covariates([model.structure]) if covariates is None else covariates
    levels = {name: tuple(map(str, range(count))) for name, count in model.categories.items()} | dict(plan.levels)

    def unselected(sizes: list[int]) -> Families:
        group = np.repeat(np.arange(len(sizes)), sizes)
        account = Account("simulated data", len(group))
        given = Families(group, plan.draw(sizes, rng), levels, np.ones_like(group), account)
        values = _traits(model, theta, given, rng, improper=False) | dict(given.values)
        for column, chance in (missing or {}).items():
            values[column.name][column.member, rng.random(len(group)) < chance] = np.nan
        return censored(spec, replace(given, values=values), limits or {}, rng)

    return screened(spec, np.array(sizes), unselected) if spec.ascertainment else unselected(sizes)


def redraw(model: Compiled, theta: Floats, families: Families, rng: np.random.Generator) -> Families:
    """New traits for the same groups, covariates and gaps.

    Estimates may hold a negative variance. That is no obstacle while the values are normal and their own covariance
    matrix is possible.
    """
    if model.spec.pedigree_in_data:
        raise ModelError("New data cannot be drawn for a pedigree that is in the data.")
    if families.weights is not None:
        raise ModelError("New data cannot be drawn for a weighted sample, since the model does not say who is sampled.")
    if model.spec.ascertainment:
        return each_until_selected(model.spec, families, lambda some: _redrawn(model, theta, some, rng))
    return _redrawn(model, theta, families, rng)


def _redrawn(model: Compiled, theta: Floats, families: Families, rng: np.random.Generator) -> Families:
    group = families.group
    if families.group_chances is not None:
        group = (families.group_chances.cumsum(0)[:-1] < rng.random(len(families))).sum(0)
    filled = {name: _filled(families.values[name]) for name in model.structure.covariates}
    traits = _traits(model, theta, replace(families, group=group, values=filled), rng, improper=True)
    kept = {name: np.where(np.isnan(families.values[name]), np.nan, values) for name, values in traits.items()}
    return censored(model.spec, replace(families, values=dict(families.values) | kept), {}, rng)


def _filled(values: Floats) -> Floats:
    """Any known value serves for a missing covariate, since what depends on it is left out of a fit."""
    gaps = np.isnan(values)
    return np.where(gaps, values.flat[gaps.argmin()], values) if values.size else values


@np.errstate(all="ignore")
def _traits(
    model: Compiled, theta: Floats, given: Families, rng: np.random.Generator, improper: bool
) -> dict[str, Floats]:
    spec = model.spec
    units, values = Units({}, {}, given.levels), np.empty((len(spec.observed) * len(spec.members), len(given)))
    for index, group in enumerate(model.once(_Group, lambda: [_Group(model, at) for at in range(len(spec.groups))])):
        if len(which := (given.group == index).nonzero()[0]):
            data = {
                Datum(name, member): given.values[name][member][which]
                for name in model.structure.covariates
                for member in ([-1] if spec.covariates[name].per_family else range(len(spec.members)))
            }
            values[:, which] = group.draw(theta, units.inputs(model.structure.inputs, data), len(which), rng, improper)
    traits: dict[str, Floats] = dict(zip(spec.observed, np.split(values, len(spec.observed)), strict=True))
    for name, trait in traits.items():
        if count := int((~np.isfinite(trait)).any(0).sum()):
            raise ModelError(
                f"{name} is undefined or too large in {count} of {len(given)} families. Look for a log or root of a "
                "negative number, a division by zero, or a large value under exp."
            )
    return traits


class _Group:
    def __init__(self, model: Compiled, index: int) -> None:
        family, shifts = model.structure.families[index], model.shifts[index]
        self._linked = linked_factors(model, family)
        scores = [family.symbols[score] for each in self._linked for score in each.scores]
        solved = [family.solved[column] + shifts.get(column, 0) for column in family.equations]
        self._values = Formulas(solved, [*model.theta, *scores], family.symbols, cse=True)
        self._columns = list(family.equations)
        self._thresholds = {column: model.formulas(cuts) for column, cuts in model.thresholds[index].items()}
        self._is_normal = not model.structure.skewed and all(map(family.is_linear, solved))

    def draw(self, theta: Floats, inputs: Inputs, size: int, rng: np.random.Generator, improper: bool) -> Floats:
        values = self._continuous(theta, inputs, size, rng, improper)
        for column, formulas in self._thresholds.items():
            cuts, row = formulas(theta, inputs, (size,)), self._columns.index(column)
            if not (np.diff(cuts, axis=0) > 0).all():
                order = " < ".join(threshold_name(column.name, number) for number in (1, 2))
                raise TwinlangError(f"The thresholds of {column.name} must rise: {order}, and so on.")
            values[row] = np.where(np.isfinite(values[row] + cuts.sum(0)), (values[row] > cuts).sum(0), np.nan)
        return values

    def _continuous(self, theta: Floats, inputs: Inputs, size: int, rng: np.random.Generator, improper: bool) -> Floats:
        def evaluate(formulas: Formulas) -> Floats:
            return formulas(theta, inputs, (size if formulas.inputs else 1,))

        try:
            scores = [each.draw(evaluate, size, rng) for each in self._linked]
        except ImpossibleFactorsError:
            if not (improper and self._is_normal):
                raise
            mean, covariance = self._moments(theta, inputs, [each.covariance(evaluate) for each in self._linked], size)
            if (deviations := normal_values(covariance, size, rng)) is None:
                raise
            return mean + deviations
        return self._at(theta, scores, inputs, size)

    def _at(self, theta: Floats, scores: Sequence[Floats], inputs: Inputs, size: int) -> Floats:
        return self._values(np.concatenate([np.repeat(theta[:, None], size, axis=1), *scores]), inputs, (size,))

    def _moments(self, theta: Floats, inputs: Inputs, blocks: Sequence[Floats], size: int) -> tuple[Floats, Floats]:
        """The mean and covariance of values that are linear in the scores."""
        size = size if inputs else 1
        ends = np.cumsum([block.shape[1] for block in blocks])
        points = np.eye(ends[-1] + 1)[:, 1:, None].repeat(size, axis=2)
        mean, *moved = (self._at(theta, [point], inputs, size) for point in points)
        paths = np.split((np.array(moved) - mean).T, ends[:-1], axis=2)
        return mean, np.sum([own @ block @ own.mT for own, block in zip(paths, blocks, strict=True)], axis=0)
