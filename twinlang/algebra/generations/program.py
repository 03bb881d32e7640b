"""Functions of the parameters that have no formula of their own, or too long a one.

Under assortment var(P) solves an equation, and the covariance of two cousins is a chain of products that starts from
it. A `Program` holds such quantities as steps, each a short formula in the parameters and in earlier steps. Elsewhere a
step appears as `Implied`, a SymPy function of the parameters behind it. So it can be multiplied, given numbers and
compiled like any other expression, and it is never mistaken for a parameter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from sympy import AtomicExpr, Basic, Expr, Float, Function, S, Symbol, expand

from twinlang.algebra.generations.calculus import Derivatives, Solver
from twinlang.algebra.generations.residues import residue
from twinlang.algebra.lambdas import Lambda, lambdified
from twinlang.algebra.terms import expanded_size

_MOST_IF_NAMED, _MOST_WRITTEN = 6, 40
"""Within another formula, a step with more terms is shown to readers by its name, or else by its number."""


def _in_order(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=lambda symbol: symbol.name)


class Program:
    _serials = count()

    def __init__(self) -> None:
        self.serial = next(self._serials)
        self.definitions: dict[Symbol, Expr] = {}
        """An unknown's is its value in the next generation."""
        self.labels: dict[Symbol, str] = {}
        """Of the equilibrium's own quantities, which readers always see by name."""
        self.names: dict[Symbol, str] = {}
        """Of other steps that mean something, for use where they are long."""
        self._step_for: dict[tuple[int, str | None], Symbol] = {}
        self._residues: dict[Symbol, int] = {}
        self.solvers: dict[Symbol, Solver] = {}
        self._behind: dict[Symbol, frozenset[Symbol]] = {}
        self._implied: dict[Symbol, Expr] = {}
        self._written: dict[Symbol, Expr] = {}
        self._functions: dict[tuple[Symbol, ...], tuple[list[Symbol], Lambda]] = {}
        self.derivatives = Derivatives(self)

    def _add(self, definition: Expr, label: str | None) -> Symbol:
        step = Symbol(f"k{len(self.definitions):05}")
        self.definitions[step] = definition
        if label:
            self.labels[step] = label
        return step

    def step(self, definition: Expr, label: str | None = None) -> Expr:
        """A short stand-in for the definition. Equal definitions get the same one, however they are written."""
        if definition.is_number or definition.as_coeff_Mul()[1].is_Symbol:
            return definition
        value = residue(definition, self._residues)
        if (value, label) not in self._step_for:
            step = self._add(definition, label)
            self._step_for[value, label], self._residues[step] = step, value
        return self._step_for[value, label]

    def unknown(self, label: str) -> Symbol:
        """It gets its definition and its solver later."""
        return self._add(S.NaN, label)

    def solve_with(self, solver: Solver) -> None:
        self.solvers |= dict.fromkeys(solver.unknowns, solver)

    def _reach(self, expressions: Iterable[Expr], known: Iterable[Symbol]) -> set[Symbol]:
        """Every symbol that the expressions need, without looking into the `known` steps."""
        found, stops = set[Symbol](), set(known)
        waiting = [symbol for each in expressions for symbol in each.free_symbols]
        while waiting:
            symbol = waiting.pop()
            if symbol not in found and symbol in self.definitions and symbol not in stops:
                waiting += self.definitions[symbol].free_symbols
            found.add(symbol)
        return found

    def parameters(self, expressions: Iterable[Expr]) -> list[Symbol]:
        return _in_order(self._reach(expressions, ()) - self.definitions.keys())

    def code(self, arguments: Sequence[Symbol], expressions: Sequence[Expr]) -> Lambda:
        """The `arguments` must hold every unknown that the expressions need."""
        steps = _in_order((self._reach(expressions, arguments) & self.definitions.keys()) - set(arguments))
        assignments = [(step, self.definitions[step]) for step in steps]
        return lambdified(arguments, expressions, lambda results: (assignments, results))

    def function(self, steps: tuple[Symbol, ...]) -> tuple[list[Symbol], Lambda]:
        """The parameters behind these steps, and a function from their values to those of the steps."""
        if steps not in self._functions:
            needed = _in_order(self._reach(steps, self.solvers) & self.solvers.keys())
            solvers = list(dict.fromkeys(self.solvers[unknown] for unknown in needed))
            parameters = _in_order(frozenset().union(*map(self._parameters_behind, steps)))
            places = [[parameters.index(each) for each in solver.parameters] for solver in solvers]
            code = self.code([*parameters, *(each for solver in solvers for each in solver.unknowns)], steps)

            def evaluate(*values: Any) -> list[Any]:
                solved = [solver(*(values[at] for at in own)) for solver, own in zip(solvers, places, strict=True)]
                with np.errstate(all="ignore"):
                    return code(*values, *(value for each in solved for value in each))

            self._functions[steps] = parameters, evaluate
        return self._functions[steps]

    def _parameters_behind(self, symbol: Symbol) -> frozenset[Symbol]:
        if symbol not in self.definitions:
            return frozenset([symbol])
        if symbol in self.solvers:
            return frozenset(self.solvers[symbol].parameters)
        if symbol not in self._behind:
            inner = map(self._parameters_behind, self.definitions[symbol].free_symbols)
            self._behind[symbol] = frozenset().union(*inner)
        return self._behind[symbol]

    def export(self, expression: Expr) -> Expr:
        """The expression for use outside the program: with each step as a function of the parameters."""
        steps = expression.free_symbols & self.definitions.keys()
        for step in steps - self._implied.keys():
            self._implied[step] = Implied(Step(self, step), *_in_order(self._parameters_behind(step)))
        return expression.xreplace({step: self._implied[step] for step in steps})

    def written_out(self, expression: Expr) -> Expr:
        """With the steps that have no label replaced by their definitions, as far as those are short."""
        steps = (expression.free_symbols & self.definitions.keys()) - self.labels.keys()
        for step in steps - self._written.keys():
            written, most = self.opened(step), _MOST_IF_NAMED if step in self.names else _MOST_WRITTEN
            self._written[step] = written if expanded_size(written) <= most else step
        return expression.xreplace({step: self._written[step] for step in steps})

    def opened(self, step: Symbol) -> Expr:
        """The step's definition, written out."""
        written = self.written_out(self.definitions[step])
        return expand(written) if expanded_size(written) <= _MOST_WRITTEN else written


class Step(AtomicExpr):
    """The first argument of `Implied`, which says what it stands for."""

    is_commutative = True
    __slots__ = ("program", "symbol")
    program: Program
    symbol: Symbol

    def __new__(cls, program: Program, symbol: Symbol) -> Step:  # noqa: PYI034 (nothing derives from it)
        step = super().__new__(cls)
        step.program, step.symbol = program, symbol
        return step

    def __deepcopy__(self, memo: dict) -> Step:
        return self

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return S.Zero

    def _hashable_content(self) -> tuple[int, str]:
        return self.program.serial, self.symbol.name

    def _sympystr(self, printer: object) -> str:
        return self.symbol.name

    _sympyrepr = _sympystr


class Implied(Function):
    """A step of a program. It becomes a number when all its parameters do: NaN where there is no equilibrium."""

    @classmethod
    def eval(cls, step: Step, *values: Expr) -> Expr | None:
        if not all(value.is_number for value in values):
            return None
        if not all(value.is_real for value in values):
            return S.NaN
        _, function = step.program.function((step.symbol,))
        return Float(float(function(*np.array(values, dtype=float))[0]))

    def fdiff(self, argindex: int = 1) -> Expr:
        step, *values = self.args
        parameters = step.program.export(step.symbol).args[1:]
        slope = step.program.derivatives.of(step.symbol, parameters[argindex - 2])
        return step.program.export(slope).xreplace(dict(zip(parameters, values, strict=True)))

    @property
    def label(self) -> str:
        step = self.args[0]
        known = step.program.labels.get(step.symbol) or step.program.names.get(step.symbol)
        return known or f"k({int(step.symbol.name[1:])})"

    @property
    def is_of_equilibrium(self) -> bool:
        """Whether it holds within a person or a couple, and not between some relatives."""
        return self.args[0].symbol in self.args[0].program.labels

    @property
    def opened(self) -> Expr:
        """Like `definition`, but written out for readers."""
        step = self.args[0]
        return step.program.export(step.program.opened(step.symbol))

    @property
    def definition(self) -> Expr:
        """In the parameters' own symbols, and in other steps. An unknown's holds that unknown again."""
        step = self.args[0]
        return step.program.export(step.program.definitions[step.symbol])

    def _sympystr(self, printer: object) -> str:
        return self.label


def written_out(expression: Expr) -> Expr:
    """For readers: in the parameters and the equilibrium's named quantities, as far as that is short."""
    return expression.xreplace({each: each.opened for each in expression.atoms(Implied) if not each.is_of_equilibrium})


def by_label(expression: Basic) -> Basic:
    """For printing: with a plain symbol for each `Implied`."""
    return expression.xreplace({each: Symbol(each.label) for each in expression.atoms(Implied)})


def compiled(arguments: Sequence[Symbol], expressions: Sequence[Expr], cse: bool = False) -> Callable[..., list[Any]]:
    """Like `lambdified`, for expressions that may hold `Implied`. Those all belong to one model, and so one program."""
    steps = {each: each.args[0] for expression in expressions for each in expression.atoms(Implied)}
    if not steps:
        return lambdified(arguments, expressions, cse)
    symbols = {each: step.symbol for each, step in steps.items()}
    needed = tuple(_in_order(symbols.values()))
    parameters, implied = next(iter(steps.values())).program.function(needed)
    places = [arguments.index(parameter) for parameter in parameters]
    outer = lambdified([*arguments, *needed], [each.xreplace(symbols) for each in expressions], cse)
    return lambda *values: outer(*values, *implied(*(values[at] for at in places)))
