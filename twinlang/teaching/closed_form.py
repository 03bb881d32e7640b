"""What a wrong model converges to, as formulas in the true model's parameters.

Where the wrong model can reproduce exactly the moments that its estimator looks at, it does so in the limit, whatever
the weights and the groups' sizes. So solve its equations for its parameters, and put in the true moments.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import sympy
from sympy import Dummy, Expr, S, Symbol

from twinlang.algebra.atoms import Column, Param
from twinlang.algebra.family import Family
from twinlang.algebra.layouts import statistics_of
from twinlang.algebra.moments import Expectation, Moments
from twinlang.algebra.quantities import same_function
from twinlang.algebra.structure import Structure
from twinlang.algebra.terms import expanded_size
from twinlang.errors import ModelError
from twinlang.teaching.expectations import readable
from twinlang.teaching.solving import MAX_TERMS, MAX_UNKNOWNS, SolvingStep, solve_in_turn


@dataclass(frozen=True)
class ClosedForm:
    """The steps' symbols are the fitted model's own, unreadable ones, so they cannot be taken for the truth's."""

    fitted: Structure
    truth: Structure
    steps: tuple[SolvingStep, ...]

    def limit(self, expression: Expr) -> Expr:
        """Of any expression of the fitted model."""
        value, own = S(expression), {step.symbol for step in self.steps}
        data = {symbol: readable(self.fitted.families[0], symbol) for symbol in value.free_symbols - own}
        value = value.xreplace(data)
        for step in reversed(self.steps):
            value = value.xreplace({step.symbol: self.root(step)})
        return simplified(value.xreplace(self._signed)).xreplace({new: old for old, new in self._signed.items()})

    def conditions(self) -> list[sympy.Rel]:
        """What must hold of the true parameters for the limits to be real, and within their bounds."""
        margins = []
        for step in self.steps:
            bounds = self.fitted.spec.parameters[self.fitted.symbols.atom(step.symbol).name]
            even, power = step.power % 2 == 0, step.symbol**step.power
            ends = [bounds.lower, bounds.upper]
            lower, upper = (
                ends if not even else sorted(map(abs, ends)) if ends[0] >= 0 or ends[1] <= 0 else (0, ends[1])
            )
            margins += [power - sympy.nsimplify(lower) ** step.power] if lower > -S.Infinity else []
            margins += [sympy.nsimplify(upper) ** step.power - power] if upper < S.Infinity else []
        limits = dict.fromkeys(map(self.limit, margins))
        return [sympy.Ge(each, 0, evaluate=False) for each in limits if not each.xreplace(self._signed).is_nonnegative]

    @property
    def _signed(self) -> dict[Symbol, Symbol]:
        """The true parameters, as symbols that know their signs."""
        return {
            Symbol(name): Symbol(name, positive=True) if each.lower >= 0 else Symbol(name, real=True)
            for name, each in self.truth.spec.parameters.items()
        }

    def root(self, step: SolvingStep) -> Expr:
        bounds = self.fitted.spec.parameters[self.fitted.symbols.atom(step.symbol).name]
        if step.power % 2 and step.power > 1 and bounds.lower < 0:
            return sympy.sign(step.value) * abs(step.value) ** sympy.Rational(1, step.power)
        return step.value ** sympy.Rational(1, step.power) * (-1 if step.power % 2 == 0 and bounds.upper <= 0 else 1)


def simplified(expression: Expr) -> Expr:
    """The shortest of a few forms, if the expression is small."""
    if expanded_size(expression) > MAX_TERMS:
        return expression
    forms = [sympy.expand(expression), expression]
    if forms[0].is_polynomial():
        return forms[0]
    if expression.is_rational_function() and len(expression.free_symbols) <= 8:
        forms.insert(0, sympy.factor(expression))
    return min(forms, key=sympy.count_ops)


def true_columns(fitted: Structure, truth: Structure) -> list[Column]:
    """Where each of the fitted model's values is found in the true model."""
    members = [truth.spec.members.index(member) for member in fitted.spec.members]
    return [Column(name, member) for name in fitted.spec.observed for member in members]


def true_family(truth: Structure, group: str) -> Family:
    return truth.families[truth.spec.groups.index(group)]


def closed_form(fitted: Structure, truth: Structure) -> ClosedForm | None:
    unknowns = [fitted.symbols[Param(name)] for name in fitted.spec.parameters]
    if len(unknowns) > MAX_UNKNOWNS or not _moments_say_all(fitted, truth):
        return None
    wanted: dict[Expr, Expr] = {S.Zero: S.Zero, **dict.fromkeys(fitted.constraints, S.Zero)}
    try:
        for formula, value in _matched(fitted, truth):
            if not same_function(wanted.setdefault(formula, formula if formula.is_number else value), value):
                return None
    except ModelError:  # the true model does not say what one of these moments is
        return None
    names = {Dummy(): formula for formula in wanted if not formula.is_number}
    true = {name: wanted[formula] for name, formula in names.items()}
    found = solve_in_turn(names, unknowns)
    steps = [SolvingStep(step.symbol, step.power, simplified(step.value.xreplace(true))) for step in found]
    if len(steps) < len(unknowns) or any(step.value.has(S.NaN, S.ComplexInfinity) for step in steps):
        return None
    result = ClosedForm(fitted, truth, tuple(steps))
    return result if all(_reproduces(result, wanted, Random(seed)) for seed in range(6)) else None


def _moments_say_all(fitted: Structure, truth: Structure) -> bool:
    """Whether matching the moments given the covariates is the best that the estimator can do."""

    def is_linear(structure: Structure) -> bool:
        return all(family.is_linear(value) for family in structure.families for value in family.solved.values())

    if set(fitted.covariates) & set(truth.spec.observed) or (not fitted.has_higher_moments and not is_linear(fitted)):
        return False
    if truth.covariates and fitted.spec.members != truth.spec.members:
        return False
    ordinal = set(truth.spec.ordinal) & set(fitted.spec.observed)
    return ordinal == set(fitted.spec.ordinal) and (not ordinal or is_linear(truth))


def _matched(fitted: Structure, truth: Structure) -> Iterator[tuple[Expr, Expr]]:
    """Each moment's formula in both models: with covariates, the coefficient of each of their terms."""
    spec, columns = fitted.spec, true_columns(fitted, truth)
    orders = {1, *spec.orders} if fitted.has_higher_moments else (1, 2)
    for family in fitted.families:
        other = true_family(truth, family.group)
        own = Moments(family.symbols, family.factors, list(family.solved.values()))
        true = Moments(other.symbols, other.factors, [other.solved[column] for column in columns])
        for indices in statistics_of(len(columns), list(orders)):
            left, right = _by_term(family, own.moment(indices)), _by_term(other, true.moment(indices))
            for term in left | right:
                if len(indices) > 1 or term != 1 or 1 in spec.orders:
                    yield left.get(term, S.Zero), readable(other, right.get(term, S.Zero))


def _by_term(family: Family, moment: Expectation) -> dict[Expr, Expr]:
    if any(family.symbols.find(terms, Param) for terms in moment.coefficients):
        raise ModelError("A parameter lies under a function of the data.")
    parts = moment.coefficients.items()
    return {readable(family, sympy.Mul(*terms)): Expectation({(): each}).expression() for terms, each in parts}


def _reproduces(form: ClosedForm, wanted: Mapping[Expr, Expr], random: Random) -> bool:
    """Whether every equation holds at random true values, also those that the steps did not use."""
    point: dict[Symbol, Expr] = {}
    for name, bounds in form.truth.spec.parameters.items():
        size = random.uniform(0.2, 0.8)
        point[Symbol(name)] = sympy.Float(size if bounds.lower >= 0 else size * random.choice([-1, 1]), 30)
    for step in form.steps:
        point[step.symbol] = form.root(step).xreplace(point).evalf(30)
    return _agree([(formula.xreplace(point), value.xreplace(point)) for formula, value in wanted.items()])


def _agree(pairs: Sequence[tuple[Expr, Expr]]) -> bool:
    return all(abs(complex(one) - complex(other)) <= 1e-10 * (1 + abs(complex(other))) for one, other in pairs)
