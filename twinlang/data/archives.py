"""Compressed files: gzip, bzip2, xz and zip."""

import io
import re
from importlib import import_module
from typing import IO
from zipfile import BadZipFile, ZipFile

from twinlang.data.libraries import chosen_part, reading
from twinlang.errors import DataError

MOST_UNPACKED_BYTES = 4 << 30

ZIP_OPENING = b"PK\x03\x04"
_OLD_WORKBOOK_OPENING = b"\xd0\xcf\x11\xe0"
_COMPRESSORS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_DOCUMENTS = {
    "META-INF/manifest.xml": "an OpenDocument file",
    "word/document.xml": "a Word document",
    "Index/Document.iwa": "a Numbers document",
}
"""Formats that are zip files inside, by a part that each has."""
_CLUTTER = re.compile(r"(^|/)(\.|__MACOSX/|$)")
_NOTES = re.compile(r"readme|licen[cs]e|\.(pdf|docx?|md|html?|r|do|sps)$", re.IGNORECASE)
_BLOCK_BYTES = 1 << 24


def is_workbook(content: bytes) -> bool:
    """A damaged zip file counts as one, since that is what it most often was."""
    if not content.startswith(ZIP_OPENING):
        return content.startswith(_OLD_WORKBOOK_OPENING)
    try:
        return any(name.startswith("xl/workbook.") for name in ZipFile(io.BytesIO(content)).namelist())
    except (BadZipFile, ValueError, NotImplementedError):
        return True


def unpacked(source: str, content: bytes, wanted: str | None) -> tuple[bytes, str | None]:
    """The file inside, and its name if it was chosen from several. Any other file is returned as it is."""
    member = None
    if content.startswith(ZIP_OPENING) and not is_workbook(content):
        content, member = _unzipped(source, content, wanted)
    for opening, library in _COMPRESSORS.items():
        if re.match(opening, content):
            with reading(source, library), import_module(library).open(io.BytesIO(content)) as stream:
                return _all_of(source, stream), member
    return content, member


def _unzipped(source: str, content: bytes, wanted: str | None) -> tuple[bytes, str | None]:
    with reading(source, "zip"), ZipFile(io.BytesIO(content)) as archive:
        for part, kind in _DOCUMENTS.items():
            if part in archive.namelist():
                raise DataError(f"{source} is {kind}, which twinlang does not read. Save the table as Excel or CSV.")
        files = [name for name in archive.namelist() if not _CLUTTER.search(name)]
        tables = [name for name in files if not _NOTES.search(name)] or files
        several = len(tables) > 1
        name = chosen_part(source, tables, wanted if several else None, "file")
        with archive.open(name) as stream:
            return _all_of(source, stream), name if several else None


def _all_of(source: str, stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        whole.write(block)
        if whole.tell() > MOST_UNPACKED_BYTES:
            raise DataError(f"{source} unpacks to more than {MOST_UNPACKED_BYTES >> 30} GB. Unpack it first.")
    return whole.getvalue()
