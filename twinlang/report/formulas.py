"""Formulas as a model file writes them, as SymPy reads them back, and typeset; and the blocks that hold them."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import sympy
from sympy import Basic, Expr, Symbol
from sympy.printing.str import StrPrinter

from twinlang.algebra.generations.program import by_label
from twinlang.report.document import WIDTH, Table, latex_escape
from twinlang.report.notation import Latex, MathML, Notation
from twinlang.report.typesetting import Typesetter, ordered_terms

_LAST = "\U0010ffff"


class _Ordered:
    def _as_ordered_terms(self, expr: Expr, order: object = None) -> list[Expr]:
        return ordered_terms(expr)


class _Text(_Ordered, StrPrinter):
    def _print_Float(self, expr: Expr) -> str:
        return f"{float(expr):.6g}"

    def _print_Exp1(self, expr: Expr) -> str:
        return "exp(1)"

    def _print_Symbol(self, expr: Symbol) -> str:
        return expr.name.lstrip(_LAST).replace("*", "\0")  # a level's own stars are not a power

    def doprint(self, expr: Basic) -> str:
        return super().doprint(expr).replace("**", "^").replace("\0", "*")


class _Parseable(_Ordered, StrPrinter):
    def _print_Symbol(self, expr: Symbol) -> str:
        name = expr.name
        taken = keyword.iskeyword(name) or hasattr(builtins, name) or name in sympy.__all__
        return name if name.isascii() and name.isidentifier() and not taken else f"Symbol({name!r})"


def _data_last(expression: Basic) -> Basic:
    """SymPy orders a product by name, and a paper writes `a*A[1]`: scores and data get names that sort last."""
    expression = by_label(expression)
    return expression.xreplace(
        {s: Symbol(_LAST + s.name) for s in expression.free_symbols if not s.name.isidentifier()}
    )


class Label(NamedTuple):
    """What is written one way in a terminal and another in mathematics, as `P[1] P[2]` is `cov(P[1], P[2])`."""

    plain: str
    phrase: str


Entry: TypeAlias = str | Label | Basic
"""Plain text, or a formula."""


def as_text(entry: Entry) -> str:
    if isinstance(entry, str | Label):
        return entry if isinstance(entry, str) else entry.plain
    return _Text().doprint(_data_last(entry))


def _typeset(entry: Entry, notation: Notation) -> list[str]:
    if isinstance(entry, str):
        return [notation.word(entry)] if entry else []
    return Typesetter(notation).label(entry.phrase) if isinstance(entry, Label) else Typesetter(notation).pieces(entry)


def as_latex(entry: Entry) -> str:
    return "".join(_typeset(entry, Latex()))


def as_mathml(entry: Entry) -> str:
    return _breakable(_typeset(entry, MathML()))


def _breakable(pieces: Sequence[str]) -> str:
    """A browser never breaks a line within <math>, so each term gets its own."""
    signs, parts = {MathML().sign(sign) for sign in ("+", "-", "=", "/")}, [""]
    for piece in pieces:
        if piece in signs and parts[-1]:
            parts.append("")
        parts[-1] += piece
    return "<wbr>".join(f"<math>{part}</math>" for part in parts if part)


def as_json(expression: Basic) -> Any:
    """A string that `sympy.parse_expr` reads back as the same expression, or a number for a decimal."""
    return float(expression) if expression.is_Float else _Parseable().doprint(by_label(expression))


def _pieces(formula: str, room: int, depth: int = 0) -> Iterator[str]:
    """Cuts before each plus and minus outside brackets, and inside them only where a term is too long for a line."""
    signs = (sign.start() for sign in re.finditer(" [+-] ", formula))
    cuts = [at for at in signs if at and formula.count("(", 0, at) - formula.count(")", 0, at) <= depth]
    for start, end in pairwise([0, *cuts, len(formula)]):
        piece = formula[start:end]
        yield from _pieces(piece, room, depth + 1) if len(piece) > room and depth < 4 else [piece]


def _wrapped(start: str, formula: str) -> str:
    indent = " " * (min(len(start), 32) - 1)
    first, *rest = _pieces(formula, WIDTH - len(indent) - 1)
    lines = [start + first]
    for piece in rest:
        if len(lines[-1] + piece) > WIDTH:
            lines.append(indent)
        lines[-1] += piece
    return "\n".join(lines)


@dataclass(frozen=True)
class FormulaList:
    """Lines of the form `left = right`. A left side is plain text or a formula, and may be empty."""

    rows: Sequence[tuple[Entry, Entry]]
    sign: str = "="

    def text(self) -> str:
        lefts = [as_text(left) for left, _ in self.rows]
        width = max((len(left) for left in lefts if len(left) <= WIDTH * 3 // 5), default=0)
        starts = [f"    {left.ljust(width)} {self.sign} " if left else "    " for left in lefts]
        return "\n".join(_wrapped(start, as_text(right)) for start, (_, right) in zip(starts, self.rows, strict=True))

    def _lines(self, notation: Notation) -> Iterator[list[str]]:
        for left, right in self.rows:
            sign = [notation.sign(self.sign)] if left != "" else []
            yield [*_typeset(left, notation), *sign, *_typeset(right, notation)]

    def html(self) -> str:
        hanging = "margin:0.4em 0 0.4em 4em;text-indent:-2.5em;font-size:110%"
        return "".join(f'<div style="{hanging}">{_breakable(line)}</div>' for line in self._lines(MathML()))

    def markdown(self) -> str:
        return f"```\n{self.text()}\n```"

    def latex(self) -> str:
        """TeX itself breaks a formula in running text, so no line overruns, however wide the page."""
        items = (rf"\item ${''.join(line)}$" for line in self._lines(Latex()))
        begin = r"\begin{list}{}{\leftmargin=4em \itemindent=-2.5em \itemsep=0pt}\raggedright"
        return "\n".join([begin, *items, r"\end{list}"]) if self.rows else ""


@dataclass(frozen=True)
class FormulaTable:
    """A table whose cells are plain text or formulas."""

    header: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]

    @cached_property
    def _plain(self) -> Table:
        header, *rows = (list(map(as_text, row)) for row in (self.header, *self.rows))
        return Table(header, rows, "l" * len(header))

    def fits(self) -> bool:
        return max(map(len, self.text().splitlines())) <= WIDTH

    def text(self) -> str:
        return self._plain.text()

    def html(self) -> str:
        header, *rows = (
            [escape(entry) if isinstance(entry, str) else as_mathml(entry) for entry in row]
            for row in (self.header, *self.rows)
        )
        return self._plain.html_of(header, rows)

    def markdown(self) -> str:
        return self._plain.markdown()

    def latex(self) -> str:
        header, *rows = (
            [latex_escape(entry) if isinstance(entry, str) else f"${as_latex(entry)}$" for entry in row]
            for row in (self.header, *self.rows)
        )
        return self._plain.latex_of(header, rows)
