"""Formulas as mathematics: `alpha_c*M[1]` becomes an alpha with a subscript c, a thin space, and M with a subscript 1.

A formula becomes a flat list of pieces, so that a line may end at any plus or minus, even inside brackets. Only short
fractions and roots are stacked, since nothing can break those.
"""

from __future__ import annotations

import re
import unicodedata

import sympy
from sympy import Basic, Expr, S

from twinlang.algebra.generations.program import by_label
from twinlang.report.notation import TIMES, Notation

_STACKED = 8
"""The most names and numbers in a fraction or a root that is stacked."""
_GREEK = {
    (name.title() if letter.isupper() else name.lower()): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
}
_IN_A_LABEL = re.compile(
    r'"(?P<text>[^"]*)"|(?P<name>[^\W\d]\w*)(?:\[(?P<member>\w+)\]|(?P<call>(?=\()))?'
    r"|(?P<number>[0-9][0-9.]*)|\s*(?P<sign>==|!=|[-+=|(),])\s*|(?P<other>.)",
    re.S,
)


def ordered_terms(expression: Expr) -> list[Expr]:
    """Constants and single names first, then in alphabetical order, beginning with a positive term."""

    def key(term: Expr) -> tuple[object, ...]:
        names = sorted(symbol.name for symbol in term.free_symbols)
        data = [name for name in names if not name.isidentifier()]
        return len(data), not term.is_Atom, names, term.sort_key()

    terms = sorted(expression.args, key=key)
    first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [first, *(term for term in terms if term is not first)]


def _is_short(*expressions: Basic) -> bool:
    return sum(node.is_Atom for each in expressions for node in sympy.preorder_traversal(each)) <= _STACKED


class Typesetter:
    def __init__(self, notation: Notation) -> None:
        self._as = notation

    def pieces(self, expression: Basic) -> list[str]:
        return self._pieces(by_label(expression))

    def _whole(self, expression: Basic) -> str:
        return "".join(self._pieces(expression))

    def _pieces(self, node: Basic) -> list[str]:
        if node.is_Add:
            first, *others = ordered_terms(node)
            pieces = self._pieces(first)
            for term in others:
                is_negative = term.could_extract_minus_sign()
                pieces += [self._as.sign("-" if is_negative else "+"), *self._factor(-term if is_negative else term)]
            return pieces
        if node.is_Symbol:
            return self.label(node.name)
        if (node.is_Mul or node.is_Number) and node.could_extract_minus_sign():
            return [self._as.sign("-"), *self._factor(-node)]
        if node.is_Float:
            return self._decimal(float(node))
        if node.is_Integer:
            return [self._as.number(str(node))]
        if node.is_Mul or node.is_Rational or (node.is_Pow and node.exp.is_negative):
            return self._product(node)
        if node.is_Pow:
            return self._power(node.base, node.exp)
        if node is S.Exp1:  # never as e, which is a path in nearly every model
            return [self._as.word("exp"), *self._bracketed(S.One)]
        if node.is_Function and len(node.args) == 1:
            return [self._as.word(type(node).__name__), *self._bracketed(node.args[0])]
        return [self._as.word(str(node))]

    def _bracketed(self, node: Basic) -> list[str]:
        return [self._as.sign("("), *self._pieces(node), self._as.sign(")")]

    def _factor(self, node: Basic) -> list[str]:
        return self._bracketed(node) if node.is_Add else self._pieces(node)

    def _decimal(self, value: float) -> list[str]:
        digits, _, exponent = f"{value:.6g}".partition("e")
        if not exponent:
            return [self._as.number(digits)]
        scale = self._as.power(self._as.number("10"), self._as.number(str(int(exponent))))
        return [self._as.number(digits), self._as.sign("x"), scale]

    def _product(self, node: Expr) -> list[str]:
        top: list[Expr] = []
        bottom: list[Expr] = []
        for factor in sympy.Mul.make_args(node):
            if factor.is_Rational:
                top, bottom = [S(factor.p), *top], [S(factor.q), *bottom]
            elif factor.is_Pow and factor.exp.is_negative:
                bottom.append(factor.base**-factor.exp)
            else:
                top.append(factor)
        top, bottom = ([factor for factor in side if factor != 1] for side in (top, bottom))
        if not bottom:
            return self._side_by_side(top)
        if all(factor.is_Integer for factor in bottom) and top:
            number = sympy.Mul(*(factor for factor in top if factor.is_Integer)) / bottom[0]
            rest = self._side_by_side([factor for factor in top if not factor.is_Integer], empty=[])
            stacked = self._as.fraction(self._whole(S(number.p)), self._whole(S(number.q)))
            return [stacked, *([self._as.sign(TIMES), *rest] if rest else [])]
        if _is_short(*top, *bottom):
            above, below = (self._whole(s[0]) if len(s) == 1 else "".join(self._side_by_side(s)) for s in (top, bottom))
            return [self._as.fraction(above, below)]
        divisor = self._side_by_side(bottom)
        if len(bottom) > 1:
            divisor = [self._as.sign("("), *divisor, self._as.sign(")")]
        return [*self._side_by_side(top), self._as.sign("/"), *divisor]

    def _side_by_side(self, factors: list[Expr], empty: list[str] | None = None) -> list[str]:
        """Numbers first, then parameters, then brackets, then scores and data, as a paper has them."""

        def key(factor: Expr) -> tuple[object, ...]:
            base = factor.as_base_exp()[0]
            place = 0 if factor.is_number else 2 if not base.is_Symbol else 1 if base.name.isidentifier() else 3
            return not factor.is_Number, place, str(base)

        pieces: list[str] = []
        for factor in sorted(factors, key=key):
            pieces += [self._as.sign(TIMES), *self._factor(factor)]
        return pieces[1:] or ([self._as.number("1")] if empty is None else empty)

    def _power(self, base: Expr, exponent: Expr) -> list[str]:
        if exponent == S.Half and _is_short(base):
            return [self._as.root(self._whole(base))]
        is_bare = base.is_Symbol or (base.is_Integer and base > 0)
        *before, last = self._pieces(base) if is_bare else self._bracketed(base)
        return [*before, self._as.power(last, self._whole(exponent))]

    def label(self, text: str) -> list[str]:
        """A name, or a phrase of names such as `cov_MZ(P[1], P[2])` or `(sex[1] == "male")`."""
        pieces = []
        for match in _IN_A_LABEL.finditer(text):
            if match["name"]:
                pieces.append(self._name(match["name"], match["member"], is_function=match["call"] is not None))
            elif match["sign"]:
                pieces.append(self._as.sign(match["sign"].replace("==", "=")))
            elif match["number"]:
                pieces.append(self._as.number(match["number"]))
            else:
                pieces.append(self._as.word(match["other"] or match["text"]))
        return pieces

    def _name(self, name: str, member: str | None, is_function: bool) -> str:
        """What follows an underscore, any closing digits and the member are the subscripts."""
        head, *indices = name.split("_")
        if not head or not all(indices):
            head, indices = name, []
        elif numbered := re.fullmatch(r"(\D+)([0-9]+)", head):
            head, indices = numbered[1], [numbered[2], *indices]
        indices += [member] if member else []
        base = self._as.word(head) if is_function and len(head) > 1 else self._as.name(_GREEK.get(head, head))
        if not indices:
            return base
        return self._as.subscript(base, self._as.sign(",").join(map(self._index, indices)))

    def _index(self, text: str) -> str:
        if re.fullmatch("[0-9]+", text):
            return self._as.number(text)
        return self._as.name(_GREEK.get(text, text)) if len(text) == 1 or text in _GREEK else self._as.word(text)
