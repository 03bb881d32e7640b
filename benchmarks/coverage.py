"""How often the default interval, and the Wald interval, holds the true variance share under ACE with a2 = 0.5."""

from itertools import product
from math import sqrt

from harness import model, options, percent, print_table, replicate


def one(c2: float, pairs: int, seed: int) -> list[bool]:
    truth = [0.5, c2, 0.5 - c2]
    values = {"mu": 0} | {name: sqrt(share) for name, share in zip("ace", truth, strict=True)}
    frame = model("ace").simulate(values, families={"MZ": pairs, "DZ": pairs}, seed=seed)
    tables = [model("ace").fit(frame, ci=ci).shares for ci in ("auto", "wald")]
    return [held for table in tables for held in (table.lower - 1e-9 <= truth) & (truth <= table.upper + 1e-9)]


if __name__ == "__main__":
    args, rows = options(__doc__, replicates=2000), []
    for c2, pairs in product((0, 0.05, 0.3), (200, 1000)):
        rows.append([c2, pairs, *map(percent, replicate(one, (c2, pairs), args, 10**4 * len(rows)).T)])
    print_table(["c²", "pairs a group", "a²", "c²", "e²", "a², Wald", "c², Wald", "e², Wald"], rows)
