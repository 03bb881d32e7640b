"""Whether a model keeps its variances non-negative, so that its shares lie in [0, 1] and its correlations in [-1,
1]."""

from __future__ import annotations

from sympy import Expr, exp

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.terms import roots_in


def is_always_proper(model: Compiled) -> bool:
    """Whether every factor variance and correlation is possible for all parameter values, as far as bounds show."""
    structure = model.structure

    def bounds(value: Expr) -> tuple[float, float]:
        if value not in model.theta:
            return -float("inf"), float("inf")
        return model.lower[model.theta.index(value)], model.upper[model.theta.index(value)]

    def is_variance(value: Expr) -> bool:
        return value.is_number or value.func is exp or bounds(value)[0] >= 0

    def is_possible(names: frozenset[str], value: Expr) -> bool:
        if len(names) == 1:
            return is_variance(value)
        return value.is_number or (model.spec.covariances[names].standardised and max(map(abs, bounds(value))) <= 1)

    paths = [path for each in structure.loadings.values() for path in each.values()]
    return all(is_variance(base) for path in paths for base in roots_in(path)) and all(
        is_possible(names, value.xreplace(case))
        for family in structure.families
        for (names, _), value in family.factors.within.items()
        for case in structure.possible.cases([value], family)
    )
