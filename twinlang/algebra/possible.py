"""The one account of which families a model allows: its covariates' levels, and which members must share them.

Listing every family is hopeless, since 16 sites and 4 members already give 65,536. But comparisons enter an expression
a few at a time. `mu + b*(site == "north") + (a + d*(sex == "male"))*A` is known everywhere once it is known at the
reference levels, in the north, and for a man. Such a set of *cases* spans the expression, and grows only with its
length.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, product
from math import prod
from typing import TypeAlias

from sympy import Expr, Integer, S, Symbol

from twinlang.algebra.atoms import FAMILY, Datum, Match, Score, data_behind
from twinlang.algebra.exchange import facts_of
from twinlang.algebra.family import Family
from twinlang.algebra.given_levels import Level, Unnamed, named_levels
from twinlang.errors import ModelError

MAX_CASES = 100_000


Case: TypeAlias = dict[Symbol, Expr]
"""The outcome, 0 or 1, of each comparison."""
ChosenLevels: TypeAlias = dict[Datum, Level]
"""The levels of some values. Any other value is at its reference level."""

_ANY_TWO = (Unnamed(0), Unnamed(1))


class PossibleFamilies:
    def __init__(self, families: Sequence[Family]) -> None:
        self.families = families
        self._spec, self._symbols = families[0].spec, families[0].symbols

    @cached_property
    def _matches(self) -> dict[Symbol, Match]:
        if not self._spec.covariates:
            return {}
        return self._symbols.find([value for family in self.families for value in facts_of(family).values()], Match)

    @cached_property
    def levels(self) -> dict[str, tuple[Level, ...]]:
        """Of each covariate that is declared with levels or is compared. The first is the reference."""
        compared = {datum.name for match in self._matches.values() for datum in data_behind(match)}
        covariates = self._spec.covariates.items()
        return {
            name: self._levels_of(name) for name, each in covariates if each.closed or each.levels or name in compared
        }

    def _levels_of(self, name: str) -> tuple[Level, ...]:
        covariate = self._spec.covariates[name]
        if covariate.closed:
            return covariate.levels
        own = {symbol: match.right for symbol, match in self._matches.items() if match.left.name == name}
        named = named_levels(covariate, self._matches.values())
        if not named:
            return _ANY_TWO
        none_of_them = {symbol: S.Zero for symbol, right in own.items() if not isinstance(right, Datum)}
        return named if len(named) > 1 and self.is_degenerate(none_of_them) else (Unnamed(), *named)

    def is_degenerate(self, case: Case) -> bool:
        """Whether some variable loses, in this case, every factor that could make one member differ from another."""
        family = self.families[0]
        for value in family.equations.values():
            own = {
                s: score for s, score in self._symbols.find([value], Score).items() if self.is_personal(score.factor)
            }
            left = value.xreplace(case).free_symbols & own.keys()
            if own and all(family.factors.variance(own[symbol]).xreplace(case) == 0 for symbol in left):
                return True
        return False

    def is_personal(self, factor: str) -> bool:
        """Whether a factor can differ between any two members of any group."""
        return self._spec.factors.get(factor) in self._personal_kinds

    @cached_property
    def _personal_kinds(self) -> set[str]:
        return {kind for kind in set(self._spec.factors.values()) if True not in self._is_one(kind)}

    def _is_one(self, kind: str) -> set[bool]:
        pairs = list(combinations(range(len(self._spec.members)), 2))
        return {family.factors.related(kind, *pair) == 1 for family in self.families for pair in pairs}

    @cached_property
    def genetic_kinds(self) -> set[str]:
        """Those that are 1 for a pair of members in some groups and less in others, as for MZ and DZ twins."""
        pairs = list(combinations(range(len(self._spec.members)), 2))
        return {
            kind
            for kind in set(self._spec.factors.values())
            for pair in pairs
            if {family.factors.related(kind, *pair) == 1 for family in self.families} == {True, False}
        }

    def _classes(self, kinds: Iterable[str], family: Family) -> tuple[int, ...]:
        """For each member, the first to whom they are related by 1 in all of these kinds."""
        members, kinds = range(len(self._spec.members)), list(kinds)
        related = family.factors.related
        return tuple(next(j for j in members if i == j or all(related(k, i, j) == 1 for k in kinds)) for i in members)

    def identical(self, family: Family) -> tuple[int, ...]:
        """For each member, the first to whom they are as close as relatives can be, as MZ twins are.

        Without a `same` line, the kinds that tell are those that are 1 for some pairs and not for others.
        """
        telling = (kind for kind in set(self._spec.factors.values()) if self._is_one(kind) == {True, False})
        return self._classes(self._spec.identical_kinds or telling, family)

    def sharing(self, name: str, family: Family) -> tuple[int, ...]:
        """For each member, the first who must have the same value of this covariate."""
        if name in self._spec.same:
            return self._classes([self._spec.same[name]], family)
        return tuple(range(len(self._spec.members)))

    def allows(self, assignment: ChosenLevels, family: Family) -> bool:
        """Identical members cannot differ in a covariate that they share."""
        held: ChosenLevels = {}
        return all(held.setdefault(self._holder(datum, family), level) == level for datum, level in assignment.items())

    def _holder(self, datum: Datum, family: Family) -> Datum:
        if datum.member == FAMILY or datum.name not in self._spec.same:
            return datum
        return Datum(datum.name, self.sharing(datum.name, family)[datum.member])

    def _interactions(self, expression: Expr, family: Family) -> set[frozenset[Datum]]:
        """The sets of compared values that meet in one term."""
        if expression.is_Symbol and isinstance(match := self._symbols.atom(expression), Match):
            return {frozenset(self._holder(datum, family) for datum in data_behind(match))}
        parts = [found for argument in expression.args if (found := self._interactions(argument, family))]
        if not (expression.is_Mul and parts):
            return set().union(*parts)
        result = parts[0]
        for part in parts[1:]:
            result = {one | other for one in result for other in part}
        return result

    def assignments(self, expressions: Iterable[Expr], family: Family) -> list[ChosenLevels]:
        """Levels at which to evaluate the expressions so as to span them. The first is the reference family."""
        result: list[ChosenLevels] = [{}]
        if not self.levels:
            return result
        interactions = {each for expression in expressions for each in self._interactions(expression, family)}
        for data in sorted(map(sorted, interactions), key=lambda data: (len(data), data)):
            levels = [self.levels.get(datum.name, _ANY_TWO) for datum in data]
            if len(result) + prod(map(len, levels)) > MAX_CASES:
                raise ModelError(
                    f"The levels of {', '.join(dict.fromkeys(datum.name for datum in data))} combine in more than "
                    f"{MAX_CASES:,} ways. Multiply fewer comparisons together, or join some levels."
                )
            result += [dict(zip(data, chosen, strict=True)) for chosen in product(*levels)]
        return result

    def outcomes(self, matches: dict[Symbol, Match], assignment: ChosenLevels, family: Family) -> Case:
        def level(side: Datum | str | Fraction) -> Level:
            if isinstance(side, Datum):
                return assignment.get(self._holder(side, family), self.levels.get(side.name, _ANY_TWO)[0])
            return side

        return {symbol: Integer(level(match.left) == level(match.right)) for symbol, match in matches.items()}

    def cases(self, expressions: Sequence[Expr], family: Family) -> list[Case]:
        """Distinct outcomes of the expressions' comparisons that span them. The first is the reference family's."""
        matches = self._symbols.find(expressions, Match) if self.levels else {}
        if not matches:
            return [{}]
        found = (self.outcomes(matches, each, family) for each in self.assignments(expressions, family))
        return list({tuple(case.values()): case for case in found}.values())
