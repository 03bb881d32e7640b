"""The expressions of `--where` and `--define`. Each is parsed to a tree, which is walked: nothing in it is ever run."""

import ast
import re
from dataclasses import dataclass

from twinlang.data.dates import ISO_DATE
from twinlang.data.wording import printable
from twinlang.errors import DataError

MOST_CHARACTERS = 10_000

FUNCTIONS = ("log", "sqrt", "exp", "abs", "normal_scores", "missing")

_TOKEN = re.compile(
    rf"""["“”][^"“”]*["“”]|['‘’][^'‘’]*['‘’]|`[^`]+`|{ISO_DATE.pattern}|[\d.]+[eE][-+]\d+|\.?\d[\w.]*|[^\W\d][\w.]*"""
    r"|[<>=!]=|&&|\|\||\*\*|\S"
)
_SPELLINGS = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "−": "-", "^": "**"}
_FORMS = {
    "--where": 'Join comparisons by and, or and not, as in: sex == "female" and 18 <= age < 65 and zyg in (1, 3).',
    "--define": 'Write it as in: bmi = weight / height^2, or as in: sex = "male" if zyg in (2, 4) else "female".',
}


@dataclass(frozen=True)
class RowExpression:
    flag: str
    text: str
    """All that was typed after the flag."""
    tree: ast.expr
    names: tuple[str, ...]
    """The columns and stems that it reads. The tree calls them _0, _1 and so on."""

    def name_of(self, node: ast.Name) -> str:
        return self.names[int(node.id[1:])]

    def error(self, message: str) -> DataError:
        return DataError(f"{self.flag} {printable(self.text)}: {message}")

    def unreadable(self) -> DataError:
        return _unreadable(self.flag, self.text)


def parse_condition(text: str) -> RowExpression:
    condition = _parse("--where", text, text)
    if not condition.names:
        raise condition.unreadable()
    return condition


def parse_definition(text: str) -> tuple[str, RowExpression]:
    """The new name, and what it stands for."""
    match = re.fullmatch(r"\s*([^\W\d][\w.]*|`[^`]+`)\s*=(?!=)(.*)", text, re.DOTALL)
    if match is None:
        raise _unreadable("--define", text)
    return match[1].strip("`"), _parse("--define", text, match[2])


def _parse(flag: str, text: str, formula: str) -> RowExpression:
    if len(text) > MOST_CHARACTERS:
        raise DataError(f"{flag} is longer than {MOST_CHARACTERS:,} characters.")
    names: list[str] = []
    tokens = _TOKEN.findall(formula)

    def as_python(token: str, following: str) -> str:
        if token[0] in "\"'“”‘’" and len(token) > 1:
            return repr(token[1:-1])
        if ISO_DATE.fullmatch(token):  # or it would be taken for two subtractions
            return repr(token)
        if token.lower() in ("and", "or", "not", "in") or token in ("if", "else"):
            return token.lower()
        if token.lower() in ("true", "false"):
            return token.capitalize()
        is_name = token[0].isalpha() or token[0] == "_" or (token[0] == "`" and len(token) > 1)
        if is_name and following == "(":
            if token not in FUNCTIONS:
                raise _unreadable(flag, text, f" There is no function {token}: they are {', '.join(FUNCTIONS)}.")
            return token
        if is_name:
            names.append(token.strip("`"))
            return f"_{len(names) - 1}"
        if token == "#":
            raise _unreadable(flag, text)
        return _SPELLINGS.get(token, token)

    try:
        source = " ".join(map(as_python, tokens, [*tokens[1:], ""]))
        return RowExpression(flag, text, ast.parse(source, mode="eval").body, tuple(names))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(flag, text) from None


def _unreadable(flag: str, text: str, cause: str = "") -> DataError:
    return DataError(f"Cannot understand {flag} {printable(text)}.{cause} {_FORMS[flag]}")
