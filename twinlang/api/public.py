"""The edge of the library. `@public` makes a call list its keywords, check its arguments, and speak of keywords."""

from __future__ import annotations

import inspect
import re
import reprlib
import textwrap
from collections.abc import Callable
from functools import cached_property, wraps
from inspect import Parameter
from typing import Any, TypeVar, cast, get_args

import numpy as np

from twinlang.api import keywords
from twinlang.api.argument_types import conforms, in_words, plain_argument
from twinlang.api.flags import for_caller, public_call, with_keywords
from twinlang.errors import TwinlangError
from twinlang.language.mistakes import did_you_mean

Function = TypeVar("Function", bound=Callable[..., Any])

_ENTRY = re.compile(r"^(\w+): (.*(?:\n +\S.*)*)\n?", re.MULTILINE)
"""A parameter's description in a docstring: `name: text`, with any further lines indented."""


def public(function: Function) -> Function:
    """Its own parameters are described in its docstring, and `**options: Unpack[...]` names a class of `keywords`."""
    return public_like(None)(function)


def public_like(
    other: Callable[..., Any] | None,
) -> Callable[[Function], Function]:
    """As `public`. A parameter that the docstring does not describe means what it does in `other`."""

    def decorate(function: Function) -> Function:
        declared = _Declaration(function)

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with public_call(), np.errstate(all="ignore"):
                try:
                    given = declared.checked(args, kwargs)
                    return function(*given.args, **given.kwargs)
                except TwinlangError as error:
                    error.args = (for_caller(str(error)),)
                    raise

        call.__signature__ = declared.signature  # type: ignore[attr-defined]
        call.__doc__ = declared.help(described(other) if other else {})
        return cast(Function, call)

    return decorate


def described(function: Callable[..., Any]) -> dict[str, str]:
    """The description of each parameter that has one."""
    return {name: " ".join(text.split()) for name, text in _ENTRY.findall(inspect.getdoc(function) or "")}


class _Declaration:
    """A function's parameters, with those that `**options` stands for written out."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._shared = function, dict[str, Any]()
        self._shared_descriptions: dict[str, str] = {}
        written = inspect.signature(function)
        parameters = [each for each in written.parameters.values() if each.kind is not Parameter.VAR_KEYWORD]
        for each in written.parameters.values():
            if each.kind is Parameter.VAR_KEYWORD:
                [shared] = get_args(self._evaluated(each.annotation))
                self._shared, self._shared_descriptions = shared.__annotations__, keywords.descriptions(shared)
                parameters += [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in self._shared]
        self._annotations = {each.name: each.annotation for each in parameters}
        bare = [each.replace(annotation=Parameter.empty) for each in parameters]
        self.signature = inspect.Signature(bare)

    def _evaluated(self, annotation: Any) -> Any:
        """A type that is imported only for type checkers, such as a table's, is checked where the value is used."""
        try:
            return eval(annotation, self._function.__globals__) if isinstance(annotation, str) else annotation
        except NameError:
            return Any

    @cached_property
    def _hints(self) -> dict[str, Any]:
        own = {name: self._evaluated(each) for name, each in self._annotations.items() if each is not Parameter.empty}
        # `DataOptions` checks its own, and has more exact advice to give.
        data = keywords.DataKeywords.__annotations__
        return own | {name: hint for name, hint in self._shared.items() if data.get(name) != hint}

    def checked(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        """For one of the shared keywords, None asks for the default."""
        parameters = self.signature.parameters
        for name in kwargs:
            if name not in parameters:
                raise TwinlangError(f"There is no option `{name}`.{did_you_mean(name, sorted(parameters))}")
        stated = {name: value for name, value in kwargs.items() if value is not None or name not in self._shared}
        try:
            given = self.signature.bind(*args, **stated)
        except TypeError as error:
            raise TypeError(f"{self._function.__name__}(): {error}") from None
        for name, value in given.arguments.items():
            if parameters[name].kind is Parameter.VAR_POSITIONAL:
                given.arguments[name] = tuple(self._checked_value(name, each) for each in value)
            else:
                given.arguments[name] = self._checked_value(name, value)
        return given

    def _checked_value(self, name: str, value: Any) -> Any:
        hint = self._hints.get(name, Any)
        value = plain_argument(value, hint)
        if not conforms(value, hint):
            is_short = isinstance(value, str | float | list | tuple | dict | None) or conforms(value, float)
            shown = reprlib.repr(value) if is_short else f"this {type(value).__name__}"
            raise TwinlangError(f"`{name}` takes {in_words(hint)}, not {shown}.")
        return value

    def help(self, borrowed: dict[str, str]) -> str:
        """The docstring, with every parameter described in order, before the example."""
        texts = borrowed | self._shared_descriptions | described(self._function)
        entries = [
            textwrap.fill(
                f"{name}: {with_keywords(texts[name])}", 100, subsequent_indent="    ", break_on_hyphens=False
            )
            for name in self.signature.parameters
            if name in texts
        ]
        prose, prompt, example = _ENTRY.sub("", inspect.getdoc(self._function) or "").partition(">>> ")
        return "\n\n".join(
            filter(None, [re.sub(r"\n{3,}", "\n\n", prose).strip(), "\n".join(entries), prompt + example])
        )
