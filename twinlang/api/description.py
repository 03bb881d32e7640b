"""A first look at twin data."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from pandas import DataFrame

from twinlang.api.shown import Shown, warn
from twinlang.data.options import DataOptions, as_list
from twinlang.data.sources import Data
from twinlang.description.reading import Pairs, Traits, read_pairs
from twinlang.description.result import DescriptionResult
from twinlang.errors import TwinlangError
from twinlang.language.mistakes import did_you_mean
from twinlang.report.descriptions import description_blocks, description_data
from twinlang.report.document import Block
from twinlang.summaries.writing import summary_table


class Description(DescriptionResult, Shown):
    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs)
        self._pairs = pairs

    def summary(self, moments: int | None = None) -> DataFrame:
        """The complete pairs' sizes, means and covariances, as a table that `fit` takes in place of the data.

        `moments=3` adds the third moments, and the sampling covariance of all moments up to that order.
        """
        return summary_table(self._pairs.families, self.traits, self._pairs.groups, moments)

    def blocks(self) -> Iterable[Block]:
        return description_blocks(self)

    def _data(self) -> dict[str, Any]:
        return description_data(self)


@np.errstate(all="ignore")
def describe(
    data: Data,
    traits: Sequence[str] | str = (),
    *,
    ordinal: Sequence[str] | str = (),
    continuous: Sequence[str] | str = (),
    **options: Any,
) -> Description:
    """Counts, distributions, correlations and tests of the usual assumptions. `options` are the data options of `fit`.

    With no `traits` and no `bind`, it describes the traits that it finds.
    """
    known = sorted(field.name for field in fields(DataOptions))
    for name in options.keys() - known:
        raise TwinlangError(f"There is no option `{name}`.{did_you_mean(name, known)}")
    chosen = Traits(as_list("traits", traits), as_list("ordinal", ordinal), as_list("continuous", continuous))
    description = Description(read_pairs(data, chosen, DataOptions(**options)))
    warn(description.warnings)
    return description
