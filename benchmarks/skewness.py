"""The level of the ADF chi-square and the coverage of the default intervals, for the three ACDE models."""

from itertools import product
from math import sqrt

from harness import model, options, percent, print_table, replicate

SHARES = {"additive": 0.3, "shared": 0.25, "dominance": 0.2, "unique": 0.25}


def one(name: str, skewness: float, pairs: int, seed: int) -> list[bool]:
    values = {path: sqrt(share) for path, share in zip("acde", SHARES.values(), strict=True)} | {"s": skewness}
    values |= {"s_dz": skewness / 4} if "s_dz" in model(name).parameters else {}
    fit = model(name).fit(model(name).simulate(values, families={"MZ": pairs, "DZ": pairs}, seed=seed))
    rows = [(fit.shares.loc["P", kind], share) for kind, share in SHARES.items()]
    rows.append((fit.derived.loc["H2"], SHARES["additive"] + SHARES["dominance"]))
    weak = any(warning.startswith("Weak") for warning in fit.warnings)
    return [fit.p < 0.05, *(row.lower <= share <= row.upper for row, share in rows), weak]


if __name__ == "__main__":
    args, rows = options(__doc__, replicates=500), []
    truths = [("acde_skew_ce", 2), ("acde_skew_de", 2), ("acde_skew_cde", 2), ("acde_skew_ce", 1), ("acde_skew_ce", 0)]
    for (name, skewness), pairs in product(truths, (600, 5000)):
        found = replicate(one, (name, skewness, pairs), args, 10**4 * len(rows))
        rows.append([name, skewness, pairs, *map(percent, found.T)])
    print_table(["model", "skewness", "pairs a group", "χ² rejects", "a²", "c²", "d²", "e²", "H²", "warned"], rows)
