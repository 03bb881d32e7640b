"""The finished blocks of a scan, kept in a folder beside its table until that is written.

A block's file is named by a digest of the settings and of the block's own values. So a scan whose model, options or
data have changed finds nothing to resume from, and results can never be mixed.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from twinlang.data.column import Cells
from twinlang.errors import TwinlangError
from twinlang.files import check_folder, save_folder
from twinlang.scan.single import Row
from twinlang.scan.traits import TraitBlock
from twinlang.studies.records import read_lines

_PART = re.compile(r"[0-9a-f]{64}\.jsonl|\.twinlang-\w+\.part")


def digest(settings: object, cells: Iterable[Cells]) -> str:
    contents = [(each.name, np.asarray(each.values).tolist(), each.value_labels, each.word_labels) for each in cells]
    return hashlib.sha256(repr((settings, contents)).encode()).hexdigest()


class Parts:
    def __init__(self, table: Path, settings: str) -> None:
        self.folder, self._settings = check_folder(table.with_name(f"{table.name}.parts")), settings
        names = [path.name for path in self.folder.iterdir()] if self.folder.exists() else []
        if others := [name for name in names if not (_PART.fullmatch(name) or name.startswith("."))]:
            raise TwinlangError(
                f"{self.folder} is where this scan would keep its progress, and it holds other files, such as "
                f"{others[0]}. Move it, or name another table."
            )
        self.is_empty = not names

    def name_of(self, block: TraitBlock, permutations: Sequence[int]) -> str:
        words = [each for own in block.cells.values() for each in own]
        found = hashlib.sha256(digest((self._settings, block.traits, list(permutations)), words).encode())
        found.update(block.numbers.data)
        return f"{found.hexdigest()}.jsonl"

    def read(self, name: str, count: int) -> list[Row] | None:
        """None if the part is absent or damaged."""
        rows = list(read_lines(self.folder / name)) if (self.folder / name).is_file() else []
        return rows if len(rows) == count else None

    def write(self, name: str, rows: Sequence[Row]) -> None:
        save_folder(self.folder, {name: "".join(json.dumps(row) + "\n" for row in rows)}, own=True)

    def remove(self) -> None:
        with suppress(OSError):
            for path in self.folder.iterdir():
                if _PART.fullmatch(path.name):
                    path.unlink()
            self.folder.rmdir()
