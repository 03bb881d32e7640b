"""The rows as one table, with the corrections for testing many traits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twinlang.arrays import Floats
from twinlang.scan.single import FIRST_COLUMNS, LAST_COLUMNS, Row

_SAME_STATISTIC = 1e-5
"""A permuted statistic this close to the observed one counts as reaching it."""


def scan_table(names: Sequence[str], rows: Sequence[Row], is_tested: bool) -> pd.DataFrame:
    """`q` is Benjamini and Hochberg's (1995) adjusted p-value, among the traits that have a test."""
    table = pd.DataFrame(rows, pd.Index(names, name="trait"))
    numbers = [name for name in table if name not in (*FIRST_COLUMNS, *LAST_COLUMNS, "reference")]
    numbers = ["minus2ll", *numbers, *(("statistic", "p", "q") if is_tested else ())]
    table = table.reindex(columns=["converged", "n_families", *numbers, "reason", "warnings"])
    table = table.astype({"n_families": "Int64"} | dict.fromkeys(numbers, "float"))
    for name in ("reason", "warnings"):
        table[name] = [text if isinstance(text, str) else "" for text in table[name]]
    if is_tested and (known := table.p.notna()).any():
        from scipy.stats import false_discovery_control

        table.loc[known, "q"] = false_discovery_control(table.p[known].to_numpy())
    return table


def familywise_p(statistics: Floats, permuted: Sequence[Row]) -> Floats:
    """How often the largest statistic of a permuted sample reaches each of these (Westfall and Young 1993)."""
    largest = np.sort(pd.DataFrame(permuted).groupby("permutation").largest.max().to_numpy())
    reached = len(largest) - np.searchsorted(largest, statistics - _SAME_STATISTIC)
    return np.where(np.isnan(statistics), np.nan, (1 + reached) / (1 + len(largest)))
