"""What `check` says of an unsaved file, as remarks on places in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from twinlang.algebra.structure import Structure
from twinlang.api.check import Check
from twinlang.errors import TwinlangError
from twinlang.language.lines import passages
from twinlang.language.load import draft_spec
from twinlang.report.checks import verdict_blocks
from twinlang.report.document import render

_LOCATED = re.compile(
    r"^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?P<message>.*)\n    .*\n +(?P<carets>\^+)$", re.M
)
"""A message as `Span.point` writes it."""


class Finding(NamedTuple):
    """`line` and `column` count characters from 0."""

    severity: Literal["error", "warning", "information"]
    message: str
    line: int
    column: int
    length: int


def findings(text: str, path: Path) -> list[Finding]:
    try:
        check = Check(Structure(draft_spec(text, str(path), path.parent)))
        return list(_of_verdict(check, text, str(path)))
    except TwinlangError as error:
        return list(_of_error(str(error), text, str(path)))


def _on_first_statement(severity: Literal["error", "warning", "information"], message: str, text: str) -> Finding:
    for first in passages(text, "")[:1]:
        return Finding(severity, message, first.first - 1, 0, len(first.lines[0]))
    return Finding(severity, message, 0, 0, 0)


def _of_error(message: str, text: str, file: str) -> Iterator[Finding]:
    """An error in a used file, or one with no place, is shown whole at the top."""
    located = list(_LOCATED.finditer(message))
    for each in located:
        if each["file"] == file:
            yield Finding("error", each["message"], int(each["line"]) - 1, int(each["column"]) - 1, len(each["carets"]))
        else:
            yield _on_first_statement("error", each[0], text)
    if not located:
        yield _on_first_statement("error", message, text)


def _of_verdict(check: Check, text: str, file: str) -> Iterator[Finding]:
    verdict = " ".join(render(verdict_blocks(check)).split())
    if check.identified:
        yield _on_first_statement("information", verdict, text)
    else:
        yield _on_first_statement("warning", f"{verdict} `twinlang check` says why, and lists cures.", text)
    for warning in check.warnings:
        yield _on_first_statement("warning", warning, text)
    for name, parameter in check.model.spec.parameters.items():
        if name in check.unidentified and (span := parameter.span).file == file:
            yield Finding("warning", f"No data could determine {name}.", span.line - 1, span.column - 1, span.length)
