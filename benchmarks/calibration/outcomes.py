"""Bias and coverage with thresholds, censoring, selection, weights, uncertain zygosity and many items.

Each sample has 2,000 pairs, with a² = .5 and c² = .2; for the items those are the common factor's.
"""

import argparse
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from harness import print_table, results  # noqa: E402

import twinlang  # noqa: E402

PAIRS = 2000
SHARES = {"h2": 0.5, "c2": 0.2, "e2": 0.3}
PATHS = {"mu": 0.0, "a": 0.5**0.5, "c": 0.2**0.5, "e": 0.3**0.5}
ACE = "use ace\nderive c2 = c^2 / var(P)\nderive e2 = e^2 / var(P)\n"
model = cache(twinlang.parse)


class Design(NamedTuple):
    text: str
    values: dict[str, float] = PATHS
    drawing: dict[str, Any] = {}
    reading: dict[str, Any] = {}


def _items() -> Design:
    """Three ordinal items and a continuous one, with age in the means and a tenth of the values missing."""
    lines = ["use twins", "observed u, v, w, x", "ordinal u, v, w", "adjust u, v, w, x for age", "param a, c, e, mu"]
    lines += ["latent A ~ additive", "latent C ~ shared", "latent E ~ unique", "let F = a*A + c*C + e*E"]
    lines += ["fix var(F) = 1", "derive h2 = a^2", "derive c2 = c^2", "derive e2 = e^2"]
    values = PATHS | {f"{x}_t{k}": cut for x in "uvw" for k, cut in ((1, 0.0), (2, 1.0))}
    for x in "uvwx":
        lines += [f"latent E{x} ~ unique", f"param l_{x}, e_{x}", f"{x} = {'mu + ' * (x == 'x')}l_{x}*F + e_{x}*E{x}"]
        values |= {f"l_{x}": 0.8, f"e_{x}": 0.6, f"{x}_age": 0.3}
    return Design("\n".join(lines), values, {"missing": 0.1, "covariates": {"age": "choice(-1, 0, 1) per family"}})


DESIGNS = {
    "thresholds by sex": Design(
        ACE + 'ordinal P\ncovariate sex in "f", "m"\nthresholds P by sex',
        PATHS | {"P_t1_f": -0.3, "P_t2_f": 0.6, "P_t1_m": 0.2, "P_t2_m": 1.0},
    ),
    "half on a floor": Design(ACE + "censored P below 0"),
    "own limits": Design(
        ACE + "covariate s\ncensored P above if (s == 0)", drawing={"limits": {"P": "uniform(-1, 2) per family"}}
    ),
    "probands, prevalence 2%": Design(ACE + "ordinal P\nfix P_t1 = 2.054\nselected any(P >= 1)"),
    "high scorers": Design(ACE + "selected P[twin1] >= 1"),
    "weights": Design(ACE, drawing={"sample": "1 if P1 > 0 or P2 > 0 else 0.25"}, reading={"weight": "weight"}),
    "frequencies": Design(ACE + "ordinal P", PATHS | {"P_t1": 0.5}, {"tabulate": True}, {"frequency": "n"}),
    "zygosity 90% right": Design(ACE, drawing={"group_accuracy": 0.9}, reading={"group_probability": {"MZ": "pMZ"}}),
    "items by WLSMV": _items(),
}


def replicate(name: str, ci: str, seed: int) -> list[float]:
    """Each share's error, whether each interval holds the truth, and whether the test of fit rejects."""
    design = DESIGNS[name]
    frame = model(design.text).simulate(design.values, PAIRS, seed, **design.drawing)
    fit = model(design.text).fit(frame, ci=ci, **design.reading)
    table, truth = fit.derived.loc[list(SHARES)], np.array(list(SHARES.values()))
    holds = (table.lower <= truth) & (truth <= table.upper)
    return [*(table.estimate - truth), *holds, np.nan if fit.p is None else fit.p < 0.05]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"of {'; '.join(DESIGNS)}; default: all")
    parser.add_argument("--ci", default="auto")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    rows = []
    for name in args.designs or DESIGNS:
        found = np.array(results(replicate, (name, args.ci), args), dtype=float)
        means, errors = found.mean(0), found.std(0, ddof=1) / np.sqrt(len(found))
        biases = [f"{mean:+.3f} ± {error:.3f}" for mean, error in zip(means[:3], errors[:3], strict=True)]
        rows.append([name, *biases, *("" if np.isnan(rate) else f"{100 * rate:.1f}" for rate in means[3:])])
    titles = [f"{share} {what}" for what in ("bias", "covered") for share in ("a²", "c²", "e²")]
    print_table(["sample", *titles, "χ² rejects"], rows)
