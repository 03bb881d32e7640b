"""The range of a quantity over the Wald ellipsoid.

For a linear quantity it is the Wald interval. For a squared path or a share it stays within the possible range, and
reaches zero exactly when the path's own interval does. It needs no pass over the data.
"""

import numpy as np

from twinlang.arrays import Floats
from twinlang.inference.quantity import Quantity
from twinlang.optimise.space import Space
from twinlang.optimise.subproblem import Quadratic
from twinlang.probability import Z


def ellipsoid_range(quantity: Quantity, space: Space, theta: Floats, root: Floats) -> tuple[float, float]:
    reduced, _ = np.linalg.qr(root[quantity.involved].T)
    root, estimate = root @ reduced, quantity.value(theta)
    if not root.size:
        return estimate, estimate
    at_centre = quantity.derivatives(theta, root)
    lower, upper = (sign * _least(quantity, space, theta, root, sign, at_centre) for sign in (1, -1))
    return max(lower, quantity.lowest), min(upper, quantity.highest)


def _least(
    quantity: Quantity, space: Space, theta: Floats, root: Floats, sign: int, derivatives: tuple[Floats, Floats]
) -> float:
    """Minimises a local quadratic over the whole ball, again and again."""
    at, least = np.zeros(root.shape[1]), sign * quantity.value(theta)
    first = least
    for _ in range(8):
        gradient, hessian = sign * derivatives[0], sign * derivatives[1]
        if not (size := np.abs(gradient).max() + np.abs(hessian).max()) < np.inf or size == 0:
            break
        model = Quadratic((gradient - hessian @ at) / size, hessian / size, None, 1e-9, None)
        goal = model.directions @ model.step(Z, slack=1.001)
        # The mirror image serves where the goal is across a bound, and the quantity is a square.
        trials = np.column_stack([at[:, None] + np.outer(goal - at, np.linspace(0.05, 1, 20)), -goal])
        points = (theta[:, None] + root @ trials).clip(space.lower[:, None], space.upper[:, None])
        values = np.nan_to_num(sign * quantity.function(points), nan=np.inf)
        gained, best = least - values.min(), values.argmin()
        least = min(least, float(values[best]))
        if gained <= 1e-3 * (first - least):
            break
        at, derivatives = trials[:, best], quantity.derivatives(points[:, best], root)
    return least
