"""How often default intervals hold the truth, and default tests reject a true model, in percent."""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from designs import BY_SHAPE, NORMAL_ONLY  # noqa: E402
from harness import print_table, results  # noqa: E402
from shapes import BUILT_IN  # noqa: E402

if __name__ == "__main__":
    designs = {design.__name__: design for design in (*BY_SHAPE, *NORMAL_ONLY)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"of {', '.join(designs)}; default: all")
    parser.add_argument("--shapes", nargs="+", default=list(BUILT_IN), help="also FILE:COLUMN, for a real trait's")
    parser.add_argument("--pairs", nargs="+", type=int, default=[300, 2000, 10_000], help="in all")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    for design in (designs[name] for name in args.designs or designs):
        rows, names = [], list[str]()
        for shape, pairs in product(args.shapes if design in BY_SHAPE else ["normal"], args.pairs):
            events = results(design, (shape, pairs), args, first_seed=10**4 * pairs)
            names = list(events[0])
            shares = [f"{100 * np.mean([each[name] for each in events]):.1f}" for name in names]
            rows.append([shape.rpartition(":")[2], f"{pairs:,}", *shares])
        print(f"\n{design.__doc__}; {args.replicates:,} samples a row\n")
        print_table(["trait", "pairs", *names], rows)
        sys.stdout.flush()
