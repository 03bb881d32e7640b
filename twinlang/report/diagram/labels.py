"""What is written on a path: its formula in the model's own names, with any known values put in."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import sympy
from sympy import Expr, Symbol
from sympy.printing.str import StrPrinter

from twinlang.algebra.atoms import FAMILY, Atom, Column, Datum, Match, Param, Score, data_behind
from twinlang.algebra.paths import PathVariable
from twinlang.algebra.symbols import Symbols
from twinlang.language.spec import Spec
from twinlang.report.diagram.panels import Panel
from twinlang.report.figures import printable

_SHORT_PATH, _SHORT_ARC = 9, 30
"""The most characters that stay on one line."""
_SIGNS = {"**2": "²", "**3": "³", "**": "^", "*": "·", "-": "−"}


IntervalLimits: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Numbers:
    """What a diagram knows besides the model."""

    values: Mapping[str, float] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    """The data's names for the model's variables."""
    interval: Callable[[Expr], IntervalLimits | None] | None = None
    """Of a formula in the parameters, if intervals are shown. It gives None for a formula that cannot vary."""
    standardised: Callable[[PathVariable, PathVariable, Panel], Mapping[str, Sequence[float]]] | None = None
    """From one variable to another: the estimate and any limits, by the words that say where they hold."""
    notes: tuple[str, ...] = ()
    unidentified: tuple[str, ...] = ()
    """The parameters that no data could determine."""


def number(value: float) -> str:
    """Three significant digits, and no exponent in the everyday range."""
    return (f"{value:.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}" if value else "0").replace("-", "−")


class _LabelPrinter(StrPrinter):
    def _print_Float(self, value: Expr) -> str:
        return number(float(value)).replace("−", "-")


class Wording:
    def __init__(self, spec: Spec, symbols: Symbols, numbers: Numbers, groups: Sequence[int]) -> None:
        self._spec, self._symbols, self._numbers, self._groups = spec, symbols, numbers, groups
        self._values = {symbols[Param(name)]: sympy.Float(value) for name, value in numbers.values.items()}

    def name(self, atom: Atom, member: int | None) -> str:
        """As `member` would say it: only another's value is marked with its owner."""
        if isinstance(atom, Match):
            right = self.name(atom.right, member) if isinstance(atom.right, Datum) else printable(atom.right)
            return f"{self.name(atom.left, member)} = {right}"
        if isinstance(atom, Score | Column | Datum):
            name = atom.factor if isinstance(atom, Score) else self._shown(atom.name)
            return name if atom.member in (member, FAMILY) else f"{name}[{self._spec.members[atom.member]}]"
        return atom.name

    def _shown(self, name: str) -> str:
        return self._numbers.names.get(name, name)

    def moderators(self, formulas: Sequence[Expr]) -> tuple[str, ...]:
        found: dict[Symbol, Column | Datum | Match] = self._symbols.find(
            [formulas[group] for group in self._groups], Column, Datum, Match
        )
        behind = ([each] if isinstance(each, Column) else data_behind(each) for each in found.values())
        return tuple(dict.fromkeys(self._shown(datum.name) for data in behind for datum in data))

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
        for group in self._groups:
            groups.setdefault(formulas[group], []).append(self._spec.groups[group])
        is_named = len(groups) > 1 or (member is None and len(self._groups) < len(formulas))
        short, lines = _SHORT_ARC if arc else _SHORT_PATH, []
        for formula, names in groups.items():
            terms = self.terms(formula, member)
            terms = [" ".join(terms)] if len(" ".join(terms)) <= short else terms
            lines += [f"{', '.join(names)}: {terms[0]}" if is_named else terms[0], *terms[1:]]
            lines += self._interval(formula)
        one_line = arc and len(lines) == len(groups) and len(" ".join(lines)) <= short
        return (";  ".join(lines),) if one_line else tuple(lines)

    def _interval(self, formula: Expr) -> list[str]:
        is_estimate = formula.free_symbols and formula.free_symbols <= self._values.keys()
        limits = self._numbers.interval(formula) if self._numbers.interval and is_estimate else None
        return [f"[{number(limits[0])}, {number(limits[1])}]"] if limits else []

    def estimates(self, found: Mapping[str, Sequence[float]]) -> tuple[str, ...]:
        """Standardised ones, to two decimals."""
        lines, is_same = [], len({tuple(round(each, 2) for each in numbers) for numbers in found.values()}) == 1
        for where, numbers in ({"": next(iter(found.values()))} if is_same else found).items():
            estimate, *limits = (f"{each:z.2f}".replace("-", "−") for each in numbers)
            lines += [f"{where}: {estimate}" if where else estimate, *([f"[{', '.join(limits)}]"] if limits else [])]
        return tuple(lines)


def _simpler(formula: Expr, match: Symbol) -> tuple[Expr, bool]:
    """The formula in terms of the opposite comparison, if that is shorter."""
    opposite = formula.xreplace({match: 1 - match})
    return (opposite, True) if sympy.count_ops(opposite) < sympy.count_ops(formula) else (formula, False)


def _order(term: Expr) -> tuple[int, list[str]]:
    return len(term.free_symbols), sorted(map(str, term.free_symbols))


def _written(term: Expr, names: Mapping[str, str]) -> str:
    """The names go in last, so that nothing in them is taken for a sign."""
    signs = {**_SIGNS, **names}
    return re.sub(r"x\d+|\*\*[23](?![\d.])|\*\*|[*-]", lambda found: signs[found[0]], _LabelPrinter().doprint(term))
