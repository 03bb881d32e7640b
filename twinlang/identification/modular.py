"""The rank of the moments' Jacobian in exact arithmetic, at a random point of a large prime field.

A minor that is not identically zero vanishes there with a chance of at most its degree over the prime (Schwartz 1980).
"""

import numpy as np
from sympy import Expr, Integer

from twinlang.algebra.coefficients import Coefficients
from twinlang.arrays import Ints

PRIME = 2**31 - 1


def _residue(value: Expr) -> int:
    if not value.is_Rational:
        raise ValueError("not a rational function")
    return value.p * pow(value.q, -1, PRIME) % PRIME


def jacobian(coefficients: Coefficients, parameters: list[Expr], seed: int) -> Ints | None:
    """Coefficients by parameters. None where a root, exp or log leaves the rational numbers."""
    paths, table = coefficients.paths, coefficients.slopes
    draws = np.random.default_rng(seed).integers(1, PRIME, len(parameters))
    point = {symbol: Integer(int(draw)) for symbol, draw in zip(parameters, draws, strict=True)}
    if not all(path.is_rational_function() for path in paths.expressions):
        return None
    try:
        values = np.array([*(_residue(path.xreplace(point)) for path in paths.expressions), 1])
        slopes = {place: _residue(slope.xreplace(point)) for place, slope in paths.first_derivatives.items()}
    except ValueError:
        return None
    products = np.array([_residue(number) for number in table.exact], dtype=np.int64)
    for factor in table.paths:
        products = products * values[factor] % PRIME
    by_path = np.zeros((coefficients.size, len(paths)), dtype=np.int64)
    np.add.at(by_path, tuple(table.places), products)
    result = np.zeros((coefficients.size, len(parameters)), dtype=np.int64)
    for (path, parameter), slope in slopes.items():
        result[:, parameter] += by_path[:, path] % PRIME * slope % PRIME
    return result % PRIME


def undetermined(matrix: Ints) -> tuple[int, list[int]]:
    """The rank, and the columns that take part in the null space."""
    matrix, pivots = matrix.copy(), list[int]()
    for column in range(matrix.shape[1]):
        row = len(pivots)
        candidates = matrix[row:, column].nonzero()[0]
        if len(candidates):
            matrix[[row, row + candidates[0]]] = matrix[[row + candidates[0], row]]
            matrix[row] = matrix[row] * pow(int(matrix[row, column]), -1, PRIME) % PRIME
            others = [other for other in matrix[:, column].nonzero()[0] if other != row]
            matrix[others] = (matrix[others] - np.outer(matrix[others, column], matrix[row])) % PRIME
            pivots.append(column)
    determined = {column for row, column in enumerate(pivots) if np.count_nonzero(matrix[row]) == 1}
    return len(pivots), [column for column in range(matrix.shape[1]) if column not in determined]
