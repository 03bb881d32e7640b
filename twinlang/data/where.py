"""The condition of `--where`. It is parsed to a tree and walked; nothing in it is ever run."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.data.column import SourceColumn
from twinlang.data.families import label_key
from twinlang.data.numerals import number
from twinlang.data.options import code_text
from twinlang.data.wording import listing, suggestion
from twinlang.errors import DataError

MOST_CHARACTERS = 10_000

_TOKEN = re.compile(r"""["“”][^"“”]*["“”]|['‘’][^'‘’]*['‘’]|`[^`]+`|\.?\d[\w.]*|[^\W\d][\w.]*|[<>=!]=|&&|\|\||\S""")
_SPELLINGS = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "−": "-"}
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_FORM = 'Write comparisons joined by and, or and not, as in: sex == "female" and 18 <= age < 65 and zyg in (1, 3).'
_UNKNOWN = 0.5


@dataclass(frozen=True)
class Condition:
    text: str
    tree: ast.expr
    names: tuple[str, ...]
    """The columns that it reads. The tree calls them _0, _1 and so on."""

    def holds(self, columns: Mapping[str, SourceColumn], numbers: Callable[[SourceColumn], Floats]) -> Bools:
        """A comparison with a missing value is neither true nor false, and keeps no row, even under `not`."""
        walk = _Walk({f"_{k}": columns[name] for k, name in enumerate(self.names)}, numbers)
        try:
            return walk.truth(self.tree) == 1
        except (SyntaxError, RecursionError):
            raise _unreadable(self.text) from None

    def check_labels(self, columns: Mapping[str, list[SourceColumn]]) -> None:
        """A label that no row holds is a typing slip, under which `!=` would quietly keep everything."""
        for node in ast.walk(self.tree):
            sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
            parts = [part for side in sides for part in getattr(side, "elts", [side])]
            values = [part.value for part in parts if isinstance(part, ast.Constant)]
            for name in [self.names[int(part.id[1:])] for part in parts if isinstance(part, ast.Name)]:
                for value in values:
                    _check_label(name, value, columns[name])


def parse_condition(text: str) -> Condition:
    if len(text) > MOST_CHARACTERS:
        raise DataError(f"--where is longer than {MOST_CHARACTERS:,} characters.")
    names: list[str] = []
    tokens = _TOKEN.findall(text)

    def plain(token: str, following: str) -> str:
        if token[0] in "\"'“”‘’" and len(token) > 1:
            return repr(token[1:-1])
        if token.lower() in ("and", "or", "not", "in") or (token, following) == ("missing", "("):
            return token.lower()
        if token.lower() in ("true", "false"):
            return token.capitalize()
        if token[0] == "`" and len(token) > 1 or (token[0].isalpha() or token[0] == "_"):
            names.append(token.strip("`"))
            return f"_{len(names) - 1}"
        if token == "#":
            raise _unreadable(text)
        return _SPELLINGS.get(token, token)

    try:
        source = " ".join(map(plain, tokens, [*tokens[1:], ""]))
        return Condition(text, ast.parse(source, mode="eval").body, tuple(names))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(text) from None


def _unreadable(text: str) -> DataError:
    return DataError(f"Cannot understand --where {listing([text])}. {_FORM}")


def _check_label(name: str, value: Any, columns: list[SourceColumn]) -> None:
    if any(column.matches([code_text(value)]).any() for column in columns):
        return
    if not isinstance(value, str) and any(not np.isnan(column.numbers).all() for column in columns):
        return
    held = list(dict.fromkeys(label for column in columns for label in column.categories()[1]))
    raise DataError(f"--where: {name} is never {value!r}.{suggestion(str(value), held)} It holds {listing(held)}.")


@dataclass(frozen=True)
class _Walk:
    """Truth is 0, 1 or a half for unknown, so that `and` is the least and `or` the greatest."""

    columns: Mapping[str, SourceColumn]
    numbers: Callable[[SourceColumn], Floats]

    def truth(self, node: ast.expr) -> Floats:
        match node:
            case ast.BoolOp(op, values):
                return reduce(np.minimum if isinstance(op, ast.And) else np.maximum, map(self.truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self.truth(operand)
            case ast.Compare(left, ops, right):
                return reduce(np.minimum, map(self._compare, [left, *right], ops, right))
            case ast.Call(ast.Name("missing"), [ast.Name(name)], []) if name in self.columns:
                return 1.0 - self.columns[name].filled()
        raise SyntaxError

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Floats:
        sides = [self._operand(left), self._operand(right)]
        columns = [side for side in sides if isinstance(side, SourceColumn)]
        if not columns:
            raise SyntaxError
        if type(op) in _ORDERS:
            first, second = map(self._quantity, sides)
            return np.where(np.isnan(first + second), _UNKNOWN, _ORDERS[type(op)](first, second))
        if len(columns) == 2 and isinstance(op, ast.Eq | ast.NotEq):
            result = _same(*columns) == isinstance(op, ast.Eq)
        elif len(columns) == 1:
            (codes,) = [side for side in sides if isinstance(side, list)]
            result = columns[0].matches(codes) == isinstance(op, ast.Eq | ast.In)
        else:
            raise SyntaxError
        return np.where(np.logical_and.reduce([column.filled() for column in columns]), result, _UNKNOWN)

    def _operand(self, node: ast.expr) -> SourceColumn | list[str]:
        if isinstance(node, ast.Name) and node.id in self.columns:
            return self.columns[node.id]
        return [_constant(item) for item in (node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node])]

    def _quantity(self, side: SourceColumn | list[str]) -> Floats | float:
        if isinstance(side, SourceColumn):
            return self.numbers(side)
        if len(side) != 1 or np.isnan(number(side[0])):
            raise SyntaxError
        return number(side[0])


def _constant(node: ast.expr) -> str:
    match node:
        case ast.Constant(str() | int() | float() as value):
            return code_text(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return code_text(-value)
    raise SyntaxError


def _same(first: SourceColumn, second: SourceColumn) -> Bools:
    ranks: dict[str, int] = {}
    words = [
        np.array([ranks.setdefault(label_key(word), len(ranks)) for word in column.words] + [np.nan])[
            -1 if column.word is None else column.word
        ]
        for column in (first, second)
    ]
    return (first.numbers == second.numbers) | (words[0] == words[1])
