"""The origin and unit of an ordinal trait's liability: mean 0 and variance 1 where the covariates are 0.

That is imposed on the first group and member, at the reference levels. Others are measured against the same thresholds,
except that two categories cannot show a variance: one that has parameters all of its own is then fixed as well. So is
one whose thresholds are all its own too. Written thresholds set the origin and unit themselves.

Which variances those are is read from the model before any `fix`. Otherwise `fix a_m = a_f` would lift the constraint
on the men's variance, and the smaller model would gain a parameter that the larger one lacks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from sympy import Expr, S

from twinlang.algebra.atoms import Column, Datum, Match
from twinlang.algebra.family import Family, expand_family
from twinlang.algebra.intercepts import has_intercept
from twinlang.algebra.moments import Moments
from twinlang.algebra.possible import PossibleFamilies
from twinlang.algebra.terms import split
from twinlang.algebra.thresholds import threshold_formulas

_TYPED = 1e-9
"""How far fixed paths, typed as decimals, may miss a variance of 1."""


@dataclass(frozen=True)
class Liability:
    constraints: tuple[Expr, ...]
    """Expressions that must be zero."""
    shift: Expr
    """Added to the equation. It takes off the mean where there is no intercept for a constraint to use up."""


class _Person(NamedTuple):
    """Of one group, member and case."""

    mean: Expr
    variance: Expr
    before_fixes: tuple[Expr, Expr]
    thresholds: frozenset[Expr]
    """The parameters of the lowest."""


def _mean_and_variance(family: Family, column: Column) -> list[Expr]:
    moments = Moments(family.symbols, family.factors, [family.solved[column]])
    return [moments.mean(0).expression(), moments.moment((0, 0)).expression()]


def _before_fixes(family: Family) -> Family:
    """The family itself where nothing can differ between its people, or where it has no moments without the fixes."""
    spec = family.spec
    if not spec.fixed or family.factors.population:
        return family
    freed = {name: parameter for name, (parameter, _) in spec.fixed.items()}
    return expand_family(replace(spec, parameters={**spec.parameters, **freed}, fixed={}), family.symbols, family.group)


def _people(possible: PossibleFamilies, name: str) -> Iterator[_Person]:
    """The reference comes first: of a member's cases, the one that has no differences added to it."""
    for family in possible.families:
        unfixed = _before_fixes(family)
        for column in (column for column in family.equations if column.name == name):
            formulas = _mean_and_variance(family, column)
            formulas += formulas if unfixed is family else _mean_and_variance(unfixed, column)
            formulas.append(threshold_formulas(unfixed, {name: 2})[column][0])
            matches, people = family.symbols.find(formulas, Match), []
            for assignment in possible.assignments(formulas, family):
                case = possible.outcomes(matches, assignment, family)
                mean, variance, *before = (_at_zero(family, each.xreplace(case)) for each in formulas)
                people.append(_Person(mean, variance, (before[0], before[1]), frozenset(before[2].free_symbols)))
            yield from sorted(
                dict.fromkeys(people), key=lambda each: sum(len(x.free_symbols) for x in each.before_fixes)
            )


def liability(possible: PossibleFamilies, name: str, binary: bool) -> Liability:
    scaled, taken = list[_Person](), set[Expr]()
    for person in _people(possible, name):
        parameters = person.before_fixes[1].expand().free_symbols  # with `!=`, other levels cancel
        is_unseen = binary or all(each.thresholds.isdisjoint(person.thresholds) for each in scaled)
        has_its_own = is_unseen and taken and parameters and taken.isdisjoint(parameters)
        if person.variance != 0 and (has_its_own or not scaled):
            taken |= parameters
            scaled.append(person)
    variances = [person.variance - 1 for person in scaled]
    if any(each.is_number and abs(each) > _TYPED for each in variances or [S.One]):
        span = possible.families[0].spec.equations[name].span
        raise span.error(f"the liability of {name} must have variance 1, and no free parameter can make it so.")
    if has_intercept(possible, name, paths_may_move=False):
        return Liability((scaled[0].mean, *variances), S.Zero)
    return Liability(tuple(variances), -scaled[0].mean)


def _at_zero(family: Family, expression: Expr) -> Expr:
    """With the covariates at 0; or, where that is undefined, with terms such as `log(age)` at 0."""
    data = family.symbols.find([expression], Datum)
    value = expression.xreplace(dict.fromkeys(data, S.Zero))
    return split(expression, data.keys()).get((), S.Zero) if value.has(S.NaN, S.ComplexInfinity) else value
