"""What every result can do: print, render in a notebook, and turn into JSON, Markdown or LaTeX."""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from twinlang.errors import TwinlangWarning
from twinlang.report.document import Block, Paragraph, render
from twinlang.report.numbers import plain


class Shown(ABC):
    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The result as a document, without its warnings."""

    @abstractmethod
    def _data(self) -> dict[str, Any]: ...

    def _with_warnings(self) -> list[Block]:
        return [*self.blocks(), *(Paragraph(f"Warning: {text}") for text in getattr(self, "warnings", ()))]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return plain(self._data())

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        return render(self._with_warnings(), "markdown")

    def to_latex(self) -> str:
        return render(self._with_warnings(), "latex")

    def __repr__(self) -> str:
        return render(self._with_warnings())

    def _repr_html_(self) -> str:
        return render(self._with_warnings(), "html")


def warn(messages: Iterable[str]) -> None:
    """A script that reads only the numbers must still hear these."""
    for message in messages:
        warnings.warn(message, TwinlangWarning, stacklevel=4)
