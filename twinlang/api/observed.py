"""The data of a fit or a comparison: raw families, a summary table, or twin correlations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from twinlang.api.adjustment import with_levels_from
from twinlang.api.extendable import AnyModel
from twinlang.data.extract import SourceTable
from twinlang.data.options import DataOptions
from twinlang.data.sources import Data, open_table
from twinlang.data.summary_layout import summary_columns
from twinlang.errors import DataError
from twinlang.estimators.factory import Method
from twinlang.fitting.data_request import requirements_of
from twinlang.inference.intervals import Inference
from twinlang.observed.summary import Summary
from twinlang.summaries.reading import TYPED, read_summary, twin_correlations
from twinlang.summaries.suiting import require_only_moments, require_supplied, suiting_lines

ByGroup = Mapping[str, float] | None


def open_data(
    models: Sequence[AnyModel], data: Data | None, correlations: ByGroup, reading: DataOptions
) -> tuple[list[AnyModel], SourceTable | None]:
    """The models with the levels that `adjust` takes from the data, and the table. None stands for `correlations`."""
    if data is None and correlations is None:
        raise DataError("Name the data, or give twin correlations with --correlations and --families.")
    if data is None:
        return list(models), None
    if correlations is not None:
        raise DataError("Give either the data or --correlations, not both.")
    table = open_table(data, reading)
    return with_levels_from(table, models, reading)[0], table


def is_summary(table: SourceTable, families: ByGroup) -> bool:
    found = summary_columns(table) is not None
    if not found and families is not None:
        raise DataError(f"--families gives the sizes of a summary, and {table.source} holds raw data. Leave it out.")
    return found


def refuse_resampling(inference: Inference, bootstrap: int = 0) -> None:
    if inference.ci == "bootstrap" or bootstrap:
        cure = "Leave it out, or use the raw data." if bootstrap else "Use --ci profile, or the raw data."
        flag = "--bootstrap" if bootstrap else "--ci bootstrap"
        raise DataError(f"{flag} draws families like those in the data, and a summary has none. {cure}")


def for_summary(
    models: Sequence[AnyModel],
    method: Method,
    table: SourceTable | None,
    reading: DataOptions,
    correlations: ByGroup,
    families: ByGroup,
) -> tuple[list[AnyModel], Summary]:
    """The summary, with the models as they suit it."""
    for model in models:
        require_only_moments(model.structure, method, TYPED if table is None else f"the summary in {table.source}")
    required = requirements_of([model.structure for model in models])
    if table is None:
        summary = twin_correlations(correlations, families, required, reading)
    else:
        summary = read_summary(table, required, reading, families)
    for model in models:
        require_supplied(model.structure, method, summary)
    return [model.extend(*suiting_lines(model.structure, summary)) for model in models], summary
