"""`param a by sex`: one parameter for each level, group or member.

It is written out in plainer statements, so nothing later needs to know of it:

    param a_female, a_male
    let a = (sex == "female")*a_female + (sex == "male")*a_male

A `fix` of `a` becomes a `fix` of each of these that has none of its own.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

from twinlang.language import expressions as ex
from twinlang.language import limits
from twinlang.language.expressions import Expression, Name
from twinlang.language.levels import name_at
from twinlang.language.mistakes import Mistake, refuse
from twinlang.language.outline import ROLES, Outline, Standing
from twinlang.language.resolve import wrong_role
from twinlang.language.statements import Assignment, Declaration, WrittenChoice, topic
from twinlang.language.traversal import with_children


@dataclass(frozen=True)
class ParameterSet:
    declaration: Declaration
    values: Mapping[str, tuple[str, ...]]
    """For each word after `by`: the levels, groups or members."""

    def places(self) -> list[dict[str, str]]:
        return [dict(zip(self.values, place, strict=True)) for place in product(*self.values.values())]

    def name_at(self, place: Mapping[str, str]) -> str:
        return name_at(self.declaration.name, [place[by] for by in self.values])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(self.name_at, self.places()))


def find_sets(outline: Outline) -> dict[str, ParameterSet]:
    declared = [each for each in outline.declarations("param") if each.by]
    refuse([mistake for each in declared for by in each.by for mistake in check_by(outline, by)])
    sets, total = {}, len(outline.roles)
    for each in declared:
        values = {by.name: outline.values_of(by.name) for by in each.by}
        total += math.prod(map(len, values.values()))
        if total > limits.NAMES:
            raise each.span.error(f"this makes more than the {limits.NAMES:,} names that a model may have.")
        sets[each.name] = ParameterSet(each, values)
    return sets


def check_by(outline: Outline, by: Name) -> Iterator[Mistake]:
    if outline.values_of(by.name):
        return
    if outline.roles.get(by.name) == "covariate":
        yield Mistake(
            by.span,
            f'`by` needs the levels of `{by.name}`. Declare them, as in `covariate {by.name} in "female", "male"`.',
        )
    else:
        yield from wrong_role(outline, by, "covariate", "`by` takes a covariate with levels, `group` or `member`.")


def write_out_sets(outline: Outline, sets: Mapping[str, ParameterSet]) -> Outline:
    standing: dict[Hashable, Standing] = {}
    for key, statement in outline.standing.items():
        if isinstance(statement, Declaration) and statement.keyword == "param" and statement.by:
            for declaration in _declarations(outline, sets[statement.name], standing):
                standing[topic(declaration)] = declaration
        standing.setdefault(key, statement)
    for name, each in sets.items():
        whole = standing.get(_fix_of(Name(each.declaration.span, name)))
        if isinstance(whole, Assignment) and outline.defines(whole):
            del standing[topic(whole)]
            standing |= {topic(line): line for line in _fixes(outline, sets, whole)}
    for name, each in sets.items():
        span = each.declaration.span
        standing["name", name] = Assignment(span, "let", (Name(span, name),), _value(outline, each, standing))
    return replace(outline, standing=standing)


def _fix_of(name: Name) -> Hashable:
    return topic(Assignment(name.span, "fix", (name,), name))


def _declarations(outline: Outline, each: ParameterSet, so_far: Mapping[Hashable, Standing]) -> Iterator[Declaration]:
    """A line such as `param a_male >= 0` gives one of the set its own bounds."""
    whole = each.declaration
    for name in each.names:
        written = outline.standing.get(("name", name))
        if written is None and ("name", name) not in so_far:
            yield replace(whole, name=name, by=())
        elif isinstance(written, Declaration) and written.bounds != Declaration.bounds and not written.by:
            yield written
        else:
            role = ROLES[outline.roles.get(name, "param")]
            raise whole.span.error(f"this makes the parameter `{name}`, which is already {role}. Rename one.")


def _fixes(outline: Outline, sets: Mapping[str, ParameterSet], whole: Assignment) -> Iterator[Assignment]:
    """A fix of one parameter stands, unless it is in a file that the whole set's file uses."""
    each = sets[whole.names[0]]
    for place in each.places():
        name = Name(whole.span, each.name_at(place))
        own = outline.standing.get(_fix_of(name))
        if own is None or own.span.file in outline.files[whole.span.file].uses:
            yield replace(whole, left=(name,), value=_at_place(whole.value, sets, place))


def _at_place(node: Expression, sets: Mapping[str, ParameterSet], place: Mapping[str, str]) -> Expression:
    """So `fix c = a` ties `c_male` to `a_male`."""
    if isinstance(node, Name) and node.name in sets and sets[node.name].values.keys() <= place.keys():
        return Name(node.span, sets[node.name].name_at(place))
    if isinstance(node, ex.AtMember | ex.Cotwin):
        return node
    return with_children(node, lambda child: _at_place(child, sets, place))


def _value(outline: Outline, each: ParameterSet, standing: Mapping[Hashable, Standing]) -> Expression:
    """The person's own parameter. Where `fix` lines tie them all, it is one of them, and needs no covariate."""
    span = each.declaration.span

    def chosen(place: dict[str, str], left: Sequence[str]) -> Expression:
        if not left:
            return Name(span, each.name_at(place))
        by = left[0]
        options = tuple((value, chosen(place | {by: value}, left[1:])) for value in each.values[by])
        if by not in outline.levels:
            return WrittenChoice(span, "group", options, None, (span,) * len(options))
        tests = [ex.LevelComparison(span, Name(span, by), ex.Text(span, level), equal=True) for level, _ in options]
        terms = (ex.Product(span, (test, value)) for test, (_, value) in zip(tests, options, strict=True))
        return ex.Sum(span, tuple(terms))

    if len({_tied_to(Name(span, name), standing) for name in each.names}) > 1:
        return chosen({}, list(each.values))
    # The others are named, times 0, so that they still count as used and their `fix` lines are checked.
    first, *others = (Name(span, name) for name in each.names)
    return ex.Sum(span, (first, ex.Product(span, (ex.Number(span, Fraction(0)), ex.Sum(span, tuple(others))))))


def _tied_to(name: Name, standing: Mapping[Hashable, Standing]) -> Expression:
    """The end of a chain of `fix` lines that each give a plain name or number."""
    seen: set[Expression] = set()
    node: Expression = name
    while isinstance(node, Name) and node not in seen:
        seen.add(node)
        line = standing.get(_fix_of(node))
        if isinstance(line, Assignment) and isinstance(line.value, Name | ex.Number):
            node = line.value
    return node
