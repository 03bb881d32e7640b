"""Numbers that a user gives for some of a model's parameters, covariates and moderators."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from numbers import Real

from sympy import Expr, Rational, S, Symbol

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.errors import TwinlangError
from twinlang.language.mistakes import did_you_mean


def settings(structure: Structure, values: Mapping[str, float]) -> dict[Symbol, Expr]:
    """What to put for each readable symbol. `M` sets every member's value, and `M[1]` sets one."""
    spec, symbols = structure.spec, structure.symbols
    everything = [value for family in structure.families for value in family.conditional.values()]
    matches = [each for each in structure.inputs if isinstance(each, Match) and not isinstance(each.right, str)]
    data = {*symbols.find(everything, Datum).values(), *(each for each in structure.inputs if isinstance(each, Datum))}
    data |= {datum for match in matches for datum in data_behind(match)}

    def symbol(atom: Datum | Match) -> Symbol:
        return Symbol(symbols.label(atom, len(spec.members)))

    known = [*spec.parameters, *sorted({name for datum in data for name in (datum.name, symbol(datum).name)})]
    exact = {name: _checked(structure, name, value, known) for name, value in values.items()}
    result = {Symbol(name): value for name, value in exact.items()}
    result = {symbol(datum): exact[datum.name] for datum in data if datum.name in exact} | result
    for match in matches:
        right = Rational(match.right) if isinstance(match.right, Fraction) else result.get(symbol(match.right))  # type: ignore[arg-type]
        if right is not None and symbol(match.left) in result:
            result[symbol(match)] = S(int(result[symbol(match.left)] == right))
    return result


def _checked(structure: Structure, name: str, value: object, known: list[str]) -> Expr:
    spec = structure.spec
    if name in spec.fixed:
        raise TwinlangError(f"--set gives {name}, which {spec.name} fixes. Leave it out.")
    if name not in known:
        hint = did_you_mean(name, known) or f" It has {', '.join(known)}."
        raise TwinlangError(
            f"--set gives {name}, which is not a parameter or a numeric covariate of {spec.name}.{hint}"
        )
    if not isinstance(value, Real) or not math.isfinite(value):
        raise TwinlangError(f"--set {name}={value} is not a number.")
    if (bounds := spec.parameters.get(name)) and not bounds.lower <= float(value) <= bounds.upper:
        raise TwinlangError(f"--set {name}={value} lies outside its bounds, [{bounds.lower:g}, {bounds.upper:g}].")
    return Rational(repr(float(value)))


def constraint_gaps(structure: Structure) -> Iterator[Expr]:
    """Readable expressions that the model holds at zero."""
    for expression in Compiled.of(structure, likelihood=True).constraints.expressions:
        yield structure.symbols.readable(expression, len(structure.spec.members))


def with_numbers(expression: Expr, numbers: Mapping[Symbol, Expr]) -> Expr:
    """The expression as a decimal, or as a formula in whatever was not set."""
    if not numbers:
        return expression
    value = expression.xreplace(numbers)
    if value.has(S.NaN, S.ComplexInfinity, S.ImaginaryUnit) or (value.is_number and not value.is_real):
        raise TwinlangError(
            "The moments do not exist at these values: they divide by zero, or take the root of a negative number."
        )
    decimals = {number: number.evalf(17) for number in value.atoms(Rational) if number.q > 2}
    return value.evalf(17) if value.is_number else value.xreplace(decimals)
