"""What people probably mean when they write a model in the words of a textbook or of another program.

Spelling alone misleads here: the nearest kind to `nonshared` is `shared`, which is its opposite.
"""

import re

from twinlang.language.expressions import Moment, Name
from twinlang.language.outline import Outline
from twinlang.language.statements import Assignment
from twinlang.language.traversal import names_in, walk

_KINDS = {
    "unique": "nonshared unshared specific individual error residual e",
    "shared": "common commonenvironment sharedenvironment household c",
    "additive": "genetic genes additivegenetic a",
    "dominance": "nonadditive dominant d",
}


def meant_kind(word: str) -> str | None:
    plain = word.casefold().replace("_", "")
    return next((kind for kind, words in _KINDS.items() if plain in words.split()), None)


def meant_product(outline: Outline, word: str) -> str | None:
    """`a*A` for `aA`."""
    cuts = ((word[:place], word[place:]) for place in range(1, len(word)))
    varying = ("latent", "observed", "covariate", "let")
    found = (cut for cut in cuts if outline.roles.get(cut[0]) == "param" and outline.roles.get(cut[1]) in varying)
    return next(("*".join(cut) for cut in found), None)


def advice_on_equation(outline: Outline, line: Assignment) -> str | None:
    """For an equation whose left side is not declared. None if it may well be an observed variable's."""
    name = line.names[0]
    if columns := _columns_of(outline, name):
        return _one_variable(name, columns)
    explained = {each.names[0] for each in outline.assignments if each.keyword == "equation"}
    if any(each.name not in explained for each in outline.declarations("observed")):
        return None  # it may be a slip for that one
    if any(name in names_in(other.value) for other in outline.assignments if other.keyword in ("equation", "let")):
        return f"To name an expression, write `let {name} = ...`. For a measured trait, declare `observed {name}`."
    nodes = list(walk(line.value))
    is_constant = all(outline.roles.get(node.name) in ("param", "derive") for node in nodes if isinstance(node, Name))
    if is_constant or any(isinstance(node, Moment) for node in nodes):
        return f"To report a quantity, write `derive {name} = ...`."
    return None


def advice_without_equation(outline: Outline, name: str) -> str:
    stem = _stem(name)
    if stem != name and len(columns := _columns_of(outline, stem)) == len(outline.listing("members")):
        return _one_variable(stem, columns)
    return (
        f"Add a line `{name} = ...`. If it only predicts, as age or a polygenic score does, "
        f"declare it with `covariate {name}` instead."
    )


def _stem(name: str) -> str:
    return re.sub(r"(_?(twin|tw)_?|_T|_?)[0-9]$", "", name)


def _columns_of(outline: Outline, stem: str) -> list[str]:
    names = [each.name for each in outline.declarations("observed") if each.name != stem == _stem(each.name)]
    return names if len(names) > 1 else []


def _one_variable(stem: str, columns: list[str]) -> str:
    return (
        f"A model describes one person, so if {' and '.join(columns)} are the members' columns, "
        f"write `observed {stem}` and one equation."
    )
