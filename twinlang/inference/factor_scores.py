"""Regression factor scores (Thomson 1934): each factor's expected value, given all that is known of the family."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from twinlang.algebra.atoms import Column, Datum, Score, data_behind
from twinlang.algebra.moments import Moments
from twinlang.algebra.paths import PathVariable, paths_of
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats, Ints
from twinlang.errors import TwinlangError
from twinlang.fitting.estimate import Estimated

_NUMBERS = 4_000_000
"""Covariances that are held in memory at once."""


def _require_scores(structure: Structure) -> None:
    spec = structure.spec
    reasons = {
        "ordinal or censored traits": bool(spec.ordinal or spec.censoring),
        "pedigrees in the data": spec.pedigree_in_data,
        "products of factors, or a moderator that is itself modelled": not all(
            family.is_linear(each) for family in structure.families for each in family.solved.values()
        ),
    }
    for reason in (reason for reason, applies in reasons.items() if applies):
        raise TwinlangError(f"Factor scores are regressions on measurements, so there are none with {reason}.")


def factor_scores(estimated: Estimated) -> pd.DataFrame:
    """A row for each member of each family in the fit, with a score and its standard error for each latent variable."""
    model, families = estimated.problem.model, estimated.problem.observed.families
    spec, structure = model.spec, model.structure
    _require_scores(structure)
    if families.group_chances is not None:
        raise TwinlangError("Factor scores need each family's group, so there are none with --group-probability.")
    acting = structure.symbols.find([each for family in structure.families for each in family.solved.values()], Score)
    factors = [name for name in spec.factors if name in {score.factor for score in acting.values()}]
    names = [*paths_of(structure).composites, *(name for name in factors if name not in spec.parental)]
    members = len(spec.members)
    found = np.empty((2, len(families), members * len(names)))
    for group in np.unique(families.group).tolist():
        which = np.flatnonzero(families.group == group)
        found[:, which] = _of_group(estimated, group, which, names)
    scores, errors = found.reshape(2, len(families) * members, len(names))
    rows = np.full((members, len(families)), -1) if families.source_rows is None else families.source_rows
    people = {
        "row": pd.Series(rows.T.ravel() + 1, dtype="Int64").where(rows.T.ravel() >= 0),
        "group": np.array(spec.groups)[families.group].repeat(members),
        "member": np.tile(spec.members, len(families)),
    }
    tables = pd.DataFrame(people), pd.DataFrame(scores, columns=names), pd.DataFrame(errors, columns=names)
    return pd.concat([*tables[:2], tables[2].add_suffix("_se")], axis=1)


def _of_group(estimated: Estimated, group: int, which: Ints, names: list[str]) -> Floats:
    """The scores and their standard errors, by family."""
    problem = estimated.problem
    model, families, units = problem.model, problem.observed.families, problem.estimator.units
    structure, members = model.structure, range(len(model.spec.members))
    columns = [Column(name, member) for member, name in product(members, model.spec.observed)]
    variables: list[PathVariable] = [*columns, *(Score(name, member) for member, name in product(members, names))]
    in_factors = [paths_of(structure).in_factors(group, each) for each in variables]
    moments = Moments(structure.symbols, structure.families[group].factors, in_factors)
    size, count = len(columns), len(variables)
    means = [moments.mean(at).expression() for at in range(count)]
    pairs = [*product(range(size), range(count)), *((at, at) for at in range(size, count))]
    formulas = model.formulas(means + [moments.moment(tuple(sorted(pair))).expression() for pair in pairs])
    data_needed: set[Datum] = {datum for given in formulas.inputs for datum in data_behind(given)}
    parts = []
    for some in np.array_split(which, 1 + len(which) * len(formulas) // _NUMBERS):
        # Whoever lacks a covariate has no value in the fit, so a stand-in changes only that person's own scores.
        known = {datum: families.values[datum.name][datum.member][some] for datum in data_needed}
        inputs = units.inputs(formulas.inputs, {datum: np.nan_to_num(own) for datum, own in known.items()})
        numbers = formulas(estimated.theta, inputs, (len(some),)).T
        mean, covariance, variance = np.split(numbers, [count, count + size * count], axis=1)
        values = np.array([families.values[column.name][column.member][some] for column in columns]).T
        found = _conditional(values - mean[:, :size], covariance.reshape(len(some), size, count), variance)
        found[0] += mean[:, size:]
        for datum, own in known.items():
            found[:, np.isnan(own), datum.member * len(names) : (datum.member + 1) * len(names)] = np.nan
        parts.append(found)
    return np.concatenate(parts, axis=1)


def _conditional(residuals: Floats, covariance: Floats, variance: Floats) -> Floats:
    """Families come first. A missing value is made independent of all else, so that it gets no weight."""
    size, seen = residuals.shape[1], ~np.isnan(residuals)
    among = np.where(seen[:, :, None] & seen[:, None], covariance[:, :, :size], np.eye(size))
    with_factors = np.where(seen[:, :, None], covariance[:, :, size:], 0.0)
    weights = np.linalg.solve(among, with_factors)
    left = variance - (weights * with_factors).sum(1)
    return np.array([np.einsum("nc,ncf->nf", np.nan_to_num(residuals), weights), np.sqrt(np.maximum(left, 0.0))])
