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


def _eliminate(matrix: Ints, row: int, column: int, others: Ints) -> None:
    """Clears a column from other rows, with a row that has 1 there. Most of that row is zero, and is passed over."""
    filled = matrix[row].nonzero()[0]
    block = np.ix_(others, filled)
    matrix[block] = (matrix[block] - np.outer(matrix[others, column], matrix[row, filled])) % PRIME


def undetermined(matrix: Ints) -> tuple[int, list[int]]:
    """The rank, and the columns that take part in the null space.

    The columns with the fewest entries go first, each with its emptiest row, which keeps the rest sparse.
    """
    matrix, pivots = matrix.copy(), dict[int, int]()
    is_left, entries = np.ones(len(matrix), dtype=bool), np.count_nonzero(matrix, axis=1)
    for column in np.argsort(np.count_nonzero(matrix, axis=0), kind="stable").tolist():
        candidates = np.flatnonzero(is_left & (matrix[:, column] != 0))
        if len(candidates):
            row = pivots[column] = int(candidates[entries[candidates].argmin()])
            is_left[row] = False
            matrix[row] = matrix[row] * pow(int(matrix[row, column]), -1, PRIME) % PRIME
            _eliminate(matrix, row, column, candidates[candidates != row])
    if len(pivots) == matrix.shape[1]:
        return len(pivots), []
    for column, row in reversed(pivots.items()):
        others = matrix[:, column].nonzero()[0]
        _eliminate(matrix, row, column, others[others != row])
    determined = {column for column, row in pivots.items() if np.count_nonzero(matrix[row]) == 1}
    return len(pivots), [column for column in range(matrix.shape[1]) if column not in determined]
