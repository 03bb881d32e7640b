"""Cutting a model's text into statements: each is a line, with the indented lines that continue it."""

import re
import unicodedata
from dataclasses import dataclass

from twinlang.language.source import Span

_INDENT = re.compile(r"[\s\u200b]*")


@dataclass(frozen=True)
class Passage:
    """The lines of one statement. `first` is the number of the first of them in the file."""

    file: str
    first: int
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def span(self, line: int, column: int, length: int) -> Span:
        """`line` counts from 1 within the passage."""
        return Span(self.file, self.first + line - 1, column, length, self.lines[line - 1])

    def span_at(self, offset: int, length: int) -> Span:
        before = self.text[:offset]
        return self.span(before.count("\n") + 1, offset - before.rfind("\n"), length)


def passages(text: str, file: str) -> list[Passage]:
    """Indentation counts from the first statement's, so a model may be indented as a whole."""
    lines = re.split(r"\r\n|[\r\n\u2028\u2029]", unicodedata.normalize("NFC", text.removeprefix("\ufeff")))
    indents = {index: indent for index, line in enumerate(lines) if (indent := _indent(line)) is not None}
    margin = next(iter(indents.values()), 0)
    extents: list[list[int]] = []
    for index, indent in indents.items():
        if indent > margin:
            extents[-1][1] = index
        else:
            margin = indent
            extents.append([index, index])
    return [Passage(file, first + 1, tuple(lines[first : last + 1])) for first, last in extents]


def _indent(line: str) -> int | None:
    """None for a blank line or a comment."""
    content = _INDENT.sub("", line, count=1)
    if not content or content.startswith("#"):
        return None
    return len(line[: len(line) - len(content)].replace("\u200b", "").expandtabs())
