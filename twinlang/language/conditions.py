"""`derive ... at sex == "female"`, and names such as `h2_female` for a derived quantity at one level."""

from dataclasses import replace

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression, Name
from twinlang.language.levels import name_at
from twinlang.language.mistakes import Mistake
from twinlang.language.outline import Outline
from twinlang.language.statements import Assignment
from twinlang.language.traversal import with_children


def with_group_and_member(outline: Outline, node: ex.At) -> tuple[ex.At, list[Mistake]]:
    """Takes `group == MZ` and `member == sib` out of the conditions, which leaves those on covariates."""
    chosen, conditions, mistakes, seen = {"group": node.group, "member": node.member}, [], [], set()
    for condition in node.conditions:
        left, right = condition.left, condition.right
        if left in seen:
            mistakes.append(Mistake(left.span, "`at` gives this a value twice. Keep one."))
        seen.add(left)
        if isinstance(left, Name) and left.name in chosen and outline.roles.get(left.name) != "covariate":
            value = right.name if isinstance(right, Name) else str(getattr(right, "value", ""))
            known = outline.values_of(left.name)
            chosen[left.name] = value
            if value not in known:
                advice = f"The {left.name}s are {', '.join(known)}."
                mistakes.append(Mistake(right.span, f"`{value}` is not a {left.name}.", value, known, advice))
        elif isinstance(right, Name):
            mistakes.append(Mistake(right.span, f'`at` takes a number, or a level in quotes: `"{right.name}"`.'))
        else:
            conditions.append(condition)
    return replace(node, conditions=tuple(conditions), group=chosen["group"], member=chosen["member"]), mistakes


def write_out_printed_names(outline: Outline) -> Outline:
    """`h2_female`, unless it is declared, is `h2` at that level. So a model can use the names that a fit prints."""

    def written_out(node: Expression) -> Expression:
        return _derived_at_level(outline, node) if isinstance(node, Name) else with_children(node, written_out)

    standing = dict(outline.standing)
    for key, line in outline.standing.items():
        if isinstance(line, Assignment) and line.keyword in ("derive", "fix"):
            standing[key] = replace(line, left=tuple(map(written_out, line.left)), value=written_out(line.value))
    return replace(outline, standing=standing)


def _derived_at_level(outline: Outline, node: Name) -> Expression:
    if node.name in outline.roles:
        return node
    stems = [name for name, role in outline.roles.items() if role == "derive" and node.name.startswith(f"{name}_")]
    for stem in sorted(stems, key=len, reverse=True):
        name, conditions = stem, []
        for by in dict.fromkeys(["group", "member", *outline.levels]):
            fitting = [v for v in outline.values_of(by) if f"{node.name}_".startswith(name_at(name, [v]) + "_")]
            if fitting:
                value = max(fitting, key=len)
                name = name_at(name, [value])
                conditions.append(
                    ex.LevelComparison(node.span, Name(node.span, by), ex.Text(node.span, value), equal=True)
                )
        if name == node.name:
            return ex.At(node.span, Name(node.span, stem), tuple(conditions))
    return node
