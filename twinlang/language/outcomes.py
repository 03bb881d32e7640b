"""How traits came to be in the data: cut at thresholds, censored at a limit, or sampled through a proband."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression
from twinlang.language.levels import name_at
from twinlang.language.source import Span


def threshold_name(trait: str, number: int) -> str:
    """`P_t1` is the lowest."""
    return f"{trait}_t{number}"


def threshold_number(trait: str, name: str) -> int:
    """Which of the trait's thresholds this names, at any level or at none. Otherwise 0."""
    match = re.fullmatch(rf"{re.escape(trait)}_t([1-9][0-9]?)(_.+)?", name)
    return int(match[1]) if match else 0


@dataclass(frozen=True)
class Thresholds:
    """Of one ordinal trait. Unless they are written, only the data say how many there are."""

    trait: str
    span: Span = field(compare=False)
    known: tuple[Expression, ...] = ()
    """The lowest ones: those that are written, or as far up as the model names any."""
    is_written: bool = False
    by: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each word after `by`: the levels, groups or members."""
    by_levels: tuple[str, ...] = ()
    """Those words that are covariates."""

    @property
    def fewest_categories(self) -> int:
        return max(len(self.known), 1) + 1

    def names(self, number: int) -> list[str]:
        """The parameters of one threshold that is not written."""
        return [name_at(threshold_name(self.trait, number), place) for place in product(*self.by.values())]

    def categories_in(self, names: Iterable[object]) -> int:
        """How many categories there are, going by the thresholds among these names."""
        given, count = set(names), self.fewest_categories
        while not self.is_written and given.intersection(self.names(count)):
            count += 1
        return count

    def expression(self, number: int) -> Expression:
        """The person's own threshold."""
        return self.known[number - 1] if number <= len(self.known) else self._chosen(number, ())

    def _chosen(self, number: int, place: tuple[str, ...]) -> Expression:
        span = self.span
        if len(place) == len(self.by):
            return ex.Name(span, name_at(threshold_name(self.trait, number), place))
        by = list(self.by)[len(place)]
        options = tuple((value, self._chosen(number, (*place, value))) for value in self.by[by])
        if by not in self.by_levels:
            return ex.Choice(span, "group" if by == "group" else "member", options, None)
        terms = (
            ex.Product(span, (ex.LevelComparison(span, ex.Name(span, by), ex.Text(span, level), equal=True), value))
            for level, value in options
        )
        return ex.Sum(span, tuple(terms))


@dataclass(frozen=True)
class Censoring:
    """Some values of a trait mean "this or beyond": those at a `limit`, or those of people who meet a `condition`."""

    trait: str
    is_above: bool
    limit: float | None
    condition: ex.LevelComparison | None

    @property
    def covariate(self) -> str | None:
        """The one that the condition compares."""
        left = self.condition.left if self.condition else None
        return left.name if isinstance(left, ex.Name) else None

    def __str__(self) -> str:
        start = f"censored {self.trait} {'above' if self.is_above else 'below'}"
        return f"{start} if ({self.covariate} ...)" if self.limit is None else f"{start} {self.limit:g}"


@dataclass(frozen=True)
class Ascertainment:
    """Families were sampled only if one of `members` has `trait relation value`."""

    trait: str
    members: tuple[str, ...]
    relation: str
    """One of >=, >, <= and <."""
    value: float
    text: str = field(compare=False)

    @property
    def is_above(self) -> bool:
        return self.relation.startswith(">")

    @property
    def threshold(self) -> int:
        """For an ordinal trait: the number of the threshold that a proband lies beyond."""
        return int(self.value) + (self.relation in (">", "<="))

    def __str__(self) -> str:
        return f"selected {self.text}"
