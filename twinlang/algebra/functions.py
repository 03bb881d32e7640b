"""Numeric functions made from SymPy expressions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from twinlang.algebra.atoms import Centre, Datum, Input, Match
from twinlang.algebra.complex_steps import gradient_and_hessian
from twinlang.algebra.generations.program import Implied, compiled
from twinlang.algebra.lambdas import COMPLEX_STEP
from twinlang.algebra.symbols import Symbols
from twinlang.arrays import Floats

Inputs = Mapping[Input, Any]


class Formulas:
    """Expressions in parameters and data, evaluated on arrays that broadcast against each other."""

    def __init__(
        self, expressions: Sequence[Expr], parameters: Sequence[Symbol], symbols: Symbols, cse: bool = False
    ) -> None:
        self.expressions, self._cse = list(expressions), cse
        present = {symbol for each in expressions for symbol in each.free_symbols}
        self.involved = [index for index, symbol in enumerate(parameters) if symbol in present]
        """The parameters that occur."""
        inputs: dict[Symbol, Input] = symbols.find(expressions, Datum, Match, Centre)
        self.inputs = list(inputs.values())
        self._arguments = [*(parameters[index] for index in self.involved), *inputs]

    def __len__(self) -> int:
        return len(self.expressions)

    @cached_property
    def _function(self) -> Callable[..., list[Any]]:
        return compiled(self._arguments, self.expressions, self._cse)

    def _values(self, theta: Floats, inputs: Inputs) -> list[Any]:
        return [theta[index] for index in self.involved] + [inputs[each] for each in self.inputs]

    def __call__(self, theta: Floats, inputs: Inputs, shape: tuple[int, ...] = ()) -> Floats:
        """One row for each expression. `shape` is what the parameters and inputs broadcast to."""
        values = self._function(*self._values(theta, inputs))
        if not shape:
            return np.array(values, dtype=theta.dtype)
        result = np.empty((len(values), *shape), theta.dtype)
        for row, value in zip(result, values, strict=True):
            row[...] = value
        return result

    def slopes(self, theta: Floats, directions: Floats, inputs: Inputs, shape: tuple[int, ...] = ()) -> Floats:
        """Derivatives along each column of `directions`, on the last axis. Complex steps make them exact."""
        moved = theta[..., None] + (1j * COMPLEX_STEP) * (directions if theta.ndim == 1 else directions[:, None])
        if not directions.shape[1]:
            return np.zeros((len(self), *shape, 0))
        spread = {each: np.asarray(inputs[each])[..., None] for each in self.inputs}
        return self(moved, spread, (*shape, directions.shape[1])).imag / COMPLEX_STEP


class Smooth(Formulas):
    """Expressions of the parameters and the data's centres, with first and second derivatives.

    Those are symbolic, except where an expression holds a quantity of an equilibrium, which has no formula.
    """

    def __init__(self, expressions: Sequence[Expr], parameters: Sequence[Symbol], symbols: Symbols) -> None:
        super().__init__(expressions, parameters, symbols)
        self._parameters = {symbol: index for index, symbol in enumerate(parameters)}
        self._is_implicit = any(each.has(Implied) for each in self.expressions)

    def _differentiate(self, entries: dict[tuple[int, ...], Expr]) -> dict[tuple[int, ...], Expr]:
        return {
            (*place, self._parameters[symbol]): slope
            for place, entry in entries.items()
            for symbol in sorted(entry.free_symbols & self._parameters.keys(), key=lambda s: s.name)
            if (slope := entry.diff(symbol)) != 0
        }

    @cached_property
    def first_derivatives(self) -> dict[tuple[int, ...], Expr]:
        """The non-zero ones, by expression and parameter."""
        return self._differentiate({(row,): each for row, each in enumerate(self.expressions)})

    def _sparse(self, entries: dict[tuple[int, ...], Expr], axes: int) -> tuple[Any, Callable[..., list[Any]]]:
        places = tuple(np.array(list(entries), dtype=int).reshape(-1, axes).T)
        return places, compiled(self._arguments, list(entries.values()))

    @cached_property
    def _first(self) -> tuple[Any, Callable[..., list[Any]]]:
        return self._sparse(self.first_derivatives, 2)

    @cached_property
    def _second(self) -> tuple[Any, Callable[..., list[Any]]] | None:
        entries = self._differentiate(self.first_derivatives)
        return self._sparse(entries, 3) if entries else None

    def jacobian(self, theta: Floats, inputs: Inputs) -> Floats:
        if self._is_implicit:
            return self.slopes(theta, np.eye(len(theta)), inputs)
        places, function = self._first
        result = np.zeros((len(self), len(theta)))
        result[places] = function(*self._values(theta, inputs))
        return result

    def weighted_hessian(self, theta: Floats, inputs: Inputs, weights: Floats, basis: Floats) -> Floats | float:
        """The weighted sum of the expressions' Hessians, in the coordinates that `basis` spans."""
        if self._is_implicit:
            return self._differenced_hessian(theta, inputs, weights, basis)
        if self._second is None:
            return 0.0
        (rows, first, second), function = self._second
        values = weights[rows] * function(*self._values(theta, inputs))
        return basis[first].T @ (values[:, None] * basis[second])

    def _differenced_hessian(self, theta: Floats, inputs: Inputs, weights: Floats, basis: Floats) -> Floats:
        def weighted_sum(points: Floats) -> Floats:
            return np.tensordot(weights, self(points, inputs, points.shape[1:]), 1)

        _, hessian = gradient_and_hessian(weighted_sum, theta, basis)
        return np.nan_to_num(hessian)
