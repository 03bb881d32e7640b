"""Tail probabilities."""

from mpmath import fp, gammainc

Z = 1.959963984540054
"""The 97.5% point of the standard normal distribution."""


def chi_square_tail(statistic: float, df: int) -> float:
    """mpmath comes with SymPy, so a plain fit need not wait for SciPy to load."""
    if df == 0 or statistic <= 0:
        return float(statistic <= 0)
    return float(gammainc(df / 2, statistic / 2, fp.inf, regularized=True))
