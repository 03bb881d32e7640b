"""Telling a summary, whose rows are means and covariances, from a table of families."""

from twinlang.data.extract import SourceTable
from twinlang.data.families import label_key
from twinlang.errors import DataError

_HEADINGS = {"_type_": "_name_", "rowtype_": "varname_", "type": "name"}
"""The column of row types, and that of row names: as SAS, SPSS and twinlang write them."""

ROW_TYPES = {
    **dict.fromkeys(("n", "n_vector", "n_scalar", "n_matrix"), "n"),
    **dict.fromkeys(("mean", "means"), "mean"),
    **dict.fromkeys(("sd", "std", "stddev"), "sd"),
    **dict.fromkeys(("cov", "covariance"), "cov"),
    **dict.fromkeys(("corr", "cor", "correlation"), "corr"),
    "moment": "moment",
    "acov": "acov",
}


def summary_columns(table: SourceTable) -> tuple[int, int] | None:
    """The columns of row types and row names. None for raw data, whose column `type` may hold anything else."""
    keys = [label_key(name) for name in table.names]
    for heading, beside in _HEADINGS.items():
        if heading in keys:
            place = keys.index(heading)
            words = table.read([place]).cells[place].column(".").words
            if {ROW_TYPES.get(label_key(word)) for word in words} & {"mean", "sd", "cov", "corr"}:
                if beside not in keys:
                    raise DataError(
                        f"{table.source} looks like a summary, since its column {table.names[place]} holds means or "
                        f"covariances. Add a column `{beside}` that gives the variable of each row of a matrix."
                    )
                return place, keys.index(beside)
    return None


def require_families(table: SourceTable) -> None:
    if summary_columns(table):
        raise DataError(
            f"{table.source} is a summary, and this needs each family's own values. Give the raw data. A summary "
            "serves `fit` and `compare`, for models without covariates."
        )
