"""Phrases that the messages about data share."""

import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from twinlang.data.families import label_key
from twinlang.errors import DataError


def listing(items: Iterable[str], most: int = 12) -> str:
    shown = [item if len(item) <= 40 else item[:37] + "..." for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"1 {one}" if count == 1 else f"{count:,} {many or one + 's'}"


def typed(flag: str, value: str) -> str:
    """An option as it must be typed in a shell."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, or nothing."""
    by_key = {label_key(item): item for item in known}
    close = get_close_matches(label_key(name), by_key, n=1)
    return f" Did you mean {by_key[close[0]]}?" if close else ""


def model_name(flag: str, name: str, known: Sequence[str], kind: str) -> str:
    """The model's spelling of a group or member that an option names."""
    found = [item for item in known if item == name] or [item for item in known if label_key(item) == label_key(name)]
    if len(found) != 1:
        raise DataError(
            f"{flag} {name}: the model has no {kind} {name}.{suggestion(name, known)} Its {kind}s are {listing(known)}."
        )
    return found[0]
