"""Where an ordinal trait's liability and thresholds roughly lie, going by the data and by those that are fixed."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats
from twinlang.data.families import Families


class TypicalLiability(NamedTuple):
    centre: float
    scale: float
    thresholds: Floats


def typical_liability(model: Compiled, families: Families, trait: str) -> TypicalLiability:
    """The normal quantiles of the categories, stretched to pass through the fixed thresholds, so that all rise."""
    values, cuts = families.values[trait], model.thresholds[0][Column(trait, 0)]
    total = (values == values).sum() + 20  # with half a person more in each category, no two thresholds meet
    quantiles = np.array(
        [NormalDist().inv_cdf(((values <= k).sum() + 0.5 * (k + 1)) / total) for k in range(len(cuts))]
    )
    fixed = [at for at, cut in enumerate(cuts) if cut.is_number]
    if not fixed:
        return TypicalLiability(0.0, 1.0, quantiles)
    known, at_known = np.array([float(cuts[at]) for at in fixed]), quantiles[fixed]
    if (np.diff(known) <= 0).any():
        raise model.spec.thresholds[trait].span.error(f"the thresholds of {trait} must rise, and these do not.")
    is_written = model.spec.thresholds[trait].is_written
    scale = float(np.ptp(known) / np.ptp(at_known)) if is_written and len(fixed) > 1 else 1.0
    thresholds = np.interp(quantiles, at_known, known) + scale * (quantiles - quantiles.clip(at_known[0], at_known[-1]))
    return TypicalLiability(float(known[0] - scale * at_known[0]) if is_written else 0.0, scale, thresholds)
