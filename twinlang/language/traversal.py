"""Walking and rebuilding expressions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case ex.Sum(terms=parts) | ex.Product(factors=parts):
            return parts
        case ex.Negative() | ex.Reciprocal() | ex.AtMember() | ex.Cotwin() | ex.Parental():
            return (node.operand,)
        case ex.At():
            return (node.operand, *node.conditions)
        case ex.Exponentiation():
            return (node.base, node.exponent)
        case ex.Call():
            return (node.argument,)
        case ex.Choice():
            values = tuple(value for _, value in node.options)
            return values if node.otherwise is None else (*values, node.otherwise)
        case ex.Moment(function="var"):
            return (node.left,)
        case ex.LevelComparison() | ex.Moment():
            return (node.left, node.right)
    return ()


def with_children(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """The same node, with `change` applied to each of its children."""
    parts = tuple(map(change, children(node)))
    match node:
        case ex.Sum():
            return replace(node, terms=parts)
        case ex.Product():
            return ex.Product(node.span, parts)
        case ex.Negative() | ex.Reciprocal() | ex.AtMember() | ex.Cotwin():
            return replace(node, operand=parts[0])
        case ex.At():
            return replace(node, operand=parts[0], conditions=cast(tuple[ex.LevelComparison, ...], parts[1:]))
        case ex.Exponentiation():
            return ex.Exponentiation(node.span, *parts)
        case ex.Call():
            return replace(node, argument=parts[0])
        case ex.Choice():
            options = tuple((key, part) for (key, _), part in zip(node.options, parts, strict=False))
            return replace(node, options=options, otherwise=None if node.otherwise is None else parts[-1])
        case ex.LevelComparison() | ex.Moment():
            return replace(node, left=parts[0], right=parts[-1])
    return node


def walk(*roots: Expression) -> Iterator[Expression]:
    """Every node, from left to right, each before its children."""
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(children(node)))


def names_in(*roots: Expression) -> list[str]:
    return [node.name for node in walk(*roots) if isinstance(node, ex.Name)]


def own_names(root: Expression) -> list[str]:
    """Without the X of `father(X)`, which is another person's."""
    parental = {id(node.operand) for node in walk(root) if isinstance(node, ex.Parental)}
    return [node.name for node in walk(root) if isinstance(node, ex.Name) and id(node) not in parental]


def terms_of(node: Expression) -> tuple[Expression, ...]:
    return node.terms if isinstance(node, ex.Sum) else (node,)


def depth(root: Expression) -> int:
    """Found level by level, so that it is safe on an expression too deep for recursion."""
    levels, level = 0, [root]
    while level:
        levels, level = levels + 1, [child for node in level for child in children(node)]
    return levels


def subject(node: Expression) -> Expression:
    """`X`, for `X[sib]` or `cotwin(X)`."""
    while isinstance(node, ex.AtMember | ex.Cotwin):
        node = node.operand
    return node
