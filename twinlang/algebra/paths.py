"""A model's arrows, read from its parameter table, with each `let` that holds factors kept as a variable of its own.

In the common pathway `let F = a*A + e*E` and `X = l*F`, the structure knows only that A reaches X by `l*a`. Here A has
a path `a` to F, and F a path `l` to X. Diagrams and standardised paths both come from this.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from sympy import Expr, Mul, S

from twinlang.algebra.atoms import Column, Datum, Match, Score
from twinlang.algebra.family import Family
from twinlang.algebra.parameter_table import TableRow, parameter_table
from twinlang.algebra.quantities import covariances
from twinlang.algebra.structure import Structure
from twinlang.algebra.terms import Monomial, split
from twinlang.algebra.translate import Translator
from twinlang.language.spec import UNRELATED

PathVariable: TypeAlias = Score | Column
"""A composite is a `Score`."""


class PathTerm(NamedTuple):
    """A product or a function, of factors or else of data. The empty product is the constant 1."""

    monomial: Monomial
    has_factors: bool


Source: TypeAlias = Score | Column | Datum | Match | PathTerm


class Paths:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.spec, self.symbols = structure, structure.spec, structure.symbols
        self._translators = [Translator(self.spec, self.symbols, group) for group in self.spec.groups]
        self._variances: dict[tuple[int, PathVariable], Expr] = {}

    @cached_property
    def composites(self) -> dict[str, str]:
        """The `let` names that hold factors, each with its kind if it has only one."""
        spec, result = self.spec, {}
        for name, definition in spec.definitions.items():
            values = [each(definition, member) for each in self._translators for member in range(len(spec.members))]
            if kinds := {spec.factors[score.factor] for score in self.symbols.find(values, Score).values()}:
                result[name] = kinds.pop() if len(kinds) == 1 else ""
        return result

    def _with_composites(self, family: Family) -> Family:
        """Each composite is a factor where it is used, and has an equation of its own."""
        spec = self.spec
        as_factors = replace(
            spec,
            factors={**spec.factors, **dict.fromkeys(self.composites, UNRELATED)},
            definitions={name: value for name, value in spec.definitions.items() if name not in self.composites},
        )
        translate = Translator(as_factors, self.symbols, family.group)
        written = {**spec.equations, **{name: spec.definitions[name] for name in self.composites}}
        members = range(len(spec.members))
        equations = {Column(name, each): translate(node, each) for name, node in written.items() for each in members}
        return replace(family, equations=equations)

    @cached_property
    def _arriving(self) -> dict[tuple[str, int], dict[Source, list[Expr]]]:
        families = self.structure.families
        tables = (
            [parameter_table(self._with_composites(each)) for each in families]
            if self.composites
            else self.structure.tables
        )
        arriving: dict[tuple[str, int], dict[Source, list[Expr]]] = defaultdict(dict)
        for group, table in enumerate(tables):
            for row in table:
                for source, weight in self._sources(row):
                    own = arriving[row.element.variable, row.member]
                    own.setdefault(source, [S.Zero] * len(tables))[group] += weight
        return arriving

    def to(self, name: str, member: int) -> dict[Source, list[Expr]]:
        """The weight in each group of every path to a member's observed variable or composite."""
        return self._arriving.get((name, member), {})

    def _sources(self, row: TableRow) -> Iterator[tuple[Source, Expr]]:
        if len(row.term) == 1 and row.term[0].is_Symbol:
            yield self.symbols.atom(row.term[0]), row.formula
        elif row.term:
            yield PathTerm(row.term, has_factors=True), row.formula
        elif row.element.role == "mean":
            for monomial, weight in split(row.formula, self.symbols.find([row.formula], Datum, Match).keys()).items():
                plain = {symbol: self._as_cause(symbol) for symbol in monomial if symbol.is_Symbol}
                if plain:  # in a product, one variable is the cause and the others moderate it
                    cause = min(plain, key=lambda symbol: not isinstance(plain[symbol], Column))
                    yield plain[cause], weight * Mul(*monomial) / cause
                else:
                    yield PathTerm(monomial, has_factors=False), weight

    def _as_cause(self, symbol: Expr) -> Column | Datum | Match:
        atom = self.symbols.atom(symbol)
        return Column(atom.name, atom.member) if isinstance(atom, Datum) and atom.name in self.spec.observed else atom

    def in_factors(self, group: int, variable: PathVariable) -> Expr:
        """With its causes put in."""
        family = self.structure.families[group]
        if isinstance(variable, Column):
            return family.solved[variable]
        if variable.factor in self.composites:
            return family.in_scores(self._translators[group](self.spec.definitions[variable.factor], variable.member))
        return self.symbols[variable]

    def variance(self, group: int, variable: PathVariable) -> Expr:
        """Given the covariates."""
        if (group, variable) not in self._variances:
            family = self.structure.families[group]
            self._variances[group, variable] = covariances(family, [self.in_factors(group, variable)])[0, 0]
        return self._variances[group, variable]


def paths_of(structure: Structure) -> Paths:
    return structure.once(Paths, lambda: Paths(structure))
