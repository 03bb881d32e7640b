"""Numbers as people write them: 23.5, 23,5, 1 234,5 or 1,234.5."""

import math
import re
from collections.abc import Sequence

import numpy as np

from twinlang.arrays import Floats

BLANKS = frozenset(
    ["", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "#null!", "\\n"]
    + ["." + letter for letter in "abcdefghijklmnopqrstuvwxyz"]
)
"""Cells that mean "no value", as `label_key` leaves them. The last are Stata's."""


def _form(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{separator}\s'’]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_SEPARATORS = {".": re.compile(r"[,\s'’]"), ",": re.compile(r"[.\s'’]")}
_TYPOGRAPHIC = str.maketrans("−－．", "--.")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def number(text: str, mark: str = ".") -> float:
    """The number that `text` is under this decimal mark, or NaN."""
    text = text.strip().translate(_TYPOGRAPHIC)
    if _FORMS[mark].fullmatch(text):
        return float(_SEPARATORS[mark].sub("", text).replace(",", "."))
    return float(text) if _INFINITY.fullmatch(text) else math.nan


def is_number(text: str) -> bool:
    return any(not math.isnan(number(text, mark)) for mark in _FORMS)


def may_mark_thousands(numbers: Floats) -> bool:
    """Whether there is a 987 among values such as 1.201. A 999 or an 888 is more likely a missing code."""
    hundreds = numbers[(numbers >= 100) & (numbers < 996)]
    hundreds = hundreds[(hundreds % 1 == 0) & (hundreds % 111 > 0)]
    if not hundreds.size:
        return False
    fractions = np.abs(numbers[np.abs(numbers - numbers.round()) > 0])
    return bool(fractions.size and hundreds.max() > 10 * np.median(fractions))


def column_numbers(texts: Sequence[str], declared: str | None, usual: str) -> list[float]:
    """One column's cells as numbers, with NaN for words and for numbers that stay ambiguous.

    A cell such as 1,234 follows the declared mark, or else the mark of the column's other cells. Failing both, its
    separator is a decimal mark if that is the `usual` one in such a file. It is never guessed to mark thousands,
    but where it may well do so, the cell stays ambiguous.
    """
    if declared:
        return [number(text, declared) for text in texts]
    readings = [(number(text, "."), number(text, ",")) for text in texts]
    shown = {"." if math.isnan(comma) else "," for point, comma in readings if math.isnan(point) != math.isnan(comma)}

    doubtful = not shown and may_mark_thousands(np.array([number(text, usual) for text in texts]))

    def choose(text: str, point: float, comma: float) -> float:
        if math.isnan(point) or point == comma:
            return comma
        if math.isnan(comma):
            return point
        if len(shown) == 1:
            return point if "." in shown else comma
        return number(text, usual) if usual in text and not doubtful else math.nan

    return [choose(text, *pair) for text, pair in zip(texts, readings, strict=True)]
