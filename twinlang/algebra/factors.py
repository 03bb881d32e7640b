"""The joint cumulants of the factor scores in one kind of family."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

from sympy import Expr, Rational, S

from twinlang.algebra.atoms import Score
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.translate import Translator
from twinlang.algebra.unlike import FactorPair, between_people
from twinlang.errors import ModelError
from twinlang.language.expressions import Expression, Measure
from twinlang.language.spec import Spec

if TYPE_CHECKING:
    from twinlang.algebra.generations.mating import MatingPopulation


@dataclass(frozen=True)
class Factors:
    """As declared, which is under random mating. Where there is a `population`, it has the last word."""

    spec: Spec
    symbols: Symbols
    relatedness: Mapping[tuple[str, int, int], Expr]
    """By kind and pair of members, either way round. An inbred member is also paired with themself."""
    within: Mapping[tuple[frozenset[str], int], Expr]
    """The declared variances, covariances and correlations, for each member."""
    skew: Mapping[str, Expr]
    kurt: Mapping[str, Expr]
    coskew: Mapping[str, Expr]
    population: MatingPopulation | None = None

    def related(self, kind: str, first: int, second: int) -> Expr:
        return (
            self.relatedness.get((kind, first, first), S.One)
            if first == second
            else self.relatedness[kind, first, second]
        )

    def variance(self, score: Score) -> Expr:
        return self.within.get((frozenset([score.factor]), score.member), S.One)

    def is_normal(self, factor: str) -> bool:
        return not any(factor in shape for shape in (self.skew, self.kurt, self.coskew))

    def may_covary(self, one: str, other: str) -> bool:
        return one == other or frozenset([one, other]) in self.spec.covariances

    def covariance(self, first: Score, second: Score) -> Expr:
        value = self.before_relatedness(first, second)
        return (
            value if value == 0 else value * self.related(self.spec.factors[first.factor], first.member, second.member)
        )

    def before_relatedness(self, first: Score, second: Score) -> Expr:
        if not self.may_covary(first.factor, second.factor):
            return S.Zero
        one, other = (self._pair(first.factor, second.factor, score.member) for score in (first, second))
        return between_people(self.spec, self.symbols, one, other)

    def _pair(self, first: str, second: str, member: int) -> FactorPair:
        variances = self.variance(Score(first, member)), self.variance(Score(second, member))
        if first == second:
            return FactorPair(*variances, S.One, standardised=True)
        names = frozenset([first, second])
        return FactorPair(*variances, self.within[names, member], self.spec.covariances[names].standardised)

    def cumulant(self, scores: Sequence[Score]) -> Expr:
        """The joint cumulant of two or more scores, or an error where the language leaves it open."""
        if len(scores) == 2:
            return self.covariance(*scores)
        names = sorted({score.factor for score in scores})
        if all(map(self.is_normal, names)) or any(self.covariance(*pair) == 0 for pair in combinations(scores, 2)):
            return S.Zero
        if len(names) > 1:
            raise ModelError(
                f"The factors {' and '.join(names)} are correlated and not both normal, so the model does not say what "
                "their joint higher moments are. Write them as sums of independent factors."
            )
        return self._shape(names[0], [score.member for score in scores]) * self._spread(scores)

    def _spread(self, scores: Sequence[Score]) -> Expr:
        result = S.One
        for score in scores:
            result *= self.variance(score) ** Rational(1, 2)
        return result

    def _shape(self, factor: str, members: list[int]) -> Expr:
        order, kind = len(members), self.spec.factors[factor]
        declared = {3: self.skew, 4: self.kurt}.get(order, {})
        if factor not in declared and order > max(self.spec.orders):
            cure = f"Declare {'skew' if order == 3 else 'kurt'}({factor})" if order <= 4 else "List lower moments"
            raise ModelError(
                f"This needs the cumulant of order {order} of {factor}, which is not normal, and the model says "
                f"nothing about it. {cure}, or keep {factor} out of products."
            )
        own = declared.get(factor, S.Zero)
        distinct: list[int] = []
        for member in members:
            if all(self.related(kind, member, other) != 1 for other in distinct):
                distinct.append(member)
        if len(distinct) == 1:
            return own
        coskew = self.coskew.get(factor) if order == 3 else None
        if len(distinct) == 2:
            return self.related(kind, *distinct) * own if coskew is None else coskew
        if own == 0 and coskew is None:
            return S.Zero
        names = ", ".join(self.spec.members[member] for member in distinct)
        raise ModelError(
            f"The cumulant of {factor} across {names}, who are only partly related, does not follow from their "
            f"relatedness. Make {factor} normal, or model two members at a time."
        )


def translate_factors(spec: Spec, translate: Translator) -> Factors:
    members = range(len(spec.members))

    def common(node: Expression) -> Expr:
        values = {translate(node, member) for member in members}
        if len(values) > 1:
            raise node.span.error("this must be the same for every member, since it also holds between members.")
        return values.pop()

    def shapes(declared: Mapping[str, Expression]) -> dict[str, Expr]:
        return {factor: value for factor, node in declared.items() if (value := common(node)) != 0}

    relatedness, pedigree = {}, spec.pedigrees[translate.group]
    for kind in dict.fromkeys([*spec.factors.values(), *spec.identical_kinds]):
        for first, second in combinations(members, 2):
            value = translate(pedigree.for_pair(relatedness_line(spec, kind, first, second), first, second), first)
            relatedness[kind, first, second] = relatedness[kind, second, first] = value
        general, founder = spec.relatedness[kind].general, pedigree.order[0]
        for member in members if pedigree.parents else ():
            if (
                general and pedigree.measure("inherited", member, member) != 1
            ):  # inbreeding adds what it adds to the line
                own, usual = (translate(pedigree.for_pair(general, each, each), member) for each in (member, founder))
                relatedness[kind, member, member] = 1 + own - usual
    within = {
        (names, member): translate(moment.value, member)
        for names, moment in spec.covariances.items()
        for member in members
    }
    skew = shapes(spec.skew)
    declared_coskew = {factor: common(node) for factor, node in spec.coskew.items()}
    coskew = {factor: value for factor, value in declared_coskew.items() if value != 0 or factor in skew}
    return Factors(spec, translate.symbols, relatedness, within, skew, shapes(spec.kurt), coskew)


def is_inherited(spec: Spec, kind: str) -> bool:
    """Whether a factor of this kind is the parents' average plus segregation."""
    line = spec.relatedness[kind].general
    return isinstance(line, Measure) and line.name == "inherited"


def relatedness_line(spec: Spec, kind: str, first: int, second: int) -> Expression:
    lines = spec.relatedness[kind]
    line = lines.pairs.get(frozenset([spec.members[first], spec.members[second]]), lines.general)
    assert line is not None
    return line
