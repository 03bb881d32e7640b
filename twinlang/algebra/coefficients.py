"""The numbers that an objective depends on, as polynomials in the paths, with exact derivatives.

Paths are lambdified. The polynomials, thousands of terms in a large model, become index tables: a few array
operations evaluate them all, in floating point or modulo a prime.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sympy import Expr, Rational, Symbol

from twinlang.algebra.functions import Inputs, Smooth
from twinlang.algebra.moments import Polynomial
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import order_key
from twinlang.arrays import Floats, Ints

_Entry = tuple[tuple[int, ...], tuple[int, ...], Rational]
"""Where a product goes, which paths it multiplies, and by what number."""


@dataclass(frozen=True)
class ProductTable:
    places: Ints
    """One row for each axis of the result."""
    paths: Ints
    """One row for each factor of the longest product. Shorter ones are padded with -1, which points at a 1."""
    exact: list[Rational]
    numbers: Floats

    @classmethod
    def of(cls, entries: Sequence[_Entry], axes: int) -> ProductTable:
        degree = max((len(paths) for _, paths, _ in entries), default=0)
        places = np.array([place for place, _, _ in entries], dtype=int).reshape(len(entries), axes)
        padded = [paths + (-1,) * (degree - len(paths)) for _, paths, _ in entries]
        exact = [number for _, _, number in entries]
        paths = np.array(padded, dtype=int).reshape(len(entries), degree)
        return cls(places.T.copy(), paths.T.copy(), exact, np.array([n.p / n.q for n in exact]))

    def products(self, paths: Floats) -> Floats:
        return self.numbers * np.multiply.reduce(paths[self.paths])


def _differentiate(entries: Sequence[_Entry]) -> list[_Entry]:
    return [
        ((*place, path), paths[: paths.index(path)] + paths[paths.index(path) + 1 :], number * paths.count(path))
        for place, paths, number in entries
        for path in dict.fromkeys(paths)
    ]


class Slots:
    """Numbers the distinct polynomials. Slot 0 is always zero."""

    def __init__(self) -> None:
        self.polynomials: dict[Polynomial, int] = {frozenset(): 0}

    def __call__(self, polynomial: Polynomial) -> int:
        return self.polynomials.setdefault(polynomial, len(self.polynomials))

    def path(self, path: Expr) -> int:
        return self(frozenset([((path,), Rational(1))]))


class Coefficients:
    def __init__(self, slots: Slots, parameters: Sequence[Symbol], symbols: Symbols) -> None:
        paths = sorted({p for polynomial in slots.polynomials for paths, _ in polynomial for p in paths}, key=order_key)
        index = {path: at for at, path in enumerate(paths)}
        self.size = len(slots.polynomials)
        self.paths = Smooth(paths, parameters, symbols)
        self._entries: list[_Entry] = sorted(
            ((slot,), tuple(index[path] for path in product), number)
            for polynomial, slot in slots.polynomials.items()
            for product, number in polynomial
        )
        self.values = ProductTable.of(self._entries, 1)

    @cached_property
    def slopes(self) -> ProductTable:
        return ProductTable.of(_differentiate(self._entries), 2)

    @cached_property
    def second_derivatives(self) -> ProductTable:
        return ProductTable.of(_differentiate(_differentiate(self._entries)), 3)

    def paths_and_values(self, theta: Floats, centres: Inputs) -> tuple[Floats, Floats]:
        """The paths, followed by the 1 that pads short products; and the coefficients."""
        paths = np.concatenate([self.paths(theta, centres), [1.0]])
        return paths, np.bincount(self.values.places[0], self.values.products(paths), self.size)

    def at(self, theta: Floats, centres: Inputs, basis: Floats) -> Expansion:
        paths, values = self.paths_and_values(theta, centres)
        count, slopes = len(paths) - 1, self.slopes
        by_path = np.bincount(slopes.places[0] * count + slopes.places[1], slopes.products(paths), self.size * count)
        by_path = by_path.reshape(self.size, count)
        path_jacobian = self.paths.jacobian(theta, centres) @ basis
        return Expansion(values, by_path @ path_jacobian, self, theta, centres, basis, paths, by_path, path_jacobian)


@dataclass(slots=True)
class Expansion:
    """The coefficients around one point. Derivatives are along the columns of the basis."""

    values: Floats
    jacobian: Floats
    _source: Coefficients
    _theta: Floats
    _centres: Inputs
    _basis: Floats
    _paths: Floats
    _by_path: Floats
    _path_jacobian: Floats

    def values_at(self, theta: Floats) -> Floats:
        """The coefficients at another point."""
        return self._source.paths_and_values(theta, self._centres)[1]

    def weighted_hessian(self, weights: Floats) -> Floats:
        """The weighted sum of the coefficients' Hessians. It is all the curvature left where a path is zero."""
        table, count = self._source.second_derivatives, len(self._paths) - 1
        slot, first, second = table.places
        by_path = np.bincount(first * count + second, weights[slot] * table.products(self._paths), count * count)
        result = self._path_jacobian.T @ by_path.reshape(count, count) @ self._path_jacobian
        return result + self._source.paths.weighted_hessian(
            self._theta, self._centres, weights @ self._by_path, self._basis
        )
