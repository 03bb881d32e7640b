"""Second derivatives as differences of exact first ones."""

from collections.abc import Callable

import numpy as np

from twinlang.algebra.complex_steps import STEP
from twinlang.arrays import Floats


def differenced_hessian(
    gradient_at: Callable[[Floats], Floats | None],
    theta: Floats,
    directions: Floats,
    gradient: Floats,
    step: float = STEP,
    central: bool = True,
) -> Floats:
    """`gradient_at` gives derivatives along the columns of `directions`, on its last axis, or None where undefined.

    `gradient` is its value at `theta`. A difference is one-sided where the other side is undefined, or unless
    `central`.
    """
    hessian = np.zeros((*gradient.shape, directions.shape[1]))
    for index, direction in enumerate(directions.T):
        found = {0.0: gradient}
        for offset in (step, -step):
            if central or len(found) < 2:
                moved = gradient_at(theta + offset * direction)
                if moved is not None:
                    found[offset] = moved
        ahead, behind = max(found), min(found)
        hessian[..., index] = (found[ahead] - found[behind]) / (ahead - behind or np.nan)
    return (hessian + hessian.mT) / 2
