"""Phrases that the messages about data share."""

import shlex
from collections.abc import Iterable, Sequence

from twinlang.data.families import label_key
from twinlang.errors import DataError
from twinlang.language.mistakes import closest


def printable(text: str) -> str:
    """A cell's text, short and on one line."""
    text = text if len(text) <= 60 else text[:57] + "..."
    return text if text.isprintable() else repr(text)[1:-1]


def listing(items: Iterable[str], most: int = 12) -> str:
    shown = list(items)
    return ", ".join(map(printable, shown[:most])) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def typed(flag: str, value: str) -> str:
    """An option as it must be typed in a shell."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(printable(value))}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, or nothing."""
    close = closest(name, known)
    return f" Did you mean {printable(close)}?" if close else ""


def model_name(flag: str, name: str, known: Sequence[str], kind: str) -> str:
    """The model's spelling of a group or member that an option names."""
    found = [item for item in known if item == name] or [item for item in known if label_key(item) == label_key(name)]
    if len(found) != 1:
        raise DataError(
            f"{flag} {name}: the model has no {kind} {name}.{suggestion(name, known)} Its {kind}s are {listing(known)}."
        )
    return found[0]
