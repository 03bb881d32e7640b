"""What a model's parameters, values and covariates are called in its script."""

from __future__ import annotations

from sympy import Symbol

from twinlang.algebra.atoms import FAMILY, Column, Datum, Match, Param
from twinlang.algebra.generations.program import Implied
from twinlang.algebra.structure import Structure
from twinlang.export.r_code import AlgebraPrinter, RNames

TOP = "twinlang"
"""The name of the model that holds the parameters and the groups."""


class Vocabulary:
    """It notes what the formulas that it prints need: `inputs` from the data, and `steps` of an equilibrium."""

    def __init__(self, structure: Structure) -> None:
        self._spec, self._symbols = structure.spec, structure.symbols
        populations = [family.factors.population for family in structure.families if family.factors.population]
        self._unknowns = {unknown for each in populations for unknown in each.equilibrium.unknowns.values()}
        self.names = RNames()
        self.printer = AlgebraPrinter(self._in_formula)
        self.inputs: dict[Datum | Match, str] = {}
        self.steps: list[Implied] = []
        self._noted: set[Implied] = set()

    def parameter(self, name: str) -> str:
        return self.names("p", name)

    def value(self, column: Column) -> str:
        return self.names("y", *self._words(column), of=column)

    def is_unknown(self, step: Implied) -> bool:
        """Whether it is defined in terms of itself."""
        return step.args[0].symbol in self._unknowns

    def step(self, step: Implied) -> str:
        return self.names("q" if self.is_unknown(step) else "k", step.label.removeprefix("k("), of=step)

    def _words(self, datum: Column | Datum) -> list[str]:
        return [datum.name] if datum.member == FAMILY else [datum.name, self._spec.members[datum.member]]

    def _in_formula(self, symbol: Symbol | Implied) -> str:
        if isinstance(symbol, Implied):
            if symbol not in self._noted:
                self._noted.add(symbol)
                self.steps.append(symbol)
            return self.step(symbol) if self.is_unknown(symbol) else f"{TOP}.{self.step(symbol)}"
        atom = self._symbols.atom(symbol)
        if isinstance(atom, Param):
            return self.parameter(atom.name)
        if isinstance(atom, Match):
            right = self._words(atom.right) if isinstance(atom.right, Datum) else [str(atom.right)]
            words = [*self._words(atom.left), "is", *right]
        else:
            words = self._words(atom)
        self.inputs[atom] = self.names("x", *words, of=atom)
        return f"data.{self.inputs[atom]}"
