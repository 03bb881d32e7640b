"""What is written on a path: its formula in the model's own names, with any known values put in."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import sympy
from sympy import Expr, Symbol
from sympy.printing.str import StrPrinter

from twinlang.algebra.atoms import FAMILY, Atom, Column, Datum, Match, Param, Score, data_behind
from twinlang.algebra.symbols import Symbols
from twinlang.language.spec import Spec
from twinlang.report.figures import printable

_SHORT_PATH, _SHORT_ARC = 9, 30
"""The most characters that stay on one line."""
_SIGNS = {"**2": "²", "**3": "³", "**": "^", "*": "·", "-": "−"}


def number(value: float) -> str:
    """Three significant digits, and no exponent in the everyday range."""
    return (f"{value:.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}" if value else "0").replace("-", "−")


class _Printer(StrPrinter):
    def _print_Float(self, value: Expr) -> str:
        return number(float(value)).replace("−", "-")


class Wording:
    def __init__(self, spec: Spec, symbols: Symbols, values: Mapping[str, float]) -> None:
        self._spec, self._symbols = spec, symbols
        self._values = {symbols[Param(name)]: sympy.Float(value) for name, value in values.items()}

    def name(self, atom: Atom, member: int | None) -> str:
        """As `member` would say it: only another's value is marked with its owner."""
        if isinstance(atom, Match):
            right = self.name(atom.right, member) if isinstance(atom.right, Datum) else printable(atom.right)
            return f"{self.name(atom.left, member)} = {right}"
        if isinstance(atom, Score | Column | Datum):
            name = atom.factor if isinstance(atom, Score) else atom.name
            return name if atom.member in (member, FAMILY) else f"{name}[{self._spec.members[atom.member]}]"
        return atom.name

    def moderators(self, formulas: Sequence[Expr]) -> tuple[str, ...]:
        found: dict[Symbol, Column | Datum | Match] = self._symbols.find(formulas, Column, Datum, Match)
        behind = ([each] if isinstance(each, Column) else data_behind(each) for each in found.values())
        return tuple(dict.fromkeys(datum.name for data in behind for datum in data))

    def terms(self, formula: Expr, member: int | None) -> list[str]:
        """The terms of a sum with their signs, those without a moderator first."""
        if not formula.free_symbols.isdisjoint(self._values):
            formula = formula.xreplace(self._values).evalf()
        names: dict[str, str] = {}
        for symbol in sorted(formula.free_symbols, key=str):
            atom = self._symbols.atom(symbol)
            names[symbol.name] = self.name(atom, member)
            if isinstance(atom, Match):
                formula, negated = _simpler(formula, symbol)
                names[symbol.name] = f"({names[symbol.name].replace(' = ', ' ≠ ' if negated else ' = ', 1)})"
        first, *others = (_written(term, names) for term in sorted(sympy.Add.make_args(formula), key=_order))
        return [first, *(f"− {term[1:]}" if term[0] == "−" else f"+ {term}" for term in others)]

    def label(self, formulas: Sequence[Expr], member: int | None, arc: bool = False) -> tuple[str, ...]:
        """The lines for a formula in each group. Groups are named only where they differ."""
        groups: dict[Expr, list[str]] = {}
        for group, formula in zip(self._spec.groups, formulas, strict=True):
            groups.setdefault(formula, []).append(group)
        short, lines = _SHORT_ARC if arc else _SHORT_PATH, []
        for formula, names in groups.items():
            terms = self.terms(formula, member)
            terms = [" ".join(terms)] if len(" ".join(terms)) <= short else terms
            lines += [f"{', '.join(names)}: {terms[0]}" if len(groups) > 1 else terms[0], *terms[1:]]
        one_line = arc and len(lines) == len(groups) and len(" ".join(lines)) <= short
        return (";  ".join(lines),) if one_line else tuple(lines)


def _simpler(formula: Expr, match: Symbol) -> tuple[Expr, bool]:
    """The formula in terms of the opposite comparison, if that is shorter."""
    opposite = formula.xreplace({match: 1 - match})
    return (opposite, True) if sympy.count_ops(opposite) < sympy.count_ops(formula) else (formula, False)


def _order(term: Expr) -> tuple[int, list[str]]:
    return len(term.free_symbols), sorted(map(str, term.free_symbols))


def _written(term: Expr, names: Mapping[str, str]) -> str:
    """The names go in last, so that nothing in them is taken for a sign."""
    signs = {**_SIGNS, **names}
    return re.sub(r"x\d+|\*\*[23](?![\d.])|\*\*|[*-]", lambda found: signs[found[0]], _Printer().doprint(term))
