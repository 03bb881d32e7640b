"""Bias, and coverage of the Wald interval, for the likelihoods that need integration."""

from functools import cache

import numpy as np
from harness import options, percent, print_table, replicate
from mechanisms import MODERATOR

import twinlang

ACE = {"a": 0.7, "c": 0.5, "e": 0.26**0.5}
CASES = {
    "binary, 5% affected": ("use ace\nordinal P\nfix mu = 0", ACE | {"P_t1": 1.645}, 10_000),
    "four categories, a sibling": (
        "use ace_sibling\nordinal P\nfix mu = 0",
        ACE | {"P_t1": -0.5, "P_t2": 0.5, "P_t3": 1.5},
        1000,
    ),
    "e*exp(b*A)*E": ("use ace\nparam b\nP = mu + a*A + c*C + e*exp(b*A)*E", ACE | {"mu": 0, "b": 0.25}, 1000),
    "corr_nonlin": (
        "use corr_nonlin",
        MODERATOR
        | {"a_m": 0.6, "c_m": 0.6, "e_m": 0.5, "a_p": 0.7, "c_p": 0.7, "e_p": 0.8, "r_a": 0.4, "r_c": 0.3, "r_e": 0.1}
        | {"lambda1": 0.2, "lambda2": 0.1, "lambda3": 0.1},
        500,
    ),
}
parsed = cache(twinlang.parse)


def one(case: str, seed: int) -> np.ndarray:
    """Each parameter's error and standard error."""
    text, values, pairs = CASES[case]
    fit = parsed(text).fit(parsed(text).simulate(values, families={"MZ": pairs, "DZ": pairs}, seed=seed), ci="wald")
    table = fit.parameters.loc[list(values)]
    return np.array([table.estimate - list(values.values()), table.se, [fit.converged] * len(values)])


if __name__ == "__main__":
    args, rows = options(__doc__, replicates=80), []
    for case, (_, values, pairs) in CASES.items():
        errors, ses, converged = replicate(one, [case], args).transpose(1, 0, 2)
        worst = np.abs(errors.mean(0)).argmax()
        bias = f"{list(values)[worst]}: {errors.mean(0)[worst]:.3f} ± {errors.std(0)[worst] / np.sqrt(len(errors)):.3f}"
        rows.append(
            [case, pairs, int((1 - converged[:, 0]).sum()), bias, percent(np.abs(errors) < 1.96 * ses).split()[0]]
        )
    print_table(["model", "pairs a group", "not converged", "largest bias", "coverage, all parameters"], rows)
