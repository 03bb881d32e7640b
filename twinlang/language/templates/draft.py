"""The text of a model, as a template writes it."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100
SOURCES = {"a": "additive", "c": "shared", "d": "dominance", "e": "unique"}


class Draft:
    """A model being written. Its own names give way to the traits' names."""

    def __init__(self, traits: Sequence[str], sources: str, covariates: Iterable[str]) -> None:
        self.traits = traits
        self.sources = {letter: SOURCES[letter] for letter in sources.lower()}
        self.numbers = range(1, len(traits) + 1)
        self.lines = ["use twins"]
        self._taken = {*traits, *covariates}
        self.write("observed " + ", ".join(traits))
        self._terms: list[list[str]] = [[] for _ in traits]

    def means(self, ending: str = "") -> None:
        self.add(self.params((f"mu_{trait}" for trait in self.traits), ending))

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def params(self, names: Iterable[str], ending: str = "") -> list[str]:
        """`ending` may give bounds, or `by`."""
        return self.declare("param", names, ending)

    def factors(self, source: str, suffixes: Iterable[object]) -> list[str]:
        return self.declare("latent", (f"{source.upper()}{suffix}" for suffix in suffixes), f" ~ {SOURCES[source]}")

    def pair(self, row: int, column: int) -> str:
        return f"{row}{column}" if len(self.traits) < 10 else f"{row}_{column}"

    def section(self, comment: str) -> None:
        self.lines += ["", f"# {comment}"]

    def add(self, terms: Iterable[str]) -> None:
        """One more line of each trait's equation, unless its term is empty."""
        for equation, term in zip(self._terms, terms, strict=True):
            equation += [term] if term else []

    def text(self) -> str:
        self.lines.append("")
        for trait, (mean, *terms) in zip(self.traits, self._terms, strict=True):
            self.write(f"{trait} = {mean}")
            for term in terms:
                self.write(f"    + {term}")
        return "\n".join(self.lines) + "\n"

    def declare(self, keyword: str, names: Iterable[str], ending: str) -> list[str]:
        declared = [self.fresh(name) for name in names]
        self.write(f"{keyword} {', '.join(declared)}{ending}")
        return declared

    def write(self, line: str) -> None:
        self.lines += textwrap.wrap(line, WIDTH, subsequent_indent="    ", break_long_words=False)


def products(paths: Iterable[str], factors: Iterable[str]) -> list[str]:
    return [f"{path}*{factor}" for path, factor in zip(paths, factors, strict=False)]
