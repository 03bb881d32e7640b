"""The nearest solution of a set of equations, within bounds, by the Gauss-Newton method."""

from collections.abc import Callable

import numpy as np

from twinlang.arrays import Floats

Equations = Callable[[Floats], tuple[Floats, Floats] | None]
"""Numbers that should be zero, and their Jacobian by the parameters. None where they do not exist."""

_DEPENDENT = 1e-9
"""Equations of unit length count as dependent below this singular value: well above rounding, far below real ones."""
_SOLVED = 1e-11
"""The distance to the solution, in steps of the basis, that changes no printed figure."""
_STALLED = 1e-6
"""The distance that is accepted once rounding leaves no step to take."""


class RowSpace:
    """Linear equations, factorised once by the singular value decomposition. Their units do not matter."""

    def __init__(self, rows: Floats) -> None:
        sizes = np.sqrt((rows * rows).sum(1))
        self._sizes = np.where(sizes > 0, sizes, 1)
        left, strengths, right = np.linalg.svd(rows / self._sizes[:, None])
        rank = (strengths > _DEPENDENT).sum()
        self._left, self._right = left[:, :rank] / strengths[:rank], right[:rank]
        self.null_space: Floats = right[rank:].T
        """Orthonormal columns that span what is orthogonal to the rows."""

    def weights(self, vector: Floats) -> Floats:
        """Of the sum of the rows that is nearest to `vector`."""
        return self._left @ (self._right @ vector) / self._sizes


def null_space(rows: Floats) -> Floats:
    return RowSpace(rows).null_space


def solve(
    equations: Equations,
    theta: Floats,
    basis: Floats,
    lower: Floats,
    upper: Floats,
    iterations: int = 80,
    least_slope: float = 0.0,
    tolerance: float = _SOLVED,
) -> Floats | None:
    """Moves from `theta` along the columns of `basis`, in steps whose limit starts at 1 and grows. None on failure.

    Each equation is measured against its own slope, or `least_slope` if that is larger, so its units do not matter.
    """
    for iteration in range(iterations):
        found = equations(theta)
        if found is None:
            return None
        gaps, rows = found[0], found[1] @ basis
        slopes = np.maximum(np.sqrt((rows * rows).sum(1)), least_slope)
        if not np.isfinite(gaps.sum() + slopes.sum()):
            return None
        if (np.abs(gaps) <= tolerance * slopes + 1e-30).all():
            return theta
        slopes[slopes == 0] = 1.0
        unit_rows, distances = rows / slopes[:, None], gaps / slopes
        is_single = len(rows) == 1 and not least_slope  # then the row has length 1, and is its own pseudoinverse
        step = -distances @ unit_rows if is_single else np.linalg.lstsq(unit_rows, -distances, rcond=_DEPENDENT)[0]
        at_bound = (theta <= lower) | (theta >= upper)
        if at_bound.any():  # leave those where they are, if the others can close the gaps
            free = null_space(basis[at_bound])
            kept = free @ np.linalg.lstsq(unit_rows @ free, -distances, rcond=_DEPENDENT)[0]
            if np.allclose(rows @ kept, -gaps, atol=0):
                step = kept
        moved = (theta + basis @ step / max(np.linalg.norm(step) / 1.5**iteration, 1.0)).clip(lower, upper)
        if (moved == theta).all():
            return theta if (np.abs(distances) <= _STALLED).all() and step.any() else None
        theta = moved
    return None
