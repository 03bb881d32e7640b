"""The value of an expression in every row.

Arrays are members by rows. One that comes from single columns has one row, and broadcasts against a stem's.

Each step is told which entries are `needed`. log(0) is an error only there, so it does no harm in a row that is left
out, or on the side of an `if` that is not taken.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.data.column import TRUTH_LABELS, SourceColumn, constant_column, either_column
from twinlang.data.dates import ISO_DATE, days_since_1970, looks_like_date
from twinlang.data.families import label_key
from twinlang.data.normal_scores import normal_scores
from twinlang.data.numerals import number
from twinlang.data.options import code_text
from twinlang.data.row_expressions import RowExpression
from twinlang.data.rows import Rows
from twinlang.data.wording import listing, suggestion

_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_FUNCTIONS = {"log": np.log, "sqrt": np.sqrt, "exp": np.exp, "abs": np.abs}
_UNKNOWN = 0.5
"""Truth is 0, 1 or this, so that `and` is the least and `or` the greatest."""


@dataclass(frozen=True)
class _Quantity:
    values: Floats
    is_date: bool = False
    """If so, the values are days since 1970."""


@dataclass(frozen=True)
class RowEvaluation:
    expression: RowExpression
    lookup: Callable[[str, Bools], Sequence[SourceColumn]]
    """A name's columns, given which of their entries are needed."""
    rows: Rows
    """All rows of the table."""
    ranked: Bools
    """The entries among which normal_scores ranks."""
    screen: Callable[[str, Sequence[SourceColumn], Floats], None] | None = None
    """Is shown the needed numbers of each name before they are transformed."""

    def holds(self, needed: Bools) -> Bools:
        """A comparison with a missing value is neither true nor false, and keeps no row, even under `not`."""
        try:
            return np.broadcast_arrays(self._truth(self.expression.tree, needed) == 1, needed)[0]
        except RecursionError:
            raise self.expression.unreadable() from None

    def columns(self, needed: Bools) -> Sequence[SourceColumn]:
        """One, or one for each member if the expression names a stem."""
        try:
            return self._columns(self.expression.tree, needed)
        except RecursionError:
            raise self.expression.unreadable() from None

    def _columns(self, node: ast.expr, needed: Bools) -> Sequence[SourceColumn]:
        match node:
            case ast.Name():
                return self.lookup(self.expression.name_of(node), needed)
            case ast.Constant(str() | bool() as value):
                return [constant_column(code_text(value), len(self.rows.index))]
            case ast.IfExp(test, if_true, if_false):
                truth = self._truth(test, needed)
                sides = self._columns(if_true, needed & (truth == 1)), self._columns(if_false, needed & (truth == 0))
                return [either_column(t == 1, first, t == 0, second) for t, first, second in _by_member(truth, *sides)]
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("missing")):
                truth = self._truth(node, needed)
                return [SourceColumn("", np.where(t == _UNKNOWN, np.nan, t), value_labels=TRUTH_LABELS) for t in truth]
        return [SourceColumn("", values) for values in self._numbers(node, needed)]

    def _truth(self, node: ast.expr, needed: Bools) -> Floats:
        match node:
            case ast.BoolOp(op, [first, *others]):
                combine, settled = (np.minimum, 0) if isinstance(op, ast.And) else (np.maximum, 1)
                truth = self._truth(first, needed)
                for other in others:
                    truth = combine(truth, self._truth(other, needed & (truth != settled)))
                return truth
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self._truth(operand, needed)
            case ast.Compare(left, ops, right):
                links = [self._compare(*link, needed) for link in zip([left, *right], ops, right, strict=False)]
                return np.minimum.reduce(np.broadcast_arrays(*links))
            case ast.Call(ast.Name("missing"), [operand], []):
                return np.array([1.0 - column.filled() for column in self._columns(operand, needed)])
            case ast.Name() if all(own.value_labels == TRUTH_LABELS for own in self._columns(node, needed)):
                return np.nan_to_num(self._numbers(node, needed), nan=_UNKNOWN)
        raise self.expression.unreadable()

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, needed: Bools) -> Floats:
        if type(op) in _ORDERS:
            first, second = self._comparable(left, right, needed)
            return np.where(np.isnan(first + second), _UNKNOWN, _ORDERS[type(op)](first, second))
        if _constants(left) is not None:
            left, right = right, left
        columns, codes = self._columns(left, needed), _constants(right)
        if codes is None and isinstance(op, ast.In | ast.NotIn):
            raise self.expression.unreadable()
        if codes is None:
            equal = np.array([_same(*pair) for pair in _by_member(columns, self._columns(right, needed))])
        else:
            equal = reduce(np.maximum, (self._equal(left, columns, code, needed) for code in codes))
        return equal if isinstance(op, ast.Eq | ast.In) else 1 - equal

    def _equal(self, node: ast.expr, columns: Sequence[SourceColumn], code: str | float, needed: Bools) -> Floats:
        """A label that no row holds is a typing slip, under which `!=` would quietly keep everything."""
        text = code_text(code)
        equal = np.array([np.where(column.filled(), column.matches([text]), _UNKNOWN) for column in columns])
        is_held = bool((equal == 1).any())
        if (not is_held or ISO_DATE.match(text)) and _hold_dates(columns):
            days, day = self._comparable(node, ast.Constant(text), needed)
            return np.where(np.isnan(days), _UNKNOWN, days == day)
        if is_held or (not isinstance(code, str) and any(np.isfinite(own.numbers).any() for own in columns)):
            return equal
        held = list(dict.fromkeys(label for column in columns for label in column.categories()[1]))
        name = self.expression.name_of(node) if isinstance(node, ast.Name) else "the value"
        raise self.expression.error(f"{name} is never {code!r}.{suggestion(text, held)} It holds {listing(held)}.")

    def _comparable(self, left: ast.expr, right: ast.expr, needed: Bools) -> tuple[Floats, Floats]:
        first, second = self._quantity(left, needed), self._quantity(right, needed)
        if first.is_date != second.is_date:
            raise self.expression.error('this compares a date with a number. Write a date as "1970-01-01".')
        if first.is_date and not all((side.values % 1 > 0).any() for side in (first, second)):
            return np.floor(first.values), np.floor(second.values)  # a date with no time means all of that day
        return first.values, second.values

    def _numbers(self, node: ast.expr, needed: Bools) -> Floats:
        quantity = self._quantity(node, needed)
        if quantity.is_date:
            raise self._no_arithmetic_with_dates()
        return quantity.values

    def _no_arithmetic_with_dates(self) -> Exception:
        return self.expression.error("a date is not a number. Take one date from another to get the days between them.")

    def _quantity(self, node: ast.expr, needed: Bools) -> _Quantity:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return self._constant(code_text(float(value) if isinstance(value, bool) else value))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return _Quantity(self._numbers(operand, needed) * (-1 if isinstance(sign, ast.USub) else 1))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                first, second = self._quantity(left, needed), self._quantity(right, needed)
                if first.is_date != second.is_date or (first.is_date and not isinstance(op, ast.Sub)):
                    raise self._no_arithmetic_with_dates()
                return self._applied(_ARITHMETIC[type(op)], [first.values, second.values], needed)
            case ast.Call(ast.Name("normal_scores"), [operand], []):
                values = self._numbers(operand, self.ranked if needed.any() else needed)
                ranked = self.ranked if len(values) > 1 else self.ranked.any(axis=0)
                return _Quantity(normal_scores(np.where(ranked, values, np.nan)))
            case ast.Call(ast.Name(function), [operand], []) if function in _FUNCTIONS:
                return self._applied(_FUNCTIONS[function], [self._numbers(operand, needed)], needed)
            case ast.Name() | ast.IfExp() | ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._of_columns(node, needed)
            case ast.Call(ast.Name("missing")):
                return self._of_columns(node, needed)
        raise self.expression.unreadable()

    def _constant(self, text: str) -> _Quantity:
        day_first, month_first = days_since_1970([text])
        is_date = bool(day_first[0] == month_first[0])
        value = day_first[0] if is_date else number(text)
        if not np.isfinite(value):
            raise self.expression.error(f'"{text}" is neither a number nor a date such as "1970-01-31".')
        return _Quantity(np.full((1, len(self.rows.index)), value), is_date)

    def _of_columns(self, node: ast.expr, needed: Bools) -> _Quantity:
        columns = self._columns(node, needed)
        if _hold_dates(columns):
            return _Quantity(np.array([self.rows.days(column) for column in columns]), is_date=True)
        wanted = needed if len(columns) > 1 else np.atleast_2d(needed.any(axis=0))
        # Text where a number is needed is an error. Elsewhere it is missing.
        numbers = [self.rows.numbers(column.blanked(~own)) for column, own in _by_member(columns, wanted)]
        if self.screen is not None and isinstance(node, ast.Name):
            self.screen(self.expression.name_of(node), columns, np.array(numbers))
        return _Quantity(np.array([column.unordered().numbers for column in columns]))

    def _applied(self, function: np.ufunc, operands: list[Floats], needed: Bools) -> _Quantity:
        with np.errstate(all="ignore"):
            values = function(*operands)
        given = np.logical_and.reduce([~np.isnan(each) for each in np.broadcast_arrays(*operands)])
        undefined = given & ~np.isfinite(values) & needed
        if undefined.any():
            row, member = np.argwhere(undefined.T)[0]
            shown = " and ".join(f"{each[member % len(each), row]:g}" for each in operands)
            raise self.expression.error(
                f"{self.rows.source}, {self.rows.place(row)}, asks for `{function.__name__}` of {shown}, which has no "
                "value. Declare a missing code with --missing, leave such rows out with --where, or use `if … else`."
            )
        return _Quantity(np.where(given & np.isfinite(values), values, np.nan))


def _by_member(*parts: Sequence | Floats) -> list[tuple]:
    """Like zip, but a part of length one serves every member."""
    return [tuple(part[k % len(part)] for part in parts) for k in range(max(map(len, parts)))]


def _constants(node: ast.expr) -> list[str | float] | None:
    """The values of a constant, or of a list of them. None for any other expression."""
    codes: list[str | float] = []
    for item in node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]:
        match item:
            case ast.Constant(str() | int() | float() as value):
                codes.append(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                codes.append(-value)
            case _:
                return None
    return codes or None


def _hold_dates(columns: Sequence[SourceColumn]) -> bool:
    """Whether they hold more dates than numbers. A stray date among numbers is a spreadsheet's doing."""
    dates = 0
    for column in columns:
        if column.word is not None:
            dates += int(np.array([*map(looks_like_date, column.words), False])[column.word].sum())
    return bool(dates > sum(np.isfinite(own.numbers).sum() for own in columns))


def _same(first: SourceColumn, second: SourceColumn) -> Floats:
    ranks: dict[str, int] = {}
    words = [
        np.array([ranks.setdefault(label_key(word), len(ranks)) for word in column.words] + [np.nan])[
            -1 if column.word is None else column.word
        ]
        for column in (first, second)
    ]
    equal = (first.numbers == second.numbers) | (words[0] == words[1])
    return np.where(first.filled() & second.filled(), equal, _UNKNOWN)
