"""A population's own means and covariances, as a summary. Fitting it gives a large-sample limit with no sampling
error."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.family import Family
from twinlang.algebra.layouts import statistics_of
from twinlang.algebra.moments import Moments
from twinlang.arrays import Floats
from twinlang.errors import ModelError
from twinlang.observed.summary import GroupSummary, Summary


def population_summary(
    truth: Compiled,
    theta: Floats,
    families: Sequence[Family],
    sizes: Sequence[float],
    columns: Sequence[Column],
    labels: Sequence[Column],
) -> Summary:
    """`families` and `columns` are the true model's, one for each of the fitted model's groups and `labels`."""
    count, groups = len(columns), {}
    for index, (family, size) in enumerate(zip(families, sizes, strict=True)):
        shifts = truth.shifts[truth.spec.groups.index(family.group)]
        variables = [family.solved[column] + shifts.get(column, 0) for column in columns]
        moments = Moments(family.symbols, family.factors, variables)
        values = truth.formulas([moments.moment(each).expression() for each in statistics_of(count, (1, 2))])(theta, {})
        covariance = np.zeros((count, count))
        covariance[np.triu_indices(count)] = covariance.T[np.triu_indices(count)] = values[count:]
        if not np.isfinite(values).all() or np.linalg.eigvalsh(covariance)[0] <= 0:
            raise ModelError(f"These values give group {family.group} an impossible or singular covariance matrix.")
        if size:
            groups[index] = GroupSummary(size, values[:count], covariance)
    return Summary(labels, groups)
