"""SymPy symbols for a model. Their names are serial numbers, so no text from a model file reaches generated code."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from sympy import Expr, Symbol

from twinlang.algebra.meanings import Centre, Column, Datum, Match, Meaning, Param, Score

M = TypeVar("M")


class Symbols:
    def __init__(self) -> None:
        self._symbols: dict[Meaning, Symbol] = {}
        self._meanings: dict[Symbol, Meaning] = {}
        self.rescaled: dict[str, Expr] = {}
        """What stands for a declared parameter, where that is not its symbol alone."""
        self.origins: Mapping[str, float] = {}

    def __getitem__(self, meaning: Meaning) -> Symbol:
        if meaning not in self._symbols:
            symbol = Symbol(f"x{len(self._symbols):05}")
            self._symbols[meaning], self._meanings[symbol] = symbol, meaning
        return self._symbols[meaning]

    def meaning(self, symbol: Symbol) -> Any:
        return self._meanings[symbol]

    def find(self, expressions: Iterable[Expr], *kinds: type[M]) -> dict[Symbol, M]:
        """The symbols of these kinds that occur in the expressions, in the order in which they were made."""
        found = sorted({symbol for each in expressions for symbol in each.free_symbols}, key=lambda s: s.name)
        return {symbol: meaning for symbol in found if isinstance(meaning := self._meanings[symbol], kinds)}

    def label(self, meaning: Meaning, members: int) -> str:
        """The name that a reader sees: `a`, `P[1]`, or `sex[1] == "male"`."""
        match meaning:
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
        named = {s: Symbol(self.label(self._meanings[s], members)) for s in expression.free_symbols}
        return expression.xreplace(named)
