"""Mistakes in a model, gathered so that one run reports them all, and the wording that their messages share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from twinlang.errors import ModelError
from twinlang.language.source import Span

MOST_SHOWN = 20


@dataclass(frozen=True)
class Mistake:
    """If the cause is a `word` that is not among the `known` ones, the message goes on to suggest the closest."""

    span: Span
    message: str
    word: str = ""
    known: Iterable[str] = ()
    advice: str = ""
    """What to say when no known word is close."""

    def __str__(self) -> str:
        ending = did_you_mean(self.word, self.known) or f" {self.advice}".rstrip()
        return self.span.point(self.message + ending)


def refuse(mistakes: Sequence[Mistake]) -> None:
    """Raise one error that lists the problems, if there are any, in the order of their places."""
    if not mistakes:
        return
    distinct = {(p.span.file, p.span.line, p.span.column, p.message): p for p in mistakes}
    messages = [str(distinct[place]) for place in sorted(distinct)[:MOST_SHOWN]]
    if len(distinct) > MOST_SHOWN:
        messages.append(f"... and {len(distinct) - MOST_SHOWN:,} more.")
    raise ModelError("\n".join(messages))


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for."""
    candidates = [candidate for candidate in known if candidate != word]
    but_for_case = [candidate for candidate in candidates if candidate.casefold() == word.casefold()]
    return next(iter(but_for_case or get_close_matches(word, candidates, n=1)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    match = closest(word, known)
    return f" Did you mean `{match}`?" if match else ""


def listed(words: Iterable[str]) -> str:
    """As in "`a`, `b` and `c`"."""
    *others, last = (f"`{word}`" for word in words)
    return f"{', '.join(others)} and {last}" if others else last


def circle(names: Sequence[str]) -> str:
    """As in "a -> b -> a", with the middle of a long one left out."""
    return " -> ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
