"""A study's folder. Users keep these, so every later release must read format 1.

Each run appends JSON lines to a file of its own, so a line torn by a kill is never continued, and two runs never
write to one file. Every record names its cell by fingerprint, so records of different cells cannot mix.
"""

from __future__ import annotations

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from twinlang import __version__
from twinlang.errors import TwinlangError
from twinlang.files import write_file
from twinlang.inference.nesting import Nesting
from twinlang.studies.design import Cell, Design, Rule, Scoring
from twinlang.studies.plan import Plan
from twinlang.studies.replicate import Record

FORMAT = 1
MANIFEST = "study.json"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plans: dict[str, Plan] = {}
        self.records: dict[str, dict[int, Record]] = defaultdict(dict)
        """By fingerprint and replicate."""
        self.versions: set[str] = set()
        with self._disk():
            visible = [path for path in folder.iterdir() if path.name[0] != "."] if folder.exists() else []
            if visible and not (folder / MANIFEST).exists():
                raise TwinlangError(f"{folder} holds other files than a study's results. Name a new or empty folder.")
            if visible:
                self._manifest()
            for path in sorted(folder.glob("records-*.jsonl")):
                for line in self._lines(path):
                    self._take(line)

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TwinlangError(f"Cannot use {self.folder} for results: {error.strerror}. See --output.") from None

    def _lines(self, path: Path) -> Iterator[Record]:
        """A damaged line is passed over, and its replicate runs again."""
        with path.open("rb") as file:
            for text in file:
                try:
                    line = json.loads(text)
                except ValueError:
                    continue
                if isinstance(line, dict):
                    yield line

    def _take(self, line: Record) -> None:
        if "format" in line:
            self._check_format(line["format"])
            self.versions.add(line["twinlang"])
        elif "plan" in line:
            self.plans.setdefault(line["plan"]["fingerprint"], _plan_from(line["plan"]))
        elif "replicate" in line:
            self.records[line["cell"]].setdefault(line["replicate"], line)

    def _check_format(self, number: int) -> None:
        if number > FORMAT:
            raise TwinlangError(
                f"{self.folder} was written by a later twinlang, in format {number}. Upgrade to read it."
            )

    def _manifest(self) -> Record:
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            self._check_format(manifest["format"])
        except (OSError, ValueError, KeyError, TypeError):
            raise TwinlangError(f"{self.folder} is no folder of study results: it has no sound {MANIFEST}.") from None
        return manifest

    def last_asked(self) -> tuple[Scoring, dict[str, int]]:
        """The latest run's scoring, and its replicates by fingerprint."""
        manifest = self._manifest()
        scoring = _tuples(manifest["scoring"])
        rules = tuple(Rule(**_tuples(rule)) for rule in scoring.pop("rules"))
        return Scoring(**scoring, rules=rules), manifest["replicates"]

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
        with self._disk():
            self.folder.mkdir(parents=True, exist_ok=True)
        replicates = {cell.fingerprint: cell.replicates for cell in design.cells}
        manifest = {"format": FORMAT, "scoring": asdict(design.scoring), "replicates": replicates}
        write_file(self.folder / MANIFEST, json.dumps(manifest, indent=1))

    def append(self, plans: Sequence[Plan], records: Iterable[Record]) -> None:
        """Each line reaches the file as soon as it arrives."""
        name = f"records-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.jsonl"
        opening: list[Record] = [{"format": FORMAT, "twinlang": __version__}, *({"plan": _plan_line(p)} for p in plans)]
        with self._disk():
            file = (self.folder / name).open("x", encoding="ascii", buffering=1)
        with file:
            for line in chain(opening, records):
                with self._disk():
                    file.write(json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n")
                self._take(line)


def _tuples(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _plan_line(plan: Plan) -> Record:
    nestings = [[null, larger, each.df, each.weights] for (null, larger), each in plan.nestings.items()]
    return vars(plan) | {"nestings": nestings, "truth": {k: v for k, v in plan.truth.items() if abs(v) < 1e300}}


def _plan_from(line: Record) -> Plan:
    nestings = {(null, larger): Nesting(df, each and tuple(each)) for null, larger, df, each in line["nestings"]}
    return replace(Plan(**line), nestings=nestings)
