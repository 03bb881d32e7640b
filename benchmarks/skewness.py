"""The level of the chi-square and the coverage of the default intervals, for ACDE with skewed C and E."""

from math import sqrt

from harness import model, options, percent, print_table, replicate

from twinlang.diagnostics import Code

SHARES = {"additive": 0.3, "shared": 0.25, "dominance": 0.2, "unique": 0.25}


def one(estimator: str, skewness: float, pairs: int, seed: int) -> list[bool]:
    values = {path: sqrt(share) for path, share in zip("acde", SHARES.values(), strict=True)} | {"s": skewness}
    acde = model("acde_skew_ce")
    fit = acde.fit(acde.simulate(values, families={"MZ": pairs, "DZ": pairs}, seed=seed), estimator=estimator)
    rows = [(fit.shares.loc["P", kind], share) for kind, share in SHARES.items()]
    rows.append((fit.derived.loc["H2"], SHARES["additive"] + SHARES["dominance"]))
    weak = any(each.code is Code.WEAK_IDENTIFICATION for each in fit.diagnostics)
    return [fit.p < 0.05, *(row.lower <= share <= row.upper for row, share in rows), weak]


if __name__ == "__main__":
    args, rows = options(__doc__, replicates=500), []
    for cell in (("dwls", 2, 600), ("adf", 2, 600), ("adf", 2, 5000), ("dwls", 0, 600)):
        found = replicate(one, cell, args, 10**4 * cell[2])
        rows.append([*cell, *map(percent, found.T)])
    print_table(["estimator", "skewness", "pairs a group", "χ² rejects", "a²", "c²", "d²", "e²", "H²", "warned"], rows)
