"""Elimination on many small covariance matrices at once, with the families on the last axis."""

from collections.abc import Sequence

import numpy as np

from twinlang.arrays import Floats

LOG_2PI = float(np.log(2 * np.pi))
SMALLEST_VARIANCE = 1e-13
"""In standard units. Below it a covariance matrix counts as singular."""


def hide_missing(covariance: Floats, both_seen: Floats | None) -> None:
    """Makes each missing value an independent standard normal, which changes neither determinant nor residuals."""
    if both_seen is not None:
        covariance *= both_seen
        diagonal = slice(None, None, len(covariance) + 1)
        covariance.reshape(-1, covariance.shape[-1])[diagonal] += (
            1 - both_seen.reshape(-1, both_seen.shape[-1])[diagonal]
        )


def sweep(matrix: Floats, rows: Sequence[int]) -> Floats:
    """The sweep operator (Goodnight 1979). Conditions on `rows`, in place, and returns the variance of each
    given those before it.

    Afterwards the block of `rows` is minus its inverse, the block of the others is their conditional covariance, and
    the block between them holds the regression coefficients.
    """
    pivots = np.empty((len(rows), matrix.shape[-1]))
    update = np.empty_like(matrix)
    for pivot, row in zip(pivots, rows, strict=True):
        pivot[:] = matrix[row, row]
        slopes = matrix[row] / pivot
        matrix -= np.multiply(matrix[row, :, None], slopes, out=update)
        slopes[row] = -1 / pivot
        matrix[row] = matrix[:, row] = slopes
    return pivots


def is_positive(pivots: Floats) -> bool:
    return pivots.size == 0 or bool(pivots.min() > SMALLEST_VARIANCE)


def cholesky(matrices: Floats) -> Floats | None:
    """The lower roots, with the families on the first axis; None unless every matrix is positive."""
    try:
        return np.linalg.cholesky(matrices.transpose(2, 0, 1))
    except np.linalg.LinAlgError:
        return None


def chunk_length(size: int) -> int:
    """How many matrices to sweep together, so that they stay in the processor's cache."""
    return max(48_000 // size**2, 96)
