"""A function of the parameters that is reported with an interval."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinlang.algebra.lambdas import COMPLEX_STEP
from twinlang.arrays import Floats
from twinlang.optimise.differences import STEP


@dataclass(frozen=True)
class Quantity:
    key: tuple[Any, ...]
    function: Callable[[Floats], Floats]
    """Takes complex parameters too, and further axes behind the first."""
    involved: Sequence[int]
    """The parameters that it depends on."""
    lowest: float = -np.inf
    highest: float = np.inf
    """The range that it cannot leave, as far as is known."""
    exists: Callable[[Floats], bool] = lambda theta: True
    """False where it is the ratio of two roundings, as a correlation is where a variance is zero."""

    def value(self, theta: Floats) -> float:
        return float(self.function(theta))

    def slopes(self, theta: Floats, directions: Floats) -> Floats:
        """Along each column of `directions`, exactly, by complex steps (Squire and Trapp 1998)."""
        return self.function(theta[:, None] + 1j * COMPLEX_STEP * directions).imag / COMPLEX_STEP

    def derivatives(self, theta: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian along `directions`, computed at once in the few that this quantity depends on."""
        reduced, _ = np.linalg.qr(directions[list(self.involved)].T)
        steps = directions @ reduced
        points = theta[:, None] + STEP * np.concatenate([np.zeros((len(theta), 1)), steps, -steps], axis=1)
        slopes = self.function(points[..., None] + 1j * COMPLEX_STEP * steps[:, None]).imag / COMPLEX_STEP
        ahead, behind = np.split(slopes[1:], 2)
        difference = (ahead - behind) / (2 * STEP)
        return reduced @ slopes[0], reduced @ (difference + difference.T) @ reduced.T / 2
