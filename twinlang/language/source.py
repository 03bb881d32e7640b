"""Places in a model's text, and errors that point at them."""

from dataclasses import dataclass

from twinlang.errors import ModelError

_SHOWN = 160
"""The most characters of a line that a message shows."""


@dataclass(frozen=True)
class Span:
    """A stretch of one line. `line` and `column` count from 1, and `text` is the whole line."""

    file: str
    line: int
    column: int
    length: int
    text: str

    def point(self, message: str) -> str:
        """The message with its place, the line and a caret."""
        start = max(self.column - 1 - _SHOWN // 2, 0) if len(self.text) > _SHOWN else 0
        end = start + _SHOWN
        shown = "".join(sign if sign.isprintable() else " " for sign in self.text[start:end])
        before, after = "..." if start else "", "..." if end < len(self.text) else ""
        caret = " " * (len(before) + self.column - 1 - start) + "^" * max(min(self.length, end - self.column + 1), 1)
        return f"{self.file}:{self.line}:{self.column}: {message}\n    {before}{shown}{after}\n    {caret}"

    def error(self, message: str) -> ModelError:
        return ModelError(self.point(message))
