"""The sets of parameters whose signs can change together without changing the distribution.

Give every parameter and score a bit: flipped or not. A term keeps its sign if an even number of its symbols flip, so
the symmetries are the solutions of linear equations modulo 2. Sets of bits are held as integers.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, combinations_with_replacement

from sympy import Expr, Mul, S, Symbol

from twinlang.algebra.atoms import Match, Score
from twinlang.algebra.family import Family
from twinlang.algebra.generations.mating import derived_covariances
from twinlang.algebra.generations.program import Implied
from twinlang.algebra.possible import Case
from twinlang.algebra.terms import split
from twinlang.errors import ModelError

Outcomes = Mapping[str, Iterable[Case]]
"""For each group, the cases that occur in it. A case leaves out a comparison whose outcome is unknown."""
_Fact = tuple[Sequence[Score], Expr]
"""An expression that must keep its sign, once multiplied by these scores."""


class _Parities:
    def __init__(self, parameters: Sequence[Symbol]) -> None:
        self.bits = {symbol: 1 << index for index, symbol in enumerate(parameters)}
        self._next = len(parameters)
        self.rows: dict[int, int] = {}

    def renew(self, symbols: Iterable[Symbol]) -> None:
        for symbol in symbols:
            self.bits[symbol], self._next = 1 << self._next, self._next + 1

    def require_even(self, bits: int) -> None:
        while bits and bits.bit_length() in self.rows:
            bits ^= self.rows[bits.bit_length()]
        if bits:
            self.rows[bits.bit_length()] = bits

    def of(self, expression: Expr) -> int:
        """The bits that decide the expression's sign, on condition that nothing else about it changes."""
        if isinstance(expression, Implied) and expression not in self.bits:
            self.renew([expression])  # before the definition is read, since an unknown's leads back to it
            self.require_even(self.bits[expression] ^ self.of(expression.definition))
        if expression.is_Atom or isinstance(expression, Implied):
            return self.bits.get(expression, 0)
        parts = [self.of(argument) for argument in expression.args]
        if expression.is_Mul:
            result = 0
            for part in parts:
                result ^= part
            return result
        if expression.is_Pow and expression.exp.is_Integer:
            return parts[0] if expression.exp % 2 else 0
        result = parts[0] if expression.is_Add else 0
        for part in parts:
            self.require_even(part ^ result)
        return result


def _cumulants(family: Family, scores: Sequence[Score]) -> Iterable[tuple[Sequence[Score], Expr]]:
    linked = family.spec.covariances
    for one, other in combinations_with_replacement(scores, 2):
        if one.factor == other.factor or frozenset([one.factor, other.factor]) in linked:
            yield (one, other), family.factors.covariance(one, other)
    shaped = [score for score in scores if not family.factors.is_normal(score.factor)]
    pairs = [(one, other) for one, other in combinations(shaped, 2) if one.factor == other.factor]
    for one, other in [*zip(shaped, shaped, strict=True), *pairs]:
        for group in ((one, one, other), (one, one, other, other)):
            try:
                yield group, family.factors.cumulant(group)
            except ModelError:
                continue  # the model says nothing of this order


def signed_facts(family: Family) -> tuple[list[Expr], list[_Fact]]:
    """The means, and everything that holds a score. Only the latter can flip for some families and not for others."""
    scores = family.symbols.find(family.equations.values(), Score)
    means, facts = [], list(_cumulants(family, list(scores.values())))
    for equation in family.equations.values():
        terms = split(equation, scores.keys())
        means.append(terms.pop((), S.Zero))
        facts += [((), Mul(coefficient, *monomial)) for monomial, coefficient in terms.items()]
    facts += [((), value) for value in derived_covariances(family).values()]
    return means, [(group, value) for group, value in facts if value != 0]


def _add_family(parities: _Parities, family: Family, cases: Iterable[Case]) -> None:
    """Each case has scores of its own, since a factor may be reversed in one family and not in another."""
    symbols = family.symbols
    scores = symbols.find(family.equations.values(), Score)
    means, facts = signed_facts(family)
    for mean in means:
        parities.require_even(parities.of(mean))
    compared = [tuple(symbols.find([value], Match)) for _, value in facts]
    known: dict[tuple[int, tuple[Expr | None, ...]], Expr] = {}

    def in_case(index: int, case: Case) -> Expr:
        """Zero, which asks nothing, where the values that the fact speaks of are missing."""
        outcomes = tuple(map(case.get, compared[index]))
        if (index, outcomes) not in known:
            known[index, outcomes] = S.Zero if None in outcomes else facts[index][1].xreplace(case)
        return known[index, outcomes]

    for values in dict.fromkeys(tuple(in_case(index, case) for index in range(len(facts))) for case in cases):
        parities.renew(scores)
        for (group, _), value in zip(facts, values, strict=True):
            if value != 0:
                bits = parities.of(value)
                for score in group:
                    bits ^= parities.bits[symbols[score]]
                parities.require_even(bits)


def sign_symmetries(
    families: Sequence[Family],
    parameters: Sequence[Symbol],
    constraints: Sequence[Expr],
    pinned: Iterable[Expr],
    outcomes: Outcomes,
) -> list[tuple[int, ...]]:
    """A basis of the symmetries. Each set's first parameter is in no other set. Nothing in `pinned` may flip."""
    parities = _Parities(parameters)
    for expression in pinned:
        parities.require_even(parities.of(expression))
    for constraint in constraints:
        parities.of(constraint)
    for family in families:
        if family.group in outcomes:
            _add_family(parities, family, outcomes[family.group])
    symmetries = []
    for first in (index for index in range(len(parameters)) if index + 1 not in parities.rows):
        flips = 1 << first
        for later in range(first + 1, len(parameters)):
            flips |= ((parities.rows.get(later + 1, 0) & flips).bit_count() % 2) << later
        symmetries.append(tuple(index for index in range(len(parameters)) if flips >> index & 1))
    return symmetries
