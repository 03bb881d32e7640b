"""Tasks on a Dask cluster. Only the process that asked writes to disk, so workers need no shared folder."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from twinlang import __version__
from twinlang.errors import TwinlangError

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_BATCH = 8
_IN_FLIGHT = 2000
_SECONDS_FOR_FIRST_WORKER = 5.0
_SECONDS_FOR_NEW_WORKER = 60.0
"""Once the work has begun, a cluster may be replacing the workers that it lost."""

_ALONE = Lock()
"""A worker's threads share its compiled models, which grow as they are used. They would gain nothing side by side."""


def run_batch(pickled: bytes) -> list[Any]:
    """The tasks come as bytes, so that neither the scheduler nor another thread compiles their models."""
    from threadpoolctl import threadpool_limits

    with _ALONE, threadpool_limits(1), np.errstate(all="ignore"):
        work, tasks = pickle.loads(pickled)
        return [work(task) for task in tasks]


def _sendable_runner() -> Callable[[str, bytes], list[Any] | str]:
    """A nested function travels as code, so the scheduler needs no twinlang, and a worker can say that it has none."""

    def run(version: str, pickled: bytes) -> list[Any] | str:
        try:
            import twinlang

            if twinlang.__version__ != version:
                return f"has twinlang {twinlang.__version__}"
            from twinlang.studies.cluster import run_batch
        except (ImportError, AttributeError) as error:
            return f"cannot load twinlang ({error})"
        return run_batch(pickled)

    return run


def run_on_cluster(work: Callable[[T], R], tasks: Sequence[T], address: str, are_large: bool = False) -> Iterator[R]:
    """In the order in which they finish. Dask gives a lost worker's batches to the others.

    Tasks that `are_large` go one at a time, and only as fast as the workers take them.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise TwinlangError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TwinlangError(f"No Dask scheduler answers at {address}: {error}") from None
    size = 1 if are_large else min(len(tasks) // 200 + 1, _LARGEST_BATCH)
    run = _sendable_runner()
    with client:
        submitted = (
            client.submit(run, __version__, pickle.dumps((work, list(tasks[start : start + size]))), pure=False)
            for start in range(0, len(tasks), size)
        )
        try:
            waiting = as_completed(list(islice(submitted, _room(client, are_large))), loop=client.loop)
            patience = _SECONDS_FOR_FIRST_WORKER
            while not waiting.is_empty():
                _wait_for_result(client, waiting, patience, address)
                patience = _SECONDS_FOR_NEW_WORKER
                future = next(waiting)
                records = future.result()
                if isinstance(records, str):
                    raise TwinlangError(f"A worker at {address} {records}. Install twinlang {__version__} on each.")
                yield from records
                future.release()
                waiting.update(list(islice(submitted, max(_room(client, are_large) - waiting.count(), 0))))
        except (KilledWorker, CancelledError, OSError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise TwinlangError(
                f"The cluster at {address} failed: {reason}. Run the command again to resume."
            ) from None


def _room(client: Any, are_large: bool) -> int:
    """How many batches may be on their way."""
    return 2 * len(client.nthreads()) + 2 if are_large else _IN_FLIGHT


def _wait_for_result(client: Any, waiting: Any, patience: float, address: str) -> None:
    """Dask itself would wait for ever on a cluster with no worker."""
    last_seen = last_asked = time.monotonic()
    while not waiting.has_ready():
        time.sleep(0.01)
        if time.monotonic() - last_asked < 1:
            continue
        last_asked = time.monotonic()
        if client.status != "running":
            raise OSError("the scheduler has gone")
        if client.nthreads():
            last_seen = last_asked
        elif last_asked - last_seen > patience:
            raise TwinlangError(
                f"The Dask scheduler at {address} has no worker. Start some with `dask worker {address}`, or wait "
                "until the queue has started them. Then run the command again, which resumes it."
            )
