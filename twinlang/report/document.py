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
_PAGE = 62
"""The characters that are sure to fit on a line of LaTeX's article class."""
_UNWRAPPED = 14

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {"−": r"\ensuremath{-}", "²": r"\ensuremath{^2}"}
    | {sign: rf"\ensuremath{{\{name.title() if sign.isupper() else name.lower()}}}" for sign, name in _GREEK.items()}
)


def latex_escape(text: str) -> str:
    return text.translate(_LATEX).replace("--", "-{}-")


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
        return rf"\medskip{{\sloppy\noindent {latex_escape(self.words)}\par}}"


@dataclass(frozen=True)
class CodeBlock:
    """Lines to read or paste as they are."""

    lines: str

    def text(self) -> str:
        return textwrap.indent(self.lines.rstrip(), "    ")

    def html(self) -> str:
        return f"<pre>{escape(self.lines.rstrip())}</pre>"

    def markdown(self) -> str:
        return self.text()

    def latex(self) -> str:
        lines = (re.sub(r"(?<![^ ]) ", "~", latex_escape(line)) or "~" for line in self.lines.rstrip().splitlines())
        return "\\begin{quote}\\ttfamily\\raggedright\n" + "\\\\\n".join(lines) + "\n\\end{quote}"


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
        return self.html_of(list(map(escape, self.header)), [list(map(escape, row)) for row in self.rows])

    def html_of(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """With these entries, which are HTML already, in place of its own."""

        def line(row: Sequence[str], tag: str) -> str:
            sides = ("left" if side == "l" else "right" for side in self.align)
            entries = (f'<{tag} style="text-align:{s}">{e}</{tag}>' for s, e in zip(sides, row, strict=True))
            return f"<tr>{''.join(entries)}</tr>"

        head = f"<thead>{line(header, 'th')}</thead>" if any(header) else ""
        return f"<table>{head}<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"

    def markdown(self) -> str:
        header, *rows = ("| " + " | ".join(map(markdown_escape, row)) + " |" for row in (self.header, *self.rows))
        return "\n".join([header, "|" + "".join(":--|" if side == "l" else "--:|" for side in self.align), *rows])

    def latex(self) -> str:
        return self.latex_of(list(map(latex_escape, self.header)), [list(map(latex_escape, row)) for row in self.rows])

    def latex_of(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """With these entries, which are LaTeX already, in place of its own. Long text wraps within the page."""
        shares = self._shares_of_page()
        columns = "".join(
            rf"p{{{share:.2f}\linewidth}}" if share else side for side, share in zip(self.align, shares, strict=True)
        )
        lines = [
            " & ".join(rf"\raggedright {entry}" if share else entry for entry, share in zip(row, shares, strict=True))
            + (r" \tabularnewline" if any(shares) else r" \\")
            for row in [*([header] if any(header) else []), *rows]
        ]
        if any(header):
            lines.insert(1, r"\hline")
        return "\n".join([rf"\noindent\begin{{tabular}}{{{columns}}}", r"\hline", *lines, r"\hline", r"\end{tabular}"])

    def _shares_of_page(self) -> list[float]:
        """For each column that must wrap, its share of the width. 0 for the others."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        long = [width * (side == "l" and width > _UNWRAPPED) for side, width in zip(self.align, widths, strict=True)]
        room = _PAGE - 3 * len(widths) - (sum(widths) - sum(long))
        if sum(long) <= room or room < _UNWRAPPED:
            return [0.0] * len(widths)
        return [room / _PAGE * width**0.5 / sum(each**0.5 for each in long) for width in long]


def render(blocks: Iterable[Block], style: Format = "text") -> str:
    result, after_heading = "", True
    for block in blocks:
        gap = "" if not result else "\n" if after_heading and style == "text" else "\n\n"
        result, after_heading = result + gap + getattr(block, style)(), isinstance(block, Heading)
    return result
