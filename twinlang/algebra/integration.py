"""Finds the fewest scores to integrate over, so that the rest of a family is normal.

Take `M = a*Am + e*Em` and `P = g*Am^2 + d*Em*Eu + u*Eu`. With Am and Em held at quadrature nodes, P is linear.
But given Am, the observed M tells Em, so `(M - a*Am)/e` stands in for it and only Am is left. Am then joins the
observed values as one more column, whose value is the node: their joint normal density is the integrand.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import sympy
from sympy import Expr

from twinlang.algebra.atoms import Column, Datum, Score
from twinlang.algebra.factors import Factors
from twinlang.algebra.family import Family
from twinlang.algebra.terms import Monomial, split
from twinlang.errors import ModelError

MAX_DIMENSIONS = 5
_MOST_TRIED = 200


@dataclass(frozen=True)
class LinearForm:
    """Variables that are linear in the scores once every `Datum` is known."""

    variables: Mapping[Column, Expr]
    factors: Factors
    nodes: tuple[Column, ...] = ()
    stand_ins: tuple[Column, ...] = ()


def linear_forms(families: Sequence[Family]) -> list[LinearForm]:
    products = {product for family in families for product in _products(family)}
    if not products:
        return [LinearForm(family.conditional, family.factors) for family in families]
    spec = families[0].spec
    if spec.ordinal:
        raise ModelError(
            "A model cannot have both an ordinal trait and a product of factors, and an ordinal trait that moderates "
            "a path makes such a product. Declare that moderator as a covariate, or drop the product."
        )
    forced = {name for product in products for name, linear in product if not linear}
    optional = [name for name in _candidates(families, products) if name not in forced]
    options: list[list[LinearForm]] = []
    for size in range(len(optional) + 1):
        for extra in islice(combinations(optional, size), _MOST_TRIED):
            held = forced.union(extra)
            if all(sum(name not in held for name, _ in product) <= 1 for product in products):
                forms = [form for family in families if (form := _hold(family, held))]
                options += [forms] if len(forms) == len(families) else []
        if options or size > MAX_DIMENSIONS:
            break
    if not options:
        raise ModelError(
            "The products of factors leave some variable without a factor of its own that enters linearly, so its "
            "density cannot be computed. Give each variable a unique factor that is neither squared nor under exp."
        )
    best = min(options, key=lambda forms: sum(len(form.nodes) for form in forms))
    most = max(len(form.nodes) for form in best)
    if most > MAX_DIMENSIONS:
        raise ModelError(
            f"The products of factors need an integral in {most} dimensions, and the limit is {MAX_DIMENSIONS}. "
            "Drop a product or a member."
        )
    return best


def _candidates(families: Sequence[Family], products: set[frozenset[tuple[str, bool]]]) -> list[str]:
    """The factors in products, and those that share a linear variable with one: holding them lets it stand in."""
    found = {name for product in products for name, _ in product}
    for family in families:
        for expression in filter(family.is_linear, family.conditional.values()):
            names = {score.factor for score in family.symbols.find([expression], Score).values()}
            found |= names if names & found else set()
    return [name for name in families[0].spec.factors if name in found]


def _by_score(family: Family, expression: Expr) -> dict[Monomial, Expr]:
    return split(expression, family.symbols.find([expression], Score).keys())


def _is_product(monomial: Monomial) -> bool:
    return len(monomial) > 1 or any(not atom.is_Symbol for atom in monomial)


def _products(family: Family) -> set[frozenset[tuple[str, bool]]]:
    """For each term that is not linear: its factors, and whether it is linear in each."""
    found = set()
    for expression in family.conditional.values():
        for monomial in filter(_is_product, _by_score(family, expression)):
            parts = [
                (s.factor, atom.is_Symbol) for atom in monomial for s in family.symbols.find([atom], Score).values()
            ]
            names = [name for name, _ in parts]
            found.add(frozenset((name, bare and names.count(name) == 1) for name, bare in parts))
    return found


def _independent_parts(family: Family, score: Score) -> dict[Score, Expr]:
    """A score as a sum of scores that are unrelated between members: a row of the relatedness' Cholesky root."""
    kind = family.spec.factors[score.factor]
    if family.factors.variance(score) != family.factors.variance(Score(score.factor, 0)):
        raise ModelError(f"With products of factors, var({score.factor}) must be the same for every member.")
    rows: list[list[Expr]] = []
    for member in range(score.member + 1):
        row: list[Expr] = []
        for other, above in enumerate(rows):
            left = family.factors.related(kind, member, other) - sum(x * y for x, y in zip(row, above, strict=False))
            row.append(sympy.S.Zero if above[other] == 0 else left / above[other])
        rows.append([*row, sympy.sqrt(1 - sum(x**2 for x in row))])
    return {Score(score.factor, member): weight for member, weight in enumerate(rows[-1]) if weight != 0}


def _hold(family: Family, held: set[str]) -> LinearForm | None:
    """The family with these factors held at nodes, unless that leaves it without a density."""
    symbols = family.symbols
    parts = {
        s: _independent_parts(family, score) for s, score in symbols.find(family.conditional.values(), Score).items()
    }
    free = {s: sympy.Add(*(weight * symbols[part] for part, weight in row.items())) for s, row in parts.items()}
    at_node = {
        symbols[p]: symbols[Datum(p.factor, p.member)] for row in parts.values() for p in row if p.factor in held
    }
    fixed = {s: value.xreplace(at_node) for s, value in free.items()}
    variables = {
        column: sympy.Add(
            *(
                coefficient * sympy.Mul(*monomial).xreplace(fixed if _is_product(monomial) else free)
                for monomial, coefficient in _by_score(family, expression).items()
            )
        )
        for column, expression in family.conditional.items()
    }
    stand_ins = []
    for column, expression in list(variables.items()):
        loadings = {m[0]: value for m, value in _by_score(family, expression).items() if m}
        if loadings and loadings.keys() <= at_node.keys() and family.is_linear(family.conditional[column]):
            elsewhere = [e for c, e in variables.items() if c.name == column.name and c != column]
            pivot = max(loadings, key=lambda score: (not any(e.has(score) for e in elsewhere), score.name))
            rest = (expression - loadings[pivot] * pivot).xreplace({pivot: 0}).xreplace(at_node)
            solution = {at_node.pop(pivot): (symbols[Datum(column.name, column.member)] - rest) / loadings[pivot]}
            variables = {each: value.xreplace(solution) for each, value in variables.items()}
            stand_ins.append(column)
    needed = symbols.find(variables.values(), Datum)
    nodes = {Column(needed[node].name, needed[node].member): score for score, node in at_node.items() if node in needed}
    variables |= nodes
    if not _has_density([{m[0] for m in _by_score(family, value) if m} for value in variables.values()]):
        return None
    unrelated = replace(family.factors, relatedness=dict.fromkeys(family.factors.relatedness, sympy.S.Zero))
    return LinearForm(variables, unrelated, tuple(nodes), tuple(stand_ins))


def _has_density(scores_of: list[set[Expr]]) -> bool:
    """Whether each variable can be given a score of its own."""
    owner: dict[Expr, int] = {}

    def claim(variable: int, tried: set[Expr]) -> bool:
        for score in scores_of[variable] - tried:
            tried.add(score)
            if score not in owner or claim(owner[score], tried):
                owner[score] = variable
                return True
        return False

    return all(claim(variable, set()) for variable in range(len(scores_of)))
