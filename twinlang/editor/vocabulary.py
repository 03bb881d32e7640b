"""The words that a half-written model may use, and what each means: for hover and completion."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from twinlang.errors import ModelError
from twinlang.language import library
from twinlang.language.builder import FUNCTIONS
from twinlang.language.lines import passages
from twinlang.language.model_files import FileSet
from twinlang.language.outline import ROLES, Outline, lay_out
from twinlang.language.parser import parse
from twinlang.language.statements import FACTOR_MOMENTS
from twinlang.language.syntax_errors import EXAMPLES


class Word(NamedTuple):
    sort: Literal["keyword", "model", "kind", "name", "function"]
    meaning: str
    """Plain text."""


def words_at(text: str, path: Path, before: str) -> dict[str, Word]:
    """Those that may follow `before`, which is the start of a line, up to the word at the cursor."""
    if "#" in before or before.count('"') % 2:
        return {}
    if before.split() == ["use"]:
        return {name: Word("model", library.summary(name)) for name in library.names()}
    outline = _outline(text, path)
    kinds = {kind: Word("kind", _about_kind(outline, kind)) for kind in outline.kinds}
    if before.rstrip().endswith("~") or before.split() == ["relatedness"]:
        return kinds
    names = {name: Word("name", _about_name(outline, name)) for name in outline.roles}
    keywords = {word: Word("keyword", f"As in `{example}`.") for word, example in EXAMPLES.items()}
    if not before.strip():
        return (
            keywords
            | {name: Word("function", f"Sets a factor's moment: {name}(...) = ...") for name in FACTOR_MOMENTS}
            | names
        )
    functions = {name: Word("function", f"As in `{example}`.") for name, example in FUNCTIONS.items()}
    people = {
        name: Word("name", f"One of the {key}.") for key in ("members", "groups") for name in outline.listing(key)
    }
    return functions | kinds | people | names


def _outline(text: str, path: Path) -> Outline:
    """Of the statements that can be read. The others become blank lines, so that line numbers hold."""
    label, lines = str(path), [""] * (len(re.findall("[\r\n\u2028\u2029]", text)) + 1)
    for passage in passages(text, label):
        with suppress(ModelError):
            if parse(passage.text, label) and passage.text.split()[0] == "use":
                FileSet().add_text(passage.text, label, path.parent)
            lines[passage.first - 1 : passage.first - 1 + len(passage.lines)] = passage.lines
    try:
        return _laid_out("\n".join(lines), path)
    except ModelError:  # past a limit on size
        return _laid_out("", path)


def _laid_out(text: str, path: Path) -> Outline:
    files = FileSet()
    own = files.add_text(text, str(path), path.parent)
    return lay_out(files.files, own.label)[0]


def _about_kind(outline: Outline, kind: str) -> str:
    lines = [
        each.span.text.strip()
        for each in outline.assignments
        if each.keyword == "relatedness" and each.names[0] == kind
    ]
    return "\n".join(["A kind of relatedness.", *(lines or ["Relatives share nothing of it."])])


def _about_name(outline: Outline, name: str) -> str:
    span = outline.standing["name", name].span
    lines = [
        f"{name} is {ROLES[outline.roles[name]]}, from line {span.line} of {Path(span.file).name}:",
        span.text.strip(),
    ]
    settings = (each for each in outline.assignments if each.keyword in ("equation", "fix") and name in each.names)
    return "\n".join([*lines, *(each.span.text.strip() for each in settings)])
