"""A study's folder. Users keep these, so every later release must read format 1.

Each run appends JSON lines to a file of its own, so a line torn by a kill is never continued, and two runs never
write to one file. Every record names its cell by fingerprint, so records of different cells cannot mix.
"""

from __future__ import annotations

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from twinlang import __version__
from twinlang.errors import TwinlangError
from twinlang.files import save_folder
from twinlang.studies.design import Cell, Design, Rule, Scoring
from twinlang.studies.plan import Plan
from twinlang.studies.records import DAMAGE, is_sound, plan_from, plan_line, read_lines
from twinlang.studies.replicate import Record

FORMAT = 1
MANIFEST = "study.json"
_RECORDS = "records-*.jsonl"


def refuse_other_files(folder: Path, expected: Collection[str] = ()) -> None:
    """A study writes only into a folder of its own."""
    with _disk(folder):
        names = [path.name for path in folder.iterdir()] if folder.exists() else []
    others = sorted(name for name in names if name not in expected and not name.startswith("."))
    if others:
        raise TwinlangError(
            f"{folder} holds other files than this study's results, such as {others[0]}. Name a new or empty folder."
        )


@contextmanager
def _disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TwinlangError(
            f"Cannot use {folder} for results: {error.strerror}. Mend that and run the study again, which resumes it, "
            "or name another folder with --output."
        ) from None


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plans: dict[str, Plan] = {}
        self.records: dict[str, dict[int, Record]] = defaultdict(dict)
        """By fingerprint and replicate."""
        self.versions: set[str] = set()
        with _disk(folder):
            paths = [path for path in sorted(folder.iterdir()) if path.match(_RECORDS)] if folder.exists() else []
            lines = [line for path in paths for line in read_lines(path)]
            # A record is checked against its plan, whose only sound copy may stand in a later file.
            for line in sorted(lines, key=lambda line: "replicate" in line):
                self._take(line)
            if self._manifest() is None and not self.versions:
                left_empty = (folder / MANIFEST).is_file() and not (folder / MANIFEST).stat().st_size
                refuse_other_files(folder, [MANIFEST] if left_empty else [])

    def _take(self, line: Record) -> None:
        if type(line.get("format")) is int:
            self._check_format(line["format"])
            self.versions.add(str(line.get("twinlang", "of unknown version")))
        elif "plan" in line:
            plan = plan_from(line["plan"])
            if plan is not None:
                self.plans.setdefault(plan.fingerprint, plan)
        else:
            plan = self.plans.get(str(line.get("cell")))
            if plan is not None and is_sound(line, plan):
                self.records[plan.fingerprint].setdefault(line["replicate"], line)

    def _check_format(self, number: int) -> None:
        if number > FORMAT:
            raise TwinlangError(
                f"{self.folder} was written by a later twinlang, in format {number}. Upgrade to read it."
            )

    def _manifest(self) -> tuple[Scoring, dict[str, int]] | None:
        """None if it is absent or damaged."""
        with _disk(self.folder), suppress(FileNotFoundError, *DAMAGE):
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            self._check_format(manifest["format"])
            scoring = _tuples(manifest["scoring"])
            rules = tuple(Rule(**_tuples(rule)) for rule in scoring.pop("rules"))
            return Scoring(**scoring, rules=rules), {mark: int(n) for mark, n in manifest["replicates"].items()}
        return None

    def last_asked(self) -> tuple[Scoring, dict[str, int]]:
        """The latest run's scoring, and its replicates by fingerprint."""
        asked = self._manifest()
        if asked is None:
            kept = ", which writes it again and keeps every record" if self.plans else ""
            raise TwinlangError(f"{self.folder} has no sound {MANIFEST}. Run the study file{kept}.")
        return asked

    def refuse_changed(self, cells: Sequence[Cell]) -> None:
        marks = {(cell.name, cell.size): cell.fingerprint for cell in cells}
        used = [plan for plan in self.plans.values() if self.records[plan.fingerprint]]
        changed = [plan for plan in used if marks.get((plan.name, plan.size), plan.fingerprint) != plan.fingerprint]
        if changed or (used and not any(plan.fingerprint in marks.values() for plan in used)):
            plan = (changed or used)[0]
            raise TwinlangError(
                f"{self.folder} holds results for {plan.name} ({plan.size}) from before the study or one of its models "
                "changed, and they will not be mixed with new ones. Choose another folder with --output, or delete it."
            )

    def begin(self, design: Design) -> None:
        replicates = {cell.fingerprint: cell.replicates for cell in design.cells}
        manifest = {"format": FORMAT, "scoring": asdict(design.scoring), "replicates": replicates}
        save_folder(self.folder, {MANIFEST: json.dumps(manifest, indent=1)}, own=True)

    def append(self, plans: Sequence[Plan], records: Iterable[Record]) -> None:
        """Each line reaches the file as soon as it arrives."""
        name = f"records-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.jsonl"
        opening: list[Record] = [{"format": FORMAT, "twinlang": __version__}, *({"plan": plan_line(p)} for p in plans)]
        with _disk(self.folder):
            file = (self.folder / name).open("x", encoding="ascii", buffering=1)
        try:
            for line in chain(opening, records):
                text = json.dumps(line, separators=(",", ":"), allow_nan=False)
                with _disk(self.folder):
                    file.write(text + "\n")
                self._take(json.loads(text))
        finally:
            with suppress(OSError):  # a line that did not fit would fail again here
                file.close()


def _tuples(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
