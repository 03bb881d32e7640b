"""The editor's words must be those of the grammar. A new statement goes into grammars/twin.tmLanguage.json too."""

import json
import re

from twinlang.language import library
from twinlang.language.builder import FUNCTIONS
from twinlang.language.syntax_errors import EXAMPLES

FOLDER = library.shipped("grammars")
RULES = {
    rule.get("name"): rule["match"]
    for rule in json.loads((FOLDER / "twin.tmLanguage.json").read_text("utf-8"))["patterns"]
}
TERMINALS = re.findall(r"^[A-Z_]+(?:\.\d)?: /(.*)\\b(.*)/$", (FOLDER / "twin.lark").read_text("utf-8"), re.M)


def words(*patterns):
    return {word for pattern in patterns for word in re.findall("[a-z]{2,}", re.sub(r"\\.", " ", pattern))}


def test_the_keywords_are_the_grammars():
    opening = words(*(pattern for pattern, after in TERMINALS if after == r"(?!\s*=)"))
    assert opening == set(EXAMPLES) == words(RULES["keyword.control.twin"])
    assert words(*(pattern for pattern, _ in TERMINALS)) - opening | {"else"} == words(RULES["keyword.other.twin"])
    assert set(FUNCTIONS) <= words(RULES["support.function.twin"])


def test_a_word_is_coloured_only_where_it_acts_as_a_keyword():
    keywords = f"{RULES['keyword.control.twin']}|{RULES['keyword.other.twin']}"
    assert re.findall(keywords, "param a in [0, 1] by sex") == ["param", "in", "by"]
    assert re.findall(keywords, "use = by + at*fix") == []
