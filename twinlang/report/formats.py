"""The kinds of file that results are saved as."""

import os
from collections.abc import Collection
from pathlib import Path

from twinlang.errors import TwinlangError

PICTURE_FORMATS = ("svg", "png", "pdf")
DIAGRAM_FORMATS = (*PICTURE_FORMATS, "dot")
TABLE_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}
FIT_TABLES = (
    "summary",
    "parameters",
    "derived",
    "shares",
    "correlations",
    "standardised",
    "phenotypic_correlations",
    "common_and_specific",
    "shares_by",
    "correlations_by",
    "paths_by",
    "moments",
)
ALL_TABLES = ("comparison", "models", "tests", *FIT_TABLES, "warnings")


def checked_format(form: str, known: Collection[str]) -> str:
    if form not in known:
        raise TwinlangError(f"The format is one of {', '.join(known)}, not {form}.")
    return form


def format_of(path: str | os.PathLike[str], known: Collection[str], given: str | None = None) -> str:
    """The format that a file's name asks for, which `given` may supply but not contradict."""
    ending = Path(path).suffix[1:].lower()
    if given is None and ending not in known:
        raise TwinlangError(f"{path} does not say which format to write. End its name in .{', .'.join(known)}.")
    if given is not None and ending in known and ending != given:
        raise TwinlangError(f"{path} is not a name for a {given} file. End it in .{given}, or give no format.")
    return checked_format(given or ending, known)
