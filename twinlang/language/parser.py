"""From text to statements, by the grammar in grammars/twin.lark."""

from functools import cache

from lark import Lark, Token, UnexpectedInput
from lark.exceptions import VisitError

from twinlang.errors import ModelError
from twinlang.language import library
from twinlang.language.builder import StatementBuilder
from twinlang.language.lines import Passage, passages
from twinlang.language.mistakes import MOST_SHOWN
from twinlang.language.statements import Statement
from twinlang.language.syntax_errors import check_brackets, explain


@cache
def _parser() -> Lark:
    return Lark((library.shipped("grammars") / "twin.lark").read_text(encoding="utf-8"), parser="lalr")


def pattern(terminal: str) -> str:
    """The regular expression that the grammar gives for a kind of word, such as NAME."""
    return _parser().get_terminal(terminal).pattern.to_regexp()


def parse(text: str, file: str) -> list[Statement]:
    """Statements are read one by one, so that a mistake in one does not hide a mistake in the next."""
    statements: list[Statement] = []
    messages: list[str] = []
    for passage in passages(text, file):
        try:
            statements += _parse_passage(passage)
        except ModelError as error:
            messages.append(str(error))
        if len(messages) == MOST_SHOWN:
            break
    if messages:
        raise ModelError("\n".join(messages))
    return statements


def _parse_passage(passage: Passage) -> list[Statement]:
    check_brackets(passage, f"{pattern('TEXT')}|#.*")
    reader = _parser().parse_interactive(passage.text)
    read: list[Token] = []
    try:
        for token in reader.lexer_thread.lex(reader.parser_state):
            reader.feed_token(token)
            read.append(token)
        return StatementBuilder(passage).transform(reader.feed_eof(read[-1] if read else None))
    except UnexpectedInput as error:
        raise explain(passage, read, error, _expected_after(read)) from None
    except VisitError as error:
        raise error.orig_exc from None


def _expected_after(read: list[Token]) -> set[str]:
    """Asked of a fresh reader, since the one that failed may already have closed the expression."""
    reader = _parser().parse_interactive("")
    for token in read:
        reader.feed_token(token)
    return reader.accepts()
