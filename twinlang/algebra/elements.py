"""The rows of the parameter table that hold a free parameter, each once, and separately for each level.

These have a natural size, which parameters lack. They give start values, moves between rival optima, and a measure of
distance that is free of units and origins.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Mul, S, Symbol

from twinlang.algebra.atoms import FAMILY, Column, Datum, Param
from twinlang.algebra.exchange import traded
from twinlang.algebra.family import Family
from twinlang.algebra.functions import Formulas
from twinlang.algebra.nonlinear import nonlinear_parameters
from twinlang.algebra.parameter_table import Element, TableRow
from twinlang.algebra.possible import PossibleFamilies
from twinlang.algebra.thresholds import Cuts

_Entry = tuple[Element, Expr]
_TINY = sympy.Float(1e-100)
"""Keeps SymPy from writing the root of a square as an absolute value, which complex steps cannot differentiate."""


@dataclass(frozen=True)
class FreeElements:
    parts: tuple[Element, ...]
    formulas: Formulas
    """One for each of `parts`. They hold no comparison, and a person's own data are written as the first member's."""
    loads: Mapping[str, tuple[str, ...]]
    """The variables that each factor has a path to."""
    markers: Mapping[str, tuple[str, float]]
    """For a factor whose variance is not 1: a variable and the constant path that gives it that variable's units."""
    anchored: tuple[str, ...]
    """The other factors with a constant path, which keeps them from changing sign freely."""
    varying: tuple[bool, ...]
    """Whether each changes with a numeric covariate or a moderator."""
    slopes: tuple[int, ...]
    """The parameters that are best begun at zero: those under `exp`, and those that only multiply data."""
    curved: tuple[int, ...]
    """The parameters inside a power, root, log or exp of the data. A path's plain `exp(b*M)` does not count."""
    never_flat: tuple[int, ...]
    nonlinear: tuple[int, ...]
    """The parameters without a flat start, and those with a rival sign (see `nonlinear`). Both include `curved`."""
    saturates: bool
    """Whether an unmoderated path has a parameter under `exp` or in a divisor, which a long step leaves idle."""
    moderators: tuple[str, ...]
    """The numeric variables that a path or a factor's variance changes with."""
    sign_order: tuple[int, ...]
    """The parameters, with those first that should be non-negative where a sign is arbitrary."""
    paths_by_level: Mapping[str, tuple[tuple[int, ...], ...]]
    """For each factor whose paths differ by level, group or member: the places of its paths at each."""

    def with_formulas(self) -> Iterable[_Entry]:
        return zip(self.parts, self.formulas.expressions, strict=True)


def _at_levels(possible: PossibleFamilies, family: Family, rows: Sequence[TableRow]) -> Iterator[list[_Entry]]:
    """These rows in each case that spans them, without those that vanish there."""
    for case in possible.cases([row.formula for row in rows], family):
        chosen = [row._replace(formula=row.formula.xreplace(case)) for row in rows]
        yield [
            (row.element, traded(family.symbols, row.formula, 0, max(row.member, 0)))
            for row in chosen
            if row.formula != 0
        ]


def _shifted(rows: Sequence[TableRow], shifts: Mapping[Column, Expr]) -> list[TableRow]:
    left, result = dict(shifts), []
    for row in rows:
        shift = left.pop(Column(row.element.variable, row.member), 0) if row.element.role == "mean" else 0
        result.append(row._replace(formula=row.formula + shift))
    return result + [TableRow(column.member, Element("mean", column.name), S(shift)) for column, shift in left.items()]


def free_elements(
    possible: PossibleFamilies,
    tables: Sequence[Sequence[TableRow]],
    shifts: Sequence[Mapping[Column, Expr]],
    thresholds: Sequence[Cuts],
    theta: Sequence[Symbol],
) -> FreeElements:
    """`tables`, `thresholds` and `shifts`, which are added to the means, are by group."""
    families = possible.families
    symbols = families[0].symbols
    found: dict[_Entry, None] = {}
    by_level: dict[str, list[list[_Entry]]] = defaultdict(list)
    for family, table, shift in zip(families, tables, shifts, strict=True):
        loadings: dict[tuple[str, int], list[TableRow]] = defaultdict(list)
        for row in _shifted(table, shift):
            found |= dict.fromkeys(entry for entries in _at_levels(possible, family, [row]) for entry in entries)
            if row.element.role == "loading" and row.member != FAMILY:
                loadings[row.element.factors[0], row.member].append(row)
        for (factor, _), rows in loadings.items():
            by_level[factor] += _at_levels(possible, family, rows)
    for family, cuts in zip(families, thresholds, strict=True):
        for column, own in cuts.items():
            for index, cut in enumerate(own):
                row = TableRow(column.member, Element("threshold", column.name, index=index), cut)
                found |= dict.fromkeys(entry for entries in _at_levels(possible, family, [row]) for entry in entries)

    free = [(part, value) for part, value in found if symbols.find([value], Param)]
    values, place = [value for _, value in free], {entry: index for index, entry in enumerate(free)}
    paths_by_level = {
        factor: dict.fromkeys(tuple(place[entry] for entry in entries if entry in place) for entries in levels).keys()
        - {()}
        for factor, levels in by_level.items()
    }
    data = symbols.find(values, Datum)
    spreads = [value for part, value in free if part.role not in ("mean", "threshold", "relatedness")]
    moderators = (datum.name for datum in symbols.find(spreads, Datum).values())
    slopes, curved = _slopes(values, data.keys()), _curved(free, data.keys())
    nonlinear = nonlinear_parameters(free, theta, set(data), slopes)

    def places(chosen: set[Symbol]) -> tuple[int, ...]:
        return tuple(index for index, symbol in enumerate(theta) if symbol in chosen)

    return FreeElements(
        tuple(part for part, _ in free),
        Formulas([_with_signed_roots(part, value) for part, value in free], theta, symbols),
        *_loads_and_constants(found),
        varying=tuple(not value.free_symbols.isdisjoint(data) for value in values),
        slopes=places(slopes - nonlinear.without_a_flat_start),
        curved=places(curved),
        never_flat=places(nonlinear.without_a_flat_start | curved),
        nonlinear=places(nonlinear.with_a_rival_sign | curved),
        saturates=any(_saturates(value) for value in spreads if value.free_symbols.isdisjoint(data)),
        moderators=tuple(dict.fromkeys(name for name in moderators if name not in families[0].spec.ordinal)),
        sign_order=_sign_order([value for part, value in free if part.role == "loading"], set(data), theta),
        paths_by_level={factor: tuple(sorted(each)) for factor, each in paths_by_level.items() if len(each) > 1},
    )


def _saturates(value: Expr) -> bool:
    curves = value.atoms(sympy.exp, sympy.Pow)
    return any(each.free_symbols and (each.func is sympy.exp or each.exp.is_negative) for each in curves)


def _with_signed_roots(part: Element, value: Expr) -> Expr:
    """The moments hold only the square of a path `sqrt(v)`, so v may be estimated below zero. The path counts as
    negative there, and is not left undefined."""

    def is_root(each: Expr) -> bool:
        return bool(each.is_Pow and each.exp == S.Half and each.free_symbols)

    if part.role != "loading" or not value.has(sympy.Pow):
        return value
    return value.replace(is_root, lambda root: root.base / (root.base**2 + _TINY) ** sympy.Rational(1, 4))


def _loads_and_constants(
    found: Iterable[_Entry],
) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, float]], tuple[str, ...]]:
    """`loads`, `markers` and `anchored`."""
    loads: dict[str, dict[str, None]] = defaultdict(dict)
    constants: dict[str, tuple[str, float]] = {}
    scaled = {part.factors[0] for part, value in found if part.role == "variance" and value != 1}
    for part, value in found:
        if part.role == "loading":
            loads[part.factors[0]][part.variable] = None
            if value.is_number and value != 0:
                constants.setdefault(part.factors[0], (part.variable, float(value)))
    return (
        {factor: tuple(names) for factor, names in loads.items()},
        {factor: path for factor, path in constants.items() if factor in scaled},
        tuple(factor for factor in constants if factor not in scaled),
    )


def _sign_order(paths: Sequence[Expr], data: set[Symbol], theta: Sequence[Symbol]) -> tuple[int, ...]:
    """Paths from factors; then the other parameters in paths, such as a level's difference; then slopes and the
    rest."""
    in_paths = {symbol for path in paths for symbol in path.free_symbols}
    moderated = (path for path in paths if not path.free_symbols.isdisjoint(data))
    slopes = {s for path in moderated for s in path.free_symbols if not path.diff(s).free_symbols.isdisjoint(data)}
    whole = {path.xreplace(dict.fromkeys(slopes - data, S.Zero)).as_coeff_Mul()[1] for path in paths}
    ranks = [(symbol not in whole, symbol not in in_paths, symbol in slopes) for symbol in theta]
    return tuple(sorted(range(len(theta)), key=ranks.__getitem__))


def _slopes(values: Sequence[Expr], data: Iterable[Symbol]) -> set[Symbol]:
    no_data = dict.fromkeys(data, S.Zero)
    present = {symbol for value in values for symbol in value.free_symbols}
    without_data = {symbol for value in values for symbol in value.xreplace(no_data).free_symbols}
    under_exp = {symbol for value in values for power in value.atoms(sympy.exp) for symbol in power.free_symbols}
    return (present - without_data) | under_exp


def _curved(free: Sequence[_Entry], data: Iterable[Symbol]) -> set[Symbol]:
    data, found = set(data), set()
    for part, value in free:
        plain = Mul.make_args(value) if part.role == "loading" else ()
        for curve in value.atoms(sympy.Pow, sympy.log, sympy.exp):
            if not (curve.free_symbols.isdisjoint(data) or (curve.func is sympy.exp and curve in plain)):
                found |= curve.free_symbols
    return found
