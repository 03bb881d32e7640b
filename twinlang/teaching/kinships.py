"""What `explain` adds for a pedigree: the equations of the equilibrium, and each kind of relative's covariance."""

from __future__ import annotations

from cmath import isclose
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random

from sympy import Expr, Float

from twinlang.algebra.family import Family
from twinlang.algebra.generations.program import Implied
from twinlang.teaching.expectations import Moment, readable


@dataclass(frozen=True)
class Relationship:
    """Pairs of values that have one covariance."""

    moments: tuple[Moment, ...]
    covariance: Expr


def relationships(moments: Mapping[Moment, Expr]) -> list[Relationship]:
    """Tracing gives one covariance in several forms, so they are compared at a random point with weak transmission."""
    covariances = {moment: value for moment, value in moments.items() if len(moment) == 2}
    formulas, random = list(dict.fromkeys(covariances.values())), Random(0)
    symbols = sorted({symbol for formula in formulas for symbol in formula.free_symbols}, key=str)
    point = {symbol: Float(random.uniform(0.1, 0.2)) for symbol in symbols}
    values = {formula: complex(formula.xreplace(point)) for formula in formulas}
    sharing = defaultdict(list)
    for moment, formula in covariances.items():
        equal = (
            other for other in formulas if other == formula or isclose(values[other], values[formula], rel_tol=1e-13)
        )
        sharing[next(equal)].append(moment)
    return [Relationship(tuple(each), formula) for formula, each in sharing.items()]


def definitions(family: Family, shown: Iterable[Expr]) -> dict[Implied, Expr]:
    """The equilibrium's equations, and then those of any other name in the formulas that are `shown`. All readable."""
    if not family.factors.population:
        return {}
    equilibrium = family.factors.population.equilibrium
    unknowns = [
        readable(family, equilibrium.program.export(each)) for each in dict.fromkeys(equilibrium.unknowns.values())
    ]
    found: dict[str, tuple[Implied, Expr]] = {}
    waiting = [*unknowns, *_names_in(shown)]
    for quantity in waiting:  # the list grows
        if isinstance(quantity, Implied) and quantity.label not in found:
            definition = quantity.opened
            if isinstance(definition, Implied) and definition.label == quantity.label:
                definition = definition.opened  # var(A) is var(A) in the next generation
            written = family.symbols.renamed(definition, 1)
            found[quantity.label] = quantity, written
            waiting += _names_in([written])
    return dict(found.values())


def _names_in(expressions: Iterable[Expr]) -> list[Implied]:
    found = {quantity for each in expressions for quantity in each.atoms(Implied)}
    return sorted(found, key=lambda quantity: str(quantity.args[0]))
