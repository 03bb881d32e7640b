"""The profile of the expected chi-square along one parameter: flat on a ridge, and a valley once the ridge closes.

Each point holds the parameter near a value by a stiff penalty and fits the others. The minimum of a penalised objective
lies exactly on the profile, wherever the parameter comes to rest, so the penalty's size costs no accuracy.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Floats
from twinlang.optimise.objective import NOTHING, Curvature, Evaluation, Objective
from twinlang.optimise.sums import SumOfObjectives
from twinlang.optimise.trust_region import minimise
from twinlang.studies.expected_misfit import ExpectedMisfit

HIGHEST = 10.0
"""A profile ends above this chi-square, which is well past the 3.84 of a 95% interval."""
_STIFFNESS = 400.0
"""The penalty for missing a value by one step of the grid."""
_STEPS = 14


@dataclass(frozen=True)
class RidgeProfile:
    title: str
    values: dict[str, Floats]
    """Every parameter's best value at each point."""
    chi2: Floats


class _Held(Objective):
    def __init__(self, index: int, value: float, step: float) -> None:
        self._index, self._value, self._weight = index, value, _STIFFNESS / step**2

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        gap, slopes = theta[self._index] - self._value, basis[self._index]
        second = NOTHING if curvature == "none" else 2 * self._weight * np.outer(slopes, slopes)
        return Evaluation(self._weight * gap**2, 2 * self._weight * gap * slopes, second)


def weakest(misfit: ExpectedMisfit) -> str:
    """The declared parameter that is least well determined for its natural size: of several, the last."""
    count = len(misfit.model.spec.parameters)
    errors = misfit.standard_errors(np.eye(len(misfit.truth))[:count]) / misfit.space.sizes[:count]
    return misfit.model.names[count - 1 - int(errors[::-1].argmax())]


def profile(title: str, misfit: ExpectedMisfit, name: str, is_path: bool) -> RidgeProfile:
    """A path whose sign does not matter stays at or above zero."""
    model = misfit.model
    index = model.names.index(name)
    error = misfit.standard_errors(np.eye(len(misfit.truth))[[index]])[0]
    reach = min(4.5 * error, max(abs(misfit.truth[index]), misfit.space.sizes[index]))
    lowest = max(model.lower[index], 0.0 if is_path else -np.inf)
    offsets = reach * np.arange(1, _STEPS + 1) / _STEPS
    below, above = (
        list(_walk(misfit, index, (misfit.truth[index] + side * offsets).clip(lowest, model.upper[index]), offsets[0]))
        for side in (-1, 1)
    )
    points = [*reversed(below), misfit.truth, *above]
    values = dict(zip(model.names, np.array(points).T, strict=True))
    return RidgeProfile(title, values, np.array([max(misfit.value(theta), 0.0) for theta in points]))


def _walk(misfit: ExpectedMisfit, index: int, grid: Floats, step: float) -> Iterator[Floats]:
    """Each fit starts from the one before. Where the ridge ends within a step, smaller ones find its end."""
    theta, space, last = misfit.truth, misfit.space, misfit.truth[index]
    for value in dict.fromkeys(grid.tolist()):
        # A path at zero has no slope, and would stay there.
        start = space.restore(np.where(np.abs(theta) < 1e-3 * space.sizes, 0.02 * space.sizes, theta))
        if start is None:
            return
        found = _best(misfit, index, value, step, start)
        if misfit.value(found) > misfit.value(theta) + HIGHEST / 4:
            for between in np.linspace(last, value, 5)[1:-1]:
                start = _best(misfit, index, between, step, start)
                yield start
        theta, last = found, value
        yield theta
        if misfit.value(theta) > HIGHEST:
            return


def _best(misfit: ExpectedMisfit, index: int, value: float, step: float, start: Floats) -> Floats:
    return minimise(SumOfObjectives([misfit, _Held(index, value, step)]), misfit.space, start, 1e-7, 60).theta
