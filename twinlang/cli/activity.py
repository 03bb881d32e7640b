"""Says what a command is doing, once it has worked for a few seconds in silence.

Long loops have progress bars, and a long fit gives a forecast. This is for the rest, such as one large piece of
algebra, which has no steps to count. A thread looks at which module is at work, so that none need know of it.
"""

import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 4.0
"""CPU seconds, so that a busy machine prints what an idle one does."""

_ACTIVITIES = {
    "twinlang.data": "reading the data",
    "twinlang.inference.nesting": "finding which models are nested, and the references of their tests",
    "twinlang.inference.intervals": "finding the intervals",
    "twinlang.estimators.normal_fit": "fitting the saturated model",
    "twinlang.algebra.layouts": "deriving the model's moments",
    "twinlang.algebra.structure": "expanding the model to families",
    "twinlang.identification": "checking identification",
    "twinlang.search": "searching for the best fit",
    "twinlang.simulation": "drawing families",
    "twinlang.description": "describing the data",
    "twinlang.teaching": "working out the explanation",
    "twinlang.report": "preparing the output",
    "twinlang.language": "reading the model",
    "twinlang": "working",
}
"""By how a module's name begins. The first that is at work is the one to tell of."""
_SHOW_PROGRESS = ("twinlang.workers", "twinlang.studies.cluster", "twinlang.inference.bootstrap")


def activity_in(modules: list[str]) -> str | None:
    if any(name.startswith(_SHOW_PROGRESS) for name in modules):
        return None
    return next(
        (words for start, words in _ACTIVITIES.items() if any(name.startswith(start) for name in modules)), None
    )


def _watch(thread: int, finished: threading.Event) -> None:
    said, last = set[str](), time.process_time()
    while not finished.wait(_PATIENCE / 8):
        frame = sys._current_frames().get(thread)
        if frame is not None and time.process_time() - last > _PATIENCE:
            words = activity_in([str(each.f_globals.get("__name__")) for each, _ in traceback.walk_stack(frame)])
            if words is None:
                last = time.process_time()
            elif words not in said:
                said.add(words)
                last = time.process_time()
                print(f"Still {words}...", file=sys.stderr)


@contextmanager
def announcing_long_work() -> Iterator[None]:
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=[threading.get_ident(), finished])
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
