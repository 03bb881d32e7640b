"""The tables of a TOML file, with errors that say where a wrong entry stands."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twinlang.errors import TwinlangError
from twinlang.language.mistakes import did_you_mean
from twinlang.text import decode

MAX_BYTES = 1 << 20

_KINDS = {str: "text", bool: "true or false", dict: "a table", list: "a list", int: "a number", float: "a number"}


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except TwinlangError as error:
        located = "\n" in str(error)  # an error in a model file starts with its own place
        error.args = (f"{error}\n  in {place}" if located else f"{place}: {error}",)
        raise


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise TwinlangError("a study file may have 1 MB at most.")
        return tomllib.loads(decode(content))
    except OSError as error:
        raise TwinlangError(f"cannot read it: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise TwinlangError(f"this is not valid TOML: {error}.") from None


class Section:
    def __init__(self, table: Any, keys: Sequence[str]) -> None:
        if not isinstance(table, Mapping):
            raise TwinlangError(f"this must be a table with keys such as {keys[0]}, not {table!r}.")
        for key in table:
            if key not in keys:
                raise TwinlangError(
                    f"there is no key `{key}`.{did_you_mean(key, keys)} The keys are {', '.join(keys)}."
                )
        self.table = table

    def get(self, key: str, *kinds: type, default: Any = ...) -> Any:
        if key not in self.table:
            if default is ...:
                raise TwinlangError(f"the key `{key}` is missing.")
            return default
        return _checked(key, self.table[key], kinds)

    def items(self, key: str, *kinds: type, default: Any = ...) -> tuple[Any, ...]:
        """A list, which may be written as its only item."""
        value = self.get(key, list, *kinds, default=default)
        items = value if isinstance(value, list | tuple) else [value]
        if not items and key in self.table:
            raise TwinlangError(f"`{key}` is empty.")
        return tuple(_checked(key, item, kinds) for item in items)


def _checked(key: str, value: Any, kinds: Sequence[type]) -> Any:
    if type(value) not in kinds:
        wanted = " or ".join(dict.fromkeys(_KINDS[kind] for kind in kinds))
        raise TwinlangError(f"`{key}` takes {wanted}, not {value!r}.")
    return value


def look_up(name: str, known: Mapping[str, Any], where: str) -> Any:
    if name not in known:
        raise TwinlangError(f"there is no `{name}` under [{where}].{did_you_mean(name, list(known))}")
    return known[name]
