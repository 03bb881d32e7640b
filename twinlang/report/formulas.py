"""Formulas as a model file writes them, as SymPy reads them back, and as LaTeX; and the blocks that hold them."""

from __future__ import annotations

import builtins
import keyword
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import Any

import sympy
from sympy import Basic, Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from twinlang.algebra.generations.program import by_label
from twinlang.report.document import WIDTH, Table, latex_escape

_SIGNS_A_LINE = 48
_LAST = "\U0010ffff"


def _terms(expression: Expr) -> list[Expr]:
    """Constants and single names first, then in alphabetical order, beginning with a positive term."""

    def key(term: Expr) -> tuple[object, ...]:
        names = sorted(symbol.name for symbol in term.free_symbols)
        data = [name for name in names if not name.isidentifier()]
        return len(data), not term.is_Atom, names, term.sort_key()

    terms = sorted(expression.args, key=key)
    first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [first, *(term for term in terms if term is not first)]


class _Ordered:
    def _as_ordered_terms(self, expr: Expr, order: object = None) -> list[Expr]:
        return _terms(expr)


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


class _Latex(_Ordered, LatexPrinter):
    def _print_Float(self, expr: Expr) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", f"{float(expr):.6g}")

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        name = expr.name.lstrip(_LAST)
        if simple := re.fullmatch(r"([A-Za-z][A-Za-z0-9]*)(?:_([A-Za-z0-9]+))?(\[\d+\])?", name):
            head, *rest = (part if len(part or "") < 2 else rf"\mathit{{{part}}}" for part in simple.groups("")[:2])
            return head + (f"_{{{rest[0]}}}" if rest[0] else "") + (simple[3] or "")
        return rf"\text{{{latex_escape(name)}}}"


def _data_last(expression: Basic) -> Basic:
    """SymPy orders a product by name, and a paper writes `a*A[1]`: scores and data get names that sort last."""
    expression = by_label(expression)
    return expression.xreplace(
        {s: Symbol(_LAST + s.name) for s in expression.free_symbols if not s.name.isidentifier()}
    )


def as_text(expression: Basic) -> str:
    return _Text().doprint(_data_last(expression))


def as_latex(expression: Basic) -> str:
    return _Latex().doprint(_data_last(expression))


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


def _latex_lines(expression: Basic) -> str:
    lines, expression = [""], by_label(expression)
    for term in _terms(expression) if expression.is_Add else [expression]:
        printed = as_latex(term)
        if lines[-1] and len(re.sub(r"\\[a-z]+|\\,|[{}^_ ]", "", lines[-1] + printed)) > _SIGNS_A_LINE:
            lines.append("")
        lines[-1] += f" {printed}" if printed.startswith("-") or lines == [""] else f" + {printed}"
    return " \\\\\n&\\quad".join(lines)


@dataclass(frozen=True)
class FormulaList:
    """Lines of the form `left = right`. A left side is plain text or a formula, and may be empty."""

    rows: Sequence[tuple[str | Basic, Basic]]
    sign: str = "="

    def text(self) -> str:
        lefts = [left if isinstance(left, str) else as_text(left) for left, _ in self.rows]
        width = max((len(left) for left in lefts if len(left) <= WIDTH // 3), default=0)
        starts = [f"    {left.ljust(width)} {self.sign} " if left else "    " for left in lefts]
        return "\n".join(_wrapped(start, as_text(right)) for start, (_, right) in zip(starts, self.rows, strict=True))

    def html(self) -> str:
        return f"<pre>{escape(textwrap.dedent(self.text()))}</pre>"

    def markdown(self) -> str:
        return f"```\n{self.text()}\n```"

    def latex(self) -> str:
        sign = {"->": r"\to ", ">=": r"\geq "}.get(self.sign, self.sign)
        lines = [
            (rf"\text{{{latex_escape(left)}}}" if isinstance(left, str) else as_latex(left))
            + f" &{sign if left != '' else ''}{_latex_lines(right)}"
            for left, right in self.rows
        ]
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"


@dataclass(frozen=True)
class FormulaTable:
    """A table whose cells are plain text or formulas."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Basic]]

    @cached_property
    def _plain(self) -> Table:
        rows = [[cell if isinstance(cell, str) else as_text(cell) for cell in row] for row in self.rows]
        return Table(self.header, rows, "l" * len(self.header))

    def fits(self) -> bool:
        return max(map(len, self.text().splitlines())) <= WIDTH

    def text(self) -> str:
        return self._plain.text()

    def html(self) -> str:
        return self._plain.html()

    def markdown(self) -> str:
        return self._plain.markdown()

    def latex(self) -> str:
        head, *lines = (
            " & ".join(latex_escape(cell) if isinstance(cell, str) else f"${as_latex(cell)}$" for cell in row) + r" \\"
            for row in (self.header, *self.rows)
        )
        begin = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        return "\n".join([begin, r"\hline", head, r"\hline", *lines, r"\hline", r"\end{tabular}"])
