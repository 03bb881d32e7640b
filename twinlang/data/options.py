"""What the user says about a table: the data keywords of the Python API."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from twinlang.errors import DataError

KEEP_ONE = "keep-one"
GENUINE = "genuine"
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class DataOptions:
    """The types are those after construction. A list may be given as one item or as "x,y,z", a code as a number."""

    bind: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a variable: one stem, or a column for each member."""
    group_column: str | None = None
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    family: str | None = None
    member_column: str | None = None
    members: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    pedigree: tuple[str, ...] = ()
    """The columns that name each row's person, their father and their mother."""
    identical: str | None = None
    """The column whose value identical twins share."""
    weight: str | None = None
    """The column of each family's sampling weight."""
    frequency: str | None = None
    """The column that says how many families a row stands for."""
    group_probability: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each group but one, the column of each family's chance of being in it."""
    where: str | None = None
    define: tuple[str, ...] = ()
    """Each is "name = expression". They may be given as a dict of expressions by name."""
    missing: tuple[str, ...] = ()
    """Missing codes of every variable. A mapping given here moves to `missing_in`."""
    missing_in: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Missing codes of one variable, stem or column."""
    genuine: tuple[str, ...] = ()
    """Real values that look like missing codes."""
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Categories in order. "a|b" joins two labels into one category."""
    double_entry: str | None = None
    """`KEEP_ONE` or `GENUINE`."""
    columns: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: str | None = None
    """The decimal mark, for numbers such as 1,234 that can be read in two ways."""

    def __post_init__(self) -> None:
        for name, value in _checked(dict(vars(self))).items():
            object.__setattr__(self, name, value)


def code_text(code: Any) -> str:
    """A code as it would be typed: 1 and 1.0 are both "1"."""
    if isinstance(code, str):
        return code.strip()
    if isinstance(code, numbers.Real) and not isinstance(code, numbers.Integral):
        return repr(float(code)).removesuffix(".0")
    return str(code)


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    for name in ("bind", "groups", "members", "missing_in", "levels", "group_probability"):
        given[name] = _lists_by_name(name, given[name])
    if isinstance(given["missing"], Mapping):
        for name, codes in _lists_by_name("missing", given["missing"]).items():
            given["missing_in"][name] = given["missing_in"].get(name, ()) + codes
        given["missing"] = ()
    given["define"] = _definitions(given["define"])
    for name in ("missing", "genuine", "columns", "pedigree"):
        given[name] = as_list(name, given[name])
    columns = ("group_column", "family", "member_column", "identical", "weight", "frequency")
    for name in (*columns, "where", "sheet", "double_entry", "decimal"):
        given[name] = None if given[name] is None else _item(name, given[name])
    if given["double_entry"] not in (None, KEEP_ONE, GENUINE):
        raise DataError(f"--double-entry is {KEEP_ONE} or {GENUINE}, not {given['double_entry']}.")
    if given["decimal"] not in (None, *DECIMAL_MARKS):
        raise DataError(f"--decimal is point or comma, not {given['decimal']}.")
    given["decimal"] = DECIMAL_MARKS.get(given["decimal"])
    if len(given["pedigree"]) not in (0, 3):
        raise DataError("--pedigree takes three columns, as in --pedigree id,father,mother.")
    if given["identical"] and not given["pedigree"]:
        raise DataError("--identical needs --pedigree, the columns of each person and their parents.")
    if given["pedigree"] and any(given[name] for name in ("groups", "group_column", "member_column", "double_entry")):
        raise DataError("With --pedigree there are no groups, members or double entry. Choose rows with --where.")
    if given["pedigree"] and any(given[name] for name in ("weight", "frequency", "group_probability")):
        raise DataError("With --pedigree there are no weights, frequencies or group probabilities.")
    if given["group_probability"] and (given["groups"] or given["group_column"]):
        raise DataError("--group-probability takes the place of --group and --group-column. Choose rows with --where.")
    if given["frequency"] and given["double_entry"] == KEEP_ONE:
        raise DataError("With --frequency each row counts as often as it says, so halve a double-entered table first.")
    if given["members"] and not given["member_column"]:
        raise DataError("--member needs --member-column, the column that holds its codes.")
    if given["member_column"] and not given["family"]:
        raise DataError("--member-column needs --family, the column that says which rows are one family.")
    return given


def _definitions(value: Any) -> tuple[str, ...]:
    """Commas belong to an expression, so a text is never split at them."""
    if isinstance(value, Mapping):
        return tuple(f"`{name}` = {_item('define', expression)}" for name, expression in value.items())
    return as_list("define", [value] if isinstance(value, str) else value)


def _item(keyword: str, value: Any) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str) or callable(value) or value is None:
        raise DataError(f"`{keyword}` holds a {type(value).__name__} where it takes a text or a number.")
    return code_text(value)


def as_list(keyword: str, value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str):
        value = value.split(",")
    elif (
        isinstance(value, Mapping)
        or isinstance(value, set)
        and keyword in ("bind", "levels", "columns", "define", "pedigree")
    ):
        raise DataError(f"`{keyword}` holds a {type(value).__name__} where it takes a list.")
    elif not isinstance(value, Iterable):
        value = [value]
    return tuple(text for item in value if (text := _item(keyword, item)))


def _lists_by_name(keyword: str, value: Any) -> dict[str, tuple[str, ...]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise DataError(f'`{keyword}` takes a dict, as in {keyword}={{"name": ...}}, not a {type(value).__name__}.')
    lists = {code_text(name): as_list(keyword, items) for name, items in value.items()}
    for name, items in lists.items():
        if not items:
            raise DataError(f"`{keyword}` gives nothing for {name}.")
    return lists
