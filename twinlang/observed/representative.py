"""A few families that show everything the whole sample does, for work that is too slow on all of them."""

from __future__ import annotations

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.data.families import Families

_EACH = 4
"""Families for each rare thing: enough to show a mean and a path or two."""
_MOST_VALUES = 64
"""A variable with more distinct values than this is represented by its two extremes."""


def _shuffled(families: Families) -> Ints:
    """One of each distinct family, in an order that looks random and does not depend on the order of the rows."""
    random, keys = np.random.default_rng(0), families.group + 0.0
    for name in sorted(families.values):
        values = families.values[name]
        spread = (np.nanmax(values, initial=0) - np.nanmin(values, initial=0)) or 1.0
        keys += random.uniform(1, 2, len(values)) @ np.nan_to_num(values / spread, nan=np.pi)
    return np.unique(np.sin(1e5 * keys), return_index=True)[1]


def _first_of_each(keys: Floats) -> Ints:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return order[np.arange(len(keys)) - np.searchsorted(ordered, ordered) < _EACH]


def representative(families: Families, count: int) -> Ints:
    """About `count` of them, from every group, and with every level, category, extreme and member that occurs."""
    distinct = _shuffled(families)
    groups = families.group[distinct]
    share = count // len(np.unique(groups))
    chosen = [(groups == group).nonzero()[0][:share] for group in np.unique(groups)]
    for row in (row[distinct] for values in families.values.values() for row in values):
        known = (~np.isnan(row)).nonzero()[0]
        if len(np.unique(row[known])) <= _MOST_VALUES:
            chosen.append(known[_first_of_each(row[known])])
        else:
            chosen += [known[:_EACH], known[[row[known].argmin(), row[known].argmax()]]]
    return distinct[np.unique(np.concatenate(chosen))]
