"""Refusing to take a mother or a spouse for a full sibling, as `use twins` does with any further member."""

import re
from collections.abc import Iterator

from twinlang.language import library
from twinlang.language.constants import constant
from twinlang.language.mistakes import Mistake, listed
from twinlang.language.outline import Outline
from twinlang.language.pruning import Pruned
from twinlang.language.statements import Listing

_NO_SIBLING = re.compile(
    r"(great)?(grand|step|foster|adoptive|bio|birth|co)?"
    r"(mother|father|mum|mom|mama|dad|papa|parent|spouse|partner|mate|wife|husband|"
    r"child|children|kid|offspring|son|daughter|cousin|aunt|uncle|niece|nephew)s?"
    r"|(half|step|foster|adoptive|adopted|adopt)(sib|sibling|brother|sister)?s?"
    r"|adoptees?|grand[mp]a|inlaw|law"
)


def mistaken_for_siblings(outline: Outline, pruned: Pruned) -> Iterator[Mistake]:
    """A member is accounted for once any other relatedness line names them, or none of the siblings' lines is left."""
    members = outline.standing.get("members")
    lines = [line for line in pruned.lines if line.keyword == "relatedness"]
    for_siblings = [line for line in lines if line.span.file == library.label("twins") and not line.names[1:]]
    kinds = [line.names[0] for line in for_siblings if constant(line.value, {}) != 0]
    if not kinds or not isinstance(members, Listing) or len(members.items) < 2:
        return
    named = {name for line in lines for name in line.names[1:]}
    mistaken = [item for item in members.items if item.name not in named and _is_no_sibling(item.name)]
    if mistaken:
        first = mistaken[0].name
        other = next(item.name for item in members.items if item.name != first)
        yield Mistake(
            mistaken[0].span,
            f"`use twins` takes every further member for a full sibling of the twins, and would take "
            f"{listed(item.name for item in mistaken)} so too. For a pedigree, write `use families` and a `parents` "
            f"line. Or give each pair's relatedness, as in `relatedness {kinds[0]}({first}, {other}) = ...`.",
        )


def _is_no_sibling(name: str) -> bool:
    """Judged by the words of the name, as in `spouse1`, `half_sib` or `twin1Wife`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return any(_NO_SIBLING.fullmatch(word.lower()) for word in [*words, "".join(words)])
