"""Parts of a result that are computed when they are first read."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def lazy(method: Callable[[Any], T]) -> cached_property[T]:
    """They run outside the call that made the result, so they need their own leave to meet NaN without a warning."""
    return cached_property(np.errstate(all="ignore")(method))
