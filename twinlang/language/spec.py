"""A checked model: what one person's equations say, with every `use` taken in and every name resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from twinlang.language.expressions import Expression, Parental
from twinlang.language.outcomes import Ascertainment, Censoring, Thresholds
from twinlang.language.pedigree import Pedigree
from twinlang.language.source import Span
from twinlang.language.statements import ModelFile

ONLY_GROUP = "all"
"""The name of the one group of a model that declares none."""

UNRELATED = "unrelated"
"""The kind of a factor declared without `~`."""

TRANSMITTED = "transmitted"
"""The kind of the terms `father(X)` and `mother(X)`, which count as factors. Their covariances are derived."""


@dataclass(frozen=True)
class Parameter:
    """A missing bound is infinite."""

    name: str
    lower: float
    upper: float
    span: Span


@dataclass(frozen=True)
class Covariate:
    """`numeric` if it is used as a number or compared with one; `levels` are the texts that it is compared with."""

    name: str
    per_family: bool
    numeric: bool
    levels: tuple[str, ...]
    closed: bool = False
    """Whether `levels` are declared. Then there are exactly these, in this order, and the first is the reference."""


@dataclass(frozen=True)
class Relatedness:
    """`pairs` overrides `general`; between them they cover every pair of members."""

    general: Expression | None
    pairs: Mapping[frozenset[str], Expression]


@dataclass(frozen=True)
class FactorMoment:
    """`var(A)` or `cov(A, B)`; `corr(A, B)` if `standardised`."""

    value: Expression
    standardised: bool


@dataclass(frozen=True)
class Constraint:
    left: Expression
    right: Expression
    span: Span


@dataclass(frozen=True)
class Sources:
    """The parsed files, each after those that it uses, with the labels of the model's own and of the added lines."""

    files: tuple[ModelFile, ...]
    own: str
    added: tuple[str, ...]


@dataclass(frozen=True)
class Spec:
    """Every collection keeps the order of declaration, with a used file's names first."""

    name: str
    text: str
    """The model's own file, followed by any lines that were added to it."""
    used: Mapping[str, str]
    """The text of each file taken in by `use`, however indirectly, by the name that messages give it."""
    members: tuple[str, ...]
    groups: tuple[str, ...]
    orders: tuple[int, ...]
    observed: tuple[str, ...]
    ordinal: tuple[str, ...]
    thresholds: Mapping[str, Thresholds]
    """For each ordinal trait."""
    censoring: tuple[Censoring, ...]
    ascertainment: Ascertainment | None
    covariates: Mapping[str, Covariate]
    factors: Mapping[str, str]
    """Each factor's kind of relatedness."""
    relatedness: Mapping[str, Relatedness]
    """For each kind that a factor has, for `identical_kinds` and for `UNRELATED`."""
    identical_kinds: tuple[str, ...]
    """The kinds that `same` lines name, where their relatedness is known. Members related by 1 in one are identical."""
    same: Mapping[str, str]
    """The personal covariates that identical members share, each with its kind among `identical_kinds`."""
    pedigrees: Mapping[str, Pedigree]
    """By group. Where the model gives none, the members are unrelated founders."""
    pedigree_in_data: bool
    """Whether relatedness follows from a pedigree, and the model says nothing of who is in a family."""
    parental: Mapping[str, Parental]
    """The terms `father(X)` and `mother(X)`, by their names among the factors."""
    assortment: Mapping[tuple[str, str], Expression]
    """The correlation between a variable of the father and one of the mother."""
    parameters: Mapping[str, Parameter]
    """The free parameters."""
    fixed: Mapping[str, tuple[Parameter, Expression]]
    """The parameters that `fix` replaces, and by what. The replacements are not circular."""
    definitions: Mapping[str, Expression]
    """The `let` names. They are not circular."""
    equations: Mapping[str, Expression]
    covariances: Mapping[frozenset[str], FactorMoment]
    """A key of one factor gives its variance."""
    skew: Mapping[str, Expression]
    kurt: Mapping[str, Expression]
    coskew: Mapping[str, Expression]
    constraints: tuple[Constraint, ...]
    derived: Mapping[str, Expression]
    inherited_derived: frozenset[str]
    """Those from a used file. One that differs with a number in the data is left out, and is no error."""
    outdated_derived: frozenset[str]
    """Those written for paths that a using file has rewritten. One that differs by level is left out."""
    sets: Mapping[str, tuple[str, ...]]
    """For each name declared with `by`, its parameters, free or fixed. The name itself is among the `definitions`."""
    untyped: tuple[str, ...]
    """The covariates in `adjust` lines of which only the data can say whether they have levels, or which."""
    sources: Sources = field(compare=False, repr=False)
