"""Counting off the items that share a key."""

import numpy as np

from twinlang.arrays import Ints


def occurrence_numbers(keys: Ints) -> Ints:
    """How many earlier items have the same key."""
    order = np.argsort(keys, kind="stable")
    ordered, position = keys[order], np.arange(len(keys))
    starts = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    result = np.empty_like(position)
    result[order] = position - np.maximum.accumulate(np.where(starts, position, 0))
    return result
