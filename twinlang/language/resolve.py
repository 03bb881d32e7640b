"""Looking up the names in one statement, and settling whether each choice is by group or by member."""

from dataclasses import dataclass, replace
from typing import Literal

from twinlang.language import expressions as ex
from twinlang.language import habits
from twinlang.language.conditions import with_group_and_member
from twinlang.language.expressions import Expression, Name
from twinlang.language.levels import with_declared_level
from twinlang.language.mistakes import Mistake, listed
from twinlang.language.outline import ROLES, Outline
from twinlang.language.source import Span
from twinlang.language.spec import TRANSMITTED, UNRELATED
from twinlang.language.statements import FACTOR_MOMENTS, SECOND_MOMENTS, Assignment, WrittenChoice
from twinlang.language.transmission import check_varies
from twinlang.language.traversal import subject, with_children


@dataclass(frozen=True)
class Resolved:
    """The problems count only if the model turns out to need the line, or if it is the model's own."""

    line: Assignment
    mistakes: tuple[Mistake, ...]


def resolve(outline: Outline) -> list[Resolved]:
    return [_Resolver(outline, line).run() for line in outline.assignments if not _for_absent_member(outline, line)]


def lost_twins(outline: Outline) -> list[Mistake]:
    """Renaming both members of a pair whose relatedness goes by group would quietly make every group alike."""
    members, groups, listing = (
        {*outline.listing("members")},
        {*outline.listing("groups")},
        outline.standing.get("members"),
    )
    lines = [each for each in outline.assignments if each.keyword == "relatedness" and each.names[1:]]
    kinds = {*outline.factors.values()} - {each.names[0] for each in lines if {*each.names[1:]} <= members}
    for each in lines:
        kind, *pair = each.names
        by_group = isinstance(each.value, WrittenChoice) and groups & dict(each.value.options).keys()
        if listing and len(members) > 1 and by_group and kind in kinds and members.isdisjoint(pair):
            message = f"the groups differ only in the relatedness of {listed(pair)}, and neither is a member here."
            return [
                Mistake(listing.span, message, advice=f"Keep those names, or write `relatedness {kind}` for yours.")
            ]
    return []


def unknown_kind(outline: Outline, span: Span, kind: str) -> Mistake:
    advice = f"Add `use twins`, or a line `relatedness {kind} = ...`."
    if (meant := habits.meant_kind(kind)) in outline.kinds:
        return Mistake(span, f"`{kind}` is not a kind of relatedness. Did you mean `{meant}`?")
    if len(outline.kinds) > 1:
        advice = f"The kinds are {listed(outline.kinds)}."
    return Mistake(span, f"`{kind}` is not a kind of relatedness.", kind, outline.kinds, advice)


def wrong_role(outline: Outline, target: Name, wanted: str, advice: str) -> list[Mistake]:
    """Nothing if `target` is declared by the keyword `wanted`. `advice` is for a name declared otherwise."""
    role = outline.roles.get(target.name)
    if role == wanted:
        return []
    if role:
        return [Mistake(target.span, f"`{target.name}` is {ROLES[role]}, not {ROLES[wanted]}. {advice}")]
    known = [name for name, its_role in outline.roles.items() if its_role == wanted]
    declare = f"Declare it with `{wanted} {target.name}`."
    return [Mistake(target.span, f"`{target.name}` is not declared.", target.name, known, declare)]


def _for_absent_member(outline: Outline, line: Assignment) -> bool:
    """Whether this is a used file's relatedness for a pair that the family lacks."""
    absent = set(line.names[1:]) - set(outline.listing("members")) if line.keyword == "relatedness" else set()
    return bool(absent) and (outline.inherited(line) or absent <= outline.former("members", line))


class _Resolver:
    def __init__(self, outline: Outline, line: Assignment) -> None:
        self.outline = outline
        self.line = line
        self.mistakes: list[Mistake] = []

    def run(self) -> Resolved:
        line = self.line
        self._check_left()
        left = tuple(map(self._expression, line.left)) if line.keyword == "fix" else line.left
        return Resolved(replace(line, left=left, value=self._expression(line.value)), tuple(self.mistakes))

    def _report(self, span: Span, message: str) -> None:
        self.mistakes.append(Mistake(span, message))

    def _check_left(self) -> None:
        line = self.line
        if line.keyword == "equation":
            name = line.names[0]
            is_parameter = self.outline.roles.get(name) == "param"
            advice = f"To set it, write `fix {name} = ...`." if is_parameter else "To name an expression, use `let`."
            if name not in self.outline.roles and (meant := habits.advice_on_equation(self.outline, line)):
                self._report(line.left_names[0].span, f"`{name}` is not declared. {meant}")
            else:
                self.mistakes += wrong_role(self.outline, line.left_names[0], "observed", advice)
        elif line.keyword == "relatedness":
            if line.names[0] == UNRELATED:
                self._report(line.span, f"`{UNRELATED}` always means 0 between members. Give this kind another name.")
            for member in line.left_names[1:]:
                self._check_member(member.span, member.name)
        elif line.keyword == "assort":
            for target in line.left_names:
                self.mistakes += check_varies(self.outline, target, "`assort`")
        elif line.keyword in FACTOR_MOMENTS:
            self._check_factors()

    def _check_factors(self) -> None:
        line = self.line
        advice = "It follows from the factors."
        if line.keyword in SECOND_MOMENTS:
            advice = f"To constrain it, write `fix {line.keyword}({', '.join(line.names)}) = ...`."
        for target in line.left_names:
            self.mistakes += wrong_role(self.outline, target, "latent", advice)
        kinds = [kind for name in line.names if (kind := self.outline.factors.get(name)) in self.outline.kinds]
        if len(set(kinds)) > 1:
            self._report(
                line.span,
                f"`{line.names[0]}` is {kinds[0]} and `{line.names[1]}` is {kinds[1]}, but only factors of one kind "
                "can covary. Let one factor act on both variables instead.",
            )

    def _check_member(self, span: Span, name: str) -> None:
        members = self.outline.listing("members")
        if name not in members:
            self._report(span, f"`{name}` is not a member of the family, which has {listed(members)}.")

    def _expression(self, node: Expression) -> Expression:
        match node:
            case Name():
                self._check_name(node)
            case WrittenChoice():
                node = self._choice(node)
            case ex.At():
                node, mistakes = with_group_and_member(self.outline, node)
                self.mistakes += mistakes
            case ex.LevelComparison():
                return self._comparison(node)
            case ex.Text():
                self._report(node.span, 'text in quotes can only be compared with a covariate: `(sex == "male")`.')
            case ex.AtMember():
                self._check_member(node.span, node.member)
            case ex.Cotwin() if (size := len(self.outline.listing("members"))) != 2:
                self._report(
                    node.span,
                    f"`cotwin` needs a family of two, and this has {size}. "
                    "Name the members, as in `{twin1: X[twin2], twin2: X[twin1], else: 0}`.",
                )
            case ex.Moment():
                self._check_moment(node)
            case ex.Parental():
                self.mistakes += check_varies(self.outline, node.operand, f"`{node.role}(...)`")
            case ex.Measure() if self.line.keyword != "relatedness":
                self._report(node.span, "`pedigree(...)` belongs to a pair, so only a `relatedness` line can use it.")
        return with_children(node, self._expression)

    def _check_name(self, node: Name) -> None:
        name, roles = node.name, self.outline.roles
        if name not in roles and (product := habits.meant_product(self.outline, name)):
            self._report(node.span, f"`{name}` is not declared. To multiply, write `{product}`.")
        elif name not in roles:
            advice = "Declare it with `param`, `latent`, `observed`, `covariate` or `let`."
            if name in self.outline.listing("groups") or name in self.outline.listing("members"):
                advice = f"To choose by group or member, write `{{{name}: x, else: y}}`."
            elif self.line.keyword == "fix":
                advice = "`fix` applies to the parameters that `param` declares."
            self.mistakes.append(Mistake(node.span, f"`{name}` is not declared.", name, roles, advice))
        elif roles[name] == "derive" and self.line.keyword not in ("derive", "fix"):
            self._report(
                node.span, f"`{name}` is a derived quantity, so only `derive` and `fix` can use it. Use `let` for it."
            )

    def _check_moment(self, node: ex.Moment) -> None:
        if self.line.keyword not in ("derive", "fix"):
            self._report(
                node.span,
                f"`{node.function}(...)` can be used only in `derive` and `fix`. "
                f"Use a parameter here, and tie it with `fix v = {node.function}(...)`.",
            )
        if node.kind is not None and node.kind not in (*self.outline.kinds, TRANSMITTED):
            self.mistakes.append(unknown_kind(self.outline, node.span, node.kind))

    def _comparison(self, node: ex.LevelComparison) -> ex.LevelComparison:
        right, roles = node.right, self.outline.roles
        for side in map(subject, [node.left] if isinstance(right, ex.Text | ex.Number) else [node.left, right]):
            if not isinstance(side, Name) or roles.get(side.name, "covariate") != "covariate":
                self._report(
                    side.span, "only a covariate can be compared: with a number, with text in quotes or with another."
                )
        if isinstance(right, Name) and right.name not in roles:
            self._report(right.span, f'`{right.name}` is not declared. A level goes in quotes: `"{right.name}"`.')
        elif not isinstance(right, ex.Text):
            right = self._expression(right)
        node = replace(node, left=self._expression(node.left), right=right)
        left = subject(node.left)
        if isinstance(left, Name) and left.name in self.outline.levels and isinstance(right, ex.Text | ex.Number):
            node, mistakes = with_declared_level(node, left.name, self.outline.levels[left.name])
            self.mistakes += mistakes
        return node

    def _choice(self, node: WrittenChoice) -> ex.Choice:
        """An option for a group or member that a using file took away is left out."""
        keys = {key: span for (key, _), span in zip(node.options, node.keys, strict=True)}
        known = {by: {*self.outline.listing(by), *self.outline.former(by, node)} for by in ("groups", "members")}
        by_member = len(known["members"].intersection(keys)) > len(known["groups"].intersection(keys))
        by: Literal["group", "member"] = "member" if by_member else "group"
        strangers = [self._stranger(key, span, by) for key, span in keys.items() if key not in known[f"{by}s"]]
        if strangers:
            self.mistakes += strangers
            return ex.Choice(node.span, by, node.options, node.otherwise)
        self._check_cover(node, by)
        options = tuple(option for option in node.options if option[0] in self.outline.listing(f"{by}s"))
        return ex.Choice(node.span, by, options, node.otherwise)

    def _check_cover(self, node: WrittenChoice, by: str) -> None:
        """Where a using file renames `MZ` to `MZF`, an inherited `{MZ: 1, else: 1/2}` must not give `MZF` 1/2."""
        now, keys = self.outline.listing(f"{by}s"), {key for key, _ in node.options}
        missing = [name for name in now if name not in keys]
        if node.otherwise is not None:
            former = self.outline.former(f"{by}s", node)
            missing = [name for name in missing if name not in former and not keys.issubset(now)]
        if missing:
            advice = f"Add `{missing[0]}: ...` or `else: ...`."
            if self.outline.inherited(node):
                advice = f"Replace this line in your own file{self._replacement()}."
            plural = "s" if len(missing) > 1 else ""
            self._report(node.span, f"no value is given for the {by}{plural} {listed(missing)}. {advice}")

    def _stranger(self, key: str, span: Span, by: str) -> Mistake:
        groups, members = self.outline.listing("groups"), self.outline.listing("members")
        if key in groups or key in members:
            return Mistake(span, f"this choice is by {by}, and `{key}` is not a {by}. Put one choice inside another.")
        advice = f"The {by}s are {listed(groups if by == 'group' else members)}."
        if by == "group" and "groups" not in self.outline.standing:
            advice = "Declare the groups, as in `groups MZ, DZ`."
        return Mistake(span, f"`{key}` is not a group or a member.", key, (*groups, *members, "else"), advice)

    def _replacement(self) -> str:
        if self.line.keyword != "relatedness":
            return ""
        pair = f"({', '.join(self.line.names[1:])})" if self.line.names[1:] else ""
        return f", with `relatedness {self.line.names[0]}{pair} = {{...}}`"
