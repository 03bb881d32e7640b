"""How often chol is rejected against chol_gxm when it is true: by chi-square, and by the parametric bootstrap."""

from harness import model, options, percent, print_table, replicate
from mechanisms import mechanism

from twinlang.inference.comparison import null_statistics
from twinlang.probability import chi_square_tail

SAMPLES = 39


def one(name: str, pairs: int, seed: int) -> tuple[float, float]:
    """The p-values of `compare --bootstrap`, without discovering the nesting afresh each time."""
    truth, values = mechanism(name)
    frame = model(truth).simulate(values, families={"MZ": pairs // 2, "DZ": pairs // 2}, seed=seed)
    null, larger = (model(each).fit(frame).estimated for each in (truth, "chol_gxm"))
    statistic, above = null.value - larger.value, 0
    for number in range(SAMPLES):
        above += not null_statistics([null.problem, larger.problem], null.theta, seed, number)[0] < statistic
        if above == 4:  # p is over 0.10 whatever the other samples show
            break
    return chi_square_tail(statistic, larger.n_parameters - null.n_parameters), (1 + above) / (1 + SAMPLES)


if __name__ == "__main__":
    found = replicate(one, ("2A", 500), options(__doc__, replicates=1000))
    rows = [
        [name, *(percent(p <= level) for level in (0.10, 0.05))]
        for name, p in zip(("χ²(6)", "bootstrap"), found.T, strict=True)
    ]
    print_table(["reference", "rejected at .10", "rejected at .05"], rows)
