"""Statements as they are written, before any name is looked up. A line that names several things gives several."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeAlias

from twinlang.language.expressions import Choice, Expression, Name, Node, Sum
from twinlang.language.source import Span


@dataclass(frozen=True)
class WrittenChoice(Choice):
    """A choice not yet known to be by group or by member. `keys` gives the place of each option's key."""

    keys: tuple[Span, ...] = field(compare=False)


@dataclass(frozen=True)
class ThresholdList(Sum):
    """Its terms are the thresholds, lowest first. They are looked up and checked as a sum's are, and never added."""


@dataclass(frozen=True)
class Use(Node):
    target: str
    from_library: bool


@dataclass(frozen=True)
class Listing(Node):
    """`members`, `groups` or `moments`."""

    keyword: str
    items: tuple[Name, ...]


@dataclass(frozen=True)
class Tie(Listing):
    """A line of a pedigree: `parents`, `adoptive parents`, `mates`, `identical` or `unobserved`."""

    children: tuple[Name, ...]
    groups: tuple[Name, ...]
    """Where it holds. With none listed, it holds in all."""

    @property
    def everyone(self) -> tuple[Name, ...]:
        return (*self.items, *self.children)


@dataclass(frozen=True)
class Declaration(Node):
    """`observed`, `ordinal`, `latent`, `covariate`, `param`, `same`, or `thresholds` with `by`."""

    keyword: str
    name: str
    kind: Name | None = None
    per_family: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)
    levels: tuple[str, ...] = ()
    by: tuple[Name, ...] = ()


@dataclass(frozen=True)
class Assignment(Node):
    """`left` holds what the keyword is applied to.

    That is the name for `equation`, `let` and `derive`; the kind and any pair of members for `relatedness`;
    the factors for one of `FACTOR_MOMENTS`; the father's and the mother's variable for `assort`; a variable and a
    covariate for `adjust`; the variable for `thresholds`, `selected` and `CENSORED`; and any expression for `fix`.
    """

    keyword: str
    left: tuple[Expression, ...]
    value: Expression

    @property
    def left_names(self) -> tuple[Name, ...]:
        return tuple(part for part in self.left if isinstance(part, Name))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.left_names)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (*self.left, self.value) if self.keyword == "fix" else (self.value,)


@dataclass(frozen=True)
class Selected(Assignment):
    """With no `members`, any may be the proband."""

    relation: str
    members: tuple[Name, ...]


Statement: TypeAlias = Use | Listing | Declaration | Assignment

CENSORED = ("censored below", "censored above")
SECOND_MOMENTS = ("var", "cov", "corr")
FACTOR_MOMENTS = (*SECOND_MOMENTS, "skew", "kurt", "coskew")


@dataclass(frozen=True)
class ModelFile:
    """`label` is the name that messages give it. `uses` labels all that it takes in, however indirectly."""

    label: str
    text: str
    statements: tuple[Listing | Declaration | Assignment, ...]
    uses: frozenset[str]


def topic(statement: Listing | Declaration | Assignment) -> Hashable:
    """What a statement settles. A model keeps one statement on each topic."""
    if isinstance(statement, Tie):
        return ("tie", statement.span)  # they replace each other by the file: see inheritance.py
    if isinstance(statement, Listing):
        return statement.keyword
    if statement.keyword == "selected":
        return statement.keyword
    if statement.keyword in ("thresholds", *CENSORED):
        return (statement.keyword, statement.name if isinstance(statement, Declaration) else statement.names[0])
    if isinstance(statement, Declaration) and statement.keyword == "same":
        return ("same", statement.name.casefold())
    if isinstance(statement, Declaration):
        return ("ordinal" if statement.keyword == "ordinal" else "name", statement.name)
    if statement.keyword in ("let", "derive"):
        return ("name", statement.names[0])
    if statement.keyword in ("assort", "adjust"):
        return (statement.keyword, statement.names)
    if statement.keyword == "relatedness":
        return ("relatedness", statement.names[0], frozenset(statement.names[1:]))
    return ("cov" if statement.keyword in SECOND_MOMENTS else statement.keyword, frozenset(statement.left))
