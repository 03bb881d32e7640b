"""Laying a model's files over one another: which statements stand, and what they declare."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from twinlang.language import limits
from twinlang.language.expressions import Moment, Name, Node
from twinlang.language.mistakes import Mistake
from twinlang.language.spec import ONLY_GROUP, UNRELATED
from twinlang.language.statements import CENSORED, Assignment, Declaration, Listing, ModelFile, topic
from twinlang.language.traversal import walk

Standing = Listing | Declaration | Assignment

DEFAULTS = {"members": ("twin1", "twin2"), "groups": (ONLY_GROUP,), "moments": ("1", "2")}

ROLES = {
    "observed": "an observed variable",
    "latent": "a latent factor",
    "covariate": "a covariate",
    "param": "a parameter",
    "let": "a `let` name",
    "derive": "a derived quantity",
}


@dataclass(frozen=True)
class Outline:
    files: Mapping[str, ModelFile]
    borrowed: frozenset[str]
    """The labels of the files that the model's own file uses."""
    standing: Mapping[Hashable, Standing]
    replaced: tuple[Standing, ...]

    def inherited(self, node: Node) -> bool:
        return node.span.file in self.borrowed

    def listing(self, keyword: str) -> tuple[str, ...]:
        line = self.standing.get(keyword)
        return tuple(item.name for item in line.items) if isinstance(line, Listing) else DEFAULTS[keyword]

    def former(self, keyword: str, node: Node) -> set[str]:
        """The members or groups that `node` was written for, if a file that uses its file has listed others."""
        line = self.standing.get(keyword)
        if line is None or node.span.file not in self.files[line.span.file].uses:
            return set()
        earlier = [s for s in self.replaced if isinstance(s, Listing) and s.keyword == keyword]
        return {*DEFAULTS[keyword], *(item.name for s in earlier for item in s.items)}

    def values_of(self, by: str) -> tuple[str, ...]:
        """What a word after `by` stands for: a covariate's declared levels, the groups or the members. Else nothing."""
        if by in ("group", "member") and self.roles.get(by) != "covariate":
            return self.listing(f"{by}s")
        return self.levels.get(by, ())

    def declarations(self, keyword: str) -> list[Declaration]:
        return [s for s in self.standing.values() if isinstance(s, Declaration) and s.keyword == keyword]

    @cached_property
    def assignments(self) -> list[Assignment]:
        return [s for s in self.standing.values() if isinstance(s, Assignment)]

    @cached_property
    def roles(self) -> dict[str, str]:
        """The keyword that declares each name."""
        declaring = (s for s in self.standing.values() if not isinstance(s, Listing) and s.keyword in ROLES)
        return {s.name if isinstance(s, Declaration) else s.names[0]: s.keyword for s in declaring}

    @cached_property
    def factors(self) -> dict[str, str]:
        return {d.name: d.kind.name if d.kind else UNRELATED for d in self.declarations("latent")}

    @cached_property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """For the covariates that declare them."""
        return {d.name: d.levels for d in self.declarations("covariate") if d.levels}

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(s.names[0] for s in self.assignments if s.keyword == "relatedness"), UNRELATED]))

    def defines(self, line: Assignment) -> str | None:
        """The name that a `let`, a `derive` or a parameter's `fix` gives a value. Any other `fix` is a constraint."""
        if line.keyword in ("let", "derive"):
            return line.names[0]
        if line.keyword != "fix" or not line.names or self.roles.get(line.names[0]) != "param":
            return None
        for node in walk(line.value):
            if isinstance(node, Moment) or (isinstance(node, Name) and self.roles.get(node.name) == "derive"):
                return None
        return line.names[0]


def lay_out(files: Mapping[str, ModelFile], own: str) -> tuple[Outline, list[Mistake]]:
    by_topic: defaultdict[Hashable, list[Standing]] = defaultdict(list)
    for file in files.values():
        for statement in file.statements:
            by_topic[topic(statement)].append(statement)
    # A file's `assort` lines together replace those of the files that it uses.
    assorting = [s for file in files.values() for s in file.statements if s.keyword == "assort"]
    standing: dict[Hashable, Standing] = {}
    replaced: list[Standing] = []
    mistakes: list[Mistake] = []
    for key, statements in by_topic.items():
        wider = assorting if statements[0].keyword == "assort" else by_topic.get(_wider_topic(statements[0]), [])
        rivals = {s.span.file: s for s in [*statements, *wider]}.values()
        left: list[Standing] = []
        for statement in statements:
            gone = any(statement.span.file in files[r.span.file].uses and _may_replace(r, statement) for r in rivals)
            (replaced if gone else left).append(statement)
        if left:
            standing[key] = _completed(left[0], statements)
            mistakes += [_said_twice(left[0], s) for s in left[1:] if not _harmless_repeat(left[0], s)]
    outline = Outline(files, files[own].uses, standing, tuple(replaced))
    if len(outline.roles) > limits.NAMES:
        span = standing["name", list(outline.roles)[limits.NAMES]].span
        raise span.error(f"a model may declare at most {limits.NAMES:,} names, and this has {len(outline.roles):,}.")
    return outline, mistakes


def _completed(statement: Standing, on_topic: Sequence[Standing]) -> Standing:
    """A declaration that adds to an inherited one keeps what that one said."""
    if not isinstance(statement, Declaration) or len(on_topic) == 1:
        return statement
    said = [each for each in on_topic if isinstance(each, Declaration)]
    latest_first = [statement, *reversed(said)]
    return replace(
        statement,
        per_family=any(each.per_family for each in said),
        bounds=next((each.bounds for each in latest_first if each.bounds != Declaration.bounds), Declaration.bounds),
        by=next((each.by for each in latest_first if each.by), ()),
    )


def _wider_topic(statement: Standing) -> Hashable:
    """A general relatedness line replaces the pair lines of a used file too."""
    if isinstance(statement, Assignment) and statement.keyword == "relatedness" and len(statement.left) > 1:
        return ("relatedness", statement.names[0], frozenset())
    return None


def _may_replace(new: Standing, old: Standing) -> bool:
    """A name keeps its role, and is declared again only to give a parameter bounds or `by`, or a covariate levels."""
    if new.keyword not in ROLES:
        return True
    if isinstance(new, Declaration) and new.bounds == Declaration.bounds and not new.levels and not new.by:
        return False
    return new.keyword == old.keyword


def _harmless_repeat(first: Standing, second: Standing) -> bool:
    """Two used files may say the same thing. They may not declare the same name, which would tie them unawares."""
    return first == second and first.span.file != second.span.file and first.keyword not in ROLES


def _said_twice(first: Standing, second: Standing) -> Mistake:
    same_file = first.span.file == second.span.file
    place = f"on line {first.span.line}" + ("" if same_file else f" of {first.span.file}")
    if first.keyword in ROLES and not isinstance(first, Listing):
        name = first.name if isinstance(first, Declaration) else first.names[0]
        return Mistake(
            second.span, f"`{name}` is already declared, as {ROLES[first.keyword]}, {place}. Remove or rename one."
        )
    advice = "Keep one of the two." if same_file else "Say which holds in the file that uses both."
    return Mistake(second.span, f"{_described(second)} is already given {place}. {advice}")


def _described(statement: Standing) -> str:
    if isinstance(statement, Listing):
        return f"the list of {statement.keyword}"
    if isinstance(statement, Declaration):
        return f"`{statement.keyword} {statement.name}`"
    names: Sequence[str] = statement.names
    if statement.keyword == "equation":
        return f"the equation of `{names[0]}`"
    if statement.keyword == "selected":
        return "a `selected` rule"
    if statement.keyword == "thresholds" or statement.keyword in CENSORED:
        return f"`{' '.join([statement.keyword.split()[0], names[0], *statement.keyword.split()[1:]])}`"
    if statement.keyword == "adjust":
        return f"`adjust {names[0]} for {names[1]}`"
    if statement.keyword == "assort":
        return f"`assort {', '.join(dict.fromkeys(names))}`"
    if statement.keyword == "fix":
        return f"a `fix` of `{names[0]}`" if names else "a `fix` of this quantity"
    if statement.keyword == "relatedness":
        return f"relatedness `{names[0]}`" + (f" for {names[1]} and {names[2]}" if names[1:] else "")
    return f"`{statement.keyword}({', '.join(names)})`"
