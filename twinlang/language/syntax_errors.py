"""Saying why a statement cannot be read, in the user's words."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lark import Token, UnexpectedCharacters, UnexpectedInput

from twinlang.errors import ModelError
from twinlang.language import limits
from twinlang.language.lines import Passage
from twinlang.language.mistakes import did_you_mean
from twinlang.language.source import Span

TOO_DEEP = f"this expression is nested more than {limits.DEPTH} levels deep. Write it more flatly."

EXAMPLES = {
    "use": 'use twins` or `use "ace.twin"',
    "members": "members twin1, twin2, sib",
    "groups": "groups MZ, DZ",
    "parents": "parents father, mother of twin1, twin2",
    "adoptive": "adoptive parents father, mother of child",
    "mates": "mates twin1, spouse1",
    "identical": "identical twin1, twin2 in MZ",
    "unobserved": "unobserved father, mother",
    "assort": "assort P = r",
    "moments": "moments 2, 3",
    "observed": "observed M, P",
    "ordinal": "ordinal P",
    "thresholds": "thresholds P by sex` or `thresholds P = 0, 1, t3",
    "censored": "censored P below 0` or `censored P above if (status == 0)",
    "selected": "selected any(P >= 1)` or `selected P[twin1] >= 1",
    "latent": "latent A1, A2 ~ additive",
    "covariate": 'covariate age`, `covariate sex in "female", "male"` or `covariate rG per family',
    "same": "same sex where additive = 1",
    "param": "param a, c`, `param a >= 0`, `param r in [-1, 1]` or `param a by sex",
    "adjust": "adjust P for age, sex",
    "relatedness": "relatedness additive = {MZ: 1, DZ: 1/2}",
    "let": "let F = a*A + e*E",
    "derive": 'derive h2 = a^2 / var(P)` or `derive v = var(P) at sex == "female"',
    "fix": "fix c = 0",
}
"""Each keyword, and how its statement is written."""

_OTHER_WORDS = {
    **dict.fromkeys(("binary", "dichotomous", "categorical", "ordered", "liability"), "ordinal"),
    **dict.fromkeys(("manifest", "continuous", "trait", "phenotype", "variable"), "observed"),
    **dict.fromkeys(("definition", "predictor", "moderator"), "covariate"),
    **dict.fromkeys(("factor", "factors"), "latent"),
    **dict.fromkeys(("free", "parameters"), "param"),
    **dict.fromkeys(("import", "include"), "use"),
}
"""The field's and other programs' words for the keywords."""

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SIGNS = {"COMMA": "`,`", "COLON": "`:`", "RSQB": "`]`", "RPAR": "`)`", "RBRACE": "`}`", "LSQB": "`[`"}
_INDENT_RULE = "A statement goes on only in lines that are indented."


def check_brackets(passage: Passage, skipped: str) -> None:
    """Refuse unpaired brackets outside the texts and comments that match `skipped`."""
    opened: list[re.Match[str]] = []
    for match in re.finditer(rf"{skipped}|[][(){{}}\"“”]", passage.text):
        sign = match.group()
        if sign in _CLOSERS:
            opened.append(match)
            if len(opened) > limits.DEPTH:
                raise passage.span_at(match.start(), 1).error(TOO_DEEP)
        elif sign in _CLOSERS.values():
            if not opened:
                raise passage.span_at(match.start(), 1).error(f"this `{sign}` closes nothing. Remove it, or open it.")
            if sign != _CLOSERS[opened[-1].group()]:
                break
            opened.pop()
        elif sign in '"“”':
            raise passage.span_at(match.start(), 1).error('this quote is never closed. End the text with `"`.')
    if opened:
        sign = opened[-1].group()
        raise passage.span_at(opened[-1].start(), 1).error(f"this `{sign}` is never closed. Add `{_CLOSERS[sign]}`.")


@dataclass(frozen=True)
class _Stop:
    """Where reading stopped: after the words `read`, at `found` (empty at the end), wanting one of `expected`."""

    read: Sequence[Token]
    found: str
    expected: Collection[str]
    opens_line: bool

    @property
    def keyword(self) -> str:
        return self.read[0].split()[0] if self.read and self.read[0].type != "NAME" else ""

    @property
    def at_operand(self) -> bool:
        return bool(re.match(r"[\w({]", self.found))

    @property
    def in_expression(self) -> bool:
        """Whether an operand has just been read."""
        return "PLUS" in self.expected and "NUMBER" not in self.expected


def explain(passage: Passage, read: Sequence[Token], error: UnexpectedInput, expected: Collection[str]) -> ModelError:
    if isinstance(error, UnexpectedCharacters) or getattr(error, "token", Token("", "")).type != "$END":
        offset = error.pos_in_stream or 0
        found = re.findall(r"^(?:[^\W²³]+|[=!<>]=|.)", passage.text[offset:])[0]
        span = passage.span_at(offset, len(found))
    else:
        found, span = "", passage.span_at(read[-1].end_pos or 0 if read else 0, 1)
    if "NUMBER" in {word.type for word in read[-2:]} and _at_decimal_comma(span):
        return span.error("write decimals with a point, as in `0.5`.")
    stop = _Stop(read, found, expected, opens_line=not span.text[: span.column - 1].strip())
    if len(read) == 1 and not stop.keyword and found not in ("~", "<", "[", "==", ":"):
        word = read[0][: limits.NAME_LENGTH]
        advice = did_you_mean(word, EXAMPLES) or f" Start with a keyword, or write an equation: `{word} = ...`."
        if keyword := _OTHER_WORDS.get(word.casefold()):
            advice = f" The word is `{keyword}`, as in `{EXAMPLES[keyword]}`."
        return passage.span_at(read[0].start_pos or 0, len(word)).error(f"`{word}` does not start a statement.{advice}")
    return span.error(_layout_slip(stop) or _sign_slip(stop) or _missing_separator(stop) or _expectation(stop))


def _at_decimal_comma(span: Span) -> bool:
    return bool(re.search(r"[0-9],[0-9]", span.text[max(span.column - 3, 0) : span.column + 1]))


def _layout_slip(stop: _Stop) -> str | None:
    if not stop.read:
        advice = _INDENT_RULE if stop.found in "+-−–*/^=,~({" else "A comment starts with `#`."
        return f"a statement cannot start with {_shown(stop.found)}. {advice}"
    if stop.opens_line and stop.at_operand and "$END" in stop.expected:
        return (
            "this line is indented, so it continues the one above, and does not fit there. "
            "Remove the indent to start a statement, or join the lines with a sign such as `+` or `,`."
        )
    if stop.found == ";":
        return "a statement ends with its line. Remove the `;`, and give each statement a line of its own."
    if not stop.found and stop.read[-1].type in ("PLUS", "MINUS", "TIMES", "OVER", "COMMA"):
        return f"the statement ends after `{stop.read[-1]}`. {_INDENT_RULE}"
    return None


def _sign_slip(stop: _Stop) -> str | None:
    found = stop.found
    if stop.keyword == "use" and found in (".", "/", "\\", "-"):
        return 'a file\'s name goes in quotes, as in `use "ace.twin"`.'
    if stop.keyword == "latent" and found in (",", "-") and any(word.type == "TILDE" for word in stop.read):
        return "a `latent` line has one kind. Write `latent A ~ additive`, and `latent E ~ unique` below it."
    if stop.keyword == "param" and found in ("<", ">"):
        return f"a bound includes its end. Write `{found}=`."
    if stop.keyword == "param" and found == "=":
        return "`param` gives no value. Hold a parameter with `fix a = 0.5`, or start it with `--start a=0.5`."
    if stop.keyword == "covariate" and "TEXT" in stop.expected and stop.at_operand:
        return 'levels are numbers or go in quotes, with no brackets, as in `covariate sex in "female", "male"`.'
    if stop.keyword == "derive" and any(word.type == "_AT" for word in stop.read):
        return 'after `at`, give each value with `==`, as in `at sex == "female", age == 40`.'
    if stop.keyword in ("censored", "selected") or (stop.keyword == "thresholds" and "_BY" in stop.expected):
        return f"this statement is written `{EXAMPLES[stop.keyword]}`."
    if stop.keyword == "adjust" and "_FOR" in stop.expected:
        return "name the variables, then `for` and the covariates, as in `adjust P for age, sex`."
    if found in ("²", "³"):
        return f"write a power with `^`, as in `{stop.read[-1]}^{unicodedata.digit(found)}`."
    if found == "." and stop.read[-1].type == "NAME":
        return "a name holds only letters, digits and `_`. To read a column of another name, use `--bind`."
    if not stop.in_expression:
        return None
    if found in ("==", "!=", "=") and (found != "=" or "RPAR" in stop.expected):
        return 'a comparison has `==` or `!=` and brackets of its own, as in `(sex == "male")`.'
    if found in ("<", ">", "<=", ">="):
        return "only `==` and `!=` compare values. A bound goes on the `param` line, and a cut-off in a data column."
    if found == "," and stop.keyword == "fix":
        return "a `fix` has one right side. Write `fix c, d = 0`, or give each its own `fix`."
    return None


def _missing_separator(stop: _Stop) -> str | None:
    last = stop.read[-1]
    if stop.at_operand and stop.in_expression and "RBRACE" not in stop.expected:
        return f"a sign is missing between `{last}` and `{stop.found}`. To multiply, write `{last}*{stop.found}`."
    if stop.found[:1].isalnum() and "COMMA" in stop.expected and stop.found not in ("per", "in", "where", "of"):
        signs = "`,` or `~`" if "TILDE" in stop.expected else "`,` or `*`" if stop.in_expression else "`,`"
        return f"a {signs} is missing between `{last}` and `{stop.found}`."
    return None


def _expectation(stop: _Stop) -> str:
    if "NUMBER" in stop.expected:
        wanted = ["a name, a number or `(`" if "NAME" in stop.expected else "a number"]
    else:
        wanted = ["a name"] if "NAME" in stop.expected else []
        wanted += ["a sign such as `+`"] if stop.in_expression else []
        wanted += ["`=`"] if "EQUAL" in stop.expected else []
        wanted += [sign for name, sign in _SIGNS.items() if name in stop.expected and not stop.in_expression]
        wanted += ["the end of the line"] if "$END" in stop.expected else []
    found = _shown(stop.found) if stop.found else "the end of the line"
    example = EXAMPLES.get(stop.keyword, "P = mu + a*A + e*E")
    return f"expected {' or '.join(wanted)} after `{stop.read[-1]}`, but found {found}. For example: `{example}`."


def _shown(found: str) -> str:
    if found.isprintable():
        return f"`{found[: limits.NAME_LENGTH]}`"
    return f"an invisible character (U+{ord(found[0]):04X})"
