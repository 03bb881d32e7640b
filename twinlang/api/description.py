"""A first look at twin data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from pandas import DataFrame

from twinlang.api.adjustment import Adjustments, levels_by_covariate
from twinlang.api.keywords import DataKeywords
from twinlang.api.public import public
from twinlang.api.reported import Reported
from twinlang.api.shown import warn
from twinlang.data.options import DataOptions, as_list
from twinlang.data.sources import Data
from twinlang.description.result import TABLES, DescriptionResult
from twinlang.description.twin_pairs import Pairs, Traits, read_pairs
from twinlang.errors import TwinlangError
from twinlang.report.descriptions import description_blocks, description_data
from twinlang.report.document import Block
from twinlang.summaries.writing import summary_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Description(DescriptionResult, Reported):
    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs)
        self._pairs = pairs

    @public
    def summary(self, moments: int | None = None) -> DataFrame:
        """The complete pairs' sizes, means and covariances, as a table that `fit` takes in place of the data.

        moments: Add the moments up to this order with their sampling covariance. 3 serves models with skewness.
        """
        if self.adjusted_for:
            raise TwinlangError("A summary holds the moments as observed. Leave out --adjust.")
        return summary_table(self._pairs.as_labelled, self.traits, self._pairs.labels, moments)

    def blocks(self) -> Iterable[Block]:
        return description_blocks(self)

    def _data(self) -> dict[str, Any]:
        return description_data(self)

    def plots(self) -> dict[str, Figure]:
        from twinlang.report.description_plots import description_plots

        return description_plots(self)

    def tables(self) -> dict[str, DataFrame]:
        from twinlang.report.result_tables import with_rows

        names = {"tests": "assumptions"}  # so that a comparison's tests can lie in the same folder
        return with_rows({names.get(name, name): getattr(self, name) for name in TABLES}, self.warnings)

    def page(self) -> str:
        from twinlang.report.page import description_page

        return description_page(self, self.plots())

    def _inputs(self) -> list[str]:
        return [self.data.source]


@public
def describe(
    data: Data,
    traits: Sequence[str] | str | None = (),
    *,
    ordinal: Sequence[str] | str | None = (),
    continuous: Sequence[str] | str | None = (),
    adjust: Adjustments = None,
    by_sex: bool = True,
    **options: Unpack[DataKeywords],
) -> Description:
    """Counts, distributions, twin correlations and tests of the usual assumptions.

    data: A DataFrame or the path of a table.
    traits: Stems or columns. With no `traits` and no `bind`, it describes those that it finds.
    ordinal: Traits to treat as ordered categories (default: those with up to 5 values).
    continuous: Traits to treat as continuous, though they have few values.
    adjust: Covariates whose effects are removed, as in ["age", "sex"].
    by_sex: Whether a variable named sex or gender divides the groups and orders opposite-sex pairs.

    >>> twinlang.describe("examples/bmi.csv", "bmi").n_families
    800
    """
    lists = as_list("traits", traits), as_list("ordinal", ordinal), as_list("continuous", continuous)
    chosen = Traits(*lists, levels_by_covariate(adjust), by_sex)
    description = Description(read_pairs(data, chosen, DataOptions(**cast(dict[str, Any], options))))
    warn(description.warnings)
    return description
