"""The only ways in which anything enters an R script.

Text from a model or data file becomes an escaped string, a comment, or a name. A name has one of twinlang's prefixes,
and only ASCII letters, digits and _, so it is never one of R's or OpenMx's own words.
"""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Callable, Hashable, Sequence

from sympy import Add, E, Expr, Matrix, Mul, Number, Pow, Symbol, exp, log, preorder_traversal
from sympy.printing.str import StrPrinter

from twinlang.algebra.generations.program import Implied
from twinlang.errors import ModelError

WIDTH = 116
_WRITABLE = (Symbol, Number, Add, Mul, Pow, exp, log, type(E))
_LONGEST_NAME = 60
_LONGEST_SUM = 30
"""OpenMx recurses once for each + of a sum, so a longer one is written with sum()."""


def string(text: str) -> str:
    def escaped(character: str) -> str:
        is_plain = " " <= character <= "~" and character not in '"\\'
        return character if is_plain else f"\\U{{{ord(character) or 0xFFFD:x}}}"

    return '"' + "".join(map(escaped, text)) + '"'


def strings(texts: Sequence[str]) -> str:
    return f"c({', '.join(map(string, texts))})"


def comment(text: str, indent: str = "") -> list[str]:
    """Each line stays as long as it is."""
    lines = ("".join(each if each.isprintable() else " " for each in line) for line in text.splitlines())
    return [f"{indent}# {line}".rstrip() for line in lines]


def paragraph(text: str, indent: str = "") -> list[str]:
    return comment("\n".join(textwrap.wrap(text, WIDTH - len(indent))), indent)


def wrapped(code: str, indent: str) -> list[str]:
    """For code that stands inside brackets, where R lets a line end at any space, and whose strings hold none."""
    return textwrap.wrap(
        code,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


class RNames:
    """A distinct name for each thing, as close to the user's own as is safe."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def __call__(self, prefix: str, *words: str, of: Hashable = None) -> str:
        key = (prefix, words, of)
        if key not in self._names:
            letters = "".join(map(_in_ascii, unicodedata.normalize("NFKD", " ".join(words))))
            stem = "_".join([prefix, *(re.findall("[A-Za-z0-9]+", letters) or ["x"])])[:_LONGEST_NAME]
            name, count = stem, 1
            while name in self._taken:
                count += 1
                name = f"{stem}_{count}"
            self._names[key] = name
            self._taken.add(name)
        return self._names[key]


def _in_ascii(character: str) -> str:
    """A Greek letter is spelt out, and an accent is dropped."""
    name = unicodedata.name(character, "")
    return name.split()[-1].lower() if name.startswith("GREEK") else "" if "COMBINING" in name else character


class AlgebraPrinter(StrPrinter):
    """Formulas for mxAlgebra. `name` says what a symbol, or a quantity of an equilibrium, is called there."""

    printmethod = "_in_algebra"
    """No object prints itself, as a quantity of an equilibrium would in the user's own words."""

    def __init__(self, name: Callable[[Symbol | Implied], str]) -> None:
        super().__init__()
        self._name = name

    def formula(self, expression: Expr) -> str:
        parts = preorder_traversal(expression)
        for part in parts:
            if isinstance(part, Implied):
                parts.skip()
            elif not isinstance(part, _WRITABLE):
                raise ModelError(f"The model needs the function {type(part).__name__}, which export cannot write.")
        return str(self.doprint(expression)).replace("**", "^")

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self._name(symbol)

    def _print_Implied(self, quantity: Implied) -> str:
        return self._name(quantity)

    def _print_Exp1(self, number: Expr) -> str:
        return "exp(1)"

    def _print_Add(self, expression: Expr, order: str | None = None) -> str:
        if len(expression.args) <= _LONGEST_SUM:
            return str(super()._print_Add(expression, order))
        return f"sum({', '.join(map(self._print, expression.args))})"

    def matrix(self, name: str, entries: Matrix, indent: str) -> list[str]:
        """An mxMatrix if it holds only numbers, and otherwise an mxAlgebra. It ends in a comma."""
        rows, columns = entries.shape
        cells = [", ".join(map(self.formula, entries.row(at))) for at in range(rows)]
        is_constant = not entries.free_symbols and not entries.has(Implied)
        if is_constant and entries.is_square and entries == Matrix.eye(rows):
            return [f'{indent}mxMatrix("Iden", {rows}, {rows}, name = "{name}"),']
        if is_constant:
            opening = f'mxMatrix("Full", {rows}, {columns}, name = "{name}", byrow = TRUE, values = c('
        elif rows == 1:
            row = cells[0] if columns == 1 else f"cbind({cells[0]})"
            return wrapped(f'mxAlgebra(name = "{name}", {row}),', indent)
        elif entries.is_square and (entries - Matrix.diag(*entries.diagonal())).values() == []:
            opening = f'mxAlgebra(name = "{name}", vec2diag(cbind('
            cells = [self.formula(entry) for entry in entries.diagonal()]
        else:
            opening = f'mxAlgebra(name = "{name}", rbind('
            cells = cells if columns == 1 else [f"cbind({row})" for row in cells]
        closing = ")" * (opening.count("(") - opening.count(")")) + ","
        commas = [","] * (len(cells) - 1) + [""]
        body = [line for row, comma in zip(cells, commas, strict=True) for line in wrapped(row + comma, indent + "  ")]
        return [indent + opening, *body, indent + closing]
