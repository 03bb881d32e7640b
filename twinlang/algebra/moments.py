"""Expected moments of any order, by one rule.

Each variable is a polynomial in factor scores. The expectation of a product of scores is a sum over the ways of
dividing them into sets, each set giving its joint cumulant (Leonov and Shiryaev 1959). For `P = a*A + c*C` with a
skewed C,

    E[P1 P1 P2] = a^3 k(A1, A1, A2) + ... + c^3 k(C1, C1, C2) = c^3 skew(C).

The arithmetic runs in a polynomial ring. Its generators are *paths*, the coefficients as the equations give them
(`a`, or `a + alpha*mean(M)`), and *terms*, which hold the data (`M1 - mean(M)`, or `exp(epsilon*M1)`).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, combinations_with_replacement
from operator import xor
from typing import Any, TypeAlias

from sympy import QQ, Add, Expr, Mul, Rational, Symbol

from twinlang.algebra.atoms import Centre, Datum, Match, Score
from twinlang.algebra.factors import Factors
from twinlang.algebra.sparse_polynomials import SparsePolynomial
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import MAX_DEGREE, Monomial, Terms, order_key, roots_in, split
from twinlang.errors import ModelError
from twinlang.language.pedigree import MEASURE_COVARIATES

MAX_PRODUCTS = 1_000_000

Polynomial: TypeAlias = frozenset[tuple[Monomial, Rational]]
"""A sum of products of paths."""

_Product: TypeAlias = tuple[int, ...]
_Variable: TypeAlias = dict[_Product, SparsePolynomial]

_ONE = SparsePolynomial({(): QQ.one})


class NotPolynomialError(ModelError):
    def __init__(self) -> None:
        super().__init__(
            "These moments have no formula, because a factor lies under exp, log, sqrt or a division. Such a model can "
            "be fitted by maximum likelihood; var, cov and corr allow for exp of a sum of normal factors."
        )


@dataclass(frozen=True)
class Expectation:
    """A moment: for each product of terms, a polynomial in the paths."""

    coefficients: dict[Monomial, Polynomial]

    def expression(self, written: Callable[[Expr], Expr] = lambda each: each) -> Expr:
        """`written` replaces each path and term, which is quicker than replacing them in the whole."""
        products = ((number, *paths, *terms) for terms, each in self.coefficients.items() for paths, number in each)
        return Add(*(Mul(number, *map(written, factors)) for number, *factors in products))


class Moments:
    """The moments of `variables`, given the data. `centred` expands around the data's means."""

    def __init__(self, symbols: Symbols, factors: Factors, variables: Sequence[Expr], centred: bool = False) -> None:
        if factors.population:
            variables, factors = factors.population.condense(symbols, variables)
        self._symbols, self._factors, self._centred = symbols, factors, centred
        scores = symbols.find(variables, Score)
        self._scores = list(scores.values())
        place = {symbol: index for index, symbol in enumerate(scores)}
        by_score = [split(variable, scores.keys()) for variable in variables]
        if any(atom not in place for terms in by_score for monomial in terms for atom in monomial):
            raise NotPolynomialError
        self._partners = self._find_partners()
        self._bits = self._find_bits()
        needed = [coefficient for terms in by_score for coefficient in terms.values()]
        self._make_ring(dict.fromkeys([*needed, *self._known_cumulants()]))
        self._variables = [
            {tuple(sorted(place[s] for s in monomial)): self._elements[value] for monomial, value in terms.items()}
            for terms in by_score
        ]
        self._products: dict[tuple[int, ...], _Variable] = {}
        self._expected: dict[_Product, SparsePolynomial] = {(): _ONE}

    def mean(self, index: int) -> Expectation:
        return self._export(self._pair(self._variables[index], {(): _ONE}))

    def moment(self, indices: Sequence[int]) -> Expectation:
        """The mean for one index; the central moment for more."""
        if len(indices) == 1:
            return self.mean(indices[0])
        half = (len(indices) + 1) // 2
        return self._export(self._pair(self._product(tuple(indices[:half])), self._product(tuple(indices[half:]))))

    def _find_partners(self) -> list[dict[int, Expr]]:
        """For each score, those that it covaries with."""
        partners: list[dict[int, Expr]] = [{} for _ in self._scores]
        for (i, one), (j, other) in combinations_with_replacement(enumerate(self._scores), 2):
            linked = self._factors.may_covary(one.factor, other.factor)
            if linked and (value := self._factors.covariance(one, other)) != 0:
                partners[i][j] = partners[j][i] = value
        return partners

    def _known_cumulants(self) -> Iterable[Expr]:
        for partners in self._partners:
            yield from partners.values()
        for factor in dict.fromkeys(s.factor for s in self._scores if not self._factors.is_normal(s.factor)):
            own = [score for score in self._scores if score.factor == factor]
            for scores in (*combinations_with_replacement(own, 3), *combinations_with_replacement(own, 4)):
                try:
                    yield self._factors.cumulant(scores)
                except ModelError:
                    continue  # an error only if a moment turns out to need it

    def _make_ring(self, expressions: Iterable[Expr]) -> None:
        data: dict[Symbol, Any] = self._symbols.find(expressions, Datum, Match)
        uncentred = {*self._factors.spec.factors, *MEASURE_COVARIATES}  # for these, 0 is no far origin
        centres = {
            symbol: self._symbols[Centre(datum.name)]
            for symbol, datum in data.items()
            if self._centred and isinstance(datum, Datum) and datum.name not in uncentred
        }
        parts: dict[Expr, Terms] = {each: split(each, data.keys(), centres) for each in expressions}
        terms = {atom for part in parts.values() for monomial in part for atom in monomial}
        paths = {value.as_coeff_Mul(rational=True)[1] for part in parts.values() for value in part.values()} - {1}
        self._generators = [*sorted(terms, key=order_key), *sorted(paths, key=order_key)]
        self._term_count, self._has_roots = len(terms), any(map(roots_in, paths))
        numbers = {generator: index for index, generator in enumerate(self._generators)}
        self._elements = {expression: SparsePolynomial() for expression in parts}
        for expression, part in parts.items():
            for monomial, value in part.items():
                number, path = value.as_coeff_Mul(rational=True)
                atoms = tuple(numbers[atom] for atom in (monomial if path == 1 else (*monomial, path)))
                self._elements[expression].add_product(SparsePolynomial({atoms: QQ.convert(number)}), _ONE)

    def _product(self, indices: tuple[int, ...]) -> _Variable:
        """The product of these variables' deviations from their means."""
        if indices not in self._products:
            result: _Variable = defaultdict(SparsePolynomial)
            if len(indices) == 1:
                result.update((scores, value) for scores, value in self._variables[indices[0]].items() if scores)
                result[()] = -self._pair(result, {(): _ONE})
            else:
                left, right = self._product(indices[:-1]), self._product(indices[-1:])
                _check_work(left, right)
                for these, one in left.items():
                    for those, other in right.items():
                        result[tuple(sorted(these + those))].add_product(one, other)
            self._products[indices] = {scores: value for scores, value in result.items() if value}
        return self._products[indices]

    def _pair(self, left: _Variable, right: _Variable) -> SparsePolynomial:
        """The expectation of the product of two polynomials in the scores."""
        _check_work(left, right)
        total, by_parity = SparsePolynomial(), defaultdict(list)
        for those in right:
            by_parity[self._parity(those)].append(those)
        for these, one in left.items():
            for those in by_parity[self._parity(these)]:
                if expected := self._expect(tuple(sorted(these + those))):
                    total.add_product(one * expected, right[those])
        return total

    def _parity(self, scores: _Product) -> int:
        """Normal scores are expected in pairs, so a product has no expectation unless this is 0. Few have one."""
        return reduce(xor, map(self._bits.__getitem__, scores), 0)

    def _find_bits(self) -> dict[int, int]:
        """One bit for each set of normal scores that covary only among themselves, and none for any other score."""
        bits: dict[int, int] = {}
        for first in (score for score in range(len(self._scores)) if score not in bits):
            linked = [first]
            for score in linked:
                linked += [partner for partner in self._partners[score] if partner not in linked]
            is_normal = all(self._factors.is_normal(self._scores[score].factor) for score in linked)
            bits |= dict.fromkeys(linked, is_normal << first)
        return bits

    def _expect(self, scores: _Product) -> SparsePolynomial:
        """The first score goes in a set with each choice of the others; the rest is the same problem, smaller."""
        if scores not in self._expected:
            first, rest = scores[0], scores[1:]
            linked = [at for at, score in enumerate(rest) if score in self._partners[first]]
            normal = all(self._factors.is_normal(self._scores[s].factor) for s in (first, *(rest[at] for at in linked)))
            total = SparsePolynomial()
            for size in range(1, min(len(linked), 1 if normal else len(linked)) + 1):
                for chosen in combinations(linked, size):
                    others = self._expect(tuple(score for at, score in enumerate(rest) if at not in chosen))
                    if others and (cumulant := self._cumulant(first, [rest[at] for at in chosen])) != 0:
                        total.add_product(self._elements[cumulant], others)
            self._expected[scores] = total
        return self._expected[scores]

    def _cumulant(self, first: int, others: list[int]) -> Expr:
        if len(others) == 1:
            return self._partners[first][others[0]]
        return self._factors.cumulant([self._scores[index] for index in (first, *others)])

    def _export(self, element: SparsePolynomial) -> Expectation:
        parts: dict[Monomial, dict[Monomial, Rational]] = defaultdict(dict)
        for used, number in element.items():
            terms = tuple(self._generators[index] for index in used if index < self._term_count)
            paths = tuple(self._generators[index] for index in used[len(terms) :])
            if self._has_roots:  # sqrt(v) * sqrt(v) must become v, whose derivative exists at 0
                paths = (Mul(*paths),) if paths else ()
            parts[terms][paths] = parts[terms].get(paths, 0) + QQ.to_sympy(number)
        return Expectation({terms: frozenset(polynomial.items()) for terms, polynomial in parts.items()})


def _check_work(left: _Variable, right: _Variable) -> None:
    degree = max(map(len, left), default=0) + max(map(len, right), default=0)
    if len(left) * len(right) > MAX_PRODUCTS or degree > MAX_DEGREE:
        raise ModelError(
            f"A moment of this model needs more than {MAX_PRODUCTS:,} products, or a product of more than "
            f"{MAX_DEGREE} scores. List lower moments, or use fewer products of factors."
        )
