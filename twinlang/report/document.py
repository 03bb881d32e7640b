"""A result is described once, as a list of blocks, and each block knows its plain text, HTML, Markdown and LaTeX.

Every string in a block is plain text, and is escaped on the way out.
"""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal, Protocol

Format = Literal["text", "html", "markdown", "latex"]

WIDTH = 100

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {sign: rf"\ensuremath{{\{name.title() if sign.isupper() else name.lower()}}}" for sign, name in _GREEK.items()}
)


def latex_escape(text: str) -> str:
    return text.translate(_LATEX)


def markdown_escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.splitlines()))


class Block(Protocol):
    def text(self) -> str: ...
    def html(self) -> str: ...
    def markdown(self) -> str: ...
    def latex(self) -> str: ...


@dataclass(frozen=True)
class Heading:
    words: str

    def text(self) -> str:
        return self.words

    def html(self) -> str:
        return f"<h3>{escape(self.words)}</h3>"

    def markdown(self) -> str:
        return f"### {markdown_escape(self.words)}"

    def latex(self) -> str:
        return rf"\subsection*{{{latex_escape(self.words)}}}"


@dataclass(frozen=True)
class Paragraph:
    words: str

    def text(self) -> str:
        return textwrap.fill(self.words, WIDTH, break_long_words=False, break_on_hyphens=False)

    def html(self) -> str:
        return f"<p>{escape(self.words)}</p>"

    def markdown(self) -> str:
        return markdown_escape(self.words)

    def latex(self) -> str:
        return latex_escape(self.words)


@dataclass(frozen=True)
class Code:
    """Lines to read or paste as they are."""

    lines: str

    def text(self) -> str:
        return textwrap.indent(self.lines.rstrip(), "    ")

    def html(self) -> str:
        return f"<pre>{escape(self.lines.rstrip())}</pre>"

    def markdown(self) -> str:
        return self.text()

    def latex(self) -> str:
        lines = (latex_escape(line).replace(" ", "~") or "~" for line in self.lines.rstrip().splitlines())
        return "\\begin{quote}\\ttfamily\n" + "\\\\\n".join(lines) + "\n\\end{quote}"


@dataclass(frozen=True)
class Table:
    """`align` has an l or an r for each column. A header of empty strings is left out where the format allows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str

    def _all_rows(self) -> list[Sequence[str]]:
        return [*([self.header] if any(self.header) else []), *self.rows]

    def text(self) -> str:
        rows = self._all_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.ljust if side == "l" else str.rjust for side in self.align]
        lines = (
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)) for row in rows
        )
        return "\n".join(f"  {line}".rstrip() for line in lines)

    def html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            sides = ("left" if side == "l" else "right" for side in self.align)
            cells = (f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for s, c in zip(sides, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        head = f"<thead>{line(self.header, 'th')}</thead>" if any(self.header) else ""
        return f"<table>{head}<tbody>{''.join(line(row, 'td') for row in self.rows)}</tbody></table>"

    def markdown(self) -> str:
        header, *rows = ("| " + " | ".join(map(markdown_escape, row)) + " |" for row in (self.header, *self.rows))
        return "\n".join([header, "|" + "".join(":--|" if side == "l" else "--:|" for side in self.align), *rows])

    def latex(self) -> str:
        lines = [" & ".join(map(latex_escape, row)) + r" \\" for row in self._all_rows()]
        if any(self.header):
            lines.insert(1, r"\hline")
        return "\n".join([rf"\begin{{tabular}}{{{self.align}}}", r"\hline", *lines, r"\hline", r"\end{tabular}"])


def render(blocks: Iterable[Block], style: Format = "text") -> str:
    result, after_heading = "", True
    for block in blocks:
        gap = "" if not result else "\n" if after_heading and style == "text" else "\n\n"
        result, after_heading = result + gap + getattr(block, style)(), isinstance(block, Heading)
    return result
