"""Traits adjusted for covariates, in two steps (McGue and Bouchard 1984).

The slopes come from one regression on all the people: linear for a measurement, and probit for an ordinal trait. They
are then held fixed. A measurement gives way to its residual; a liability keeps its predicted value as an *offset*.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.data.wording import listing
from twinlang.description.correlations import Correlation
from twinlang.description.submodel import Joint, Submodel, ordinal_part_with_offsets
from twinlang.errors import DataError
from twinlang.estimators.familywise import FamilyLikelihood
from twinlang.language.load import parse_spec
from twinlang.observed.units import Units
from twinlang.probability import Z

MOST_SLOPES = 64


@dataclass(frozen=True)
class AdjustedTrait:
    """Both arrays have a row for each twin."""

    values: Floats
    offsets: Floats | None
    """For an ordinal trait."""
    slopes: Mapping[str, float]


def predictors(families: Families, covariates: Sequence[str]) -> dict[str, Floats]:
    """A number as it is, and an indicator of each level but the first."""
    columns: dict[str, Floats] = {}
    for name in covariates:
        values, levels = families.values[name], families.levels.get(name, ())
        present = [code for code in range(len(levels)) if (values == code).any()]
        columns |= {f"{name} = {levels[code]}": 1.0 * (values == code) for code in present[1:]}
        columns |= {} if levels else {name: values}
    if len(columns) > MOST_SLOPES:
        raise DataError(f"--adjust asks for {len(columns):,} slopes, and the limit is {MOST_SLOPES}. Join some levels.")
    return columns


def adjusted(trait: str, values: Floats, columns: Mapping[str, Floats], is_ordinal: bool) -> AdjustedTrait:
    seen = ~np.isnan(values)
    design = np.array([own[seen] for own in columns.values()]).reshape(len(columns), seen.sum())
    design -= design.mean(1, keepdims=True)
    scales = design.std(1)
    if not columns or not scales.all() or np.linalg.matrix_rank(design / scales[:, None], rtol=1e-8) < len(design):
        raise DataError(
            f"--adjust: among those with {trait}, a covariate is constant or follows from the others"
            f"{f' ({listing(columns)})' if columns else ''}. Leave it out."
        )
    design /= scales[:, None]
    slopes = _probit(trait, values[seen], design) if is_ordinal else np.linalg.lstsq(design.T, values[seen])[0]
    predicted = np.zeros_like(values)
    predicted[seen] = slopes @ design
    named = dict(zip(columns, (slopes / scales).tolist(), strict=True))
    return AdjustedTrait(values, predicted, named) if is_ordinal else AdjustedTrait(values - predicted, None, named)


@cache
def _regression(count: int) -> Structure:
    names = [f"z{place}" for place in range(count)]
    lines = ["members person", "observed X", "ordinal X", "latent U", f"covariate {', '.join(names)}"]
    lines += [f"param b{name}" for name in names] + ["X = U + " + " + ".join(f"b{name}*{name}" for name in names)]
    return Structure(parse_spec("\n".join(lines), "probit"))


def _probit(trait: str, categories: Floats, design: Floats) -> Floats:
    _, codes, counts = np.unique(categories, return_inverse=True, return_counts=True)
    model = Compiled.of(_regression(len(design)), True, {"X": len(counts)})
    values = {"X": 1.0 * codes[None]} | {f"z{place}": row[None] for place, row in enumerate(design)}
    people = Families(np.zeros(len(codes), dtype=np.intp), values, {}, np.ones(len(codes), dtype=np.intp))
    thresholds = [NormalDist().inv_cdf(share) for share in counts.cumsum()[:-1] / len(codes)]
    start = dict(zip(model.names, [*np.zeros(len(design)), *thresholds], strict=True))
    objective = FamilyLikelihood(model.likelihood, people, Units.of(people, "X"))
    found = Joint([Submodel(objective, start)], lambda _, name: name).fit()
    if not found.converged:
        raise DataError(f"--adjust: the regression of {trait} did not converge. A covariate may determine it.")
    return found.theta[: len(design)]


def adjusted_polychoric(entries: Sequence[Floats], offsets: Sequence[Floats], plain: Correlation) -> Correlation:
    """By maximum likelihood, with a sandwich interval on Fisher's scale. `plain` is the unadjusted correlation.

    One that is perfect or does not exist stays as it is.
    """
    if not abs(plain.estimate) < 1:
        return plain
    parts, rows = [], []
    for entry, offset in zip(entries, offsets, strict=True):
        complete = ~np.isnan(entry).any(0)
        codes = np.array([np.unique(row, return_inverse=True)[1] for row in entry[:, complete]], dtype=float)
        if codes.size and codes.max(1).all():
            parts.append(ordinal_part_with_offsets(codes, offset[:, complete], plain.estimate))
            rows.append(complete)
    joint = Joint(parts, lambda part, name: name if name == "r" else (part, name))
    best, at = joint.fit(), joint.names.index("r")
    if not best.converged:
        return Correlation(plain.n)
    direction = np.linalg.pinv(joint.evaluate(best.theta, np.eye(len(joint.names)), "observed").curvature)[at]
    influences = np.zeros(entries[0].shape[1])
    for part, places, complete in zip(parts, joint.places, rows, strict=True):
        assert isinstance(part.objective, FamilyLikelihood)
        by_family = part.objective.by_family(best.theta[places], direction[places, None])
        assert by_family is not None
        influences[complete] += by_family[1][:, 0]
    r = float(best.theta[at])
    reach = Z * np.sqrt(influences @ influences) / (1 - r * r)
    return Correlation(plain.n, r, *np.tanh([np.arctanh(r) - reach, np.arctanh(r) + reach]).tolist())
