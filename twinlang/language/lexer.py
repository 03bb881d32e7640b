"""Syntax colouring of .twin files, for Pygments."""

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from twinlang.language.builder import FUNCTIONS
from twinlang.language.parser import pattern
from twinlang.language.statements import FACTOR_MOMENTS
from twinlang.language.syntax_errors import EXAMPLES

_SIGNS = (
    *("PLUS", "MINUS", "_POWER", "TIMES", "OVER", "SAME", "DIFFERENT"),
    *("_AT_LEAST", "_AT_MOST", "RELATION", "EQUAL", "TILDE"),
)


class TwinLexer(RegexLexer):
    """As in the grammar, a word is a keyword only where it acts as one."""

    name = "twinlang"
    aliases = ["twin", "twinlang"]
    filenames = ["*.twin"]

    tokens = {
        "root": [
            (rf"^([ \t]*)({'|'.join(EXAMPLES)})\b(?=[ \t]+[^\s=])", bygroups(Whitespace, Keyword)),
            (r"(?<=adoptive )parents\b|(?<=\w )(of|in)(?= +[^\W\d])", Keyword),
            (r"(?<=[\w)\]}\"] )(by|for|at|and)(?= +[^\W\d])", Keyword),
            (r"(?<=\w )(below|above)(?= +[^\s=+*/^])|(?<=below |above )if\b|(?<=selected )any\b", Keyword),
            (r"\n|[^\S\n]+", Whitespace),
            (r"#.*", Comment.Single),
            (r"per\s+family\b|in(?=\s*[-\[\d\"'“‘])|where(?=\s+\w+\s*=)|else(?=\s*:)", Keyword),
            (words(sorted({*FUNCTIONS, *FACTOR_MOMENTS}), suffix=r"(?=\s*\()"), Name.Builtin),
            (pattern("NAME"), Name),
            (pattern("NUMBER"), Number),
            (pattern("TEXT"), String),
            ("|".join(map(pattern, _SIGNS)), Operator),
            (r"[][(){},:]", Punctuation),
            (r".", Text),
        ]
    }
