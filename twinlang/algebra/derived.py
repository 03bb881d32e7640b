"""The formulas of `derive` lines and constraints, in the parameters alone.

One that differs by group, member or level stands for several: `h2` becomes `h2_female` and `h2_male`. To find which,
it is worked out for every group, member and combination of levels. Each of these that makes no difference is dropped.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import combinations, product

from sympy import Expr, S

from twinlang.algebra import quantities
from twinlang.algebra.atoms import FAMILY, Datum, Match, data_behind
from twinlang.algebra.family import Family
from twinlang.algebra.given_levels import Level, Unnamed, at_levels, levels_behind
from twinlang.algebra.moments import NotPolynomialError
from twinlang.algebra.possible import PossibleFamilies
from twinlang.algebra.terms import MAX_TERMS
from twinlang.algebra.translate import Translator, UndefinedError
from twinlang.errors import ModelError
from twinlang.language import expressions as syntax
from twinlang.language.levels import level_text, name_at

MOST_COMBINATIONS = 256
"""Of levels, for one line."""

_OTHERS = "others"

Values = dict[tuple[str, ...], Expr]
"""By the labels that tell them apart. NaN where one is undefined."""
_ROUNDING = 1e-12
"""A constraint between plain numbers holds if only rounding keeps them apart."""


class VariesError(ModelError):
    """A quantity has no short list of values."""


@dataclass(frozen=True)
class Derived:
    formulas: dict[str, Expr]
    undefined: tuple[str, ...]
    """Those that a `fix` has left undefined, such as a genetic correlation with no genetic variance."""


def derived_quantities(families: Sequence[Family]) -> Derived:
    spec = families[0].spec
    formulas, undefined = {}, []
    for name, node in spec.derived.items():
        try:
            values = values_of(families, node)
        except VariesError:
            if name in spec.inherited_derived:
                continue
            raise
        except UndefinedError:
            if not spec.fixed:
                raise
            values = {(): S.NaN}
        if name in spec.outdated_derived and len(values) > 1:
            continue
        for labels, value in values.items():
            printed = name_at(name, labels)
            if value is S.NaN:
                undefined.append(printed)
            elif not labels or printed not in spec.derived:
                formulas[printed] = value
    return Derived(formulas, tuple(undefined))


def constraint_gaps(families: Sequence[Family]) -> list[Expr]:
    """What must be zero. A constraint holds at every level, in every group and for every member."""
    gaps = []
    for each in families[0].spec.constraints:
        difference = syntax.Sum(each.left.span, (each.left, syntax.Negative(each.right.span, each.right)))
        for gap in dict.fromkeys(values_of(families, difference).values()):
            if gap is S.NaN:
                raise each.span.error("this is undefined for some people. Constrain a `derive` with `at` instead.")
            if gap.is_number and abs(gap) > _ROUNDING:
                raise each.span.error("this can never hold: no free parameter is left in it.")
            gaps.append(gap)
    return gaps


class _Quantities(Translator):
    """Also knows moments, and `at`."""

    def __init__(self, family: Family, by_group: Mapping[str, _Quantities]) -> None:
        super().__init__(family.spec, family.symbols, family.group, partial(quantities.covariance_of, family))
        self._by_group = by_group

    def _size(self, expression: Expr) -> float:
        """All but one level's terms will vanish, so the first level's are a fair count."""
        size = super()._size(expression)
        if size <= MAX_TERMS:
            return size
        levels = levels_behind(self._spec, self.symbols, [expression])
        return super()._size(at_levels(self.symbols, expression, {datum: own[0] for datum, own in levels.items()}))

    def _translate(self, node: syntax.Expression, member: int) -> Expr:
        if not isinstance(node, syntax.At):
            return super()._translate(node, member)
        members = self._spec.members
        translate = self._by_group[node.group] if node.group else self
        value = translate(node.operand, members.index(node.member) if node.member else member)
        given: dict[Datum, Level] = {}
        # A condition on one member comes after one on everybody, and so overrides it.
        for condition in sorted(node.conditions, key=lambda each: isinstance(each.left, syntax.AtMember)):
            assert isinstance(condition.right, syntax.Text | syntax.Number)
            for each in range(len(members)):
                given[self.symbols.atom(self(condition.left, each))] = condition.right.value
        return at_levels(self.symbols, value, given)


def values_of(families: Sequence[Family], node: syntax.Expression) -> Values:
    spec, symbols = families[0].spec, families[0].symbols
    formulas = _by_group_and_member(families, node)
    levels = levels_behind(spec, symbols, formulas.values())
    axes = _axes(formulas, levels, families[0])
    if math.prod(len(levels[axis[0]]) for axis in axes) > MOST_COMBINATIONS:
        raise VariesError(node.span.point("this differs between too many levels to list. Choose some with `at`."))
    possible = PossibleFamilies(families)
    values: Values = {}
    known: dict[Expr, Expr] = {}
    for chosen in product(*(levels[axis[0]] for axis in axes)):
        given = {datum: level for axis, level in zip(axes, chosen, strict=True) for datum in axis}
        groups = {family.group for family in families if possible.allows(given, family)}
        for (group, member), formula in formulas.items():
            value = at_levels(symbols, formula, given)
            if value not in known:
                known[value] = _without_covariates(families[0], value, node)
            if group in groups and not (Unnamed() in chosen and known[value] is S.NaN):
                values[group, member, *map(_label, chosen)] = known[value]
    if all(value is S.NaN for value in values.values()):
        raise UndefinedError(node.span.point("this is not a finite real number. Look for a division by 0."))
    for axis in range(2 + len(axes)):
        values = _merged(values, axis)
    # A model whose parameters have no say over the levels that it does not name evidently expects none.
    meant = {labels: value for labels, value in values.items() if not (_OTHERS in labels and value.is_number)}
    values = meant if len(meant) > 1 else values
    return {tuple(label for label in labels if label): value for labels, value in values.items()}


def _by_group_and_member(families: Sequence[Family], node: syntax.Expression) -> dict[tuple[str, str], Expr]:
    by_group: dict[str, _Quantities] = {}
    by_group |= {family.group: _Quantities(family, by_group) for family in families}
    formulas, reasons = {}, []
    for (group, translate), (index, member) in product(by_group.items(), enumerate(families[0].spec.members)):
        try:
            formulas[group, member] = translate(node, index)
        except NotPolynomialError as error:
            raise node.span.error(str(error)) from None
        except UndefinedError as error:
            formulas[group, member] = S.NaN
            reasons.append(error)
    if len(reasons) == len(formulas):
        raise reasons[0]
    return formulas


def _axes(
    formulas: Mapping[tuple[str, str], Expr], levels: Mapping[Datum, tuple[Level, ...]], family: Family
) -> list[list[Datum]]:
    """The values that take a level at once: all of a covariate's, unless one formula has those of two members."""
    several = set()
    for formula in formulas.values():
        data = {datum for match in family.symbols.find([formula], Match).values() for datum in data_behind(match)}
        several |= {one.name for one, other in combinations(data, 2) if one.name == other.name}
    axes: dict[Datum, list[Datum]] = {}
    for datum in levels:
        axes.setdefault(datum if datum.name in several else Datum(datum.name, FAMILY), []).append(datum)
    return list(axes.values())


def _without_covariates(family: Family, value: Expr, node: syntax.Expression) -> Expr:
    if value.has(S.NaN, S.ComplexInfinity):
        return S.NaN
    given: dict[Expr, Datum | Match] = family.symbols.find([value], Datum, Match)
    for symbol, each in given.items():
        reduced = value.xreplace({symbol: S.Half})
        if not quantities.same_function(value, reduced):
            name = data_behind(each)[0].name
            cure = (
                "Declare its levels."
                if isinstance(each, Match)
                else f"Choose a value with `derive ... at {name} == 0`."
            )
            raise VariesError(node.span.point(f"this differs with the covariate {name}. {cure}"))
        value = reduced
    return value


def _label(level: Level) -> str:
    if isinstance(level, Unnamed):
        return _OTHERS
    return level_text(level) if isinstance(level, Fraction) else level


def _merged(values: Values, axis: int) -> Values:
    """With this label left blank, if it makes no difference."""
    merged: Values = {}
    for labels, value in values.items():
        first = merged.setdefault((*labels[:axis], "", *labels[axis + 1 :]), value)
        if first is not value and (S.NaN in (first, value) or not quantities.same_function(first, value)):
            return values
    return merged
