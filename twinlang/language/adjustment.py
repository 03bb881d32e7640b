"""`adjust P for age, sex`: covariates added to a mean, without retyping its equation.

It is written out in plainer statements, so nothing later needs to know of it:

    covariate age
    param P_age, P_sex_male
    P = ... + P_age*age + P_sex_male*(sex == "male")
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from twinlang.language import expressions as ex
from twinlang.language.covariates import describe_covariates
from twinlang.language.expressions import Expression, Name
from twinlang.language.levels import name_at
from twinlang.language.mistakes import refuse
from twinlang.language.outline import ROLES, Outline, Standing
from twinlang.language.resolve import wrong_role
from twinlang.language.source import Span
from twinlang.language.spec import Covariate
from twinlang.language.statements import Assignment, Declaration, topic
from twinlang.language.traversal import names_in, terms_of


@dataclass(frozen=True)
class Adjusted:
    outline: Outline
    untyped: tuple[str, ...]
    """The covariates of which only the data can say whether they are numbers, or which levels they have."""


def write_out_adjustments(outline: Outline) -> Adjusted:
    lines = [line for line in outline.assignments if line.keyword == "adjust"]
    if not lines:
        return Adjusted(outline, ())
    standing = {key: statement for key, statement in outline.standing.items() if statement.keyword != "adjust"}
    pairs = [line.left_names for line in lines]
    for _, name in pairs:
        standing.setdefault(("name", name.name), Declaration(name.span, "covariate", name.name))
    plain = replace(outline, standing=dict(standing))
    refuse(
        [m for trait, _ in pairs for m in wrong_role(plain, trait, "observed", "Only those have a mean to adjust.")]
        + [m for _, name in pairs for m in wrong_role(plain, name, "covariate", "Write its path in the equation.")]
    )
    covariates, _ = describe_covariates(plain, plain.assignments)
    untyped = []
    for trait, name in pairs:
        key = topic(Assignment(trait.span, "equation", (trait,), trait))
        equation, covariate = standing.get(key), covariates[name.name]
        if not isinstance(equation, Assignment) or _is_in_mean(plain, equation.value, covariate.name):
            continue
        terms = list(terms_of(equation.value))
        for slope, predictor in _predictors(trait.name, covariate, name.span):
            _declare(plain, standing, slope)
            terms.append(ex.Product(name.span, (slope, predictor)))
        standing[key] = replace(equation, value=ex.Sum(equation.value.span, tuple(terms)))
        if not covariate.closed and not covariate.numeric:
            untyped.append(covariate.name)
    return Adjusted(replace(outline, standing=standing), tuple(dict.fromkeys(untyped)))


def _is_in_mean(outline: Outline, equation: Expression, covariate: str) -> bool:
    """Whether the equation has a term `b*age`, or a `mu` by sex, that is free. A second would not be identified."""
    held = {name for line in outline.assignments if line.keyword == "fix" for name in names_in(*line.expressions)}
    free = {d.name: d for d in outline.declarations("param") if d.name not in held}
    used = names_in(*(line.value for line in outline.assignments if line.keyword not in ("derive", "fix")))
    for term in terms_of(equation):
        parts = term.factors if isinstance(term, ex.Product) else (term,)
        names = [part.name for part in parts if isinstance(part, Name)]
        slopes = [free[name] for name in names if name in free and used.count(name) == 1]
        if len(names) != len(parts) or len(slopes) != 1:
            continue
        if len(parts) == 2 and covariate in names:
            return True
        if len(parts) == 1 and covariate in (by.name for by in slopes[0].by):
            return True
    return False


def _predictors(trait: str, covariate: Covariate, span: Span) -> Iterator[tuple[Name, Expression]]:
    """Until the data give the levels, those that the model names stand in for them."""
    stem, value = f"{trait}_{covariate.name}", Name(span, covariate.name)
    levels = covariate.levels if covariate.closed else sorted(covariate.levels, key=str.casefold)
    if not levels:
        yield Name(span, stem), value
    for level in levels[1:] if covariate.closed or len(levels) > 1 else levels:
        yield Name(span, name_at(stem, [level])), ex.LevelComparison(span, value, ex.Text(span, level), equal=True)


def _declare(outline: Outline, standing: dict[Hashable, Standing], slope: Name) -> None:
    """A line such as `param P_age by sex` may declare the slope, if nothing else in the model uses it."""
    role = outline.roles.get(slope.name)
    if ("name", slope.name) not in standing:
        standing["name", slope.name] = Declaration(slope.span, "param", slope.name)
        return
    used = names_in(*(line.value for line in outline.assignments if line.keyword not in ("derive", "fix")))
    if role != "param" or slope.name in used:
        raise slope.span.error(
            f"this makes the parameter `{slope.name}`, which is already {ROLES[role or 'param']}. Rename that."
        )


def adjust_line(observed: Sequence[str], covariates: Sequence[str]) -> str:
    return f"adjust {', '.join(observed)} for {', '.join(covariates)}"
