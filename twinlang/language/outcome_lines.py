"""The statements `thresholds`, `censored` and `selected`, and the names of thresholds.

A model that names a threshold gets it, and those below it, as parameters. So `fix P_t2 = 1` is written out as

    param P_t1, P_t2
    thresholds P = P_t1, P_t2, ...

and the compiler adds as many more as the data need.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression, Name
from twinlang.language.mistakes import Mistake, listed, refuse
from twinlang.language.outcomes import Ascertainment, Censoring, Thresholds, threshold_name, threshold_number
from twinlang.language.outline import Outline, Standing
from twinlang.language.parameter_sets import check_by
from twinlang.language.resolve import wrong_role
from twinlang.language.statements import CENSORED, Assignment, Declaration, Selected, ThresholdList
from twinlang.language.traversal import names_in


def write_out_thresholds(outline: Outline) -> tuple[Outline, dict[str, Thresholds]]:
    """The thresholds lack their `known` ones, which have yet to be resolved."""
    ordinal = {each.name: each for each in outline.declarations("ordinal")}
    refuse(list(_check_subjects(outline, ordinal)))
    standing, found = dict(outline.standing), {}
    mentioned = {name for line in outline.assignments for name in names_in(*line.expressions)}
    for trait, declaration in ordinal.items():
        line = standing.get(("thresholds", trait))
        if isinstance(line, Assignment):
            found[trait] = Thresholds(trait, line.span, is_written=True)
            _name_written(standing, line, mentioned)
            continue
        by = line.by if isinstance(line, Declaration) else ()
        values = {word.name: outline.values_of(word.name) for word in by}
        by_levels = tuple(word for word in values if word in outline.levels)
        found[trait] = Thresholds(trait, (line or declaration).span, by=values, by_levels=by_levels)
        _declare_named(outline, standing, found[trait], by, mentioned)
    return replace(outline, standing=standing), found


def _name_written(standing: dict[Hashable, Standing], line: Assignment, mentioned: set[str]) -> None:
    assert isinstance(line.value, ThresholdList)
    for number, value in enumerate(line.value.terms, 1):
        name = threshold_name(line.names[0], number)
        if name in mentioned and name not in names_in(line.value):
            standing.setdefault(("name", name), Assignment(line.span, "let", (Name(line.span, name),), value))


def _declare_named(
    outline: Outline, standing: dict[Hashable, Standing], each: Thresholds, by: tuple[Name, ...], mentioned: set[str]
) -> None:
    trait, span, highest = each.trait, each.span, 0
    for name in (*mentioned, *outline.roles):
        number = threshold_number(trait, name)
        if number and name in (threshold_name(trait, number), *each.names(number)):
            highest = max(highest, number)
            if outline.roles.get(name, "param") != "param":
                message = f"`{name}` is the name of a threshold of the ordinal `{trait}`. Choose another name."
                refuse([Mistake(outline.standing["name", name].span, message)])
    names = [Name(span, threshold_name(trait, number)) for number in range(1, highest + 1)]
    for each_name in names:
        own = standing.pop(("name", each_name.name), Declaration(span, "param", each_name.name))
        assert isinstance(own, Declaration)
        standing["name", each_name.name] = replace(own, by=own.by or by)
    if names:
        values = ThresholdList(span, tuple(names))
        standing["thresholds", trait] = Assignment(span, "thresholds", (Name(span, trait),), values)


def _check_subjects(outline: Outline, ordinal: Mapping[str, Declaration]) -> Iterator[Mistake]:
    for line in outline.standing.values():
        if line.keyword not in ("thresholds", "selected", *CENSORED) or not isinstance(line, Assignment | Declaration):
            continue
        trait = line.left_names[0] if isinstance(line, Assignment) else Name(line.span, line.name)
        if mistakes := wrong_role(outline, trait, "observed", f"`{line.keyword.split()[0]}` speaks of those."):
            yield from mistakes
        elif line.keyword == "thresholds" and trait.name not in ordinal:
            yield Mistake(trait.span, f"`{trait.name}` is continuous. For thresholds, add `ordinal {trait.name}`.")
        elif isinstance(line, Declaration):
            yield from (mistake for word in line.by for mistake in check_by(outline, word))
        elif isinstance(line, Selected):
            yield from _check_selected(outline, line, trait.name in ordinal)
        elif line.keyword in CENSORED and trait.name in ordinal:
            message = f"`{trait.name}` is ordinal, so its end categories already mean this or beyond. Remove the line."
            yield Mistake(trait.span, message)
        elif line.keyword == "censored above":
            floor = outline.standing.get(("censored below", trait.name))
            low, high = _number(floor.value) if isinstance(floor, Assignment) else None, _number(line.value)
            if low is not None and high is not None and low >= high:
                yield Mistake(line.value.span, f"the ceiling must lie above the floor of {low:g}.")


def _check_selected(outline: Outline, line: Selected, is_ordinal: bool) -> Iterator[Mistake]:
    members, rule = outline.listing("members"), _ascertainment(outline, line)
    for member in line.members:
        if member.name not in members:
            yield Mistake(member.span, f"`{member.name}` is not a member of the family, which has {listed(members)}.")
    if is_ordinal and (rule.value % 1 or rule.threshold < 1):
        message = f"the categories of `{rule.trait}` count 0, 1, 2, ..., and the rule must leave some out"
        yield Mistake(line.value.span, f"{message}, as `{rule.trait} >= 1` does.")
    for keyword in CENSORED:
        censored = outline.standing.get((keyword, rule.trait))
        if not isinstance(censored, Assignment):
            continue
        limit, is_ceiling = _number(censored.value), keyword == "censored above"
        splits_at_limit = rule.relation in ((">=", "<") if is_ceiling else (">", "<="))
        if limit is None:
            message = f"`{rule.trait}` has each person's own limit, so the chance of being selected is unknown."
            yield Mistake(line.span, f"{message} Select on another trait, or fit an unselected sample.")
        elif not (splits_at_limit if limit == rule.value else (limit > rule.value) == is_ceiling):
            message = f"`{rule.trait}` is censored at {limit:g}, so this rule cannot tell its values apart."
            yield Mistake(line.value.span, f"{message} Choose a value within the limit.")


def _number(node: Expression) -> float | None:
    return float(node.value) if isinstance(node, ex.Number) else None


def _ascertainment(outline: Outline, line: Selected) -> Ascertainment:
    trait, value, named = line.names[0], _number(line.value), tuple(member.name for member in line.members)
    assert value is not None
    subject = ", ".join(f"{trait}[{member}]" for member in named) or trait
    rule = f"{subject} {line.relation} {value:g}"
    text = rule if len(named) == 1 else f"any({rule})"
    members = tuple(member for member in outline.listing("members") if member in named or not named)
    return Ascertainment(trait, members, line.relation, value, text)


def ascertainment(outline: Outline) -> Ascertainment | None:
    line = outline.standing.get("selected")
    return _ascertainment(outline, line) if isinstance(line, Selected) else None


def censoring(lines: Sequence[Assignment]) -> tuple[Censoring, ...]:
    found = []
    for line in (line for line in lines if line.keyword in CENSORED):
        condition = line.value if isinstance(line.value, ex.LevelComparison) else None
        found.append(Censoring(line.names[0], line.keyword == "censored above", _number(line.value), condition))
    return tuple(sorted(found, key=str))


def with_known(thresholds: Mapping[str, Thresholds], lines: Sequence[Assignment]) -> dict[str, Thresholds]:
    known = {line.names[0]: line.value.terms for line in lines if isinstance(line.value, ThresholdList)}
    return {trait: replace(each, known=known.get(trait, ())) for trait, each in thresholds.items()}
