"""Coverage of Wald intervals and level of the test of fit from correlations."""

from functools import cache

import numpy as np
import pandas as pd
from harness import options, percent, replicate

import twinlang

SIZES = {"MZ": 300, "DZ": 300}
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
    "AE, h²": ("use ae", {"mu": 0, "a": 0.8, "e": 0.6}, "h2", 0.64),
    "two traits, genetic correlation": (BIVARIATE, CHOLESKY, "rg", 0.6),
    "ACE, h²": ("use ace", {"mu": 0, "a": 0.5**0.5, "c": 0.3**0.5, "e": 0.2**0.5}, "h2", 0.5),
}
model = cache(twinlang.parse)


def correlation_table(raw: pd.DataFrame) -> pd.DataFrame:
    matrices = raw.groupby("zyg")[list(raw.filter(regex="^[PXY][12]$"))].corr()
    return matrices.rename_axis(["zyg", "name"]).reset_index().assign(type="corr")


def trial(case: str, seed: int) -> list[float]:
    text, values, quantity, truth = CASES[case]
    table = correlation_table(model(text).simulate(values, SIZES, seed=seed))
    fit = model(text).fit(table, families=SIZES, ci="wald")
    row = (fit.parameters if quantity in fit.estimates else fit.derived).loc[quantity]
    return [row.lower <= truth <= row.upper, np.nan if fit.p is None else fit.p < 0.05, row.estimate, row.se]


def main() -> None:
    args = options(__doc__, replicates=1000)
    print("| quantity | coverage | rejected | SD of estimates | mean standard error |\n|:--|--:|--:|--:|--:|")
    for case in CASES:
        covered, rejected, estimates, errors = replicate(trial, (case,), args).T
        level = "" if np.isnan(rejected).any() else percent(rejected)
        print(
            f"| {case} | {percent(covered)} | {level} | {estimates.std(ddof=1):.4f} | {errors.mean():.4f} |", flush=True
        )


if __name__ == "__main__":
    main()
