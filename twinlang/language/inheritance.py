"""From the lines `parents`, `adoptive parents`, `mates`, `identical` and `unobserved` to each group's pedigree."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from twinlang.language.expressions import Expression, Measure, Name
from twinlang.language.mistakes import Mistake, circle, listed, refuse
from twinlang.language.outline import Outline
from twinlang.language.pedigree import MEASURE_COVARIATES, ROLES, Couple, Pedigree
from twinlang.language.spec import Covariate, Relatedness, Spec
from twinlang.language.statements import Assignment, Tie
from twinlang.language.traversal import walk, with_children


def pedigrees(outline: Outline) -> dict[str, Pedigree]:
    """By group. Without any such line, the members are unrelated founders."""
    ties, members = _standing(outline), outline.listing("members")
    unobserved = [name for tie in ties if tie.keyword == "unobserved" for name in tie.items]
    # A member that a using file leaves out still links their relatives.
    left_out = [name for tie in ties for name in tie.everyone if name.name in outline.former("members", tie)]
    people = tuple(dict.fromkeys([*members, *(name.name for name in (*unobserved, *left_out))]))
    refuse([*_unknown_names(outline, ties, people), *_renamed_members(outline, ties, left_out)])
    return {
        group: _Builder(people, [tie for tie in ties if _holds_in(tie, group)]).pedigree()
        for group in outline.listing("groups")
    }


def leaves_pedigree_open(outline: Outline, lines: Sequence[Assignment]) -> bool:
    said = any(isinstance(each, Tie) or each.keyword == "members" for each in outline.standing.values())
    values = [line.value for line in lines if line.keyword == "relatedness"]
    return not said and any(isinstance(node, Measure) for node in walk(*values))


def with_measures_as_covariates(spec: Spec) -> Spec:
    """A model whose pedigree is in the data, as a model of any one pair of relatives."""
    covariates = dict(spec.covariates)

    def as_covariate(node: Expression) -> Expression:
        if not isinstance(node, Measure):
            return with_children(node, as_covariate)
        name = next(name for name, measure in MEASURE_COVARIATES.items() if measure == node.name)
        covariates[name] = Covariate(name, per_family=True, numeric=True, levels=())
        return Name(node.span, name)

    relatedness = {
        kind: Relatedness(
            lines.general and as_covariate(lines.general),
            {pair: as_covariate(line) for pair, line in lines.pairs.items()},
        )
        for kind, lines in spec.relatedness.items()
    }
    return replace(spec, relatedness=relatedness, covariates=covariates)


def _holds_in(tie: Tie, group: str) -> bool:
    return not tie.groups or any(name.name == group for name in tie.groups)


def _standing(outline: Outline) -> list[Tie]:
    """A file's lines of one sort together replace those of the files that it uses."""
    ties = [each for each in outline.standing.values() if isinstance(each, Tie)]
    replacing = {(tie.keyword, tie.span.file) for tie in ties if tie.keyword != "unobserved"}
    replaced = {(keyword, used) for keyword, file in replacing for used in outline.files[file].uses}
    standing = [tie for tie in ties if (tie.keyword, tie.span.file) not in replaced]
    placed = {name.name for tie in standing if tie.keyword == "parents" for name in tie.everyone}
    present = placed.union(outline.listing("members"))

    def without_absent(tie: Tie) -> Tie:
        if tie.keyword != "identical" or not outline.inherited(tie):
            return tie
        return replace(tie, items=tuple(name for name in tie.items if name.name in present))

    return [each for each in map(without_absent, standing) if each.keyword != "identical" or len(each.items) > 1]


def _unknown_names(outline: Outline, ties: Sequence[Tie], people: Sequence[str]) -> Iterator[Mistake]:
    groups = outline.listing("groups")
    for tie in ties:
        for name in tie.everyone:
            if name.name not in people:
                advice = f"List them in `members`, or, if the data lack them, write `unobserved {name.name}`."
                yield Mistake(name.span, f"`{name.name}` is not in the family.", name.name, people, advice)
            elif tie.keyword == "unobserved" and name.name in outline.listing("members") and not outline.inherited(tie):
                yield Mistake(name.span, f"`{name.name}` is a member, and so is observed. Remove one of the two.")
        only_fewer = outline.former("groups", tie).issuperset(groups)
        for name in tie.groups:
            if name.name not in groups and not only_fewer:
                advice = f"The groups are {listed(groups)}."
                if outline.inherited(tie):
                    advice += f" Write `{tie.keyword}` lines for them in your own file."
                yield Mistake(name.span, f"`{name.name}` is not a group. {advice}")


def _renamed_members(outline: Outline, ties: Sequence[Tie], left_out: Sequence[Name]) -> Iterator[Mistake]:
    """A member under a new name would quietly become a stranger to the others."""
    members, named = outline.listing("members"), {name.name for tie in ties for name in tie.everyone}
    absent = list(dict.fromkeys(name.name for name in left_out if name.name not in members))
    strangers = [member for member in members if member not in named]
    if absent and strangers:
        yield Mistake(
            outline.standing["members"].span,
            f"the pedigree of the used file has {listed(absent)}, but not {listed(strangers)}. "
            "Keep its names, or write `parents` lines for yours.",
        )


class _Builder:
    def __init__(self, people: tuple[str, ...], ties: Sequence[Tie]) -> None:
        self._people, self._ties = people, ties
        self._number = {name: at for at, name in enumerate(people)}
        self._roles: dict[str, str] = {}

    def pedigree(self) -> Pedigree:
        with_couples = [tie for tie in self._ties if tie.keyword in ("parents", "adoptive parents", "mates")]
        couples = tuple(dict.fromkeys(self._couple(tie) for tie in with_couples))
        parents, adoptive = self._parents("parents"), self._parents("adoptive parents")
        order = self._order(parents, adoptive)
        return Pedigree(self._people, order, parents, parents | adoptive, couples, self._twins(parents, order))

    def _couple(self, tie: Tie) -> Couple:
        for name, role in zip(tie.items, ROLES, strict=True):
            if self._roles.setdefault(name.name, role) != role:
                raise name.span.error(
                    f"`{name.name}` is a {role} here and a {self._roles[name.name]} elsewhere. "
                    "Name the father first in every line."
                )
        father, mother = tie.items
        return self._number[father.name], self._number[mother.name]

    def _parents(self, keyword: str) -> dict[int, Couple]:
        result: dict[int, Couple] = {}
        for tie in self._ties:
            for child in tie.children if tie.keyword == keyword else ():
                couple = result.setdefault(self._number[child.name], self._couple(tie))
                if couple != self._couple(tie):
                    earlier = listed(self._people[parent] for parent in couple)
                    raise child.span.error(f"`{child.name}` already has the {keyword} {earlier}. Keep one of the two.")
        return result

    def _order(self, parents: dict[int, Couple], adoptive: dict[int, Couple]) -> tuple[int, ...]:
        before = {each: (*parents.get(each, ()), *adoptive.get(each, ())) for each in range(len(self._people))}
        try:
            return tuple(TopologicalSorter(before).static_order())
        except CycleError as error:
            names = [self._people[person] for person in error.args[1]]
            child = next(child for tie in self._ties for child in tie.children if child.name == names[0])
            raise child.span.error(
                f"`{child.name}` is their own ancestor: {circle(names)}. Write the parents before `of`, and their "
                "children after it."
            ) from None

    def _twins(self, parents: dict[int, Couple], order: tuple[int, ...]) -> dict[int, int]:
        first_twin = {person: person for person in order}
        for tie in (tie for tie in self._ties if tie.keyword == "identical"):
            named = [self._number[name.name] for name in tie.items]
            sets = {first_twin[person] for person in named}
            twins = [person for person in order if first_twin[person] in sets]
            first_twin |= dict.fromkeys(twins, twins[0])
            names = [self._people[person] for person in sorted(twins)]
            if not any(person in parents for person in twins):
                raise tie.span.error(
                    f"{listed(names)} are identical, but no line gives their parents. Write `parents father, mother of "
                    f"{', '.join(names)}`, and `unobserved father, mother` if the data lack them."
                )
            if len({parents.get(person) for person in twins}) > 1:
                raise tie.span.error(f"{listed(names)} are identical, so they need the same `parents`.")
            if len({self._roles[name] for name in names if name in self._roles}) > 1:
                raise tie.span.error(f"{listed(names)} are identical, so they cannot be a father and a mother.")
        return first_twin
