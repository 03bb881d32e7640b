"""The sets of parameters whose signs can change together without changing the distribution.

Give every parameter and score a bit: flipped or not. A term keeps its sign if an even number of its symbols flip, so
the symmetries are the solutions of linear equations modulo 2. Sets of bits are held as integers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, combinations_with_replacement

from sympy import Expr, Symbol

from twinlang.algebra.atoms import Match, Score
from twinlang.algebra.cases import cases
from twinlang.algebra.family import Family
from twinlang.algebra.generations.population import derived_covariances
from twinlang.algebra.generations.program import Implied
from twinlang.errors import ModelError

Occurs = Callable[[str, Mapping[Match, int]], bool]
"""Whether a group has families with these outcomes of the comparisons. MZ twins are never of opposite sex."""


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


def sign_symmetries(
    families: Sequence[Family],
    parameters: Sequence[Symbol],
    constraints: Sequence[Expr],
    pinned: Iterable[Expr],
    occurs: Occurs,
) -> list[tuple[int, ...]]:
    """A basis of the symmetries. Each set's first parameter is in no other set. Nothing in `pinned` may flip."""
    parities = _Parities(parameters)
    for expression in pinned:
        parities.require_even(parities.of(expression))
    for constraint in constraints:
        parities.of(constraint)
    for family in families:
        symbols = family.symbols
        scores = symbols.find(family.equations.values(), Score)
        facts: list[tuple[Sequence[Score], Expr]] = [((), equation) for equation in family.equations.values()]
        facts += _cumulants(family, list(scores.values()))
        facts += [((), value) for value in derived_covariances(family).values()]
        for case in cases(symbols, [value for _, value in facts]):
            if not occurs(family.group, {symbols.atom(symbol): int(value) for symbol, value in case.items()}):
                continue
            parities.renew(scores)
            for group, value in facts:
                if (value := value.xreplace(case)) != 0:
                    bits = parities.of(value)
                    for score in group:
                        bits ^= parities.bits[symbols[score]]
                    parities.require_even(bits)
    symmetries = []
    for first in (index for index in range(len(parameters)) if index + 1 not in parities.rows):
        flips = 1 << first
        for later in range(first + 1, len(parameters)):
            flips |= ((parities.rows.get(later + 1, 0) & flips).bit_count() % 2) << later
        symmetries.append(tuple(index for index in range(len(parameters)) if flips >> index & 1))
    return symmetries
