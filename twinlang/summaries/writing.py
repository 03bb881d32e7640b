"""A summary table from raw pairs, which a lab can publish in their place."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from twinlang.algebra.layouts import statistics_of
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import DataError, TwinlangError
from twinlang.observed.sample_moments import moments_with_covariance
from twinlang.summaries.statistic_rows import PARTNER, TIMES

MOST_MOMENTS = 500
"""In a group, for writing their covariance: a quarter of a million numbers, before symmetry."""


def summary_table(
    families: Families, traits: Sequence[str], groups: Sequence[str], moments: int | None
) -> pd.DataFrame:
    """Of the complete families. `moments` is the highest order to give with its sampling covariance, if any."""
    if moments not in (None, 2, 3, 4):
        raise TwinlangError(f"--moments is the highest order to write: 2, 3 or 4, not {moments}.")
    for trait in traits:
        if trait in families.levels:
            raise DataError(
                f"{trait} is ordinal, and a summary holds continuous traits only. Name the other traits, or take its "
                f"codes as measurements with --continuous {trait}."
            )
        if TIMES in trait:
            raise DataError(f"In a summary {TIMES} joins names, so {trait} needs another: --bind 'NAME={trait}'.")
    headings = [
        f"{trait}{'_' * trait[-1].isdigit()}{member + 1}"
        for trait in traits
        for member in range(len(families.values[trait]))
    ]
    values = np.concatenate([families.values[trait] for trait in traits])
    complete, rows = ~np.isnan(values).any(axis=0), []
    for index in np.unique(families.group):
        own = values[:, complete & (families.group == index)]
        if own.shape[1] <= len(own) or np.linalg.matrix_rank(np.nan_to_num(np.corrcoef(own)), 1e-10) < len(own):
            raise DataError(
                f"Group {groups[index]} has {own.shape[1]} complete families, and their {len(own)} columns have a "
                "singular covariance matrix. Name fewer traits, or choose groups with --group."
            )
        rows += [[groups[index], *row] for row in _rows(own, headings, moments)]
    table = pd.DataFrame(rows, columns=["group", "type", "name", PARTNER, *headings])
    return table if moments else table.drop(columns=PARTNER)


def _rows(values: Floats, headings: Sequence[str], order: int | None) -> Iterator[list[Any]]:
    """A cell's moment is that of the row's name and the cell's column. Each is written once."""
    size, count = values.shape

    def name(columns: Sequence[int]) -> str | None:
        return TIMES.join(headings[at] for at in columns) or None

    yield ["n", None, None, *[count] * size]
    yield ["mean", None, None, *values.mean(axis=1)]
    for heading, row in zip(headings, np.cov(values), strict=True):
        yield ["cov", heading, None, *row]
    if order is None:
        return
    statistics = statistics_of(size, range(1, order + 1))
    if len(statistics) > MOST_MOMENTS:
        raise DataError(
            f"That is {len(statistics):,} moments a group, and the limit is {MOST_MOMENTS}. Name fewer traits."
        )
    moments, covariance = moments_with_covariance(values, statistics[size:])
    place = {statistic: at for at, statistic in enumerate(statistics)}
    stems = list(dict.fromkeys(statistic[:-1] for statistic in statistics))

    def cells(stem: tuple[int, ...], numbers: Floats) -> list[float]:
        """NaN where the moment belongs to another row, or lies beyond `numbers`."""
        places = (place.get((*stem, column), len(numbers)) for column in range(size))
        return [numbers[at] if at < len(numbers) else np.nan for at in places]

    yield from (["moment", name(stem), None, *cells(stem, moments)] for stem in stems if len(stem) > 1)
    for at, statistic in enumerate(statistics):
        for stem in stems:
            row = cells(stem, covariance[at, : at + 1] / count)
            if not np.isnan(row).all():
                yield ["acov", name(statistic), name(stem), *row]
