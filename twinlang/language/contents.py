"""What each expression holds once its names are written out, and whether that suits the place where it stands."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from graphlib import CycleError, TopologicalSorter

from twinlang.language import expressions as ex
from twinlang.language import limits
from twinlang.language.constants import combined
from twinlang.language.expressions import Expression
from twinlang.language.mistakes import Mistake, circle
from twinlang.language.outline import Outline
from twinlang.language.statements import FACTOR_MOMENTS, SECOND_MOMENTS, Assignment
from twinlang.language.traversal import children, own_names

_ROUNDING = 1e-12


class Part(Enum):
    FACTOR = "a latent factor"
    OBSERVED = "an observed variable"
    PARENTAL = "a parent's value"
    COVARIATE = "a covariate of one person"
    LEVEL = "one person's level of a covariate"
    MEMBER_CHOICE = "a choice by member"
    MOMENT = "a variance, covariance or correlation"


_RANDOM = (Part.FACTOR, Part.OBSERVED, Part.PARENTAL)
_PERSONAL = (Part.COVARIATE, Part.LEVEL, Part.MEMBER_CHOICE)


@dataclass(frozen=True)
class Contents:
    """`parts` gives a node that brings each in. `degree` is the most values that one term multiplies together."""

    parts: Mapping[Part, Expression]
    depth: int = 1
    degree: float = 1
    value: float | None = None


def check_contents(outline: Outline, lines: Sequence[Assignment]) -> list[Mistake]:
    """Definitions are taken in an order in which each needs only earlier ones, so no chain is followed by recursion."""
    definitions = {name: line for line in lines if (name := outline.defines(line))}
    graph = {name: [n for n in own_names(line.value) if n in definitions] for name, line in definitions.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        names = error.args[1][::-1]
        message = f"`{names[0]}` is defined in terms of itself: {circle(names)}. Write one of these without the other."
        return [Mistake(definitions[names[0]].span, message)]
    checker = _Checker(outline)
    for name in order:
        checker.define(name, definitions[name])
    for line in lines:
        if not outline.defines(line):
            checker.check(line)
    return checker.mistakes


class _Checker:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.mistakes: list[Mistake] = []
        self.defined: dict[str, Contents] = {}
        self.bounds = {d.name: d.bounds for d in outline.declarations("param")}
        self.variables = {
            **{d.name: Part.COVARIATE for d in outline.declarations("covariate") if not d.per_family},
            **{d.name: Part.OBSERVED for d in outline.declarations("observed")},
            **dict.fromkeys(outline.factors, Part.FACTOR),
        }

    def define(self, name: str, line: Assignment) -> None:
        known = len(self.mistakes)
        contents = self.check(line)
        self.defined[name] = contents if len(self.mistakes) == known else Contents({})
        if name in self.bounds:
            self._check_range(line, contents.value, self.bounds[name], f"`{name}` is bounded to")

    def check(self, line: Assignment) -> Contents:
        """The contents of the line's value."""
        is_constraint = line.keyword == "fix" and not self.outline.defines(line)
        sides = [self._contents(side) for side in (line.expressions if is_constraint else [line.value])]
        for contents in sides:
            for part, node in contents.parts.items():
                if reason := _objection("derive" if is_constraint else line.keyword, part):
                    self.mistakes.append(Mistake(node.span, f"{self._naming(node, part)}, {reason}"))
        if is_constraint and all(side.value is not None for side in sides):
            self.mistakes.append(Mistake(line.span, "this `fix` has no free parameter to act on. Remove it."))
        if line.keyword in ("corr", "assort"):
            self._check_range(line, sides[-1].value, (-1, 1), "a correlation lies in")
        return sides[-1]

    def _check_range(self, line: Assignment, value: float | None, bounds: tuple[float, float], rule: str) -> None:
        lower, upper = bounds
        if value is not None and not lower - _ROUNDING * abs(lower) <= value <= upper + _ROUNDING * abs(upper):
            message = f"{rule} [{lower:g}, {upper:g}], so it cannot be {value:g}. Choose a value in that range."
            self.mistakes.append(Mistake(line.value.span, message))

    def _naming(self, node: Expression, part: Part) -> str:
        if not isinstance(node, ex.Name):
            return f"this is {part.value}"
        return f"`{node.name}` {'holds' if node.name in self.defined else 'is'} {part.value}"

    def _contents(self, node: Expression) -> Contents:
        if isinstance(node, ex.Parental):
            return Contents({Part.PARENTAL: node})
        contents = self._of_name(node) if isinstance(node, ex.Name) else self._of_compound(node)
        if contents.depth > limits.DEPTH:
            raise node.span.error(
                f"with its names written out, this is nested more than {limits.DEPTH} levels deep. "
                "Shorten the chain of definitions."
            )
        if contents.degree > limits.DEGREE:
            raise node.span.error(
                f"written out, this multiplies more than {limits.DEGREE:,} values together. Use lower powers."
            )
        if contents.value is not None and not math.isfinite(contents.value):
            raise node.span.error("this number is too large to compute with. Change the units.")
        return contents

    def _of_name(self, node: ex.Name) -> Contents:
        if inner := self.defined.get(node.name):
            return Contents(dict.fromkeys(inner.parts, node), inner.depth + 1, inner.degree, inner.value)
        return Contents({self.variables[node.name]: node} if node.name in self.variables else {})

    def _of_compound(self, node: Expression) -> Contents:
        inner = [self._contents(child) for child in children(node)]
        parts = {part: source for contents in reversed(inner) for part, source in contents.parts.items()}
        degree = max((contents.degree for contents in inner), default=1)
        match node:
            case ex.Product():
                degree = sum(contents.degree for contents in inner)
            case ex.Exponentiation() if (exponent := inner[1].value) is not None:
                if abs(exponent) > limits.EXPONENT:
                    raise node.exponent.span.error(
                        f"the exponent {exponent:g} is past the limit of {limits.EXPONENT}. Use a lower power."
                    )
                degree = inner[0].degree * max(abs(exponent), 1)
            case ex.Choice(by="member"):
                parts[Part.MEMBER_CHOICE] = node
            case ex.LevelComparison() if Part.COVARIATE in parts:
                parts[Part.LEVEL] = parts.pop(Part.COVARIATE)
            case ex.AtMember():
                self._check_personal(node)
                parts = {part: source for part, source in parts.items() if part not in _PERSONAL}
            case ex.Moment():
                if Part.MOMENT in parts:
                    message = f"`{node.function}(...)` cannot hold another variance, covariance or correlation."
                    self.mistakes.append(Mistake(parts[Part.MOMENT].span, f"{message} Move this one outside."))
                parts = {Part.MOMENT: node}
        depth = 1 + max((contents.depth for contents in inner), default=0)
        return Contents(parts, depth, degree, combined(node, [contents.value for contents in inner]))

    def _check_personal(self, node: ex.AtMember) -> None:
        operand = node.operand
        if isinstance(operand, ex.Name) and operand.name in self.bounds and operand.name not in self.defined:
            message = (
                f"the parameter `{operand.name}` is the same for every member. "
                f"For one that differs, write `param {operand.name} by member`."
            )
            self.mistakes.append(Mistake(operand.span, message))


def _objection(keyword: str, part: Part) -> str | None:
    """Why a statement's value cannot hold this part, if it cannot."""
    if keyword == "relatedness" and part in _RANDOM:
        return "but relatedness can depend only on parameters, groups and covariates."
    if keyword == "relatedness" and part in (Part.COVARIATE, Part.LEVEL):
        return "but relatedness belongs to a pair. Say whose value, as in `x[twin1]`, or declare it `per family`."
    if keyword == "relatedness" and part is Part.MEMBER_CHOICE:
        return "but relatedness belongs to a pair. Give a pair its own line: `relatedness kind(twin1, twin2) = ...`."
    if keyword in SECOND_MOMENTS and part is Part.LEVEL:
        return None
    if keyword in SECOND_MOMENTS and part in (*_RANDOM, *_PERSONAL):
        return f"but `{keyword}(...)` can differ within a family only by level. Put what varies in the factor's path."
    if keyword in FACTOR_MOMENTS and part in (*_RANDOM, *_PERSONAL):
        return f"but `{keyword}(...)` is one value for the whole family. Put what varies in the factor's path."
    if keyword == "assort" and part in (*_RANDOM, *_PERSONAL):
        return "but the correlation of mates is one value for the whole population."
    if keyword == "thresholds" and part in _RANDOM:
        return "but a threshold can depend only on parameters, groups, members and covariates."
    if keyword == "fix" and part in _RANDOM:
        return "so it cannot replace a parameter. Write it in the equation instead."
    if keyword == "derive" and part in _RANDOM:
        return "so it has no single value. Put it inside `var(...)`, `cov(...)` or `corr(...)`."
    return None
