"""From Lark's tree of one statement to typed statements. Each method is named after a rule of the grammar."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, cast

from lark import Token, v_args
from lark.visitors import Transformer_NonRecursive

from twinlang.language import expressions as ex
from twinlang.language import limits
from twinlang.language.constants import constant
from twinlang.language.expressions import Expression, Name
from twinlang.language.levels import checked_levels, level_named
from twinlang.language.lines import Passage
from twinlang.language.mistakes import did_you_mean, listed
from twinlang.language.pedigree import MEASURES, ROLES
from twinlang.language.source import Span
from twinlang.language.statements import (
    FACTOR_MOMENTS,
    SECOND_MOMENTS,
    Assignment,
    Declaration,
    Listing,
    Selected,
    Statement,
    ThresholdList,
    Tie,
    Use,
    WrittenChoice,
)
from twinlang.language.syntax_errors import TOO_DEEP
from twinlang.language.traversal import depth, walk

FUNCTIONS = {
    "exp": "exp(x)",
    "log": "log(x)",
    "sqrt": "sqrt(x)",
    "cotwin": "cotwin(X)",
    "father": "father(P)",
    "mother": "mother(P)",
    "pedigree": "pedigree(inherited)",
    "var": "var(X)` or `var(X, additive)",
    "cov": "cov(X, Y)` or `cov(X, Y, additive)",
    "corr": "corr(X, Y)` or `corr(X, Y, additive)",
}
"""Each function, and how it is written."""

Names = tuple[Name, ...]
Conditions = tuple[ex.LevelComparison, ...]
Proband = tuple[Name, Name | None]
Bounds = tuple[float, float]


@v_args(inline=True)
class ExpressionBuilder(Transformer_NonRecursive[Token, Any]):
    def __init__(self, passage: Passage) -> None:
        super().__init__(visit_tokens=False)
        self._passage = passage

    def _span(self, token: Token) -> Span:
        return self._passage.span(token.line or 1, token.column or 1, len(token))

    def name(self, token: Token) -> Name:
        if len(token) > limits.NAME_LENGTH:
            raise self._span(token).error(f"a name may have at most {limits.NAME_LENGTH} characters. Shorten it.")
        return Name(self._span(token), str(token))

    def number(self, token: Token) -> ex.Number:
        exponent = token.lower().partition("e")[2] or "0"
        if len(token) > limits.NUMBER_LENGTH or abs(int(exponent)) > limits.NUMBER_EXPONENT:
            raise self._span(token).error(
                f"a number may have at most {limits.NUMBER_LENGTH} characters, and a power of ten from "
                f"-{limits.NUMBER_EXPONENT} to {limits.NUMBER_EXPONENT}. Round it, or change the units."
            )
        return ex.Number(self._span(token), Fraction(str(token)))

    def text(self, token: Token) -> ex.Text:
        return ex.Text(self._span(token), token[1:-1])

    def _operands(self, parts: Sequence[Any], inverse: str, invert: Callable[..., Expression]) -> list[Expression]:
        """From operands and signs in turn, the operands alone, inverted after a sign of type `inverse`."""
        rest = zip(parts[1::2], parts[2::2], strict=True)
        return [parts[0], *(invert(part.span, part) if sign.type == inverse else part for sign, part in rest)]

    def sum(self, *parts: Any) -> ex.Sum:
        return ex.Sum(_through(parts[0].span, parts[-1].span), tuple(self._operands(parts, "MINUS", ex.Negative)))

    def product(self, *parts: Any) -> ex.Product:
        factors = tuple(self._operands(parts, "OVER", ex.Reciprocal))
        return ex.Product(_through(parts[0].span, parts[-1].span), factors)

    def signed(self, sign: Token, operand: Expression) -> Expression:
        return operand if sign.type == "PLUS" else ex.Negative(_through(self._span(sign), operand.span), operand)

    def power(self, base: Expression, exponent: Expression) -> ex.Exponentiation:
        return ex.Exponentiation(_through(base.span, exponent.span), base, exponent)

    def at_member(self, operand: Expression, member: Token) -> ex.AtMember:
        return ex.AtMember(self._span(member), operand, self.name(member).name)

    def comparison(self, left: Expression, sign: Token, right: Expression) -> ex.LevelComparison:
        span = _through(left.span, right.span)
        if isinstance(left, ex.Text | ex.Number | ex.Negative):
            left, right = right, left
        if isinstance(right, ex.Negative) and isinstance(right.operand, ex.Number):
            right = ex.Number(right.span, -right.operand.value)
        return ex.LevelComparison(span, left, right, sign.type == "SAME")

    def option(self, key: Token, value: Expression) -> tuple[Name, Expression]:
        return self.name(key), value

    def choice(self, brace: Token, *options: tuple[Name, Expression]) -> WrittenChoice:
        _refuse_repeats([key for key, _ in options])
        named = [(key, value) for key, value in options if key.name != "else"]
        otherwise = next((value for key, value in options if key.name == "else"), None)
        values = tuple((key.name, value) for key, value in named)
        return WrittenChoice(self._span(brace), "group", values, otherwise, tuple(key.span for key, _ in named))

    def call(self, token: Token, *arguments: Expression) -> Expression:
        span, function = self._span(token), self.name(token).name
        if function not in FUNCTIONS:
            raise span.error(_not_a_function(function))
        count = 2 if function in ("cov", "corr") else 1
        kind = None
        if function in SECOND_MOMENTS and len(arguments) == count + 1 and isinstance(arguments[-1], Name):
            kind = arguments[-1].name
        elif len(arguments) != count:
            raise span.error(f"`{function}` is written `{FUNCTIONS[function]}`.")
        if function in SECOND_MOMENTS:
            moment = cast(Literal["var", "cov", "corr"], function)
            return ex.Moment(span, moment, arguments[0], arguments[count - 1], kind)
        if function in (*ROLES, "pedigree"):
            return _of_pedigree(span, function, arguments[0])
        if function == "cotwin":
            return ex.Cotwin(span, arguments[0])
        return ex.Call(span, cast(Literal["exp", "log", "sqrt"], function), arguments[0])


@v_args(inline=True)
class StatementBuilder(ExpressionBuilder):
    def names(self, *tokens: Token) -> Names:
        return tuple(map(self.name, tokens))

    def numbers(self, *tokens: Token) -> Names:
        for token in tokens:
            if token not in ("1", "2", "3", "4"):
                raise self._span(token).error("the order of a moment is 1, 2, 3 or 4.")
        return self.names(*tokens)

    def use(self, token: Token) -> list[Statement]:
        quoted = token.type == "TEXT"
        return [Use(self._span(token), token[1:-1] if quoted else self.name(token).name, from_library=not quoted)]

    def listing(self, keyword: Token, items: Names) -> list[Statement]:
        _refuse_repeats(items)
        most = limits.MEMBERS if keyword == "members" else limits.GROUPS
        if len(items) > most:
            raise items[most].span.error(f"a model may have at most {most} {keyword}, and this has {len(items)}.")
        for item in items:
            if item.name == "else":
                raise item.span.error(f"`else` stands for all other {keyword} in a choice. Use another name.")
        return [Listing(self._span(keyword), str(keyword), items)]

    def parents(self, keyword: Token, couple: Names, children: Names, groups: Names | None) -> list[Statement]:
        return [_tie(self._span(keyword), " ".join(keyword.split()), couple, children, groups or ())]

    def tie(self, keyword: Token, people: Names, groups: Names | None) -> list[Statement]:
        return [_tie(self._span(keyword), str(keyword), people, (), groups or ())]

    def assort(self, names: Names, value: Expression) -> list[Statement]:
        if len(names) > 2:
            raise names[2].span.error("`assort` takes one variable, or one of the father's and one of the mother's.")
        return [_assign("assort", (names[0], names[-1]), value)]

    def observed(self, names: Names) -> list[Statement]:
        return _declare("observed", names)

    def ordinal(self, names: Names) -> list[Statement]:
        return _declare("ordinal", names)

    def latent(self, names: Names, kind: Token | None) -> list[Statement]:
        return _declare("latent", names, kind=self.name(kind) if kind else None)

    def covariate(self, names: Names, levels: tuple[str, ...] | None, per_family: Token | None) -> list[Statement]:
        return _declare("covariate", names, per_family=per_family is not None, levels=levels or ())

    def family_covariate(self, names: Names, per_family: Token, levels: tuple[str, ...]) -> list[Statement]:
        return self.covariate(names, levels, per_family)

    def levels(self, *levels: ex.Text | ex.Number) -> tuple[str, ...]:
        return checked_levels([ex.Text(level.span, level_named(level)) for level in levels])

    def signed_number(self, minus: Token | None, token: Token) -> ex.Number:
        number = self.number(token)
        return replace(number, value=-number.value) if minus else number

    def same(self, names: Names, kind: Token, value: Token) -> list[Statement]:
        if self.number(value).value != 1:
            raise self._span(value).error(f"`same` speaks of identical members. Write `where {kind} = 1`.")
        return _declare("same", names, kind=self.name(kind))

    def param(self, names: Names, bounds: Bounds | None, by: Names | None) -> list[Statement]:
        lower, upper = bounds or (-math.inf, math.inf)
        if not lower < upper:
            first = names[0].name
            advice = f"Use `fix {first} = {lower:g}` instead." if lower == upper else "Put the lower bound first."
            raise names[0].span.error(f"the bounds [{lower:g}, {upper:g}] leave `{first}` no room to vary. {advice}")
        return _declare("param", names, bounds=(lower, upper), by=by or ())

    def param_by(self, names: Names, by: Names, bounds: Bounds) -> list[Statement]:
        return self.param(names, bounds, by)

    def by(self, names: Names) -> Names:
        _refuse_repeats(names)
        return names

    def adjust(self, traits: Names, covariates: Names) -> list[Statement]:
        if len(traits) * len(covariates) > limits.NAMES:
            raise traits[0].span.error(f"this makes more than the {limits.NAMES:,} names that a model may have.")
        return [_assign("adjust", (trait, covariate), covariate) for trait in traits for covariate in covariates]

    def thresholds_by(self, traits: Names, by: Names) -> list[Statement]:
        return _declare("thresholds", traits, by=by)

    def thresholds(self, traits: Names, *values: Expression) -> list[Statement]:
        return [_assign("thresholds", (trait,), ThresholdList(values[0].span, values)) for trait in traits]

    def censored(self, traits: Names, side: Token, limit: Expression) -> list[Statement]:
        advice = f"For each person's own limit, write `censored {traits[0].name} {side} if (status == 0)`."
        return [_assign(f"censored {side}", (trait,), _plain_number(limit, advice)) for trait in traits]

    def censored_if(self, traits: Names, side: Token, *parts: Any) -> list[Statement]:
        condition = self.comparison(*parts)
        if not isinstance(condition.left, Name) or not isinstance(condition.right, ex.Number | ex.Text):
            raise condition.span.error("compare a covariate with a number or a level, as in `(status == 0)`.")
        return [_assign(f"censored {side}", (trait,), condition) for trait in traits]

    def proband(self, trait: Token, member: Token | None) -> Proband:
        return self.name(trait), self.name(member) if member else None

    def selected(self, proband: Proband, relation: Token, value: Expression) -> list[Statement]:
        trait, member = proband
        if member is None:
            raise trait.span.error(
                f"say whose value: `any({trait.name} {relation} ...)`, or `{trait.name}[twin1] {relation} ...`."
            )
        return self.selected_any(proband, relation, value)

    def selected_any(self, *parts: Any) -> list[Statement]:
        *probands, relation, value = parts
        trait, members = probands[0][0], tuple(member for _, member in probands if member)
        if len(probands) > 1 and (len(members) < len(probands) or any(each != trait for each, _ in probands)):
            raise trait.span.error("a rule speaks of one trait, as in `any(P[twin1], P[twin2] >= 1)`.")
        _refuse_repeats(members)
        sign = relation.replace("≥", ">=").replace("≤", "<=")
        return [Selected(trait.span, "selected", (trait,), _plain_number(value, "Write `>= 1`, say."), sign, members)]

    def at_least(self, lower: Expression) -> Bounds:
        return _bound(lower), math.inf

    def at_most(self, upper: Expression) -> Bounds:
        return -math.inf, _bound(upper)

    def between(self, lower: Expression, upper: Expression) -> Bounds:
        return _bound(lower), _bound(upper)

    def equation(self, name: Token, value: Expression) -> list[Statement]:
        return [_assign("equation", self.names(name), value)]

    def definition(self, keyword: Token, name: Token, value: Expression, at: Conditions | None) -> list[Statement]:
        if at and keyword == "let":
            raise at[0].span.error("only a `derive` takes `at`. A `let` stands for each person's own value.")
        return [_assign(str(keyword), self.names(name), ex.At(value.span, value, at) if at else value)]

    def conditions(self, *conditions: ex.LevelComparison) -> Conditions:
        return conditions

    def condition(
        self, name: Token, member: Token | None, sign: Token, value: Token | Expression
    ) -> ex.LevelComparison:
        left = self.at_member(self.name(name), member) if member else self.name(name)
        return self.comparison(left, sign, self.name(value) if isinstance(value, Token) else value)

    def relatedness(self, kind: Token, pair: Names | None, value: Expression) -> list[Statement]:
        if pair and (len(pair) != 2 or pair[0] == pair[1]):
            raise pair[-1].span.error(f"name two different members, as in `relatedness {kind}(twin1, twin2) = ...`.")
        return [_assign("relatedness", (self.name(kind), *(pair or ())), value)]

    def factor_moment(self, token: Token, factors: Names, value: Expression) -> list[Statement]:
        span, keyword = self._span(token), self.name(token).name
        if keyword not in FACTOR_MOMENTS:
            advice = did_you_mean(keyword, FACTOR_MOMENTS) or f" For a pair, write `relatedness {keyword}(...) = ...`."
            raise span.error(f"a statement cannot start with `{keyword}(`.{advice}")
        example = "A1, A2" if keyword in ("cov", "corr") else "A"
        if len(factors) != len(example.split()):
            raise span.error(f"this statement is written `{keyword}({example}) = ...`.")
        if keyword == "corr" and factors[0] == factors[1]:
            raise factors[1].span.error("a factor's correlation with itself is 1. Name two different factors.")
        return [_assign(keyword, factors, value)]

    def fix(self, *parts: Expression) -> list[Statement]:
        if (len(parts) - 1) * len(list(walk(parts[-1]))) > limits.FILE_BYTES:
            raise parts[-1].span.error(
                "this is too long to repeat for so many names. Name it with `let`, and use that."
            )
        return [_assign("fix", (_shallow(left),), parts[-1]) for left in parts[:-1]]


def _of_pedigree(span: Span, function: str, argument: Expression) -> Expression:
    if function in ROLES and isinstance(argument, Name):
        return ex.Parental(span, function, argument)
    if function in ROLES:
        raise argument.span.error(f"`{function}` takes one name, as in `{function}(P)`. Name this with `let`.")
    if not isinstance(argument, Name) or argument.name not in MEASURES:
        raise argument.span.error(f"this is no measure of a pedigree. Those are {listed(MEASURES)}.")
    return ex.Measure(span, argument.name)


def _tie(span: Span, keyword: str, people: Names, children: Names, groups: Names) -> Tie:
    _refuse_repeats([*people, *children])
    if keyword == "identical" and len(people) < 2:
        raise people[0].span.error("name two or more people, as in `identical twin1, twin2 in MZ`.")
    if keyword not in ("identical", "unobserved") and len(people) != 2:
        raise people[-1].span.error(
            f"`{keyword}` takes two people, the father first. Declare one whom the data lack with `unobserved`."
        )
    if keyword == "unobserved" and (groups or len(people) > limits.MEMBERS):
        raise span.error(f"`unobserved` takes at most {limits.MEMBERS} names, and no groups.")
    return Tie(span, keyword, people, children, groups)


def _declare(keyword: str, names: Names, **details: Any) -> list[Statement]:
    return [Declaration(name.span, keyword, name.name, **details) for name in names]


def _assign(keyword: str, left: tuple[Expression, ...], value: Expression) -> Assignment:
    return Assignment(left[0].span, keyword, left, _shallow(value))


def _shallow(node: Expression) -> Expression:
    if depth(node) > limits.DEPTH:
        raise node.span.error(TOO_DEEP)
    return node


def _plain_number(node: Expression, advice: str) -> ex.Number:
    value = constant(_shallow(node), {})
    if value is None or not math.isfinite(value):
        raise node.span.error(f"this must be a number. {advice}")
    return ex.Number(node.span, Fraction(value))


def _bound(node: Expression) -> float:
    value = constant(_shallow(node), {"inf": math.inf, "Inf": math.inf})
    if value is None:
        raise node.span.error("a bound must be a number, such as `0`, `-1/2` or `inf`.")
    return value


def _refuse_repeats(names: Sequence[Name]) -> None:
    seen = set()
    for name in names:
        if name.name in seen:
            raise name.span.error(f"`{name.name}` is listed twice. Remove one.")
        seen.add(name.name)


def _not_a_function(name: str) -> str:
    if name in FACTOR_MOMENTS:
        return f"`{name}(...)` can only start a statement. Write `{name}(A) = s`, and use the parameter `s` here."
    advice = did_you_mean(name, FUNCTIONS) or f" To multiply, write `{name}*(...)`."
    return f"`{name}` is not a function.{advice} The functions are {', '.join(FUNCTIONS)}."


def _through(first: Span, last: Span) -> Span:
    """From one place to another, or just the first if they are on different lines."""
    return replace(first, length=last.column + last.length - first.column) if first.line == last.line else first
