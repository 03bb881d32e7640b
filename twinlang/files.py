"""The one way in which twinlang writes a file: whole or not at all, and never over anything but an earlier output.

    check_file("fit.html", "html", inputs)       # before a long run, so that a slip in a name costs no time
    save_file("fit.html", page, "html", inputs)
    save_folder("tables", {"shares.csv": text}, inputs)

A file's `kind` is its usual ending. `inputs` are the paths of the data and model files that the result came from.
"""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from twinlang.errors import TwinlangError

Place: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "standard input"

_KNOWN_ENDING = re.compile(
    "twin|toml|jsonl?|html|svg|png|pdf|dot|md|tex|r|py|docx|"
    "csv|xlsx?|ods|z?sav|dta|sas7bdat|xpt|rds|rdata|rda|parquet|gz|zip"
)
_OPENINGS = {
    "html": rb"<!DOCTYPE html>",
    "svg": rb"(?s)<\?xml.*<svg",
    "png": rb"\x89PNG",
    "pdf": rb"%PDF",
    "dot": rb"digraph ",
    "csv": rb"\w+(,\w+)+\n",
}
"""How an output of each kind begins. It tells an earlier output whose name has no telling ending."""
_TABLE_KINDS = ("csv", "md", "tex")
_OPENING_BYTES = 4096


def check_file(path: Place, kind: str, inputs: Iterable[Place] = ()) -> Path:
    """Fails at once where `save_file` would fail. Returns the path, with any ~ expanded."""
    target = Path(os.path.expanduser(path))
    with _writing(target):
        if target.is_dir():
            raise TwinlangError(f"{target} is a folder. Name a file to write.")
        if target.exists() and not target.is_file():  # a pipe or a device holds nothing to lose
            return target
        folder = Path(os.path.realpath(target)).parent
        if not folder.is_dir():
            raise TwinlangError(f"Cannot write {target}: there is no folder {target.parent}. Create it first.")
        if any(_is_same(target, source) for source in inputs):
            raise TwinlangError(f"{target} is an input, and writing there would destroy it. Name another place.")
        _check_kind(target, kind)
        _check_permission(folder, target)
        if target.exists():
            _check_permission(target, target)
    return target


def check_folder(folder: Place) -> Path:
    """It need not exist yet. Returns the path, with any ~ expanded."""
    target = Path(os.path.expanduser(folder))
    with _writing(target):
        existing = next(each for each in (target, *target.absolute().parents) if each.exists() or each.is_symlink())
        if not existing.is_dir():
            raise TwinlangError(f"{existing} is a file. Name a folder to write in.")
    _check_permission(existing, target)
    return target


def save_file(path: Place, content: str | bytes, kind: str, inputs: Iterable[Place] = ()) -> None:
    """Text is written as UTF-8. A file that is replaced keeps its permissions."""
    _write({check_file(path, kind, inputs): _encoded(content)})


def save_folder(
    folder: Place, contents: Mapping[str, str | bytes], inputs: Iterable[Place] = (), own: bool = False
) -> list[Path]:
    """Writes all of `contents`, which is by file name, or none. The folder is made if it is missing.

    The user did not choose these names, and may well have a tests.csv of their own. So a table replaces only one with
    much the same columns, unless the folder is known to be twinlang's `own`.
    """
    parent, inputs = check_folder(folder), list(inputs)
    with _writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
    files = {parent / name: _encoded(content) for name, content in contents.items()}
    for target, data in files.items():
        check_file(target, _ending(target), inputs)
        if not own and _ending(target) in _TABLE_KINDS:
            _check_same_table(target, data)
    _write(files)
    return list(files)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TwinlangError(f"Cannot write {target}: {error.strerror}. Mend that, or name another place.") from None


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _ending(target: Path) -> str:
    return target.suffix[1:].lower()


def _is_same(target: Path, source: Place) -> bool:
    path = "/dev/stdin" if source in ("-", STANDARD_INPUT) else os.path.expanduser(source)
    return os.path.exists(path) and target.exists() and target.samefile(path)


def _opening(target: Path) -> bytes:
    if not target.is_file():
        return b""
    with target.open("rb") as file:
        return file.read(_OPENING_BYTES)


def _check_kind(target: Path, kind: str) -> None:
    ending, kind = _ending(target), kind.lower()
    if ending != kind and _KNOWN_ENDING.fullmatch(ending):
        raise TwinlangError(f"{target} is the wrong name for what would be written there. End the name in .{kind}.")
    opening = _opening(target)
    if opening and kind == "twin":
        raise TwinlangError(f"{target} exists, and may hold your edits. Name another file, or delete it first.")
    if opening and ending != kind and not (kind in _OPENINGS and re.match(_OPENINGS[kind], opening)):
        raise TwinlangError(f"{target} exists, and is not a .{kind} file. Name another file, or delete it first.")


def _check_same_table(target: Path, data: bytes) -> None:
    with _writing(target):
        opening = _opening(target)
    old, new = _heading_words(opening), _heading_words(data[:_OPENING_BYTES])
    if opening and 2 * len(old & new) <= min(len(old), len(new)):
        raise TwinlangError(
            f"{target} exists, and is not an earlier version of the table that would replace it. "
            "Name another folder, or move the file."
        )


def _heading_words(opening: bytes) -> set[bytes]:
    """Those of the first line that is not one of LaTeX's commands."""
    heading = next((line for line in opening.splitlines() if not line.startswith(b"\\")), b"")
    return set(re.findall(rb"\w+", heading))


def _check_permission(place: Path, target: Path) -> None:
    if not os.access(place, os.W_OK):
        raise TwinlangError(f"Cannot write {target}: you may not change {place}. Name another place.")


def _write(files: Mapping[Path, bytes]) -> None:
    """Each file is drafted beside its target, and no target is touched until every draft is on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for target, data in files.items():
            with _writing(target):
                if target.exists() and not target.is_file():
                    target.write_bytes(data)
                    continue
                real = Path(os.path.realpath(target))
                drafts[real] = real.with_name(f".twinlang-{secrets.token_hex(4)}.part")
                _draft(drafts[real], data, real)
        for real, draft in drafts.items():
            with _writing(real):
                draft.replace(real)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _draft(draft: Path, data: bytes, target: Path) -> None:
    with draft.open("xb") as file:
        if target.exists():
            status = target.stat()
            with suppress(AttributeError, OSError):  # Windows has no owners, and only root may give a file away
                os.chown(draft, -1, status.st_gid)
                os.chown(draft, status.st_uid, -1)
            with suppress(OSError):  # some network drives have no modes
                draft.chmod(stat.S_IMODE(status.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
