"""A model's expressions as SymPy expressions, for one member of one group."""

from collections.abc import Callable

import sympy
from sympy import Expr

from twinlang.algebra.atoms import FAMILY, Column, Datum, Match, Param, Score
from twinlang.algebra.rescaling import centred_exp
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import MAX_TERMS, expanded_size
from twinlang.errors import ModelError
from twinlang.language import expressions as syntax
from twinlang.language.spec import Spec

_FUNCTIONS = {"log": sympy.log, "sqrt": sympy.sqrt}
_MAX_BITS = 1000

Covariance = Callable[[Expr, Expr, str | None], Expr]


class UndefinedError(ModelError):
    """An expression has no value, whatever the free parameters are."""


class Translator:
    """`covariance` answers `var`, `cov` and `corr`, where the expressions may hold them."""

    def __init__(self, spec: Spec, symbols: Symbols, group: str, covariance: Covariance | None = None) -> None:
        self._spec, self.symbols, self.group, self._covariance = spec, symbols, group, covariance
        self._named: dict[tuple[str, int], Expr] = {}

    def __call__(self, node: syntax.Expression, member: int) -> Expr:
        result = self._translate(node, member)
        if self._size(result) > MAX_TERMS:
            raise node.span.error(f"this has more than {MAX_TERMS:,} terms when multiplied out. Simplify it.")
        if result.is_number and not (result.is_extended_real and result.is_finite and abs(result) < 1e300):
            raise UndefinedError(
                node.span.point("this is not a finite real number. Look for a division by 0 or a negative root.")
            )
        return result

    def _size(self, expression: Expr) -> float:
        return expanded_size(expression)

    def _translate(self, node: syntax.Expression, member: int) -> Expr:
        match node:
            case syntax.Number(value=value):
                return sympy.Rational(value.numerator, value.denominator)
            case syntax.Name(name=name):
                if (name, member) not in self._named:
                    self._named[name, member] = self._name(name, member)
                return self._named[name, member]
            case syntax.Sum(terms=terms):
                return sympy.Add(*(self(term, member) for term in terms))
            case syntax.Product(factors=factors):
                return sympy.Mul(*(self(factor, member) for factor in factors))
            case syntax.Negative(operand=operand):
                return -self(operand, member)
            case syntax.Reciprocal(operand=operand):
                return 1 / self(operand, member)
            case syntax.Exponentiation():
                return self._power(node, member)
            case syntax.Call(function="exp", argument=argument):
                return centred_exp(self.symbols, self(argument, member))
            case syntax.Call(function=function, argument=argument):
                return _FUNCTIONS[function](self(argument, member))
            case syntax.Choice(by=by, options=options, otherwise=otherwise):
                chosen = dict(options).get(self.group if by == "group" else self._spec.members[member], otherwise)
                assert chosen is not None
                return self(chosen, member)
            case syntax.AtMember(operand=operand, member=name):
                return self(operand, self._spec.members.index(name))
            case syntax.Cotwin(operand=operand):
                return self(operand, 1 - member)
            case syntax.Parental():
                return self.symbols[Score(node.factor, member)]
            case syntax.LevelComparison():
                return self._comparison(node, member)
            case syntax.Moment():
                return self._moment(node, member)
        raise node.span.error("text can only be compared with a covariate.")

    def _name(self, name: str, member: int) -> Expr:
        spec = self._spec
        if name in spec.fixed:
            return self(spec.fixed[name][1], member)
        if name in spec.definitions:
            return self(spec.definitions[name], member)
        if name in spec.derived:
            return self(spec.derived[name], member)
        if name in spec.covariates:
            return self.symbols[Datum(name, FAMILY if spec.covariates[name].per_family else member)]
        if name in spec.factors:
            return self.symbols[Score(name, member)]
        if name in spec.observed:
            return self.symbols[Column(name, member)]
        return self.symbols.rescaled.get(name, self.symbols[Param(name)])

    def _power(self, node: syntax.Exponentiation, member: int) -> Expr:
        base, exponent = self(node.base, member), self(node.exponent, member)
        number, _ = base.as_coeff_Mul(rational=True)
        if exponent.is_number and abs(exponent) * max(number.p.bit_length(), number.q.bit_length()) > _MAX_BITS:
            raise node.span.error("this power is too large to compute. Lower the exponent.")
        return base**exponent

    def _comparison(self, node: syntax.LevelComparison, member: int) -> Expr:
        left = self.symbols.atom(self(node.left, member))
        if isinstance(node.right, syntax.Text | syntax.Number):
            equal = self.symbols[Match(left, node.right.value)]
        else:
            first, second = sorted([left, self.symbols.atom(self(node.right, member))])
            equal = sympy.S.One if first == second else self.symbols[Match(first, second)]
        return equal if node.equal else 1 - equal

    def _moment(self, node: syntax.Moment, member: int) -> Expr:
        covariance = self._covariance
        assert covariance is not None
        left, right = self(node.left, member), self(node.right, member)
        value = covariance(left, right, node.kind)
        if node.function != "corr":
            return value
        variances = covariance(left, left, node.kind) * covariance(right, right, node.kind)
        if variances == 0:
            raise UndefinedError(node.span.point("this correlation does not exist: one of its variances is always 0."))
        return value / sympy.sqrt(variances)
