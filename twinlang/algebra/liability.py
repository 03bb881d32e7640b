"""The origin and unit of an ordinal trait's liability: mean 0 and variance 1 where the covariates are 0.

That is imposed on the first group and member. Others are measured against the same thresholds, except that two
categories cannot show a variance: one that has parameters all of its own is then fixed as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr, S

from twinlang.algebra.atoms import Column, Datum
from twinlang.algebra.cases import cases
from twinlang.algebra.family import Family
from twinlang.algebra.intercepts import has_intercept
from twinlang.algebra.moments import Moments
from twinlang.algebra.terms import split


@dataclass(frozen=True)
class Liability:
    constraints: tuple[Expr, ...]
    """Expressions that must be zero."""
    shift: Expr
    """Added to the equation. It takes off the mean where there is no intercept for a constraint to use up."""


def liability(families: Sequence[Family], name: str, binary: bool) -> Liability:
    means, variances, taken = list[Expr](), list[Expr](), set[Expr]()
    for family in families:
        for member in range(len(family.spec.members)):
            moments = Moments(family.symbols, family.factors, [family.solved[Column(name, member)]])
            both = [moments.mean(0).expression(), moments.moment((0, 0)).expression()]
            for case in cases(family.symbols, both):
                mean, variance = (_at_zero(family, each.xreplace(case)) for each in both)
                own = binary and taken and variance.free_symbols and taken.isdisjoint(variance.free_symbols)
                if variance != 0 and (own or not variances):
                    taken |= variance.free_symbols
                    means.append(mean)
                    variances.append(variance - 1)
    if any(each.is_number and abs(each) > 1e-9 for each in variances or [S.One]):
        raise (
            families[0]
            .spec.equations[name]
            .span.error(f"the liability of {name} must have variance 1, and no free parameter can make it so.")
        )
    if has_intercept(families, name, paths_may_move=False):
        return Liability((means[0], *variances), S.Zero)
    return Liability(tuple(variances), -means[0])


def _at_zero(family: Family, expression: Expr) -> Expr:
    """With the covariates at 0; or, where that is undefined, with terms such as `log(age)` at 0."""
    data = family.symbols.find([expression], Datum)
    value = expression.xreplace(dict.fromkeys(data, S.Zero))
    return split(expression, data.keys()).get((), S.Zero) if value.has(S.NaN, S.ComplexInfinity) else value
