"""A model's text as coloured HTML."""

from pygments import highlight
from pygments.formatters import HtmlFormatter

from twinlang.language.lexer import TwinLexer


def highlighted(text: str) -> str:
    return highlight(text, TwinLexer(), HtmlFormatter(noclasses=True, nobackground=True))
