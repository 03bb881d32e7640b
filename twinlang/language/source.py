"""Places in a model's text, and errors that point at them."""

from dataclasses import dataclass

from twinlang.errors import ModelError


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
        caret = " " * (self.column - 1) + "^" * max(self.length, 1)
        return f"{self.file}:{self.line}:{self.column}: {message}\n    {self.text.expandtabs(1)}\n    {caret}"

    def error(self, message: str) -> ModelError:
        return ModelError(self.point(message))
