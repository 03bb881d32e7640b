"""What the data still determine when they do not determine the parameters, as simple formulas.

Candidates come from the model's own coefficients: treat each product of parameters as a variable, and row-reduce. For
ACDE that turns the variance and the two covariances into a^2 + 3*d^2/2, c^2 - d^2/2 and e^2. A candidate is kept if it
is flat in every blind direction and adds to the rank of those kept before it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy
from sympy import QQ, Expr, Symbol
from sympy.polys.matrices import DomainMatrix

from twinlang.algebra.atoms import Datum, Match, Score
from twinlang.algebra.layouts import LikelihoodLayout, statistics_of
from twinlang.algebra.moments import Expectation, Moments
from twinlang.algebra.terms import expanded_size, order_key, split
from twinlang.errors import ModelError
from twinlang.teaching.conditioning import moderated_columns
from twinlang.teaching.equations import slot_formulas
from twinlang.teaching.expectations import over_one_denominator, polynomial_columns
from twinlang.teaching.surface import Surface, independent

_MOST_EXPANDED = 3_000
_MOST_TERMS = 12_000
_FEW_COLUMNS = 4


def estimable(surface: Surface) -> list[Expr]:
    """As many independent formulas as the rank, or fewer if the candidates run out."""
    model, rank = surface.model, surface.verdict.rank
    if not surface.points:
        return []
    loose = {model.theta[index] for index in surface.loose}
    kept = _chosen(surface, [_as_seen(surface, symbol) for symbol in model.theta if symbol not in loose])
    pools = _pools(surface)
    while len(kept) < rank and (pool := next(pools, None)) is not None:
        candidates = dict.fromkeys(_essence(each, loose) for each in (*_reduced(pool, loose), *pool))
        simplest = sorted((each for each in candidates if each.free_symbols), key=expanded_size)
        kept = _chosen(surface, [*kept, *simplest])
    return [over_one_denominator(each) for each in kept]


def _chosen(surface: Surface, candidates: Sequence[Expr]) -> list[Expr]:
    if not candidates:
        return []
    gradients = surface.gradients(candidates)
    rows = gradients[0] @ surface.tangent(surface.points[0][0])
    seen = [index for index, is_seen in enumerate(surface.sees(gradients)) if is_seen]
    return [candidates[index] for index in independent(rows, seen, 10 * surface.tolerance)]


def _as_seen(surface: Surface, symbol: Symbol) -> Expr:
    """A path whose sign nothing shows is given as its square."""
    model = surface.model
    index = model.theta.index(symbol)
    if any(index in flips for flips in model.sign_symmetries):
        return symbol**2
    paths = (value for part, value in model.elements.with_formulas() if part.role == "loading")
    return symbol**2 if model.lower[index] == 0 and symbol in paths else symbol


def _pools(surface: Surface) -> Iterator[list[Expr]]:
    """The moments or the likelihood's coefficients; the solved equations' coefficients; then the overall moments."""
    model, structure = surface.model, surface.model.structure
    coefficients = model.layout.coefficients
    slots = model.layout.listed_slots.tolist() if model.layout.is_moment_list else range(coefficients.size)
    if len(coefficients.values.exact) <= _MOST_TERMS:
        pool = list(slot_formulas(model, coefficients, slots).values())
        yield pool + (_solved_coefficients(surface) if moderated_columns(structure.families[0]) else [])
    yield _solved_coefficients(surface) + list(structure.derived.values())
    if isinstance(model.layout, LikelihoodLayout) and len(structure.families[0].solved) <= _FEW_COLUMNS:
        yield list(_overall_moments(surface))


def _solved_coefficients(surface: Surface) -> list[Expr]:
    structure = surface.model.structure
    values = [value for family in structure.families for value in family.solved.values()]
    random = structure.symbols.find(values, Score, Datum, Match).keys()
    return list(dict.fromkeys(each for value in values for each in split(value, random).values()))


def _overall_moments(surface: Surface) -> Iterator[Expr]:
    for family in surface.model.structure.families:
        columns = polynomial_columns(family)
        moments = Moments(family.symbols, family.factors, [family.solved[column] for column in columns])
        for indices in statistics_of(len(columns), (1, 2)):
            try:
                parts = moments.moment(indices).coefficients.values()
            except ModelError:
                continue
            yield from (Expectation({(): part}).expression() for part in parts)


def _reduced(pool: Sequence[Expr], loose: set[Symbol]) -> list[Expr]:
    """The row-reduced sums, without the terms that are determined anyway."""
    if sum(map(expanded_size, pool)) <= _MOST_EXPANDED:
        pool = [sympy.expand(each) if each.is_polynomial() else each for each in pool]
    parts = [[term.as_coeff_Mul(rational=True) for term in sympy.Add.make_args(each)] for each in pool]
    products = {product for row in parts for _, product in row if not product.free_symbols.isdisjoint(loose)}
    order = sorted(products, key=lambda p: (max(s.name for s in p.free_symbols & loose), order_key(p)))
    place = {product: index for index, product in enumerate(order)}
    rows = [entries for row in parts if (entries := {place[p]: QQ(n.p, n.q) for n, p in row if p in place})]
    reduced, _ = DomainMatrix(dict(enumerate(rows)), (len(rows), len(order)), QQ).rref()
    return [
        sympy.Add(*(QQ.to_sympy(number) * order[index] for index, number in row.items()))
        for _, row in sorted(reduced.to_dod().items())
    ]


def _essence(formula: Expr, loose: set[Symbol]) -> Expr:
    """Without the terms and the common factors that hold only determined parameters."""
    terms = [term for term in sympy.Add.make_args(formula) if not term.free_symbols.isdisjoint(loose)]
    if not terms:
        return sympy.S.Zero
    common = set.intersection(*(set(term.free_symbols) for term in terms)) - loose
    for symbol in common:
        lowest = min(term.as_powers_dict().get(symbol, 0) for term in terms) if formula.is_polynomial() else 0
        terms = [term / symbol**lowest for term in terms]
    plainest = min(terms, key=lambda term: sorted((len(term.free_symbols), s.name) for s in term.free_symbols))
    return sympy.Add(*(term / plainest.as_coeff_Mul()[0] for term in terms))
