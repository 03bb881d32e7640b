"""SymPy symbols for a model. Their names are serial numbers, so no text from a model file reaches generated code."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from sympy import Expr, Symbol

from twinlang.algebra.atoms import Atom, Centre, Column, Datum, Match, Param, Score
from twinlang.algebra.generations.program import written_out

M = TypeVar("M")


class Symbols:
    def __init__(self) -> None:
        self._symbols: dict[Atom, Symbol] = {}
        self._atoms: dict[Symbol, Atom] = {}
        self.rescaled: dict[str, Expr] = {}
        """What stands for a declared parameter, where that is not its symbol alone."""
        self.origins: Mapping[str, float] = {}

    def __getitem__(self, atom: Atom) -> Symbol:
        if atom not in self._symbols:
            symbol = Symbol(f"x{len(self._symbols):05}")
            self._symbols[atom], self._atoms[symbol] = symbol, atom
        return self._symbols[atom]

    def atom(self, symbol: Symbol) -> Any:
        return self._atoms[symbol]

    def find(self, expressions: Iterable[Expr], *kinds: type[M]) -> dict[Symbol, M]:
        """The symbols of these kinds that occur in the expressions, in the order in which they were made."""
        found = sorted({symbol for each in expressions for symbol in each.free_symbols}, key=lambda s: s.name)
        return {symbol: atom for symbol in found if isinstance(atom := self._atoms[symbol], kinds)}

    def label(self, atom: Atom, members: int) -> str:
        """The name that a reader sees: `a`, `P[1]`, or `sex[1] == "male"`."""
        match atom:
            case Param(name):
                return name
            case Centre(name):
                return f"mean({name})"
            case Score(name, member) | Column(name, member) | Datum(name, member):
                return f"{name}[{member + 1}]" if members > 1 and member >= 0 else name
            case Match(left, right):
                other = self.label(right, members) if isinstance(right, Datum) else right
                return f"({self.label(left, members)} == " + (f'"{other}")' if isinstance(right, str) else f"{other})")

    def readable(self, expression: Expr, members: int) -> Expr:
        """The expression in the model's own names. It is for display, and must not be compiled."""
        return self.renamed(written_out(expression), members)

    def renamed(self, expression: Expr, members: int) -> Expr:
        named = {s: Symbol(self.label(self._atoms[s], members)) for s in expression.free_symbols}
        return expression.xreplace(named)
