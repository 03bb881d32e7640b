"""CPU times of calls and of processes."""

import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

SECONDS = 0.5
"""A measurement repeats until it has taken this long."""
ROUNDS = 3
"""The two sides take turns this often, unless one run of the peer takes over two seconds."""


class Timed(NamedTuple):
    seconds: float
    value: float
    """-2LL or chi-square."""
    converged: bool = True


def repeated(measure: Callable[[], Timed]) -> Timed:
    """The median time, with the last run's result."""
    seconds: list[float] = []
    while sum(seconds) < SECONDS:
        seconds.append((last := measure()).seconds)
    return last._replace(seconds=median(seconds))


def interleaved(ours: Callable[[], Timed], theirs: Callable[[], Timed]) -> tuple[Timed, Timed]:
    """The medians of measurements in turn, so that a change in the machine's load touches both. Ours open and close."""
    own, other = [ours()], list[Timed]()
    while not other or (len(other) < ROUNDS and other[0].seconds < 2):
        other.append(theirs())
        own.append(ours())
    first, second = (side[-1]._replace(seconds=median(each.seconds for each in side)) for side in (own, other))
    return first, second


def call(function: Callable[[], tuple[float, bool]]) -> Timed:
    start = time.process_time()
    value, converged = function()
    return Timed(time.process_time() - start, value, converged)


def process(command: Sequence[object], folder: Path) -> tuple[float, str]:
    """The CPU time of a whole process, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout
