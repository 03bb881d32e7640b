"""Observed against expected moments, for any fit.

With covariates, moderators or thresholds a fit lists no expected moments. They are then those of many copies of the
sample, drawn afresh from the fitted model with the same groups, covariates and gaps.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.inference.fit_result import FitResult
from twinlang.language.spec import Spec
from twinlang.simulation.draw import redraw

SIMULATED_FAMILIES = 400_000
_NOTATION = "X[1] is the mean of X in the first member. Several such names stand for their joint central moment."


@dataclass(frozen=True)
class Agreement:
    table: pd.DataFrame
    """Group, moment, observed, and then `expected` or `simulated`."""
    note: str


def agreement(fit: FitResult) -> Agreement:
    if fit.test_of_fit.are_correlations and not fit.method.observed.has_families:
        note = "X[1] X[2] is the correlation of X in the first member with X in the second."
        return Agreement(fit.moments.drop(columns="z"), note)
    if len(fit.moments) and not fit.test_of_fit.are_correlations:
        return Agreement(fit.moments.drop(columns="z"), _NOTATION)
    problem, seed = fit.estimated.problem, fit.inference.seed
    families = problem.observed.families
    copies = families.take(np.tile(np.arange(len(families)), -(-SIMULATED_FAMILIES // len(families))))
    try:
        drawn = redraw(problem.model, fit.estimated.theta, copies, np.random.default_rng(seed))
    except ModelError as error:
        return Agreement(fit.moments[:0], f"This fit lists no expected moments, and they cannot be simulated: {error}")
    simulated = dict(_moments(fit.spec, drawn))
    rows = [(*key, value, simulated[key]) for key, value in _moments(fit.spec, families)]
    note = (
        f"The expected values are simulated: {len(drawn):,} families drawn from the fitted model (seed {seed}), with "
        "the data's groups, covariates and gaps. Each moment uses the families that have its values."
    )
    scoring = " Ordinal categories are scored 0, 1, 2 and so on." * bool(fit.spec.ordinal)
    return Agreement(
        pd.DataFrame(rows, columns=["group", "moment", "observed", "simulated"]), f"{note}{scoring} {_NOTATION}"
    )


def _moments(spec: Spec, families: Families) -> Iterator[tuple[tuple[str, str], float]]:
    for index, group in enumerate(spec.groups):
        columns = {
            f"{name}[{member + 1}]": values
            for name in spec.observed
            for member, values in enumerate(families.values[name][:, families.group == index])
        }
        seen = {name: ~np.isnan(values) for name, values in columns.items()}
        yield from (((group, name), float(columns[name][known].mean())) for name, known in seen.items() if known.any())
        for first, second in combinations_with_replacement(columns, 2):
            if (both := seen[first] & seen[second]).any():
                x, y = columns[first][both], columns[second][both]
                yield (group, f"{first} {second}"), float(((x - x.mean()) * (y - y.mean())).mean())
