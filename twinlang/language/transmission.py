"""What passes between mates and between generations: `assort`, `father(X)` and `mother(X)`."""

from collections.abc import Iterator, Sequence

from twinlang.language import expressions as ex
from twinlang.language.mistakes import Mistake
from twinlang.language.outline import ROLES, Outline
from twinlang.language.spec import TRANSMITTED
from twinlang.language.statements import Assignment, Tie
from twinlang.language.traversal import walk


def parental_terms(lines: Sequence[Assignment]) -> dict[str, ex.Parental]:
    """By the name under which each is a factor."""
    nodes = walk(*(expression for line in lines for expression in line.expressions))
    return {node.factor: node for node in nodes if isinstance(node, ex.Parental)}


def check_varies(outline: Outline, name: ex.Name, use: str) -> Iterator[Mistake]:
    role = outline.roles.get(name.name)
    if role is None:
        yield Mistake(name.span, f"`{name.name}` is not declared.", name.name, outline.roles)
    elif role not in ("observed", "latent", "let"):
        advice = f" For a member's value, write `{name.name}[father]`." if role == "covariate" else ""
        yield Mistake(
            name.span,
            f"`{name.name}` is {ROLES[role]}, but {use} takes an observed variable, a factor or a `let` name.{advice}",
        )


def check_transmission(outline: Outline, lines: Sequence[Assignment]) -> Iterator[Mistake]:
    terms = list(parental_terms(lines).values())
    if terms and TRANSMITTED in outline.kinds:
        yield Mistake(terms[0].span, f"`{TRANSMITTED}` is the kind of this term. Give your own kind another name.")
    places = [*(term.span for term in terms), *(line.span for line in lines if line.keyword == "assort")]
    has_couple = any(
        isinstance(each, Tie) and each.keyword in ("parents", "mates") for each in outline.standing.values()
    )
    if places and not has_couple:
        yield Mistake(
            places[0],
            "this needs a pedigree in the model, and cannot be fitted with `--pedigree`. Write `use families`, "
            "`members` and a line such as `parents father, mother of twin1, twin2`.",
        )
