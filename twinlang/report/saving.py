"""Where results are saved: never over an input, and only once everything to be written is ready."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from twinlang.errors import TwinlangError
from twinlang.files import check_writable, write_file

if TYPE_CHECKING:
    from twinlang.language.spec import Spec

Place: TypeAlias = str | os.PathLike[str]

_LONGEST_NAME = 60


def model_files(spec: Spec) -> list[str]:
    return [file.label for file in spec.sources.files]


def check_file(path: Place, inputs: Iterable[str]) -> None:
    target = check_writable(path)
    if not os.path.exists(target):
        _check_permission(target.resolve().parent, target)
    elif target.is_file():
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):
            raise TwinlangError(f"{target} is an input, and writing there would destroy it. Name another place.")
        _check_permission(target.resolve().parent, target)


def check_folder(folder: Place) -> None:
    """It need not exist yet."""
    target = Path(folder)
    existing = next(each for each in (target, *target.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise TwinlangError(f"{existing} is a file. Name a folder to write in.")
    _check_permission(existing, target)


def _check_permission(folder: Path, target: Path) -> None:
    if not os.access(folder, os.W_OK):
        raise TwinlangError(f"Cannot write {target}: you may not write in {folder}. Name another place.")


def save_file(path: Place, content: str | bytes, inputs: Iterable[str]) -> None:
    check_file(path, inputs)
    write_file(path, content)


def save_folder(folder: Place, contents: Mapping[str, str | bytes], ending: str, inputs: list[str]) -> list[Path]:
    check_folder(folder)
    paths = [Path(folder, f"{name}.{ending}") for name in _file_names(contents)]
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TwinlangError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for path in paths:
        check_file(path, inputs)
    for path, content in zip(paths, contents.values(), strict=True):
        write_file(path, content)
    return paths


def _file_names(names: Iterable[str]) -> list[str]:
    """Safe on any system, and distinct even where case does not count."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_NAME]
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
        free = next(each for each in numbered if each.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())
