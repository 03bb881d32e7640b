"""A better parameter for a path such as `e*exp(b*year)`.

There `e` is the path in the year 0, and the smallest change in `b` must be met by an enormous one in `e`: the optimum
lies in a narrow, curved valley. So a fit works with the path at a central year, and reports `e` as a function of it.
"""

from collections.abc import Iterable, Mapping

from sympy import Expr, Mul, Rational, S, exp

from twinlang.algebra.meanings import Datum, Param
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import split
from twinlang.language.spec import Spec


def exponents(spec: Spec, symbols: Symbols, paths: Iterable[Expr]) -> dict[str, Expr]:
    """For each parameter that multiplies the exp of parameters and data, and whose bounds allow it: that exponent."""
    found = {}
    for path in paths:
        powers = {each for each in path.atoms(exp) if symbols.find([each], Datum) and symbols.find([each], Param)}
        inside = {symbol for power in powers for symbol in power.free_symbols}
        for monomial, coefficient in split(path, inside).items() if powers else ():
            for factor in Mul.make_args(coefficient) if monomial and set(monomial) <= powers else ():
                if factor.is_Symbol and isinstance(meaning := symbols.meaning(factor), Param):
                    parameter = spec.parameters[meaning.name]
                    if {abs(parameter.lower), abs(parameter.upper)} <= {0, float("inf")}:
                        found.setdefault(meaning.name, sum(power.args[0] for power in monomial))
    return found


def factor_at(symbols: Symbols, exponent: Expr, origins: Mapping[str, float]) -> Expr:
    """The declared parameter is the new one times this."""
    data = symbols.find([exponent], Datum)
    central = exponent.xreplace({symbol: Rational(origins.get(datum.name, 0)) for symbol, datum in data.items()})
    others = central.free_symbols - symbols.find([central], Param).keys()
    return exp(-central.xreplace(dict.fromkeys(others, S.Zero)))
