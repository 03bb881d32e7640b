"""What saving a result must know: the model files behind it, and safe names for its parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twinlang.language.spec import Spec

_LONGEST_NAME = 60


def model_files(spec: Spec) -> list[str]:
    return [file.label for file in spec.sources.files]


def by_file_name(contents: Mapping[str, str | bytes], ending: str) -> dict[str, str | bytes]:
    return {f"{name}.{ending}": each for name, each in zip(_file_names(contents), contents.values(), strict=True)}


def _file_names(names: Iterable[str]) -> list[str]:
    """Safe on any system, and distinct even where case does not count."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_NAME]
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
        free = next(each for each in numbered if each.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())
