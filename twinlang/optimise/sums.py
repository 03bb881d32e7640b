"""An objective that is the sum of several, which may share only some of their parameters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.optimise.objective import IMPOSSIBLE, NOTHING, Curvature, Evaluation, Objective


class SumOfObjectives(Objective):
    """`places` says where in the whole vector each part finds its parameters. By default each takes them all."""

    def __init__(self, parts: Sequence[Objective], places: Sequence[Ints] | None = None) -> None:
        self._parts = parts
        self._places: Sequence[Ints | slice] = [slice(None)] * len(parts) if places is None else places
        self.has_quick_hessian = all(part.has_quick_hessian for part in parts)
        self.noise = max(part.noise for part in parts)

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        value, gradient, hessian = 0.0, np.zeros(basis.shape[1]), np.zeros((basis.shape[1],) * 2)
        for part, places in zip(self._parts, self._places, strict=True):
            found = part.evaluate(theta[places], basis[places], curvature)
            if not found.value < np.inf:
                return IMPOSSIBLE
            value += found.value
            gradient += found.gradient
            if curvature != "none":
                hessian += found.curvature
        return Evaluation(value, gradient, NOTHING if curvature == "none" else hessian)
