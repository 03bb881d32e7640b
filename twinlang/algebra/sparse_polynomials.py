"""Polynomials in numbered generators, with exact coefficients.

SymPy's rings give every monomial an exponent for every generator. A Cholesky model of 32 traits has 1,584 generators
and no more than two in a monomial, so here a monomial lists only those that it has.
"""

from __future__ import annotations

from typing import Any


class SparsePolynomial(dict[tuple[int, ...], Any]):
    """A monomial is its generators' numbers, in order and with repeats. No coefficient is zero."""

    def add_product(self, one: SparsePolynomial, other: SparsePolynomial) -> None:
        """In place, so that a long sum is not copied for each of its parts."""
        for these, first in one.items():
            for those, second in other.items():
                monomial = tuple(sorted(these + those))
                self[monomial] = self[monomial] + first * second if monomial in self else first * second
                if not self[monomial]:
                    del self[monomial]

    def __mul__(self, other: SparsePolynomial) -> SparsePolynomial:
        product = SparsePolynomial()
        product.add_product(self, other)
        return product

    def __neg__(self) -> SparsePolynomial:
        return SparsePolynomial({monomial: -number for monomial, number in self.items()})
