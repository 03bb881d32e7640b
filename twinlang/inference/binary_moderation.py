"""The ridge in the moderation of a binary trait, and what it does to intervals.

Multiplying a liability and its threshold by 1 + k*M changes no probability. So with no moderation at all,
(alpha, kappa, epsilon, b) = k * (a, c, e, -t) fits equally well for every k, until 1 + k*M turns negative for the
people with the most extreme M. There the fit can gain by explaining those few, and often does. Such a gain is the
largest of many chances, not chi-square on one degree of freedom (Davies 1987).

Where the estimates have run to that end of the ridge, each interval is the shadow of the joint 95% region of all the
slopes, which keeps its level whatever is unidentified (Dufour 1997).
"""

from __future__ import annotations

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.fitting.estimate import Estimated

_ALL_BUT_ZERO = 0.2
"""A unique path that falls below this share of its mean leaves those people a twenty-fifth of the usual variance."""


def slopes_on_a_ridge(estimated: Estimated) -> list[str]:
    """Those of a binary trait whose unique path all but vanishes for someone in the data."""
    problem, theta = estimated.problem, estimated.theta
    model, elements = problem.model, problem.model.elements
    binary = [name for name, count in model.categories.items() if count == 2]
    varying = [row for row, part in enumerate(elements.parts) if part.variable in binary and elements.varying[row]]
    data = [each for each in elements.formulas.inputs if isinstance(each, Datum)]
    if not varying or any(datum.name in model.spec.ordinal for datum in data):
        return []
    families = problem.observed.families
    shape = (len(model.spec.members), len(families))
    inputs = {datum: np.broadcast_to(families.values[datum.name], shape) for datum in data}
    values = elements.formulas(theta, inputs, shape)  # type: ignore[arg-type]
    unique = [
        row
        for row in varying
        if elements.parts[row].role == "loading"
        and model.structure.possible.is_personal(elements.parts[row].factors[0])
    ]
    traits = {
        elements.parts[row].variable
        for row in unique
        if np.nanmin(values[row] / np.nanmean(values[row])) < _ALL_BUT_ZERO
    }
    rows = [row for row in varying if elements.parts[row].variable in traits]
    changes = np.ptp(problem.start_values.standardised.jacobian(theta, np.eye(len(theta)))[rows], axis=1)
    return [name for name, change in zip(model.names, changes.T, strict=True) if change.any()]
