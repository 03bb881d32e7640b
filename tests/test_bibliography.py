"""Each work that is cited by author and year is in docs/bibliography.md, and each work there is cited."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
BIBLIOGRAPHY = ROOT / "docs" / "bibliography.md"
CITING = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page != BIBLIOGRAPHY)]
CITING += [*ROOT.glob("twinlang/**/*.py"), *ROOT.glob("models/*.twin"), *ROOT.glob("examples/studies/*.toml")]

SURNAME = r"(?:[Vv]an (?:der )?|du )?[A-Z][^\W\d_]*[^\W\dA-Z_](?:-[A-Z]\w+)?"
YEAR = r"(?:18|19|20)\d\d[a-z]?"
CITATION = re.compile(
    rf"\b(?P<names>(?:(?:{SURNAME}, )*{SURNAME} (?:and|&) )?{SURNAME})(?P<others> et al\.)?(?:'s)?"
    rf"(?: \(|,? )(?P<year>{YEAR})(?=[);]|, )"
)
ENTRY = re.compile(rf"^- (?P<names>.+?) \((?P<year>{YEAR})\)\. ", re.M)


def citations(text):
    """Each work as (surnames, whether `et al.` follows, year). A citation may run over the end of a comment's line."""
    for found in CITATION.finditer(re.sub(r"\s+(?:# )?", " ", text)):
        yield tuple(re.findall(SURNAME, found["names"])), bool(found["others"]), found["year"]


def entries():
    found = ENTRY.finditer(BIBLIOGRAPHY.read_text("utf-8"))
    return [(tuple(re.findall(SURNAME, each["names"])), "et al." in each["names"], each["year"]) for each in found]


def refers_to(citation, entry):
    (cited, cited_others, cited_year), (authors, others, year) = citation, entry
    if cited_others:
        return cited_year == year and cited[-1] == authors[0] and (others or len(authors) > 2)
    # A capitalised word before the first author, as in "Here, Wu and Neale", may have been taken for a name.
    return cited_year == year and cited[-len(authors) :] == authors


def test_every_citation_has_an_entry():
    known = entries()
    cited = [(path.name, each) for path in CITING for each in citations(path.read_text("utf-8"))]
    assert not [(name, each) for name, each in cited if not any(refers_to(each, entry) for entry in known)]


def test_every_entry_is_cited():
    cited = {each for path in CITING for each in citations(path.read_text("utf-8"))}
    assert not [entry for entry in entries() if not any(refers_to(each, entry) for each in cited)]


def test_citations_are_found_in_each_style():
    text = "Blom's (1958) scores (van der Sluis et al. 2012; Moré and\n    # Sorensen 1983, p. 2). Days since 1970."
    assert list(citations(text)) == [
        (("Blom",), False, "1958"),
        (("van der Sluis",), True, "2012"),
        (("Moré", "Sorensen"), False, "1983"),
    ]
