"""Coverage of Wald intervals and level of the test of fit from correlations, beside taking them for covariances."""

from functools import cache

import numpy as np
import pandas as pd
from harness import options, percent, print_table, replicate

import twinlang

INTERACTION = "use ae\nparam s in [-0.9, 0.9]\nP = mu + s*cotwin(P) + a*A + e*E"
BIVARIATE = """use twins
observed X, Y
latent A1, A2 ~ additive
latent E1, E2 ~ unique
param mx, my, a11, a21, a22, e11, e21, e22
X = mx + a11*A1 + e11*E1
Y = my + a21*A1 + a22*A2 + e21*E1 + e22*E2
derive rg = corr(X, Y, additive)
"""
CHOLESKY = {"mx": 0, "my": 0, "a11": 0.8, "a21": 0.42, "a22": 0.56, "e11": 0.6, "e21": 0.2, "e22": 0.6}
CASES = {
    "ACE, h²": ("use ace", {"mu": 0, "a": 0.5**0.5, "c": 0.3**0.5, "e": 0.2**0.5}, "h2", 0.5),
    "AE, h²": ("use ae", {"mu": 0, "a": 0.8, "e": 0.6}, "h2", 0.64),
    "AE, path a": ("use ae", {"mu": 0, "a": 0.8, "e": 0.6}, "a", 0.8),
    "sibling interaction": (INTERACTION, {"mu": 0, "a": 0.8, "e": 0.6, "s": -0.2}, "s", -0.2),
    "two traits, genetic correlation": (BIVARIATE, CHOLESKY, "rg", 0.6),
}
model = cache(twinlang.parse)


def table_of(raw: pd.DataFrame, scale: float) -> pd.DataFrame:
    """The correlations times `scale`. With any scale but 1, twinlang takes them for covariances."""
    parts = []
    for group, own in raw.groupby("zyg"):
        matrix = scale * own.filter(regex="^[PXY][12]$").corr()
        parts.append(matrix.rename_axis("name").reset_index().assign(zyg=group, type="cov"))
    return pd.concat(parts)


def trial(case: str, pairs: int, seed: int) -> list[float]:
    text, values, quantity, truth = CASES[case]
    sizes, found = {"MZ": pairs, "DZ": pairs}, []
    raw = model(text).simulate(values, sizes, seed=seed)
    for scale in (1, 1.0001):
        fit = model(text).fit(table_of(raw, scale), families=sizes, ci="wald")
        row = (fit.parameters if quantity in fit.estimates else fit.derived).loc[quantity]
        found += [row.lower <= truth <= row.upper, np.nan if fit.p is None else fit.p < 0.05]
    return found


def main() -> None:
    args, rows = options(__doc__, replicates=1000), []
    for case in CASES:
        found = replicate(trial, (case, 300), args)
        rows.append([case, *("" if np.isnan(column).any() else percent(column) for column in found.T)])
    print_table(["quantity", "coverage", "rejected", "coverage, as covariances", "rejected, as covariances"], rows)


if __name__ == "__main__":
    main()
