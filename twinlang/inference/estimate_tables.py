"""Quantities with their estimates, as a DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from twinlang.inference.intervals import Estimate
from twinlang.inference.quantity import Quantity


def with_keys_as_columns(
    quantities: Sequence[Quantity], estimates: Sequence[Estimate], names: list[str]
) -> pd.DataFrame:
    rows = [(*quantity.key, *estimate) for quantity, estimate in zip(quantities, estimates, strict=True)]
    return pd.DataFrame(rows, columns=[*names, *Estimate._fields])


@lru_cache(maxsize=32)
def _index(keys: tuple[tuple[object, ...], ...], names: tuple[str | None, ...]) -> pd.Index:
    """Every fit of one model has the same, and pandas takes a good part of a small fit's time to build it."""
    parts = [[key[at] for key in keys] for at in range(len(names))]
    return pd.Index(parts[0], name=names[0]) if len(names) == 1 else pd.MultiIndex.from_arrays(parts, names=names)


def indexed_by_keys(quantities: Sequence[Quantity], estimates: Sequence[Estimate], names: list[str]) -> pd.DataFrame:
    index = _index(tuple(quantity.key for quantity in quantities), tuple(names))
    columns = _index(tuple(zip(Estimate._fields)), (None,))
    return pd.DataFrame(estimates, index.copy(), columns.copy())
