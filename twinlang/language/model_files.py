"""Reading a model's file, and the files that it uses."""

import os
from collections.abc import Iterable
from pathlib import Path

from twinlang.errors import ModelError, TwinlangError
from twinlang.language import library, limits
from twinlang.language.mistakes import circle, did_you_mean
from twinlang.language.parser import parse
from twinlang.language.source import Span
from twinlang.language.statements import ModelFile, Use
from twinlang.text import decode

_TOO_LARGE = f"is larger than the limit of {limits.FILE_BYTES:,} bytes for a model."


class FileSet:
    """The files of one model by label, each once, and each after those that it uses.

    With `within`, a `use` line may name only library models and the .twin files in or below that folder.
    """

    def __init__(self, files: Iterable[ModelFile] = (), within: Path | None = None) -> None:
        self._within = within
        self.files = {file.label: file for file in files}
        self._labels: dict[str, str] = {}
        self._reading: list[str] = []

    def add_text(self, text: str, label: str, folder: Path, uses: Iterable[str] = ()) -> ModelFile:
        """`folder` is where the files that it names are looked for."""
        if len(text) > limits.FILE_BYTES:
            raise Span(label, 1, 1, 1, text[:60].partition("\n")[0]).error(f"this text {_TOO_LARGE}")
        statements = parse(text, label)
        self._reading.append(label)
        used = [self._follow(use, folder) for use in statements if isinstance(use, Use)]
        self._reading.pop()
        all_used = frozenset(uses).union(*({file.label, *file.uses} for file in used))
        self.files[label] = ModelFile(label, text, tuple(s for s in statements if not isinstance(s, Use)), all_used)
        return self.files[label]

    def add_library(self, name: str) -> ModelFile:
        return self.add_text(library.text(name), library.label(name), Path())

    def add_path(self, path: Path) -> ModelFile:
        return self.add_text(read_model_text(path), self._label(path), path.parent)

    def _label(self, path: Path) -> str:
        """One label for a file, by whatever path it is reached."""
        return self._labels.setdefault(os.path.realpath(path), str(path))

    def _follow(self, use: Use, folder: Path) -> ModelFile:
        path = folder / use.target.replace("\\", "/")
        if self._within and not use.from_library and not _is_model_within(path, self._within):
            raise use.span.error("here a model can use only library models, and the .twin files in its own folder.")
        if use.from_library and use.target not in library.names():
            beside = f' For the file beside this one, write `use "{use.target}.twin"`.'
            raise use.span.error(library.not_found(use.target) + (beside if os.path.isfile(f"{path}.twin") else ""))
        if not use.from_library and not os.path.isfile(path):
            raise use.span.error(no_such_file(path, "use "))
        label = library.label(use.target) if use.from_library else self._label(path)
        if label in self._reading:
            chain = circle([*self._reading[self._reading.index(label) :], label])
            raise use.span.error(f"a file cannot use itself: {chain}. Remove one of these `use` lines.")
        if label in self.files:
            return self.files[label]
        if len(self.files) + len(self._reading) >= limits.FILES:
            raise use.span.error(f"a model may be made of at most {limits.FILES} files. Join some of them.")
        return self.add_library(use.target) if use.from_library else self.add_path(path)


def _is_model_within(path: Path, folder: Path) -> bool:
    """Links are followed first, so that none leads outside."""
    if "\0" in str(path) or path.drive not in ("", folder.drive):  # to resolve a network path is to contact its host
        return False
    real = Path(os.path.realpath(path))
    return real.suffix == ".twin" and real.is_relative_to(os.path.realpath(folder))


def no_such_file(path: Path, prefix: str = "") -> str:
    """`prefix` is what goes before the name of a library model where the file was asked for."""
    if path.stem in library.names():
        return f"there is no file `{path}`. For the library's model, write `{prefix}{path.stem}`."
    beside = sorted(other.name for other in path.parent.glob("*.twin")) if os.path.isdir(path.parent) else []
    return f"there is no file `{path}`.{did_you_mean(path.name, beside)}"


def read_model_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise TwinlangError(f"the file {_TOO_LARGE} Is it a data file?")
        return decode(data)
    except OSError as error:
        raise ModelError(f"{path}: the model cannot be read: {error.strerror}.") from None
    except TwinlangError as error:
        raise ModelError(f"{path}:1:1: {error}") from None
