"""Writing the standard multivariate ACE models for a list of traits."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from twinlang.errors import ModelError
from twinlang.language.mistakes import did_you_mean, listed
from twinlang.language.parser import pattern

MOST_TRAITS = 32
LONGEST_TRAIT = 64
_WIDTH = 100
_SOURCES = {"a": "additive", "c": "shared", "e": "unique"}


class _Draft:
    """A model being written. Its own names give way to the traits' names."""

    def __init__(self, traits: Sequence[str]) -> None:
        self.traits = traits
        self.numbers = range(1, len(traits) + 1)
        self.lines = ["use twins"]
        self._taken = set(traits)
        self._write("observed " + ", ".join(traits))
        self._terms = [[mean] for mean in self.params(f"mu_{trait}" for trait in traits)]

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def params(self, names: Iterable[str]) -> list[str]:
        return self._declare("param", names, "")

    def factors(self, source: str, suffixes: Iterable[object]) -> list[str]:
        return self._declare("latent", (f"{source.upper()}{suffix}" for suffix in suffixes), f" ~ {_SOURCES[source]}")

    def pair(self, row: int, column: int) -> str:
        return f"{row}{column}" if len(self.traits) < 10 else f"{row}_{column}"

    def section(self, comment: str) -> None:
        self.lines += ["", f"# {comment}"]

    def add(self, terms: Iterable[str]) -> None:
        """One more line of each trait's equation."""
        for equation, term in zip(self._terms, terms, strict=True):
            equation.append(term)

    def text(self) -> str:
        self.lines.append("")
        for trait, (mean, *terms) in zip(self.traits, self._terms, strict=True):
            self.lines.append(f"{trait} = {mean}")
            for term in terms:
                self._write(f"    + {term}")
        return "\n".join(self.lines) + "\n"

    def _declare(self, keyword: str, names: Iterable[str], ending: str) -> list[str]:
        declared = [self.fresh(name) for name in names]
        self._write(f"{keyword} {', '.join(declared)}{ending}")
        return declared

    def _write(self, line: str) -> None:
        self.lines += textwrap.wrap(line, _WIDTH, subsequent_indent="    ", break_long_words=False)


def _products(paths: Iterable[str], factors: Iterable[str]) -> list[str]:
    return [f"{path}*{factor}" for path, factor in zip(paths, factors, strict=False)]


def _cholesky(draft: _Draft) -> None:
    for source, kind in _SOURCES.items():
        draft.section(f"The {kind} factors, and a row of paths for each trait.")
        factors = draft.factors(source, draft.numbers)
        rows = [draft.params(source + draft.pair(i, j) for j in draft.numbers[:i]) for i in draft.numbers]
        draft.add(" + ".join(_products(row, factors)) for row in rows)


def _direct(draft: _Draft) -> None:
    columns = []
    for source, kind in _SOURCES.items():
        draft.section(f"The {kind} variances and covariances.")
        factors = draft.factors(source, draft.numbers)
        rows = [draft.params(f"v{source}{draft.pair(i, j)}" for j in draft.numbers[:i]) for i in draft.numbers]
        for factor, row in zip(factors, rows, strict=True):
            draft.lines += [f"cov({other}, {factor}) = {name}" for other, name in zip(factors, row[:-1], strict=False)]
            draft.lines.append(f"var({factor}) = {row[-1]}")
        columns.append(factors)
    draft.add(map(" + ".join, zip(*columns, strict=True)))


def _common_pathway(draft: _Draft) -> None:
    draft.section("The latent trait, scaled to variance 1, and each trait's loading on it.")
    factors = [draft.factors(source, [""])[0] for source in _SOURCES]
    paths = draft.params(f"{source}_f" for source in _SOURCES)
    common = draft.fresh("F")
    draft.lines += [f"let {common} = {' + '.join(_products(paths, factors))}", f"fix var({common}) = 1"]
    draft.add(f"{loading}*{common}" for loading in draft.params(f"l_{trait}" for trait in draft.traits))
    _specific_factors(draft)


def _independent_pathway(draft: _Draft) -> None:
    draft.section("The common factors, and their paths to each trait.")
    columns = []
    for source in _SOURCES:
        factor = draft.factors(source, [""])[0]
        columns.append([f"{path}*{factor}" for path in draft.params(f"{source}c_{trait}" for trait in draft.traits)])
    draft.add(map(" + ".join, zip(*columns, strict=True)))
    _specific_factors(draft)


def _specific_factors(draft: _Draft) -> None:
    draft.section("What is specific to each trait.")
    columns = []
    for source in _SOURCES:
        factors = draft.factors(source, (f"_{trait}" for trait in draft.traits))
        columns.append(_products(draft.params(f"{source}s_{trait}" for trait in draft.traits), factors))
    draft.add(map(" + ".join, zip(*columns, strict=True)))


def _simplex(draft: _Draft) -> None:
    columns = []
    for source, kind in _SOURCES.items():
        draft.section(f"The {kind} influences: what is carried over from the occasion before, and what is new.")
        factors = draft.factors(source, (f"new{i}" for i in draft.numbers))
        new = _products(draft.params(f"{source}{i}" for i in draft.numbers), factors)
        totals = [draft.fresh(f"{source.upper()}{i}") for i in draft.numbers]
        carried = _products(draft.params(f"b_{source}{i}" for i in draft.numbers[1:]), totals)
        draft.lines.append(f"let {totals[0]} = {new[0]}")
        draft.lines += [f"let {t} = {old} + {n}" for t, old, n in zip(totals[1:], carried, new[1:], strict=True)]
        columns.append(totals)
    draft.section("Measurement error, of one size on every occasion.")
    errors = draft.factors("e", (f"rror{i}" for i in draft.numbers))
    size = draft.params(["error"])[0]
    draft.add(map(" + ".join, zip(*columns, (f"{size}*{error}" for error in errors), strict=True)))


@dataclass(frozen=True)
class _Template:
    write: Callable[[_Draft], None]
    fewest_traits: int
    title: str
    notes: str


_TEMPLATES = {
    "cholesky": _Template(
        _cholesky,
        2,
        "Cholesky ACE model",
        "Each factor acts on one trait and on all later ones. The order of the traits changes the paths, "
        "but not the fit, the variance shares or the correlations.",
    ),
    "direct": _Template(
        _direct,
        2,
        "Direct ACE model",
        "The parameters are the variances and covariances of each source. They have no bounds, so a variance "
        "may come out negative.",
    ),
    "common-pathway": _Template(
        _common_pathway,
        3,
        "Common pathway ACE model",
        "Assumes that the traits covary only through one latent trait, which has A, C and E of its own.",
    ),
    "independent-pathway": _Template(
        _independent_pathway,
        3,
        "Independent pathway ACE model",
        "Assumes that the traits covary only through one factor of each kind, which acts on each trait directly.",
    ),
    "simplex": _Template(
        _simplex,
        3,
        "Simplex ACE model",
        "For one measure on several occasions, in order of time. Assumes that an occasion depends on earlier ones "
        "only through the one before it, and that measurement error has the same variance throughout.",
    ),
}

KINDS = tuple(_TEMPLATES)


def new_model(kind: str, traits: Sequence[str]) -> str:
    """The text of a .twin file."""
    if kind not in _TEMPLATES:
        raise ModelError(f"`{kind}` is not a kind of model.{did_you_mean(kind, KINDS)} The kinds are {listed(KINDS)}.")
    template = _TEMPLATES[kind]
    if not template.fewest_traits <= len(traits) <= MOST_TRAITS:
        raise ModelError(
            f"the {kind} model needs from {template.fewest_traits} to {MOST_TRAITS} traits, not {len(traits)}."
            + (" For one trait, use the library's `ace`." if len(traits) == 1 else "")
        )
    traits = [unicodedata.normalize("NFC", trait) for trait in traits]
    _check_names(traits)
    draft = _Draft(traits)
    template.write(draft)
    heading = [f"{template.title} of {len(traits)} traits.", *textwrap.wrap(template.notes, _WIDTH)]
    return "".join(f"# {line}\n" for line in heading) + draft.text()


def _check_names(traits: Sequence[str]) -> None:
    for index, trait in enumerate(traits):
        if not re.fullmatch(pattern("NAME"), trait) or len(trait) > LONGEST_TRAIT:
            raise ModelError(
                f"{trait!r} cannot name a trait. Use up to {LONGEST_TRAIT} letters, digits and `_`, with no digit "
                "first, and give each trait as a word of its own. `--bind` reads a column of another name."
            )
        if trait in traits[:index]:
            raise ModelError(f"the trait `{trait}` is listed twice. Give each trait once.")
