"""Messages are written with the command line's flags. For a Python caller, this puts keywords in their place.

Declare it with --missing age=0, or use --where.    ->    Declare it with missing={"age": 0}, or use `where`.
"""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_KEYWORD_OF = {
    "--set": "values",
    "--group": "groups",
    "--member": "members",
    "--covariate": "covariates",
    "--limit": "limits",
    "--missing-rate": "missing",
}
"""Any other flag has its keyword's name."""
_NO_KEYWORD = {"--json": "`to_dict()`", "--no-sex": "by_sex=False", "--summary": "`summary()`"}
_TAKE_TEXT = ("where", "define", "fix", "sample")
"""In their values an = or a comma is part of an expression."""
_TAKE_DICT = ("values", "start", "families", "correlations", "bind", "groups", "members", "levels", "covariates")

_PLAIN_VALUE = r"[^\s'`;:]*\.\.\.(?![^\s.])|[^\s'`;:]*[^\s'`;:,.]"
"""It ends in ..., or else before any punctuation."""
_CHOICES = "auto|wald|profile|bootstrap|keep-one|genuine|point|comma|ml|adf|dwls|uls|wlsmv"
_FLAG = re.compile(
    rf"""
    (?P<verbatim> `twinlang\ [^`]*` | ^.*\n\s*\|?\s*\^ )       # a whole command, or a quoted line of a model
    | (?<![^\s(`]) (?P<tick>`)? (?P<flag> --[a-z]+(?:-[a-z]+)* ) (?![\w(])
      (?: [=\ ] (?P<quoted> (?:'[^']*'|"'")+ )
        | = (?P<joined> {_PLAIN_VALUE} )
        | \ (?P<named> [\w\[\]]+=(?:{_PLAIN_VALUE}) (?:\ \w+=(?:{_PLAIN_VALUE}))* )
        | \ (?P<word> (?:{_CHOICES}|COLUMN|MODEL)\b | \w+(?:,\w+)+ )
      )?
      (?(tick)`)
    """,
    re.VERBOSE | re.MULTILINE,
)


_depth = ContextVar("depth", default=0)
"""How many calls at the library's edge are under way. The command line counts as two, so no call is the user's."""


@contextmanager
def _deeper(by: int) -> Iterator[None]:
    token = _depth.set(_depth.get() + by)
    try:
        yield
    finally:
        _depth.reset(token)


def public_call() -> AbstractContextManager[None]:
    return _deeper(1)


def command_line() -> AbstractContextManager[None]:
    """Within this, messages keep their flags."""
    return _deeper(2)


def for_caller(message: str) -> str:
    """A call that another one makes leaves it to that one to reword the message."""
    return with_keywords(message) if _depth.get() <= 1 else message


def keyword_of(flag: str) -> str:
    return _KEYWORD_OF.get(flag, flag.removeprefix("--").replace("-", "_"))


def flag_of(keyword: str) -> str:
    """Of a keyword that says how families are drawn."""
    special = {name: flag for flag, name in _KEYWORD_OF.items()}
    return special.get(keyword, "--" + keyword.replace("_", "-"))


def with_keywords(message: str) -> str:
    return _join_dicts(_FLAG.sub(_as_keyword, message))


def _as_keyword(found: re.Match[str]) -> str:
    if found["verbatim"]:
        return found[0]
    keyword = keyword_of(found["flag"])
    typed = shlex.split(found["quoted"])[0] if found["quoted"] else found["joined"] or found["named"] or found["word"]
    if found["flag"] in _NO_KEYWORD:
        return _NO_KEYWORD[found["flag"]] + f" {typed}" * bool(typed)
    if not typed:
        return f"`{keyword}`"
    if keyword in _TAKE_TEXT:
        return f"{keyword}={_text(typed)}"
    if "=" not in typed:
        return f"`{keyword}` {typed}" if keyword in _TAKE_DICT else f"{keyword}={_value(typed)}"
    pairs = (pair.split("=", 1) for pair in re.split(r"[, ](?=\w+=)", typed) if "=" in pair)
    return f"{keyword}={{{', '.join(f'{_text(name)}: {_value(value)}' for name, value in pairs)}}}"


def _value(typed: str) -> str:
    return typed if re.fullmatch(r"\.\.\.|-?(0|[1-9]\d*)(\.\d+)?", typed) else _text(typed)


def _text(typed: str) -> str:
    return repr(typed) if '"' in typed else json.dumps(typed, ensure_ascii=False)


def _join_dicts(message: str) -> str:
    """A flag may be repeated, and a keyword may not: groups={"MZ": 1} groups={"DZ": 2} becomes one dict."""
    count = 1
    while count:
        message, count = re.subn(r"\b(\w+)=\{([^{}]*)\} \1=\{", r"\1={\2, ", message)
    return message
