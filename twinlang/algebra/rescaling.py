"""A better parameter for a path such as `e*exp(b*year)`.

There `e` is the path in the year 0, and the smallest change in `b` must be met by an enormous one in `e`: the optimum
lies in a narrow, curved valley. So a fit works with the path at a central year, and reports `e` as a function of it.
"""

from collections.abc import Iterable

from sympy import Expr, Mul, Rational, S, exp

from twinlang.algebra.atoms import Column, Datum, Param
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import split
from twinlang.language.spec import Spec


def _is_about_zero(symbols: Symbols, power: Expr) -> bool:
    """Whether it holds parameters and data, and has no origin of its own, as `exp(-(age - k)^2)` has in k."""
    data = symbols.find([power], Datum)
    at_zero = power.xreplace(dict.fromkeys(data, S.Zero))
    parameters = symbols.find([power], Param)
    return bool(data and parameters and at_zero.free_symbols.isdisjoint(parameters))


def exponents(spec: Spec, symbols: Symbols, paths: Iterable[Expr]) -> dict[str, Expr]:
    """For each parameter that multiplies the exp of parameters and data, and whose bounds allow it: that exponent."""
    found: dict[str, Expr] = {}
    for path in paths:
        powers = {each for each in path.atoms(exp) if _is_about_zero(symbols, each)}
        inside = {symbol for power in powers for symbol in power.free_symbols}
        for monomial, coefficient in split(path, inside).items() if powers else ():
            for factor in Mul.make_args(coefficient) if monomial and set(monomial) <= powers else ():
                if factor.is_Symbol and isinstance(atom := symbols.atom(factor), Param):
                    parameter = spec.parameters[atom.name]
                    if {abs(parameter.lower), abs(parameter.upper)} <= {0, float("inf")}:
                        found.setdefault(atom.name, sum(power.args[0] for power in monomial))
    return found


def at_origins(symbols: Symbols, exponent: Expr) -> Expr:
    """The part of an exponent that is left with the data at their origins and any scores at zero."""
    data: dict[Expr, Datum | Column] = symbols.find([exponent], Datum, Column)
    central = exponent.xreplace({symbol: Rational(symbols.origins.get(d.name, 0)) for symbol, d in data.items()})
    return central.xreplace(dict.fromkeys(central.free_symbols - symbols.find([central], Param).keys(), S.Zero))


def centred_exp(symbols: Symbols, exponent: Expr) -> Expr:
    """As two factors, so that the large one cancels against a rescaled parameter's before it can overflow."""
    central = at_origins(symbols, exponent) if symbols.origins else S.Zero
    return exp(central) * exp(exponent - central)
