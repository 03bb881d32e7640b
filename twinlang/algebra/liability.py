"""The origin and unit of an ordinal trait's liability: mean 0 and variance 1 where the covariates are 0.

That is imposed on the first group and member. Others are measured against the same thresholds, except that two
categories cannot show a variance: one that has parameters all of its own is then fixed as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from sympy import Expr, Float, S

from twinlang.algebra.atoms import Column, Datum, Param, Score
from twinlang.algebra.cases import cases
from twinlang.algebra.family import Family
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
    if _has_intercept(families, name):
        return Liability((means[0], *variances), S.Zero)
    return Liability(tuple(variances), -means[0])


def _at_zero(family: Family, expression: Expr) -> Expr:
    """With the covariates at 0; or, where that is undefined, with terms such as `log(age)` at 0."""
    data = family.symbols.find([expression], Datum)
    value = expression.xreplace(dict.fromkeys(data, S.Zero))
    return split(expression, data.keys()).get((), S.Zero) if value.has(S.NaN, S.ComplexInfinity) else value


def _has_intercept(families: Sequence[Family], name: str) -> bool:
    """Whether some change of the parameters adds a constant to this variable's equation, and does nothing else."""
    symbols, random = families[0].symbols, Random(0)
    equations = [(column.name == name, value) for family in families for column, value in family.equations.items()]
    own = [value for is_own, value in equations if is_own]
    no_scores = dict.fromkeys(symbols.find(own, Score), S.Zero)
    candidates = list(symbols.find([value.xreplace(no_scores) for value in own], Param))
    point = {s: Float(random.uniform(0.2, 0.6)) for s in symbols.find([value for _, value in equations], Param)}
    rows, wanted = [], []
    for is_own, value in dict.fromkeys(equations) if candidates else ():
        slopes = [value.diff(candidate).xreplace(point) for candidate in candidates]
        for case in (case for case in cases(symbols, [value]) if value.xreplace(case) != 0):
            for _ in range(len(candidates) + 1):
                data = {s: Float(random.uniform(0.2, 0.9)) for s in symbols.find(slopes, Datum, Column, Score)}
                rows.append([complex(slope.xreplace(case | data)).real for slope in slopes])
                wanted.append(float(is_own))
    return bool(rows) and np.allclose(np.array(rows) @ np.linalg.lstsq(rows, wanted, rcond=1e-10)[0], wanted)
