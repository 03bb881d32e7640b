"""Formulas for variances and covariances by kind of factor, and the shares and correlations made from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from random import Random

import sympy
from sympy import Expr, S

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.factors import is_inherited
from twinlang.algebra.family import Family
from twinlang.algebra.generations.program import Implied
from twinlang.algebra.moments import Moments, NotPolynomialError
from twinlang.algebra.terms import split
from twinlang.errors import ModelError
from twinlang.language.spec import TRANSMITTED

MIXED = "(products across kinds)"
"""Stands as a kind for the variance that no single kind makes alone."""

COVARIANCE = "covariance"
"""Stands as a kind for twice the covariance of the inherited factors with the parents' terms."""

REMAINDERS = frozenset([MIXED, COVARIANCE])
"""These may be negative, and the other shares may then add up to more than 1."""

Matrix = dict[tuple[int, int], Expr]
_SAME = 1e-13
"""Values that are worked out to 30 digits and then rounded to 16 agree this closely if the formulas are the same."""


def _of_kind(family: Family, expressions: Sequence[Expr], kind: str | None) -> list[Expr]:
    scores = family.symbols.find(expressions, Score)
    others = {s: S.Zero for s, score in scores.items() if kind not in (None, family.spec.factors[score.factor])}
    return [expression.xreplace(others) for expression in expressions]


def covariances(family: Family, expressions: Sequence[Expr], kind: str | None = None) -> Matrix:
    variables, result = _of_kind(family, expressions, kind), {}
    pairs = list(combinations_with_replacement(range(len(variables)), 2))
    try:
        moments = Moments(family.symbols, family.factors, variables)
        values = [moments.moment(pair).expression() for pair in pairs]
    except NotPolynomialError:
        means = [_tilted_mean(family, variable) for variable in variables]
        values = [_tilted_mean(family, variables[i] * variables[j]) - means[i] * means[j] for i, j in pairs]
    for (i, j), value in zip(pairs, values, strict=True):
        result[i, j] = result[j, i] = value
    return result


def _tilted_mean(family: Family, expression: Expr) -> Expr:
    """The mean of polynomials times exp(t'Z), for normal scores Z: exp(t'St / 2) times their mean at Z + St."""
    scores, total = family.symbols.find([expression], Score), S.Zero
    if family.factors.population or not all(family.factors.is_normal(score.factor) for score in scores.values()):
        raise NotPolynomialError
    for monomial, coefficient in split(expression, scores.keys()).items():
        exponent = split(sympy.Add(*(atom.args[0] for atom in monomial if atom.func is sympy.exp)), scores.keys())
        level = exponent.pop((), S.Zero)
        if not all(len(key) == 1 and key[0] in scores for key in exponent):
            raise NotPolynomialError
        shift = {
            symbol: sympy.Add(*(t * family.factors.covariance(score, scores[key[0]]) for key, t in exponent.items()))
            for symbol, score in scores.items()
        }
        moved = sympy.Mul(*(atom + shift.get(atom, 0) for atom in monomial if atom.func is not sympy.exp))
        growth = sympy.exp(level + sympy.Add(*(t * shift[key[0]] for key, t in exponent.items())) / 2)
        total += coefficient * growth * Moments(family.symbols, family.factors, [moved]).mean(0).expression()
    return total


def covariance_of(family: Family, left: Expr, right: Expr, kind: str | None) -> Expr:
    variables = [family.in_scores(each) for each in dict.fromkeys([left, right])]
    return covariances(family, variables, kind)[0, len(variables) - 1]


def same_function(first: Expr, second: Expr) -> bool:
    """Compared at a random point (Schwartz 1980; Zippel 1979), which is far quicker than simplifying."""
    if first == second:
        return True
    random = Random(0)
    names = sorted(first.free_symbols | second.free_symbols, key=lambda symbol: symbol.name)
    size = 0.2 if first.has(Implied) or second.has(Implied) else 1.0  # strong transmission has no equilibrium
    point = {symbol: sympy.Float(size * random.uniform(0.2, 0.8), 30) for symbol in names}
    one, other = complex(first.xreplace(point)), complex(second.xreplace(point))
    return abs(one - other) <= _SAME * (abs(one) + abs(other))


@dataclass(frozen=True)
class Decomposition:
    """One member's variables, in one group, by kind of factor."""

    variances: Mapping[str, Mapping[str, Expr]]
    totals: Mapping[str, Expr]
    given: Mapping[str, tuple[Column, ...]]
    """The modelled moderators that a variable's variances are conditional on."""
    covariances: Mapping[tuple[str, str, str], Expr]
    """By kind and pair of variables, where both have variance of that kind."""


def decompose(family: Family, member: int) -> Decomposition:
    """Leaves out a variable whose variance has no formula."""
    spec = family.spec
    kinds = list(dict.fromkeys(spec.factors.values()))
    columns = [Column(name, member) for name in spec.observed]
    linear = [c for c in columns if not family.moderators(c) and family.is_linear(family.solved[c])]
    by_kind = {kind: covariances(family, [family.solved[column] for column in linear], kind) for kind in kinds}
    variances, totals, given = {}, {}, {}
    for column in columns:
        moderators = family.moderators(column)
        if column in linear:
            parts = {kind: by_kind[kind][linear.index(column), linear.index(column)] for kind in kinds}
            total = sympy.Add(*parts.values())
            if spec.parental:
                parts[COVARIANCE] = S.Zero
                if parts[TRANSMITTED] != 0 and any(is_inherited(spec, kind) for kind in kinds if parts[kind] != 0):
                    total = covariances(family, [family.solved[column]])[0, 0]
                    parts[COVARIANCE] = total - sympy.Add(*parts.values())
        elif moderators and all(family.is_linear(family.conditional[each]) for each in (column, *moderators)):
            parts, given[column.name] = _given_moderators(family, column, moderators, kinds), tuple(moderators)
            total = sympy.Add(*parts.values())
        else:
            try:
                parts = {kind: covariances(family, [family.solved[column]], kind)[0, 0] for kind in kinds}
                total = covariances(family, [family.solved[column]])[0, 0]
            except ModelError:
                continue
            if not same_function(total, sympy.Add(*parts.values())):
                parts[MIXED] = total - sympy.Add(*parts.values())
        if total != 0:
            variances[column.name], totals[column.name] = parts, total
    between = {
        (kind, linear[i].name, linear[j].name): matrix[i, j]
        for kind, matrix in by_kind.items()
        for i, j in combinations(range(len(linear)), 2)
        if matrix[i, i] != 0 and matrix[j, j] != 0
    }
    return Decomposition(variances, totals, given, between)


def _given_moderators(family: Family, column: Column, moderators: list[Column], kinds: list[str]) -> dict[str, Expr]:
    """The variance of a variable given its moderators, by kind.

    Knowing M says something about M's own factors, so the squared paths add up to too much. What is left to vary is
    the residual from the regression on M. It is a sum of one independent part for each kind, so the parts' variances
    are never negative, add up to the conditional variance, and do not depend on how the model is written.
    """
    variables = [family.conditional[each] for each in (*moderators, column)]
    by_kind = {kind: covariances(family, variables, kind) for kind in kinds}
    last = len(moderators)
    total = sympy.Matrix(last + 1, last + 1, lambda i, j: sympy.Add(*(each[i, j] for each in by_kind.values())))
    slopes = total[:last, :last].LUsolve(total[:last, last], iszerofunc=lambda entry: entry == 0)
    weights = [*(-slopes), 1]
    return {
        kind: sympy.Add(*(weights[i] * weights[j] * value for (i, j), value in matrix.items()))
        for kind, matrix in by_kind.items()
    }
