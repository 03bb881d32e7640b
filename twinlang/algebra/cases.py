"""The combinations of levels that a model's comparisons tell apart."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from sympy import Expr, Integer, Symbol

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.symbols import Symbols

_MOST = 256


def cases(symbols: Symbols, expressions: Iterable[Expr]) -> Iterator[dict[Symbol, Expr]]:
    """Each possible setting of the comparisons to 0 or 1. In the first, no covariate has a level that is named."""
    matches = symbols.find(expressions, Match)
    data = list(dict.fromkeys(datum for match in matches.values() for datum in data_behind(match)))

    def levels(datum: Datum) -> list[object]:
        named = [m.right for m in matches.values() if m.left.name == datum.name and not isinstance(m.right, Datum)]
        return [None, *dict.fromkeys(named or ["one of two"])]

    for values in islice(product(*map(levels, data)), _MOST):
        value: dict[object, object] = dict(zip(data, values, strict=True))
        yield {symbol: Integer(value[m.left] == value.get(m.right, m.right)) for symbol, m in matches.items()}
