"""The `derive` lines of used files, which a model may have outgrown.

`ace` derives `h2 = a^2 / var(P)`. If a using file moderates the paths by age, `h2` has no single value. If it writes
`(a + b*(sex == "male"))*A`, then `h2` has a value for men, but that is not their heritability. Neither is a mistake in
the user's file, so the line is left out. The shares of variance are reported all the same.
"""

from twinlang.language.expressions import Expression
from twinlang.language.outline import Outline
from twinlang.language.statements import Assignment, topic
from twinlang.language.traversal import names_in, terms_of


def inherited_derives(outline: Outline) -> frozenset[str]:
    used = {label for file in outline.files.values() for label in file.uses}
    return frozenset(line.names[0] for line in _derives(outline) if line.span.file in used)


def outdated_derives(outline: Outline) -> frozenset[str]:
    """Those written in parameters, for paths that a using file has since rewritten."""
    before_rewriting: set[str] = set()
    for old in outline.replaced:
        new = outline.standing.get(topic(old))
        if not isinstance(old, Assignment) or not isinstance(new, Assignment):
            continue
        if old.keyword == "let" or (old.keyword == "equation" and _paths(outline, old) != _paths(outline, new)):
            before_rewriting |= outline.files[new.span.file].uses
    return frozenset(
        line.names[0]
        for line in _derives(outline)
        if line.span.file in before_rewriting
        and any(outline.roles.get(name) in ("param", "derive") for name in names_in(line.value))
    )


def _derives(outline: Outline) -> list[Assignment]:
    return [line for line in outline.assignments if line.keyword == "derive"]


def _paths(outline: Outline, equation: Assignment) -> set[Expression]:
    """The terms that are more than a part of the mean."""
    return {
        term
        for term in terms_of(equation.value)
        if any(outline.roles.get(name) not in ("param", "covariate") for name in names_in(term))
    }
