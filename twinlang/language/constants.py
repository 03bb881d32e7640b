"""The values of expressions that hold only numbers."""

import math
from collections.abc import Mapping, Sequence

from twinlang.language import expressions as ex
from twinlang.language.expressions import Expression
from twinlang.language.traversal import children

_FUNCTIONS = {"exp": math.exp, "log": math.log, "sqrt": math.sqrt}


def constant(node: Expression, known: Mapping[str, float]) -> float | None:
    if isinstance(node, ex.Name):
        return known.get(node.name)
    return combined(node, [constant(child, known) for child in children(node)])


def combined(node: Expression, values: Sequence[float | None]) -> float | None:
    """A node's value from its children's: None if it is not constant or not defined, infinite if it overflows."""
    parts = [value for value in values if value is not None]
    if len(parts) < len(values):
        return None
    try:
        return _apply(node, parts)
    except OverflowError:
        return math.inf
    except (ValueError, ZeroDivisionError):
        return None


def _apply(node: Expression, parts: Sequence[float]) -> float | None:
    match node:
        case ex.Number():
            return float(node.value)
        case ex.Sum():
            return math.fsum(parts)
        case ex.Negative():
            return -parts[0]
        case ex.Product():
            return math.prod(parts)
        case ex.Reciprocal():
            return 1 / parts[0]
        case ex.Exponentiation():
            return math.pow(*parts)
        case ex.Call():
            return _FUNCTIONS[node.function](parts[0])
    return None
