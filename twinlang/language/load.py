"""The front door: a checked model from a file, a library name or a string.

`extra` holds further statements, such as "fix c = 0". Each acts like a file that uses the model so far.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from twinlang.errors import ModelError
from twinlang.language import library
from twinlang.language.checker import check
from twinlang.language.model_files import FileSet, no_such_file
from twinlang.language.spec import Sources, Spec


def load_spec(source: str | os.PathLike[str], extra: Sequence[str] = ()) -> Spec:
    """`source` is a path or, where no such file exists, the name of a library model."""
    path, files = Path(source), FileSet()
    if os.path.exists(path) and not path.is_dir():
        own = files.add_path(path)
    elif str(source) in library.names():
        own = files.add_library(str(source))
    elif os.path.isdir(path):
        raise ModelError(f"`{path}` is a folder. Name a .twin file or a library model.")
    elif path.suffix or len(path.parts) > 1 or os.path.isfile(f"{path}.twin"):
        raise ModelError(no_such_file(path))
    else:
        raise ModelError(f"there is no file `{path}`, and {library.not_found(str(source))}")
    return _finish(path.stem, files, own.label, (), extra)


def parse_spec(text: str, name: str = "model", extra: Sequence[str] = ()) -> Spec:
    """Files that the text uses are looked for in the working directory."""
    files = FileSet()
    return _finish(name, files, files.add_text(text, name, Path()).label, (), extra)


def draft_spec(text: str, name: str, folder: Path, confined: bool = False) -> Spec:
    """The unsaved text of a file in `folder`. If `confined`, it can use no file outside that and the library."""
    files = FileSet(within=folder if confined else None)
    return _finish(Path(name).stem, files, files.add_text(text, name, folder).label, (), ())


def extend_spec(spec: Spec, extra: Sequence[str]) -> Spec:
    """The same model with more statements. Its files are not read again."""
    return _finish(spec.name, FileSet(spec.sources.files), spec.sources.own, spec.sources.added, extra)


def _finish(name: str, files: FileSet, own: str, added: tuple[str, ...], extra: Sequence[str]) -> Spec:
    for text in extra:
        added += (files.add_text(text, f"<added line {len(added) + 1}>", Path(), uses=tuple(files.files)).label,)
    return check(name, Sources(tuple(files.files.values()), own, added))
