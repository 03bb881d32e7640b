"""A model as nodes and labelled links, with no thought yet of where they go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from sympy import Expr, Mul, S

from twinlang.algebra.atoms import FAMILY, Column, Datum, Match, Param, Score, data_behind
from twinlang.algebra.factors import translate_factors
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.terms import Monomial, split
from twinlang.algebra.translate import Translator
from twinlang.language.spec import UNRELATED, Spec
from twinlang.report.diagram.labels import Wording, number

Role = Literal["factor", "composite", "term", "observed", "liability", "categories", "covariate", "constant"]
"""A composite is a `let` made of factors. A term is a product or a function of factors."""


@dataclass(frozen=True)
class Vertex:
    """A constant is named after the variable whose intercept it gives."""

    name: str
    member: int
    role: Role
    kind: str = ""

    @property
    def text(self) -> str:
        return "1" if self.role == "constant" else self.name

    @property
    def shape(self) -> Literal["box", "triangle", "ellipse"]:
        if self.role in ("observed", "categories", "covariate"):
            return "box"
        return "triangle" if self.role == "constant" else "ellipse"


@dataclass(frozen=True)
class Link:
    """An arc has two heads: it is a relatedness, a covariance or, from a node to itself, a variance."""

    source: Vertex
    target: Vertex
    label: tuple[str, ...]
    moderators: tuple[str, ...] = ()
    arc: bool = False
    copath: bool = False
    """It joins mates, and has no head."""


@dataclass(frozen=True)
class Graph:
    name: str
    members: tuple[str, ...]
    nodes: tuple[Vertex, ...]
    links: tuple[Link, ...]
    notes: tuple[str, ...]
    rows: tuple[tuple[int, ...], ...] = ()
    """In a pedigree, the members of each generation from left to right."""
    unobserved: frozenset[str] = frozenset()

    def owner(self, node: Vertex) -> str:
        """The member's name, for the nodes that show it."""
        return self.members[node.member] if len(self.members) > 1 and node.role in ("observed", "categories") else ""


def _composites(spec: Spec) -> dict[str, str]:
    """The `let` names that hold factors, each with its kind if it has only one."""
    symbols, result = Symbols(), {}
    translators = [Translator(spec, symbols, group) for group in spec.groups]
    for name, definition in spec.definitions.items():
        values = [each(definition, member) for each in translators for member in range(len(spec.members))]
        if kinds := {spec.factors[score.factor] for score in symbols.find(values, Score).values()}:
            result[name] = kinds.pop() if len(kinds) == 1 else ""
    return result


class GraphBuilder:
    def __init__(self, spec: Spec, values: Mapping[str, float]) -> None:
        self.spec, self.values, self.symbols, self.composites = spec, values, Symbols(), _composites(spec)
        for name in spec.parameters:
            self.symbols[Param(name)]
        self.wording = Wording(spec, self.symbols, values)
        as_factors = replace(
            spec,
            factors={**spec.factors, **dict.fromkeys(self.composites, UNRELATED)},
            definitions={name: value for name, value in spec.definitions.items() if name not in self.composites},
        )
        self.translators = [Translator(as_factors, self.symbols, group) for group in spec.groups]
        self.factors = [translate_factors(spec, translate) for translate in self.translators]

    def graph(self) -> Graph:
        return self.graph_of(self.spec.observed)

    def graph_of(self, variables: Sequence[str]) -> Graph:
        spec, members = self.spec, range(len(self.spec.members))
        drawn = [name for name in dict.fromkeys(variables) if name in (*spec.observed, *spec.factors, *self.composites)]
        nodes = [self.node((Column if name in spec.observed else Score)(name, i)) for i in members for name in drawn]
        links = []
        for target in nodes:  # the list grows, so that only what reaches those variables is drawn
            paths = [self.link(source, target, weights) for source, weights in self.paths_to(target).items()]
            scores = [self.node(score) for score in self.symbols.find(self._sides(target), Score).values()]
            links += paths
            nodes += [node for node in dict.fromkeys([*(path.source for path in paths), *scores]) if node not in nodes]
        cuts = [self._thresholds(node) for node in nodes if node.role == "liability"]
        order = {name: at for at, name in enumerate([*spec.observed, *spec.factors, *spec.definitions])}
        nodes = sorted([*nodes, *(cut.target for cut in cuts)], key=lambda node: order.get(node.name, len(order)))
        factors = [node for node in nodes if node.role == "factor"]
        links += [*cuts, *self._arcs(factors)]
        return Graph(spec.name, spec.members, tuple(nodes), tuple(links), tuple(self._notes(factors, links)))

    def node(self, atom: Score | Column | Datum | Match, member: int = 0) -> Vertex:
        """`member` is given a copy of what belongs to the whole family."""
        if isinstance(atom, Score):
            name, made = atom.factor, atom.factor in self.composites
            kind = self.composites[name] if made else self.spec.factors[name]
            return Vertex(name, atom.member, "composite" if made else "factor", kind)
        if isinstance(atom, Column):
            return Vertex(atom.name, atom.member, "liability" if atom.name in self.spec.ordinal else "observed")
        owners = {datum.member for datum in data_behind(atom)} - {FAMILY}
        owner = owners.pop() if len(owners) == 1 else member
        return Vertex(self.wording.name(atom, owner), owner, "covariate")

    def _sides(self, target: Vertex) -> list[Expr]:
        """The right side of its equation or `let`, in each group."""
        if target.role not in ("observed", "liability", "composite"):
            return []
        written = (self.spec.definitions if target.role == "composite" else self.spec.equations)[target.name]
        return [translate(written, target.member) for translate in self.translators]

    def paths_to(self, target: Vertex) -> dict[Vertex, list[Expr]]:
        sides = self._sides(target)
        paths: dict[Vertex, list[Expr]] = defaultdict(lambda: [S.Zero] * len(sides))
        for group, side in enumerate(sides):
            for source, weight in self._sources(side, target):
                paths[source][group] += weight
        return paths

    def _sources(self, side: Expr, target: Vertex) -> Iterator[tuple[Vertex, Expr]]:
        by_factor = split(side, self.symbols.find([side], Score).keys())
        mean = by_factor.pop((), S.Zero)
        for monomial, weight in by_factor.items():
            if len(monomial) == 1 and monomial[0].is_Symbol:
                yield self.node(self.symbols.atom(monomial[0])), weight
            else:
                yield self._term(monomial, target, "term"), weight
        for monomial, weight in split(mean, self.symbols.find([mean], Column, Datum, Match).keys()).items():
            plain = [atom for atom in monomial if atom.is_Symbol]
            if plain:  # in a product, one variable is the cause and the others moderate it
                cause = min(plain, key=lambda atom: not isinstance(self.symbols.atom(atom), Column))
                yield self.node(self.symbols.atom(cause), target.member), weight * Mul(*monomial) / cause
            elif monomial:
                yield self._term(monomial, target, "covariate"), weight
            else:
                yield Vertex(target.name, target.member, "constant"), weight

    def _term(self, monomial: Monomial, target: Vertex, role: Role) -> Vertex:
        return Vertex(" ".join(self.wording.terms(Mul(*monomial), target.member)), target.member, role)

    def link(self, source: Vertex, target: Vertex, formulas: list[Expr], arc: bool = False) -> Link:
        member = None if arc and source.member != target.member else target.member
        label = self.wording.label(formulas, member, arc and source != target)
        return Link(source, target, label, self.wording.moderators(formulas), arc)

    def _thresholds(self, liability: Vertex) -> Link:
        own = self.spec.thresholds[liability.name]
        names = [name for at in range(1, own.categories_in(self.values)) for name in own.names(at)]
        is_plain = not own.by and not own.is_written and all(name in self.values for name in names)
        cuts = ", ".join(number(self.values[name]) for name in names) if is_plain else ""
        return Link(liability, replace(liability, role="categories"), ("thresholds", cuts) if cuts else ("thresholds",))

    def _arcs(self, nodes: list[Vertex]) -> Iterator[Link]:
        for node in nodes:
            variances = [each.variance(Score(node.name, node.member)) for each in self.factors]
            if any(value != 1 for value in variances):
                yield self.link(node, node, variances, arc=True)
        for first, second in combinations(nodes, 2):
            pair = frozenset([first.name, second.name])
            if first.name == second.name:
                values = [each.related(first.kind, first.member, second.member) for each in self.factors]
            elif first.member == second.member:
                values = [each.within.get((pair, first.member), S.Zero) for each in self.factors]
            else:
                continue
            if any(value != 0 for value in values):
                yield self.link(first, second, values, arc=True)

    def _notes(self, factors: list[Vertex], links: list[Link]) -> Iterator[str]:
        """What the picture alone would not say."""
        if moderators := dict.fromkeys(name for link in links for name in link.moderators):
            yield f"A framed label changes with {', '.join(moderators)}."
        if any(link.source.role == "term" for link in links):
            yield "A dashed outline holds a function of the factors."
        within = [link for link in links if link.arc and link.source.member == link.target.member]
        pairs = [frozenset([link.source.name, link.target.name]) for link in within if link.source != link.target]
        if sorts := {"correlation" if self.spec.covariances[pair].standardised else "covariance" for pair in pairs}:
            yield f"An arc within a person is a {' or a '.join(sorted(sorts))}."
        if within and len(self.spec.members) > 1:
            yield "Between members, the covariances of factors are multiplied by their relatedness."
        for shape in ("skew", "coskew", "kurt"):
            for name in dict.fromkeys(node.name for node in factors):
                values = [getattr(each, shape).get(name, S.Zero) for each in self.factors]
                if any(value != 0 for value in values):
                    yield f"{shape}({name}) = {' '.join(self.wording.label(values, 0, arc=True))}."
