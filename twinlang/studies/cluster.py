"""Replicates on a Dask cluster. Only the process that asked writes to disk, so workers need no shared folder."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np

from twinlang import __version__
from twinlang.errors import TwinlangError
from twinlang.studies.replicate import Record, Task, run_replicate

_LARGEST_BATCH = 8
_IN_FLIGHT = 2000
_SECONDS_FOR_FIRST_WORKER = 5.0
_SECONDS_FOR_NEW_WORKER = 60.0
"""Once the work has begun, a cluster may be replacing the workers that it lost."""

_ALONE = Lock()
"""A worker's threads share its compiled models, which grow as they are used. They would gain nothing side by side."""


def run_batch(pickled: bytes) -> list[Record]:
    """The tasks come as bytes, so that neither the scheduler nor another thread compiles their models."""
    from threadpoolctl import threadpool_limits

    with _ALONE, threadpool_limits(1), np.errstate(all="ignore"):
        return [run_replicate(task) for task in pickle.loads(pickled)]


def _sendable_runner() -> Callable[[str, bytes], list[Record] | str]:
    """A nested function travels as code, so the scheduler needs no twinlang, and a worker can say that it has none."""

    def run(version: str, pickled: bytes) -> list[Record] | str:
        try:
            import twinlang

            if twinlang.__version__ != version:
                return f"has twinlang {twinlang.__version__}"
            from twinlang.studies.cluster import run_batch
        except (ImportError, AttributeError) as error:
            return f"cannot load twinlang ({error})"
        return run_batch(pickled)

    return run


def run_on_cluster(tasks: Sequence[Task], address: str) -> Iterator[Record]:
    """In the order in which they finish. Dask gives a lost worker's batches to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise TwinlangError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TwinlangError(f"No Dask scheduler answers at {address}: {error}") from None
    size = min(len(tasks) // 200 + 1, _LARGEST_BATCH)
    run = _sendable_runner()
    with client:
        submitted = (
            client.submit(run, __version__, pickle.dumps(tasks[start : start + size]), pure=False)
            for start in range(0, len(tasks), size)
        )
        try:
            waiting = as_completed(list(islice(submitted, _IN_FLIGHT)), loop=client.loop)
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
                waiting.update(list(islice(submitted, 1)))
        except (KilledWorker, CancelledError, OSError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise TwinlangError(f"The cluster at {address} failed: {reason}. Run the study again to resume.") from None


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
                "until the queue has started them. Then run the study again, which resumes it."
            )
