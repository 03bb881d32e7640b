"""What each symbol in the algebra stands for. Members are numbered from 0."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

FAMILY = -1
"""The member to whom a per-family covariate belongs."""


@dataclass(frozen=True)
class Param:
    name: str


@dataclass(frozen=True, order=True)
class Score:
    """One member's score on a factor."""

    factor: str
    member: int


@dataclass(frozen=True, order=True)
class Column:
    """One member's value of a modelled variable, as a random quantity."""

    name: str
    member: int


@dataclass(frozen=True, order=True)
class Datum:
    """A value held fixed: a covariate, a moderator, or a score at a quadrature node. `member` may be `FAMILY`."""

    name: str
    member: int


@dataclass(frozen=True)
class Match:
    """1 where a covariate equals a level, a number or another covariate; otherwise 0."""

    left: Datum
    right: Datum | str | Fraction


@dataclass(frozen=True)
class Centre:
    """A variable's sample mean. Polynomials are expanded around it, so that a far origin costs no precision."""

    name: str


Input: TypeAlias = Datum | Match | Centre
Atom: TypeAlias = Param | Score | Column | Input


def data_behind(given: Input) -> tuple[Datum, ...]:
    """The values without which `given` is unknown."""
    if isinstance(given, Match):
        return (given.left, given.right) if isinstance(given.right, Datum) else (given.left,)
    return (given,) if isinstance(given, Datum) else ()
