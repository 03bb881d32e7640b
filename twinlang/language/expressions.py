"""The expressions of a checked model. Every name in them is declared, and used where it may be."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from twinlang.language.source import Span


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True)
class Number(Node):
    value: Fraction


@dataclass(frozen=True)
class Text(Node):
    """A quoted level. It stands only on the right of a comparison."""

    value: str


@dataclass(frozen=True)
class Name(Node):
    """A parameter (free or fixed), factor, observed variable, covariate, `let` name or `derive` name."""

    name: str


@dataclass(frozen=True)
class Sum(Node):
    """`a - b` is the sum of `a` and `Negative(b)`."""

    terms: tuple[Expression, ...]


@dataclass(frozen=True)
class Negative(Node):
    operand: Expression


@dataclass(frozen=True)
class Product(Node):
    """`a / b` is the product of `a` and `Reciprocal(b)`."""

    factors: tuple[Expression, ...]


@dataclass(frozen=True)
class Reciprocal(Node):
    operand: Expression


@dataclass(frozen=True)
class Exponentiation(Node):
    base: Expression
    exponent: Expression


@dataclass(frozen=True)
class Call(Node):
    function: Literal["exp", "log", "sqrt"]
    argument: Expression


@dataclass(frozen=True)
class Choice(Node):
    """`{MZ: x, else: y}`. The options and `otherwise` together cover every group, or every member."""

    by: Literal["group", "member"]
    options: tuple[tuple[str, Expression], ...]
    otherwise: Expression | None


@dataclass(frozen=True)
class AtMember(Node):
    """`X[sib]`."""

    operand: Expression
    member: str


@dataclass(frozen=True)
class Cotwin(Node):
    operand: Expression


@dataclass(frozen=True)
class Parental(Node):
    """`father(X)` or `mother(X)`: that parent's value, less its expected value."""

    role: str
    operand: Name

    @property
    def factor(self) -> str:
        """The name under which the term is one of a person's factors."""
        return f"{self.role}({self.operand.name})"


@dataclass(frozen=True)
class Measure(Node):
    """`pedigree(inherited)`: a number for each pair of relatives. It stands only in a relatedness."""

    name: str


@dataclass(frozen=True)
class LevelComparison(Node):
    """0 or 1. `left` is a covariate, bare or under `AtMember` or `Cotwin`; `right` is another, a Text or a Number."""

    left: Expression
    right: Expression
    equal: bool


@dataclass(frozen=True)
class Moment(Node):
    """`var(X)`, `cov(X, Y)` or `corr(X, Y)`, of one kind of factor if `kind` is given. For `var`, `right` is `left`."""

    function: Literal["var", "cov", "corr"]
    left: Expression
    right: Expression
    kind: str | None


@dataclass(frozen=True)
class At(Node):
    """`x at sex == "female"`, in a `derive` or a constraint. Each condition gives a covariate a number or a level."""

    operand: Expression
    conditions: tuple[LevelComparison, ...]
    group: str | None = None
    member: str | None = None


Expression: TypeAlias = (
    Number
    | Text
    | Name
    | Sum
    | Negative
    | Product
    | Reciprocal
    | Exponentiation
    | Call
    | Choice
    | AtMember
    | Cotwin
    | Parental
    | Measure
    | LevelComparison
    | Moment
    | At
)
