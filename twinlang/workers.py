"""Long lists of independent tasks, run on every core with a progress bar."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from twinlang.errors import TwinlangError

T = TypeVar("T")
R = TypeVar("R")

_WORTH_STARTING = 4.0
"""Seconds of work left that repay starting other processes."""


def progress(results: Iterable[R], total: int, label: str) -> Iterator[R]:
    """Shows a bar, with the time left, once the work has taken two seconds."""
    from tqdm import tqdm

    return iter(tqdm(results, label, total, leave=False, delay=2, mininterval=0.2 if sys.stderr.isatty() else 10))


def run_all(work: Callable[[T], R], tasks: Sequence[T], jobs: int | None, label: str) -> Iterator[R]:
    """The results in the tasks' order, the same for any number of jobs. None means every core."""
    return progress(_run(partial(_quietly, work), tasks, jobs), len(tasks), label)


def _quietly(work: Callable[[T], R], task: T) -> R:
    with np.errstate(all="ignore"):
        return work(task)


def _run(work: Callable[[T], R], tasks: Sequence[T], jobs: int | None) -> Iterator[R]:
    from threadpoolctl import threadpool_limits

    start, done = time.perf_counter(), 0
    with threadpool_limits(1):
        for task in tasks:
            spent = time.perf_counter() - start
            if jobs != 1 and spent > 0.3 and spent / done * (len(tasks) - done) > _WORTH_STARTING:
                break
            yield work(task)
            done += 1
    if done < len(tasks):
        yield from _in_processes(work, tasks[done:], jobs)


def _in_processes(work: Callable[[T], R], tasks: Sequence[T], jobs: int | None) -> Iterator[R]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed, parallel_config

    try:
        with parallel_config("loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)):
            yield from Parallel(jobs or -1, return_as="generator")(delayed(work)(task) for task in tasks)
    except BrokenExecutor:
        raise TwinlangError(
            "A worker process was killed, perhaps for lack of memory. Run the command again, with fewer --jobs. "
            "A study resumes where it stopped."
        ) from None


def _end_with(parent: int) -> None:
    """Runs in each worker. A parent that is killed cannot stop its workers, so they watch for that themselves."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # on Windows a process keeps its first parent's number, which may be a launcher's
        threading.Thread(target=watch, daemon=True).start()
