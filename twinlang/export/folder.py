"""Writing a script and its data, over nothing but an earlier export that nobody has edited."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from twinlang.errors import TwinlangError
from twinlang.export.script import SCRIPT, openmx_files
from twinlang.files import Place, check_folder, save_folder
from twinlang.fitting.estimate import Estimated


def _signed(script: bytes) -> bytes:
    return script + b"# Checksum %08x. Once this script is edited, twinlang does not replace it.\n" % zlib.crc32(script)


def holds_earlier_export(folder: Place) -> bool:
    """Fails where the folder cannot be written in, or holds a script with the user's own work in it."""
    path = check_folder(folder) / SCRIPT
    if not path.is_file():
        return False
    script = path.read_bytes()
    if script != _signed(script.rpartition(b"# Checksum")[0]):
        raise TwinlangError(f"{path} exists, and may hold your edits. Name another folder, or delete it first.")
    return True


def export_to(folder: Place, estimated: Estimated, inputs: Iterable[Place]) -> list[Path]:
    files = {name: text.encode() for name, text in openmx_files(estimated).items()}
    return save_folder(folder, files | {SCRIPT: _signed(files[SCRIPT])}, inputs, own=holds_earlier_export(folder))
