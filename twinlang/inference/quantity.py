"""A function of the parameters that is reported with an interval."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from twinlang.algebra.complex_steps import gradient_and_hessian
from twinlang.algebra.lambdas import COMPLEX_STEP
from twinlang.arrays import Floats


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
    divisors: tuple[Callable[[Floats], Floats], ...] = ()
    """For a correlation, its two variances."""

    def value(self, theta: Floats) -> float:
        return float(self.function(theta))

    def slopes(self, theta: Floats, directions: Floats) -> Floats:
        """Along each column of `directions`, exactly, by complex steps (Squire and Trapp 1998)."""
        return self.function(theta[:, None] + 1j * COMPLEX_STEP * directions).imag / COMPLEX_STEP

    def derivatives(self, theta: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian along `directions`."""
        return self.differentiator(directions)(theta)

    def differentiator(self, directions: Floats) -> Callable[[Floats], tuple[Floats, Floats]]:
        """Gives `derivatives` at any point. They are computed in the few directions that this quantity depends on."""
        own = directions[list(self.involved)]
        if isinstance(self.function, itemgetter):  # a parameter
            return lambda theta: (own[0], np.zeros((directions.shape[1],) * 2))
        reduced, _ = np.linalg.qr(own.T)
        moves = directions @ reduced

        def derivatives(theta: Floats) -> tuple[Floats, Floats]:
            gradient, hessian = gradient_and_hessian(self.function, theta, moves)
            return reduced @ gradient, reduced @ hessian @ reduced.T

        return derivatives
