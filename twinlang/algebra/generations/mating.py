"""Families drawn from a population at equilibrium, as the rest of the algebra meets them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import combinations_with_replacement

from sympy import Add, Expr, Mul, S

from twinlang.algebra.atoms import Column, Param, Score
from twinlang.algebra.factors import Factors
from twinlang.algebra.family import Family
from twinlang.algebra.generations.equilibrium import Equilibrium
from twinlang.algebra.generations.heredity import Form, read_heredity, single
from twinlang.algebra.generations.program import Program
from twinlang.algebra.generations.tracing import Relatives
from twinlang.algebra.moments import Moments
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import split


def at_equilibrium(families: Sequence[Family]) -> tuple[Family, ...]:
    """Groups with the same paths share one equilibrium, so equal covariances are the same expression."""
    program, equilibria, result = Program(), list[Equilibrium](), []
    for family in families:
        heredity = read_heredity(family)
        if heredity:
            if not any(each.heredity == heredity for each in equilibria):
                equilibria.append(Equilibrium(program, heredity))
            population = MatingPopulation(family, next(each for each in equilibria if each.heredity == heredity))
            family = replace(family, factors=replace(family.factors, population=population))
        result.append(family)
    return tuple(result)


def derived_covariances(family: Family) -> Mapping[tuple[Column, Column], Expr]:
    """Of each pair of values, either way round. Empty where the declared factors already say everything."""
    return family.factors.population.covariances(family) if family.factors.population else {}


class MatingPopulation:
    def __init__(self, family: Family, equilibrium: Equilibrium) -> None:
        self.equilibrium, self._declared = equilibrium, family.factors
        self.relatives = Relatives(family, equilibrium)
        self._parameters = {family.symbols[Param(name)] for name in family.spec.parameters}
        self._names: dict[Form, str] = {}
        self._covariances: dict[tuple[Column, Column], Expr] = {}

    def covariances(self, family: Family) -> Mapping[tuple[Column, Column], Expr]:
        if not self._covariances:
            columns = list(family.solved)
            moments = Moments(family.symbols, family.factors, list(family.solved.values()))
            for pair in combinations_with_replacement(range(len(columns)), 2):
                one, other = (columns[index] for index in pair)
                self._covariances[one, other] = self._covariances[other, one] = moments.moment(pair).expression()
        return self._covariances

    def condense(self, symbols: Symbols, variables: Sequence[Expr]) -> tuple[list[Expr], Factors]:
        """The variables in new scores, and the distribution of those.

        Every factor that the equilibrium concerns covaries with most others. So each person's sum of them becomes one
        score, and two people need one covariance where they would need dozens.
        """
        concerned, forms = self.equilibrium.heredity.factors, {}

        def as_score(form: Form, member: int) -> Expr:
            name = self._names.setdefault(form, f"sum {len(self._names)}")
            forms[name] = form
            return symbols[Score(name, member)]

        def condensed(variable: Expr) -> Expr:
            scores = {s: score for s, score in symbols.find([variable], Score).items() if score.factor in concerned}
            singly = {symbol: as_score(single(score.factor), score.member) for symbol, score in scores.items()}
            sums: dict[tuple[int, Expr], dict[str, Expr]] = defaultdict(dict)
            rest = []
            for term, path in split(variable, variable.free_symbols - self._parameters).items():
                own = [atom for atom in term if not atom.free_symbols.isdisjoint(scores)]
                if len(own) == 1 and own[0] in scores:
                    score = scores[own[0]]
                    sums[score.member, Mul(*term) / own[0]][score.factor] = path
                else:
                    rest.append(path * Mul(*term).xreplace(singly))
            whole = (data * as_score(tuple(sorted(paths.items())), member) for (member, data), paths in sums.items())
            return Add(*whole, *rest)

        declared = {each.name: getattr(self._declared, each.name) for each in fields(Factors)}
        return [condensed(S(each)) for each in variables], _SummedFactors(**declared, forms=forms, source=self)


@dataclass(frozen=True, kw_only=True)
class _SummedFactors(Factors):
    """The sums that `condense` makes, and the factors that the equilibrium does not concern, which are independent."""

    forms: dict[str, Form] = field(compare=False)
    source: MatingPopulation

    def may_covary(self, one: str, other: str) -> bool:
        return (one in self.forms and other in self.forms) or super().may_covary(one, other)

    def covariance(self, first: Score, second: Score) -> Expr:
        if first.factor not in self.forms or second.factor not in self.forms:
            return super().covariance(first, second)
        one, other = self.forms[first.factor], self.forms[second.factor]
        value = self.source.relatives.covariance(first.member, one, second.member, other)
        return self.source.equilibrium.program.export(value)
