"""Times twinlang against OpenMx on the same data, with one thread each, and prints a Markdown table.

Times are CPU seconds, and medians of runs in turn, of a model that is already compiled or built. Both sides give the
same things. A plain row has estimates and standard errors, from `fit(ci="wald")` and one default `mxRun`. A row with
intervals has a profile interval for every share and correlation, against `mxCI`. The row `command` times whole
processes that print every interval and the test of fit.
`items` has lavaan as its peer, and `pedigrees` coxme's `lmekin`.
"""

import os

os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))  # before NumPy

import argparse
import shutil
import warnings
from pathlib import Path

from rows import ROWS, Line
from samples import PUBLIC_FILES

HEADER = """\
| Work | Families | twinlang, ms | Peer, ms | Ratio | -2LL or χ², twinlang | The same, peer | Remarks |
|:--|--:|--:|--:|--:|--:|--:|:--|"""


def verdict(line: Line) -> str:
    ours, theirs = line.ours, line.theirs
    if not ours.converged:
        return "**does not count: twinlang did not converge**"
    if not ours.value <= theirs.value + line.same:
        return "**does not count: twinlang's optimum is worse**"
    remarks = {
        "the peer's optimum is worse": theirs.value > ours.value + line.same,
        "the peer doubts its convergence": not theirs.converged,
    }
    return "; ".join(remark for remark, holds in remarks.items() if holds)


def markdown(line: Line) -> str:
    ours, theirs = line.ours, line.theirs
    return (
        f"| {line.work} | {line.families:,} | {1000 * ours.seconds:,.2f} | {1000 * theirs.seconds:,.1f} "
        f"| {theirs.seconds / ours.seconds:,.1f} | {ours.value:.3f} | {theirs.value:.3f} "
        f"| {verdict(line)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", metavar="ROW", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    files = f"a folder with {', '.join(PUBLIC_FILES)} (default: simulate data of their shapes)"
    parser.add_argument("--data", type=Path, metavar="DIR", help=files)
    args = parser.parse_args()
    chosen = args.rows or list(ROWS)
    if unknown := [name for name in chosen if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; the rows are {', '.join(ROWS)}")
    if args.data and (absent := [name for name in PUBLIC_FILES if not (args.data / name).is_file()]):
        parser.error(f"{args.data} lacks {', '.join(absent)}")
    if not shutil.which("Rscript"):
        parser.error("Rscript is not on the PATH; install R and OpenMx, as with conda install -c conda-forge r-openmx")
    warnings.simplefilter("ignore")
    print(HEADER)
    for name in chosen:
        for line in ROWS[name](args.data):
            print(markdown(line), flush=True)


if __name__ == "__main__":
    main()
