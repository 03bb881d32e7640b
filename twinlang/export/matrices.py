"""One group's equations as matrices.

With y a family's values, member by member, and f the scores of one kind of factor, the equations say

    y = intercepts + effects y + (the sum over kinds of) paths f

The script gets these matrices as the model writes them, and OpenMx multiplies them out. So it checks twinlang's algebra
as well as its likelihood.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from sympy import Expr, Matrix, S

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.factors import Factors
from twinlang.algebra.family import Family
from twinlang.algebra.terms import Terms, split

AT_EQUILIBRIUM = "at equilibrium"
"""Stands as a kind for the factors that assortment and transmission join. Each person's sum of them is one score."""


@dataclass(frozen=True)
class KindMatrices:
    kind: str
    factors: tuple[str, ...]
    paths: Matrix
    """One person's variables by factors, if all members have the same. Otherwise the family's values by scores."""
    is_for_one_person: bool
    covariances: Matrix
    """Of one person's factors if there is a `relatedness`, and otherwise of the family's scores."""
    relatedness: Matrix | None


@dataclass(frozen=True)
class GroupMatrices:
    columns: tuple[Column, ...]
    intercepts: Matrix
    effects: Matrix | None
    """Of the values on each other, where there are any."""
    shifts: Matrix | None
    """Added to the means after the effects: free means, or what centres a liability."""
    kinds: tuple[KindMatrices, ...]


def group_matrices(family: Family, shifts: Mapping[Column, Expr]) -> GroupMatrices:
    """The model must be linear in its factors, once its moderators are held."""
    spec, symbols, factors = family.spec, family.symbols, family.factors
    columns = tuple(Column(name, member) for member in range(len(spec.members)) for name in spec.observed)
    equations = [family.with_moderators_held(column) for column in columns]
    if factors.population:
        equations, factors = factors.population.condense(symbols, equations)
    scores = symbols.find(equations, Score)
    rows = [split(equation, scores.keys() | {symbols[column] for column in columns}) for equation in equations]
    assert all(len(term) < 2 and all(atom.is_Symbol for atom in term) for row in rows for term in row)

    by_kind: dict[str, list[str]] = {}
    used = dict.fromkeys(score.factor for score in scores.values())
    for factor in (name for name in dict.fromkeys([*spec.factors, *used]) if name in used):
        by_kind.setdefault(spec.factors.get(factor, AT_EQUILIBRIUM), []).append(factor)
    kinds = tuple(_kind_matrices(kind, names, rows, factors) for kind, names in by_kind.items())

    intercepts = Matrix([[row.get((), S.Zero) for row in rows]])
    effects = Matrix([[row.get((symbols[column],), S.Zero) for column in columns] for row in rows])
    added = Matrix([[shifts.get(column, S.Zero) for column in columns]])
    if not effects.values():
        return GroupMatrices(columns, intercepts + added, None, None, kinds)
    return GroupMatrices(columns, intercepts, effects, added if added.values() else None, kinds)


def _kind_matrices(kind: str, names: Sequence[str], rows: Sequence[Terms], factors: Factors) -> KindMatrices:
    spec, symbols = factors.spec, factors.symbols
    members = range(len(spec.members))
    scores = [Score(name, member) for member in members for name in names]
    paths = Matrix([[row.get((symbols[score],), S.Zero) for score in scores] for row in rows])
    if kind == AT_EQUILIBRIUM:
        present = [at for at in range(len(scores)) if paths.col(at).values()]
        scores, paths = [scores[at] for at in present], paths[:, present]
    covariances = Matrix([[factors.covariance(one, other) for other in scores] for one in scores])
    if kind != AT_EQUILIBRIUM:
        within = Matrix([[factors.before_relatedness(one, other) for other in scores] for one in scores])
        own = within[: len(names), : len(names)]
        if within == Matrix([[own] * len(members)] * len(members)):
            relatedness = Matrix(
                len(members), len(members), [factors.related(kind, *p) for p in product(members, members)]
            )
            own_paths = paths[: len(spec.observed), : len(names)]
            is_shared = paths == Matrix.diag(*[own_paths] * len(members))
            return KindMatrices(kind, tuple(names), own_paths if is_shared else paths, is_shared, own, relatedness)
    return KindMatrices(kind, tuple(names), paths, False, covariances, None)
