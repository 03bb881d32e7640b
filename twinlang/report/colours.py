"""A kind of factor has one colour in every figure of every model. The palette is Okabe and Ito's, which readers who are
colour-blind can tell apart. Anything else that needs a colour takes one that no kind has."""

from __future__ import annotations

from collections.abc import Iterable

NEUTRAL = "#b8bec4"

_KINDS = {
    "additive": "#0072b2",
    "dominance": "#cc79a7",
    "shared": "#e69f00",
    "unique": "#009e73",
    "transmitted": "#56b4e9",
}
_OWN_KINDS = ("#d55e00", "#8c6d31", "#6a51a3", "#b5a800")
_NO_KIND = "#777777"
_SERIES = ("#1f2428", "#c23b22", "#8a939b", "#6a51a3", "#8c6d31", "#17a2b8")


def kind_colour(kind: str, kinds: Iterable[str]) -> str:
    """`kinds` are the model's. Those of the user's own take further colours, in alphabetical order."""
    own = sorted(set(kinds) - _KINDS.keys())
    return _OWN_KINDS[own.index(kind) % len(_OWN_KINDS)] if kind in own else _KINDS.get(kind, _NO_KIND)


def series_colour(place: int) -> str:
    """For groups and sexes."""
    return _SERIES[place % len(_SERIES)]
