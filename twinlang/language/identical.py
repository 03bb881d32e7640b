"""`same sex where additive = 1`: the covariates that identical members share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from twinlang.language.contents import check_contents
from twinlang.language.expressions import Name
from twinlang.language.mistakes import Mistake
from twinlang.language.outline import Outline
from twinlang.language.pruning import Pruned
from twinlang.language.resolve import Resolved, unknown_kind, wrong_role
from twinlang.language.statements import Assignment
from twinlang.language.traversal import names_in


@dataclass(frozen=True)
class Identical:
    same: dict[str, str]
    """Each shared covariate, and the kind that tells who shares it."""
    kinds: tuple[str, ...]
    lines: tuple[Assignment, ...]
    """The relatedness of those kinds that no factor has."""


def check_same(outline: Outline) -> Iterator[Mistake]:
    """An inherited line may name a covariate that the model lacks."""
    covariates = {d.name.casefold() for d in outline.declarations("covariate")}
    for line in outline.declarations("same"):
        assert line.kind is not None
        if line.kind.name not in outline.kinds:
            yield unknown_kind(outline, line.kind.span, line.kind.name)
        if not outline.inherited(line) and line.name.casefold() not in covariates and outline.declarations("observed"):
            yield from wrong_role(outline, Name(line.span, line.name), "covariate", "Only those are taken as given.")


def find_identical(outline: Outline, pruned: Pruned, resolved: Sequence[Resolved]) -> Identical:
    """A kind that no factor has need not be complete or correct. If it is not, it says nothing of who is identical."""
    kind_of = {line.name.casefold(): line.kind.name for line in outline.declarations("same") if line.kind}
    in_use = {line.names[0] for line in pruned.lines if line.keyword == "relatedness"}
    kinds, spare = [], []
    for kind in dict.fromkeys(kind_of.values()):
        own = [each for each in resolved if each.line.keyword == "relatedness" and each.line.names[0] == kind]
        if kind in in_use:
            kinds.append(kind)
        elif _is_usable(outline, pruned, own):
            kinds.append(kind)
            spare += [each.line for each in own]
    personal = [d.name for d in outline.declarations("covariate") if not d.per_family]
    same = {name: kind_of[name.casefold()] for name in personal if kind_of.get(name.casefold()) in kinds}
    return Identical(same, tuple(kinds), tuple(spare))


def _is_usable(outline: Outline, pruned: Pruned, resolved: Sequence[Resolved]) -> bool:
    lines = [each.line for each in resolved]
    given = {frozenset(line.names[1:]) for line in lines}
    pairs = map(frozenset, combinations(outline.listing("members"), 2))
    return (
        not any(each.mistakes for each in resolved)
        and (frozenset() in given or given.issuperset(pairs))
        and pruned.names.issuperset(names_in(*(line.value for line in lines)))
        and not check_contents(outline, [*(line for line in pruned.lines if outline.defines(line)), *lines])
    )
