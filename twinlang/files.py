"""Output files, which are written whole or not at all."""

import os
from pathlib import Path

from twinlang.errors import TwinlangError


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Fails at once where writing would fail at the end of a long run."""
    target = Path(path)
    if target.is_dir():
        raise TwinlangError(f"{target} is a folder. Name a file to write.")
    if not target.resolve().parent.is_dir():
        raise TwinlangError(f"Cannot write {target}: there is no folder {target.parent}. Create it first.")
    return target


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Text is written as UTF-8."""
    target, data = check_writable(path), content.encode() if isinstance(content, str) else content
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            target.write_bytes(data)
            return
        target = target.resolve()
        partial = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise TwinlangError(f"Cannot write {path}: {error.strerror}.") from None
