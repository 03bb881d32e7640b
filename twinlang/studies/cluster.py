"""Replicates on a Dask cluster. Only the process that asked writes to disk, so workers need no shared folder."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from threading import Lock

import numpy as np

from twinlang import __version__
from twinlang.errors import TwinlangError
from twinlang.studies.replicate import Record, Task, run_replicate

_LARGEST_BATCH = 8
_IN_FLIGHT = 2000

_ALONE = Lock()
"""A worker's threads share its compiled models, which grow as they are used. They would gain nothing side by side."""


def _run_batch(version: str, pickled: bytes) -> list[Record]:
    """The tasks come as bytes, so that neither the scheduler nor another thread compiles their models."""
    from threadpoolctl import threadpool_limits

    if version != __version__:
        raise TwinlangError(f"A worker has twinlang {__version__}, and this machine {version}. Install the same.")
    with _ALONE, threadpool_limits(1), np.errstate(all="ignore"):
        return [run_replicate(task) for task in pickle.loads(pickled)]


def run_on_cluster(tasks: Sequence[Task], address: str) -> Iterator[Record]:
    """In the order in which they finish. Dask gives a lost worker's batches to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise TwinlangError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TwinlangError(f"No Dask scheduler answers at {address}: {error}") from None
    size = min(len(tasks) // 200 + 1, _LARGEST_BATCH)
    with client:
        submitted = (
            client.submit(_run_batch, __version__, pickle.dumps(tasks[start : start + size]), pure=False)
            for start in range(0, len(tasks), size)
        )
        waiting = as_completed(
            [future for _, future in zip(range(_IN_FLIGHT), submitted, strict=False)], loop=client.loop
        )
        try:
            for future in waiting:
                yield from future.result()
                future.release()
                if (following := next(submitted, None)) is not None:
                    waiting.add(following)
        except (KilledWorker, CancelledError, OSError) as error:
            raise TwinlangError(f"The cluster at {address} failed: {error}. Run the study again to resume.") from None
