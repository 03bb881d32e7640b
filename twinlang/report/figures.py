"""Matplotlib figures in one style, whatever the user's settings, and the files that they become."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, FAINT = "#1f2428", "#667078"

_DOTS_PER_INCH = 200
_MOST_DOTS = 8000
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}
_STYLE = {
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "twinlang",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved inside this."""
    from matplotlib import style

    with style.context(["default", _STYLE]):
        yield


@contextmanager
def any_script() -> Iterator[None]:
    """For work in which a letter that the font lacks does no harm."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def printable(text: object) -> str:
    """XML cannot hold control characters."""
    return "".join(sign if sign.isprintable() else " " for sign in str(text))


@styled()
def picture(figure: Figure, form: str) -> bytes:
    """The same figure always gives the same bytes."""
    stream, dots = io.BytesIO(), min(_DOTS_PER_INCH, _MOST_DOTS / max(figure.get_size_inches()))
    save = any_script()(figure.savefig) if form == "svg" else figure.savefig
    save(stream, format=form, dpi=dots, metadata=_UNDATED[form])
    return stream.getvalue()


def inline_svg(figure: Figure) -> str:
    """For an HTML page, which needs no namespaces and may hold several figures."""
    opening, rest = picture(figure, "svg").decode().partition("<svg")[2].split(">", 1)
    return "<svg" + re.sub(r' xmlns(:\w+)?="[^"]*"', "", opening) + ">" + re.sub(r'<g id="[^"]*"', "<g", rest)
