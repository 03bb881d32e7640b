"""Checking that what a model declares is complete and does not clash."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from twinlang.language.expressions import Name
from twinlang.language.habits import advice_without_equation, meant_product
from twinlang.language.mistakes import MOST_SHOWN, Mistake, closest
from twinlang.language.outline import Outline
from twinlang.language.pruning import Pruned
from twinlang.language.resolve import unknown_kind, wrong_role
from twinlang.language.spec import UNRELATED
from twinlang.language.statements import Listing
from twinlang.language.traversal import names_in


def check_declarations(outline: Outline, pruned: Pruned, found: Sequence[Mistake]) -> list[Mistake]:
    """A name that one of the problems already `found` is likely a slip for is not reported again as lacking a use."""
    mistakes = [*_check_listings(outline), *_check_ordinal(outline), *_check_relatedness(outline, pruned)]
    meant = {closest(mistake.word, mistake.known) for mistake in found[:MOST_SHOWN]}
    undeclared = set(names_in(*(line.value for line in outline.assignments))) - set(outline.roles)
    meant |= {product.partition("*")[0] for name in undeclared if (product := meant_product(outline, name))}
    lacking = set(outline.roles) - meant - {line.names[0] for line in pruned.lines if line.keyword == "equation"}
    unexplained = [d for d in outline.declarations("observed") if d.name in lacking]
    for each in unexplained:
        mistakes.append(
            Mistake(each.span, f"`{each.name}` has no equation. {advice_without_equation(outline, each.name)}")
        )
    for name in () if unexplained else pruned.unused:
        if name not in meant:
            message = f"the parameter `{name}` is declared, but no equation uses it. Use it or remove it."
            mistakes.append(Mistake(outline.standing["name", name].span, message))
    return mistakes


def _check_listings(outline: Outline) -> Iterator[Mistake]:
    groups = outline.standing.get("groups")
    seen: dict[str, str] = {}
    for item in groups.items if isinstance(groups, Listing) else ():
        if item.name in outline.listing("members"):
            yield Mistake(item.span, f"`{item.name}` names both a group and a member. Rename one.")
        if (other := seen.setdefault(item.name.casefold(), item.name)) != item.name:
            yield Mistake(item.span, f"the groups `{other}` and `{item.name}` differ only in case. Rename one.")


def _check_ordinal(outline: Outline) -> Iterator[Mistake]:
    ordinal = {d.name: d for d in outline.declarations("ordinal")}
    for name, declaration in ordinal.items():
        yield from wrong_role(outline, Name(declaration.span, name), "observed", "Only those can be ordinal.")


def _check_relatedness(outline: Outline, pruned: Pruned) -> Iterator[Mistake]:
    given = {(line.names[0], frozenset(line.names[1:])) for line in pruned.lines if line.keyword == "relatedness"}
    checked = {UNRELATED}
    for factor in outline.declarations("latent"):
        kind = factor.kind
        if kind and kind.name not in outline.kinds:
            yield unknown_kind(outline, kind.span, kind.name)
        elif kind and kind.name not in checked and factor.name in pruned.names:
            checked.add(kind.name)
            pairs = combinations(outline.listing("members"), 2)
            missing = next((pair for pair in pairs if (kind.name, frozenset(pair)) not in given), None)
            if missing and (kind.name, frozenset()) not in given:
                yield Mistake(
                    kind.span,
                    f"relatedness `{kind.name}` is not given for {missing[0]} and {missing[1]}. "
                    f"Add `relatedness {kind.name} = ...` for the pairs that have no line of their own.",
                )
