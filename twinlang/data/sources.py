"""Opening a DataFrame, a local file or standard input as a table."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from twinlang.data.archives import is_workbook, unpacked
from twinlang.data.delimited import text_table
from twinlang.data.extract import SourceTable
from twinlang.data.frames import frame_table, parquet_table
from twinlang.data.options import DataOptions
from twinlang.data.r_files import r_table
from twinlang.data.statistical_files import sas_table, spss_table, stata_table
from twinlang.data.workbooks import workbook_table
from twinlang.errors import DataError
from twinlang.files import STANDARD_INPUT
from twinlang.text import decode

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str] | SourceTable

_READERS = {
    rb"RD[ABX][23]\r?\n|[XB]\n\0|A\r?\n[23]\r?\n\d{6}\r?\n": r_table,
    rb"\$FL[23]": spss_table,
    # Before version 13, a Stata file starts with its format number, its byte order and a 1.
    rb"<stata_dta>|.[\x01\x02]\x01": stata_table,
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": sas_table,
    rb"PAR1.{0,8}[\0-\x08\x15]": parquet_table,
}
_NOT_READ = {
    rb"ARROW1\0|FEA1": "a Feather (Arrow) file",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d": "a MATLAB file",
    rb"SQLite format": "an SQLite database",
    rb"\0\x01\0\0Standard (Jet|ACE)": "an Access database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb".{0,500}SPSS PORT FILE": "an SPSS portable file",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": "a 7z, RAR, zstd or tar archive",
    rb"%PDF-": "a PDF document",
    rb"\{\\rtf": "an RTF document",
    rb"\s*(\[\s*)?\{\s*\"": "a JSON file",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "an XML or HTML file",
}
_FORMATS_READ = "twinlang reads text, Excel, SPSS, Stata, SAS, R and Parquet files. Export the table as CSV."


def open_table(data: Data, options: DataOptions) -> SourceTable:
    """A file's kind is told by its first bytes. A table that is already open is returned as it is."""
    if isinstance(data, SourceTable):
        return data
    if isinstance(data, pd.DataFrame):
        return frame_table(data, options)
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"The data must be a pandas DataFrame or the path of a file, not a {type(data).__name__}.")
    path = os.fspath(data)
    source = STANDARD_INPUT if path == "-" else path
    content, member = unpacked(source, _content(source, path), options.sheet)
    table = _file_table(source, content, options if member is None else replace(options, sheet=None))
    if options.sheet is not None and member is None and table.sheet is None:
        raise DataError(f"--sheet: {source} is not an Excel workbook, an R workspace or a zip file of several tables.")
    return table if member is None else replace(table, sheet=member)


def _content(source: str, path: str) -> bytes:
    if path == "-" and sys.stdin is None:
        raise DataError("Standard input is closed. Name the data file.")
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(os.path.expanduser(path)).read_bytes()
    except (OSError, ValueError) as error:
        cure = " Only local files are read: download it first." if "://" in path else ""
        raise DataError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.{cure}") from None


def _file_table(source: str, content: bytes, options: DataOptions) -> SourceTable:
    if is_workbook(content):
        return workbook_table(source, content, options)
    for opening, reader in _READERS.items():
        if re.match(opening, content, re.DOTALL):
            return reader(source, content, options)
    for opening, kind in _NOT_READ.items():
        if re.match(opening, content, re.DOTALL):
            raise DataError(f"{source} is {kind}. {_FORMATS_READ}")
    text = decode(content)
    if "\0" in text:
        raise DataError(f"{source} is in no format that is known, and is not text in UTF-8. {_FORMATS_READ}")
    return text_table(source, text, options)
