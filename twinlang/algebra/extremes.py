"""Constraints that hold only at the edge of a quantity's range, such as `var(P, shared) = 0` or `rg = 1`.

One equation usually removes one parameter. But c1^2 + c2^2 = 0 removes two, and its gradient vanishes wherever it
holds, so neither the optimiser nor the count of parameters can use it. At such an extreme every derivative is zero.
The independent ones among them, here 2 c1 = 0 and 2 c2 = 0, describe the same set with gradients that do not vanish.
This is called deflation (Leykin, Verschelde and Zhao 2006).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sympy import Add, Expr, Symbol

from twinlang.algebra.functions import Smooth
from twinlang.algebra.symbols import Symbols
from twinlang.arrays import Floats
from twinlang.errors import ModelError

_ROUNDING = 1e-12
"""A gap has the wrong sign only beyond this share of its terms' sizes."""
"""A value counts as having a sign if it exceeds this share of the terms that it is the sum of."""
_INDEPENDENT = 1e-4
"""Of the largest curvature. An extreme is found only to about 1e-8, the root of the rounding error."""
_ROOT = 1e-14
"""A gap below this is zero to the machine's precision, for parameters of about 1."""
_FLAT = 1e-6
"""The root is known to about the square root of `_ROOT`, so a smaller second derivative may be zero."""


def _bounds_that_bind(constraint: Expr, theta: Sequence[Symbol], lower: Floats) -> list[Expr]:
    """The parameters in a constraint such as `va + vc = 0`, where none of them may be negative."""
    terms = [term.as_coeff_Mul() for term in Add.make_args(constraint)]
    non_negative = {symbol for symbol, bound in zip(theta, lower, strict=True) if bound == 0}
    same_sign = len({bool(number > 0) for number, _ in terms}) == 1
    return [rest for _, rest in terms] if same_sign and all(rest in non_negative for _, rest in terms) else []


def _extreme(gap: Smooth, terms: Smooth, point: Floats) -> Floats | None:
    """A root at which the gap does not change sign, if Newton's method leads from `point` to one."""
    side = np.sign(gap(point, {})[0])
    best, least = point, np.inf
    for _ in range(70):
        value, slopes = gap(point, {})[0], gap.jacobian(point, {})[0]
        if side * value < -_ROUNDING * np.abs(terms(point, {})).sum() or not np.isfinite(value + slopes.sum()):
            return None
        if abs(value) < least:
            best, least = point, abs(value)
        if side * value <= 0 or not slopes.any():
            break
        step = value * slopes / (slopes @ slopes)
        point = point - step / max(2 * np.linalg.norm(step) / (np.linalg.norm(point[gap.involved]) + 1e-300), 1.0)
    # At an extreme the gap keeps its sign beyond the root, however near or far one looks.
    slopes = gap.jacobian(best, {})[0]
    distances = np.geomspace(1e-24, 1e-2, 45)
    line = best[:, None] - side * np.outer(slopes / (np.linalg.norm(slopes) + 1e-300), distances)
    crosses = side * gap(line, {}, distances.shape)[0] < -_ROUNDING * np.abs(terms(line, {}, distances.shape)).sum(0)
    return best if least < _ROOT and not crosses.any() else None


def _independent_rows(hessian: Floats) -> list[int]:
    """Of a semidefinite matrix, by Cholesky's method with pivoting."""
    rows, largest = [], np.abs(hessian.diagonal()).max()
    while np.abs(hessian.diagonal()).max() > _INDEPENDENT * largest:
        row = int(np.abs(hessian.diagonal()).argmax())
        rows.append(row)
        hessian = hessian - np.outer(hessian[row], hessian[row]) / hessian[row, row]
    return sorted(rows)


@np.errstate(all="ignore")
def deflated(constraint: Expr, theta: Sequence[Symbol], symbols: Symbols, lower: Floats, upper: Floats) -> list[Expr]:
    """The equations that take an extreme constraint's place. Empty for an ordinary constraint."""
    if constraint.is_number:
        return []
    bound = _bounds_that_bind(constraint, theta, lower)
    if len(bound) > 1:
        return bound
    gap, terms = Smooth([constraint], theta, symbols), Smooth(Add.make_args(constraint), theta, symbols)
    start = np.random.default_rng(0).uniform(0.2, 0.6, len(theta)).clip(lower, upper)
    root = _extreme(gap, terms, start)
    if root is None:
        return []
    hessian = np.zeros((len(theta),) * 2) + gap.weighted_hessian(root, {}, np.ones(1), np.eye(len(theta)))
    if not np.abs(hessian).max() > _FLAT:
        formula = str(symbols.readable(constraint, 1)).replace("**", "^")
        raise ModelError(f"The constraint {formula} = 0 is too flat where it holds. Fix the parameters themselves.")
    return [constraint.diff(theta[row]) for row in _independent_rows(hessian)]
