"""Parameters that are nonlinear in a mean or a moderated path, though the data enter it plainly.

`b*(age - k)` is the straight line `mu + b*age` in other words, with k = -mu/b. But the words matter to an optimiser.
At a flat line, where a fit usually starts, k is infinite. And as b passes through zero, k leaves by one end of its
range and returns by the other, so a descent that starts with the wrong sign of b runs off and never arrives.

For given k the line is linear in b. So the parameters are split into as many linear ones as possible and the others,
as in separable least squares (Golub and Pereyra 1973). The search takes more care over a model that has any others.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sympy import Expr, S, Symbol, exp

from twinlang.algebra.parameter_table import Element


class Nonlinear(NamedTuple):
    without_a_flat_start: set[Symbol]
    """Those that are infinite or undetermined where their element does not change with the data."""
    with_a_rival_sign: set[Symbol]
    """Those and others, which may fit better with a sign that no descent would reach."""


def _not_linear(values: Sequence[Expr], candidates: Sequence[Symbol]) -> set[Symbol]:
    """Few enough that the values are linear in the rest. A factor of a whole term, like b above, is kept linear."""
    conflicts: dict[Symbol, set[Symbol]] = {symbol: set() for symbol in candidates}
    for value in values:
        for symbol in value.free_symbols & conflicts.keys():
            conflicts[symbol] |= value.diff(symbol).free_symbols & conflicts.keys()

    def others_that_vanish(symbol: Symbol) -> int:
        lost = (value.free_symbols - value.xreplace({symbol: S.Zero}).free_symbols for value in values)
        return sum(len(each & conflicts[symbol] - {symbol}) for each in lost)

    linear: set[Symbol] = set()
    for symbol in sorted(filter(conflicts.__getitem__, candidates), key=others_that_vanish, reverse=True):
        if conflicts[symbol].isdisjoint({symbol, *linear}):
            linear.add(symbol)
    return {symbol for symbol in candidates if conflicts[symbol]} - linear


def _symbols_in(values: Iterable[Expr]) -> set[Symbol]:
    return {symbol for value in values for symbol in value.free_symbols}


def nonlinear_parameters(
    elements: Sequence[tuple[Element, Expr]], theta: Sequence[Symbol], data: set[Symbol], slopes: set[Symbol]
) -> Nonlinear:
    """`slopes` are the parameters that only multiply data. One that an unmoderated path holds is settled by that."""
    means = [value for part, value in elements if part.role == "mean"]
    others = [value for part, value in elements if part.role != "mean"]
    moderated = [value for value in others if not value.free_symbols.isdisjoint(data)]
    plain = _symbols_in(value for value in others if value.free_symbols.isdisjoint(data))
    under_exp = _symbols_in(power for value in moderated for power in value.atoms(exp))
    only_in_means = _symbols_in(means) - _symbols_in(others)
    only_moderated = _symbols_in(moderated) - plain - under_exp
    in_means = _not_linear(means, [symbol for symbol in theta if symbol in only_in_means])
    in_paths = _not_linear(moderated, [symbol for symbol in theta if symbol in only_moderated])

    flattened = ((value, value.xreplace(dict.fromkeys(slopes - data, S.Zero))) for value in moderated if in_paths)
    never_flat = _symbols_in(value for value, flat in flattened if flat.has(S.ComplexInfinity, S.NaN, *data))
    paths = {value for part, value in elements if part.role == "loading" and value.is_Symbol}
    return Nonlinear(in_means | (in_paths & never_flat), in_means | in_paths | (paths & _symbols_in(means)))
