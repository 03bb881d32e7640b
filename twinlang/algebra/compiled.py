"""A model with its whole parameter vector, from which everything numeric is derived when it is first needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from sympy import Expr, Symbol

from twinlang.algebra import layouts
from twinlang.algebra.atoms import Column, Match, Param
from twinlang.algebra.caching import Caching
from twinlang.algebra.elements import FreeElements, free_elements
from twinlang.algebra.extremes import deflated
from twinlang.algebra.family import Family
from twinlang.algebra.functions import Formulas, Smooth
from twinlang.algebra.liability import liability
from twinlang.algebra.possible import Case
from twinlang.algebra.signs import Outcomes, sign_symmetries, signed_facts
from twinlang.algebra.structure import Structure
from twinlang.algebra.thresholds import check_categories, threshold_formulas
from twinlang.arrays import Floats
from twinlang.errors import ModelError
from twinlang.language.spec import Spec


def _fewest_categories(spec: Spec, trait: str) -> int:
    rule, thresholds = spec.ascertainment, spec.thresholds[trait]
    selected = rule.threshold + 1 if rule and rule.trait == trait and not thresholds.is_written else 0
    return max(thresholds.fewest_categories, selected)


class Compiled(Caching):
    """The declared parameters come first, then thresholds, then any free means."""

    def __init__(
        self, structure: Structure, likelihood: bool, categories: Mapping[str, int], intercepts: Sequence[str]
    ) -> None:
        spec, symbols = structure.spec, structure.symbols
        self.structure, self.spec, self.categories = structure, spec, categories
        self._as_likelihood = likelihood
        self.names, self._intercepts = list(spec.parameters), intercepts
        for name, count in categories.items():
            each = spec.thresholds[name]
            check_categories(each, count)
            for number in range(len(each.known) + 1, count):
                for parameter in each.names(number):
                    self._add(parameter)
        self.thresholds = [threshold_formulas(family, categories) for family in structure.families]
        """By group."""
        added = {name: self._add(f"intercept({name})") for name in intercepts}
        self._liabilities = {
            name: liability(structure.possible, name, count == 2)
            for name, count in categories.items()
            if not spec.thresholds[name].is_written
        }
        added |= {name: scale.shift for name, scale in self._liabilities.items() if scale.shift != 0}
        self.shifts = [self._shifts(family, added) for family in structure.families]
        self.theta = [symbols[Param(name)] for name in self.names]
        extra = len(self.names) - len(spec.parameters)
        self.lower = np.array([each.lower for each in spec.parameters.values()] + [-np.inf] * extra)
        self.upper = np.array([each.upper for each in spec.parameters.values()] + [np.inf] * extra)

    @staticmethod
    def of(
        structure: Structure,
        likelihood: bool,
        categories: Mapping[str, int] | None = None,
        intercepts: Sequence[str] = (),
    ) -> Compiled:
        """Made once for each structure. An ordinal trait has the fewest categories unless told.

        `intercepts` are added to those variables' means.
        """
        spec = structure.spec
        counts = {name: (categories or {}).get(name, _fewest_categories(spec, name)) for name in spec.ordinal}
        key = (likelihood, tuple(counts.values()), tuple(intercepts))
        return structure.once(key, lambda: Compiled(structure, likelihood, counts, intercepts))

    def __reduce__(self) -> tuple[object, ...]:
        return Compiled.of, (self.structure, self._as_likelihood, self.categories, self._intercepts)

    def _add(self, name: str) -> Symbol:
        if name in self.spec.parameters or name in self.spec.fixed:
            raise ModelError(f"{name} is the name of a threshold of an ordinal trait. Give the parameter another.")
        self.names.append(name)
        return self.structure.symbols[Param(name)]

    def _shifts(self, family: Family, added: Mapping[str, Expr]) -> dict[Column, Expr]:
        """What is added to each column's equation."""
        spec, result = self.spec, {column: added[column.name] for column in family.equations if column.name in added}
        for column in family.equations if self._as_likelihood and 1 not in spec.orders else ():
            if column.name not in self._liabilities or (family.group, column.member) != (spec.groups[0], 0):
                result[column] = self._add(f"mean({column.name}[{spec.members[column.member]}], {family.group})")
        return result

    def formulas(self, expressions: Sequence[Expr], cse: bool = False) -> Formulas:
        return Formulas(expressions, self.theta, self.structure.symbols, cse)

    @cached_property
    def declared(self) -> Formulas:
        """Each parameter as the user declared it, which is its symbol unless the model is rescaled."""
        rescaled = self.structure.symbols.rescaled
        return self.formulas([rescaled.get(name, symbol) for name, symbol in zip(self.names, self.theta, strict=True)])

    def from_declared(self, values: Floats) -> Floats:
        """The inverse of `declared`."""
        rescaled = np.array([name in self.structure.symbols.rescaled for name in self.names], dtype=bool)
        return (
            values / np.where(rescaled, self.declared(np.where(rescaled, 1.0, values), {}), 1.0)
            if rescaled.any()
            else values
        )

    @property
    def layout(self) -> layouts.ModelLayout:
        """What an estimator is given: each family's distribution, or a list of moments."""
        return self.likelihood if self._as_likelihood else self.moments

    def with_intercepts(self, names: Sequence[str]) -> Compiled:
        return Compiled.of(self.structure, self._as_likelihood, self.categories, names)

    @cached_property
    def likelihood(self) -> layouts.LikelihoodLayout:
        return layouts.likelihood_layout(self.structure.families, self.shifts, self.thresholds, self.theta)

    @cached_property
    def moments(self) -> layouts.MomentLayout:
        return layouts.moment_layout(self.structure.families, self.shifts, self.theta)

    @cached_property
    def elements(self) -> FreeElements:
        return free_elements(self.structure.possible, self.structure.tables, self.shifts, self.thresholds, self.theta)

    @cached_property
    def _deflated(self) -> dict[Expr, list[Expr]]:
        """For each constraint that holds only at an extreme, the equations that take its place."""
        symbols = self.structure.symbols
        found = {
            each: deflated(each, self.theta, symbols, self.lower, self.upper) for each in self.structure.constraints
        }
        return {constraint: equations for constraint, equations in found.items() if equations}

    @cached_property
    def constraints(self) -> Smooth:
        """Expressions that must be zero, and whose gradients do not vanish there."""
        found = [
            *(equation for each in self.structure.constraints for equation in self._deflated.get(each, [each])),
            *(each for scale in self._liabilities.values() for each in scale.constraints),
        ]
        return Smooth([each for each in dict.fromkeys(found) if not each.is_number], self.theta, self.structure.symbols)

    @cached_property
    def extremes(self) -> Smooth:
        """The constraints that `constraints` holds only by their derivatives. They must be zero as well."""
        return Smooth(list(self._deflated), self.theta, self.structure.symbols)

    @cached_property
    def signed_comparisons(self) -> dict[Symbol, Match]:
        """Those that a path, a covariance or a relatedness depends on."""
        if not self.structure.possible.levels:
            return {}
        facts = (value for family in self.structure.families for _, value in signed_facts(family)[1])
        return self.structure.symbols.find(list(facts), Match)

    @cached_property
    def sign_symmetries(self) -> list[tuple[int, ...]]:
        """Those that hold for all the families that are possible."""
        possible = self.structure.possible

        def cases(family: Family) -> list[Case]:
            return possible.cases([value for _, value in signed_facts(family)[1]], family) if possible.levels else [{}]

        return self.sign_symmetries_where({family.group: cases(family) for family in self.structure.families})

    def sign_symmetries_where(self, outcomes: Outcomes) -> list[tuple[int, ...]]:
        """Each set opens with the parameter that is to be non-negative."""
        lopsided = (self.lower != -self.upper) | (np.arange(len(self.names)) >= len(self.spec.parameters))
        pinned = [symbol for symbol, is_pinned in zip(self.theta, lopsided, strict=True) if is_pinned]
        pinned += [cut for group in self.thresholds for cuts in group.values() for cut in cuts]
        order, constraints = self.elements.sign_order, [*self.constraints.expressions, *self.extremes.expressions]
        found = sign_symmetries(
            self.structure.families, [self.theta[at] for at in order], constraints, pinned, outcomes
        )
        return sorted(tuple(order[at] for at in flips) for flips in found)
