"""The covariance of two people's factors, where variances and correlations differ by level.

Between people of one level it is that level's covariance, times their relatedness. Between people of unlike levels,
each factor has its own person's standard deviation, and the correlation is the mean of the two people's. That rule
does not depend on the order of the factors, the levels or the members.
"""

import math
from dataclasses import dataclass
from itertools import product

from sympy import Add, Expr, Mul, sqrt

from twinlang.algebra.atoms import Datum, Match
from twinlang.algebra.given_levels import Level, Unnamed, at_levels, levels_behind
from twinlang.algebra.symbols import Symbols
from twinlang.errors import ModelError
from twinlang.language.spec import Spec

MOST_COMBINATIONS = 1_024


@dataclass(frozen=True)
class FactorPair:
    """Two factors within one person. A factor with itself has the correlation 1."""

    first_variance: Expr
    second_variance: Expr
    value: Expr
    standardised: bool
    """Whether `value` is a correlation or a covariance."""

    @property
    def parts(self) -> tuple[Expr, Expr, Expr]:
        return self.first_variance, self.second_variance, self.value

    @property
    def covariance(self) -> Expr:
        return self.value * _scale(self.first_variance, self.second_variance) if self.standardised else self.value

    @property
    def correlation(self) -> Expr:
        if self.standardised or self.value == 0:
            return self.value
        return self.value / _scale(self.first_variance, self.second_variance)


def between_people(spec: Spec, symbols: Symbols, one: FactorPair, other: FactorPair) -> Expr:
    """The covariance of `one`'s first factor with `other`'s second, before relatedness.

    It is a sum over the combinations of levels, so that no indicator stands under a root.
    """
    if one == other and not symbols.find(one.parts, Match):
        return one.covariance
    levels = levels_behind(spec, symbols, [*one.parts, *other.parts])
    if math.prod(map(len, levels.values())) > MOST_COMBINATIONS:
        raise ModelError(
            f"The factors' variances and correlations differ between more than {MOST_COMBINATIONS:,} combinations of "
            "two people's levels. Join some levels, or put what varies in the factors' paths."
        )
    terms = []
    for chosen in product(*levels.values()):
        given = dict(zip(levels, chosen, strict=True))
        indicator = Mul(*(_indicator(symbols, datum, level, levels[datum]) for datum, level in given.items()))
        terms.append(indicator * _covariance(_at(symbols, one, given), _at(symbols, other, given)))
    return Add(*terms)


def _at(symbols: Symbols, pair: FactorPair, given: dict[Datum, Level]) -> FactorPair:
    first, second, value = (at_levels(symbols, part, given) for part in pair.parts)
    return FactorPair(first, second, value, pair.standardised)


def _covariance(one: FactorPair, other: FactorPair) -> Expr:
    if one == other:
        return one.covariance
    scale = _scale(one.first_variance, other.second_variance)
    return scale if scale == 0 else scale * (one.correlation + other.correlation) / 2


def _scale(one: Expr, other: Expr) -> Expr:
    """Equal variances keep their sign, which may be negative."""
    return one if one == other else sqrt(one * other)


def _indicator(symbols: Symbols, datum: Datum, level: Level, levels: tuple[Level, ...]) -> Expr:
    if isinstance(level, Unnamed):
        return 1 - Add(*(symbols[Match(datum, named)] for named in levels if not isinstance(named, Unnamed)))
    return symbols[Match(datum, level)]
