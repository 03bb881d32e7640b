"""The declared levels of a categorical covariate: `covariate sex in "female", "male"`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from twinlang.language import expressions as ex
from twinlang.language import limits
from twinlang.language.mistakes import Mistake, closest


def level_text(value: Fraction) -> str:
    """The level that a number names."""
    return str(value) if value.denominator == 1 else repr(float(value))


def level_named(node: ex.Text | ex.Number) -> str:
    return node.value if isinstance(node, ex.Text) else level_text(node.value)


def name_at(stem: str, labels: Iterable[str]) -> str:
    """As in `a_female`. Whatever a name cannot hold becomes `_`."""
    return "_".join([stem, *(re.sub(r"\W+", "_", label) for label in labels)])


def quoted(levels: Sequence[str]) -> str:
    return ", ".join(f"'{level}'" if '"' in level else f'"{level}"' for level in levels)


def checked_levels(levels: Sequence[ex.Text]) -> tuple[str, ...]:
    """Data are matched without regard to case and spaces, so levels must differ in more than those."""
    if len(levels) > limits.LEVELS:
        raise levels[limits.LEVELS].span.error(f"a covariate may have at most {limits.LEVELS} levels. Join some.")
    seen = set()
    for level in levels:
        key = "".join(level.value.split()).casefold()
        if not key:
            raise level.span.error("a level cannot be empty: an empty value in the data is missing. Remove it.")
        if key in seen:
            raise level.span.error(f'the level "{level.value}" is listed twice. Remove one.')
        seen.add(key)
    return tuple(level.value for level in levels)


def with_declared_level(
    node: ex.LevelComparison, name: str, levels: Sequence[str]
) -> tuple[ex.LevelComparison, list[Mistake]]:
    """A comparison of the covariate `name` with a number or a text, as one with the level that this names."""
    right = node.right
    assert isinstance(right, ex.Text | ex.Number)
    level = level_named(right)
    named = replace(node, right=ex.Text(right.span, level))
    if level in levels:
        return named, []
    near = closest(level, levels)
    advice = f'Did you mean "{near}"?' if near else "Use one of those, or add it to the `covariate` line."
    return named, [Mistake(right.span, f'"{level}" is not a level of `{name}`, which has {quoted(levels)}. {advice}')]
