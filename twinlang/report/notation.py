"""The two notations that formulas are typeset in: LaTeX, and MathML for browsers and notebooks.

The LaTeX needs no package. The MathML needs no script, so it works offline. Both escape every name and text.
"""

from __future__ import annotations

import re
from html import escape
from typing import Protocol

from twinlang.report.document import latex_escape


class Notation(Protocol):
    """`name`, `word`, `number` and `sign` take plain text. The others take what those return."""

    def name(self, text: str) -> str: ...
    def word(self, text: str) -> str: ...
    def number(self, text: str) -> str: ...
    def sign(self, text: str) -> str: ...
    def subscript(self, base: str, index: str) -> str: ...
    def power(self, base: str, exponent: str) -> str: ...
    def fraction(self, top: str, bottom: str) -> str: ...
    def root(self, inside: str) -> str: ...


TIMES = "*"
"""The sign between two factors, which is printed as a thin space."""


class Latex:
    _SIGNS = {TIMES: r"\,\penalty2000 ", "->": r"\to ", ">=": r"\geq ", "|": r"\mid ", "x": r"\times ", "!=": r"\neq "}

    def name(self, text: str) -> str:
        if not text.isascii():
            return rf"\mbox{{\textit{{{latex_escape(text)}}}}}" if len(text) > 1 else self._letter(text)
        return text if re.fullmatch("[A-Za-z]", text) else rf"\mathit{{{latex_escape(text)}}}"

    def _letter(self, letter: str) -> str:
        greek = re.fullmatch(r"\\ensuremath\{(.*)\}", latex_escape(letter))
        return f"{{{greek[1]}}}" if greek else rf"\mbox{{\textit{{{letter}}}}}"

    def word(self, text: str) -> str:
        return rf"\mathrm{{{text}}}" if re.fullmatch("[A-Za-z0-9]+", text) else rf"\textrm{{{latex_escape(text)}}}"

    def number(self, text: str) -> str:
        return text

    def sign(self, text: str) -> str:
        return self._SIGNS.get(text, text)

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{{{index}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def root(self, inside: str) -> str:
        return rf"\sqrt{{{inside}}}"


class MathML:
    _SIGNS = {"-": "−", "->": "→", ">=": "≥", "x": "×", "!=": "≠"}

    def name(self, text: str) -> str:
        return f"<mi>{escape(text)}</mi>" if len(text) == 1 else f'<mi style="font-style:italic">{escape(text)}</mi>'

    def word(self, text: str) -> str:
        return f"<mtext>{escape(text).replace(' ', '&#160;')}</mtext>"

    def number(self, text: str) -> str:
        return f"<mn>{escape(text)}</mn>"

    def sign(self, text: str) -> str:
        if text == TIMES:
            return '<mspace width="0.17em"></mspace>'
        spacing = ' stretchy="false"' if text in "()," else ' lspace="0.22em" rspace="0.22em" stretchy="false"'
        return f"<mo{spacing}>{escape(self._SIGNS.get(text, text))}</mo>"

    def subscript(self, base: str, index: str) -> str:
        return f"<msub><mrow>{base}</mrow><mrow>{index}</mrow></msub>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup><mrow>{base}</mrow><mrow>{exponent}</mrow></msup>"

    def fraction(self, top: str, bottom: str) -> str:
        return f"<mfrac><mrow>{top}</mrow><mrow>{bottom}</mrow></mfrac>"

    def root(self, inside: str) -> str:
        return f"<msqrt>{inside}</msqrt>"
