"""What the simulation benchmarks share: their options, their loop over replicates, and their tables."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import twinlang
from twinlang.report.document import Table
from twinlang.workers import run_all

model = cache(twinlang.load)


def options(description: str | None, replicates: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--replicates", type=int, default=replicates)
    parser.add_argument("--jobs", type=int)
    return parser.parse_args()


def _silently(work: Callable[..., Any], cell: Sequence[Any], seed: int) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", twinlang.TwinlangWarning)
        return work(*cell, seed)


def results(work: Callable[..., Any], cell: Sequence[Any], args: argparse.Namespace, first_seed: int = 0) -> list[Any]:
    """`work(*cell, seed)` for each replicate."""
    seeds = range(first_seed, first_seed + args.replicates)
    return list(run_all(partial(_silently, work, cell), seeds, args.jobs, " ".join(map(str, cell))))


def replicate(
    work: Callable[..., Any], cell: Sequence[Any], args: argparse.Namespace, first_seed: int = 0
) -> np.ndarray:
    """The same as the rows of an array."""
    return np.array(results(work, cell, args, first_seed), float)


def percent(events: np.ndarray) -> str:
    """With its Monte Carlo standard error."""
    share = events.mean()
    return f"{100 * share:.1f} ± {100 * np.sqrt(share * (1 - share) / events.size):.1f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(Table(header, [list(map(str, row)) for row in rows], "l" + "r" * (len(header) - 1)).markdown())
