"""CPU times of calls and of processes."""

import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

SECONDS = 3.0
"""A measurement repeats until it has taken this long."""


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
