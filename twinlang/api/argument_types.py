"""Checks an argument against its annotation, as leniently as a user expects: a Series serves as a dict, an array as a
list, and 1e3 as a whole number. Ranges and names are checked where the value is used."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

_IN_WORDS = {
    str: ("a text", "texts"),
    float: ("a number", "numbers"),
    int: ("a whole number", "whole numbers"),
    bool: ("True or False", "True or False"),
    os.PathLike: ("a path", "paths"),
}


def plain_argument(value: Any, hint: Any) -> Any:
    """As the built-in type that `hint` asks for, where it is something like one."""
    kinds = {get_origin(each) or each for each in _alternatives(hint)}
    has_names = _is_like_dict(value) and all(isinstance(name, str) for name, _ in value.items())
    if Mapping in kinds and has_names:
        return dict(value.items())
    if Sequence in kinds and (isinstance(value, Iterator) or getattr(value, "ndim", 0) == 1):
        return [each.item() if isinstance(each, np.generic) else each for each in value]
    if isinstance(value, np.generic) or isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if int in kinds and float not in kinds and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def conforms(value: Any, hint: Any) -> bool:
    if len(_alternatives(hint)) > 1:
        return any(conforms(value, each) for each in _alternatives(hint))
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Any:
        return True
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is Mapping:
        return _is_like_dict(value) and all(
            conforms(name, parts[0]) and conforms(item, parts[1]) for name, item in value.items()
        )
    if kind is Sequence:
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Iterator)
        return is_list and getattr(value, "ndim", 1) == 1 and all(conforms(item, parts[0]) for item in value)
    if kind is float:
        is_real = isinstance(value, Real) or getattr(value, "is_Number", False)  # the second is SymPy's
        return is_real and not isinstance(value, bool) and not (isinstance(value, int) and value.bit_length() > 1000)
    if kind is int:
        return isinstance(value, int | np.integer) and not isinstance(value, bool)
    if kind is bool:
        return isinstance(value, int | np.bool_) and value in (0, 1)
    if kind in (str, os.PathLike):
        return isinstance(value, kind) and "\0" not in str(value)
    return isinstance(value, kind)


def in_words(hint: Any, plural: bool = False) -> str:
    """Such as "a dict of numbers by name, or a number"."""
    choices = list(dict.fromkeys(_one_in_words(each, plural) for each in _alternatives(hint) if each is not NoneType))
    return (" or " if plural else ", or ").join(choices)


def _one_in_words(hint: Any, plural: bool) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        return "one of " + ", ".join(f'"{each}"' for each in parts)
    if kind in (Mapping, Sequence) and plural:
        return "dicts" if kind is Mapping else "lists"
    if kind is Mapping:
        return f"a dict of {in_words(parts[1], plural=True)} by name"
    if kind is Sequence:
        return f"a list of {in_words(parts[0], plural=True)}"
    return _IN_WORDS.get(kind, (f"a {kind.__name__}", f"{kind.__name__}s"))[plural]


@cache
def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_like_dict(value: Any) -> bool:
    return isinstance(value, Mapping) or getattr(value, "ndim", 0) == 1 and hasattr(value, "items")
