"""A model as nodes and labelled links, with no thought yet of where they go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from sympy import Expr, Mul, S

from twinlang.algebra.atoms import FAMILY, Column, Datum, Match, Param, Score, data_behind
from twinlang.algebra.paths import PathTerm, PathVariable, Source, paths_of
from twinlang.algebra.structure import Structure
from twinlang.report.diagram.labels import Numbers, Wording, number
from twinlang.report.diagram.panels import Panel

_MOST_NAMED = 8

Role = Literal["factor", "composite", "term", "observed", "liability", "categories", "covariate", "constant"]
"""A composite is a `let` made of factors. A term is a product or a function of factors."""


@dataclass(frozen=True)
class Vertex:
    """A constant is named after the variable whose intercept it gives."""

    name: str
    member: int
    role: Role
    kind: str = ""
    shown: str = field(default="", compare=False)
    """What is written in place of the name."""

    @property
    def text(self) -> str:
        return "1" if self.role == "constant" else self.shown or self.name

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
    is_sideways: bool = False
    is_unidentified: bool = False
    """Its label holds a parameter that no data could determine."""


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
    kinds: tuple[str, ...] = ()
    """All of the model's, which decide the colours."""
    title: str = ""
    is_mixed: bool = False
    """Whether it is the panel for members of unlike levels."""
    is_sideways: bool = False
    """Whether it is turned on the page, so that what the layout takes for a width is a height."""

    def owner(self, node: Vertex) -> str:
        """The member's name, for the nodes that show it."""
        return self.members[node.member] if len(self.members) > 1 and node.role in ("observed", "categories") else ""


class GraphBuilder:
    """Of one panel."""

    def __init__(self, structure: Structure, numbers: Numbers, panel: Panel) -> None:
        self.structure, self.spec, self.symbols = structure, structure.spec, structure.symbols
        self.numbers, self.values, self.panel, self.paths = numbers, numbers.values, panel, paths_of(structure)
        self.composites = self.paths.composites
        self.wording = Wording(self.spec, self.symbols, numbers, panel.groups)
        self.factors = [family.factors for family in structure.families]

    def graph(self) -> Graph:
        return self.graph_of(self.spec.observed)

    def graph_of(self, variables: Sequence[str]) -> Graph:
        spec, members = self.spec, range(len(self.spec.members))
        drawn = [name for name in dict.fromkeys(variables) if name in (*spec.observed, *spec.factors, *self.composites)]
        nodes = [self.node((Column if name in spec.observed else Score)(name, i)) for i in members for name in drawn]
        links = []
        for target in nodes:  # the list grows, so that only what reaches those variables is drawn
            arriving = self.paths_to(target)
            links += [self.link(source, target, weights) for source, weights in arriving.items()]
            nodes += [node for node in dict.fromkeys([*arriving, *self._in_terms(target)]) if node not in nodes]
        cuts = [self._thresholds(node) for node in nodes if node.role == "liability"]
        order = {name: at for at, name in enumerate([*spec.observed, *spec.factors, *spec.definitions])}
        nodes = sorted([*nodes, *(cut.target for cut in cuts)], key=lambda node: order.get(node.name, len(order)))
        factors = [node for node in nodes if node.role == "factor"]
        links += [*cuts, *self._arcs(factors)]
        return Graph(
            spec.name,
            spec.members,
            tuple(nodes),
            tuple(links),
            tuple(self._notes(factors, links)),
            kinds=tuple(dict.fromkeys(spec.factors.values())),
            title=self.panel.title,
            is_mixed=self.panel.is_mixed,
        )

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

    def _arriving(self, target: Vertex) -> dict[Source, list[Expr]]:
        has_equation = target.role in ("observed", "liability", "composite")
        return self.paths.to(target.name, target.member) if has_equation else {}

    def _in_terms(self, target: Vertex) -> list[Vertex]:
        """The factors that reach it inside products and functions."""
        parts = [part for source in self._arriving(target) if isinstance(source, PathTerm) for part in source.monomial]
        return [self.node(score) for score in self.symbols.find(parts, Score).values()]

    def _in_panel(self, formulas: Sequence[Expr]) -> list[Expr]:
        return [self.panel.applied(self.structure, formula) for formula in formulas]

    def _is_absent(self, formulas: Sequence[Expr], value: int = 0) -> bool:
        return all(self.panel.applied(self.structure, formulas[group]) == value for group in self.panel.groups)

    def paths_to(self, target: Vertex) -> dict[Vertex, list[Expr]]:
        """A comparison that the panel settles becomes part of the intercept."""
        paths: dict[Vertex, list[Expr]] = {}
        for source, weights in self._arriving(target).items():
            if isinstance(source, Match) and (outcome := self._in_panel([self.symbols[source]])[0]).is_number:
                source, weights = PathTerm((), has_factors=False), [outcome * weight for weight in weights]
            vertex = self._term(source, target) if isinstance(source, PathTerm) else self.node(source, target.member)
            before = paths.get(vertex, [S.Zero] * len(weights))
            paths[vertex] = [one + other for one, other in zip(before, weights, strict=True)]
        return {source: weights for source, weights in paths.items() if not self._is_absent(weights)}

    def _term(self, term: PathTerm, target: Vertex) -> Vertex:
        if not term.monomial:
            return Vertex(target.name, target.member, "constant")
        name = " ".join(self.wording.terms(Mul(*term.monomial), target.member))
        return Vertex(name, target.member, "term" if term.has_factors else "covariate")

    def _variable_of(self, node: Vertex) -> PathVariable:
        return (Column if node.name in self.spec.observed else Score)(node.name, node.member)

    def link(
        self, source: Vertex, target: Vertex, formulas: list[Expr], arc: bool = False, is_standard: bool = False
    ) -> Link:
        """`is_standard` says that standardising would not change it."""
        is_between = arc and source.member != target.member
        standardised = self.numbers.standardised
        if standardised and not (is_standard or is_between or source.role in ("constant", "covariate")):
            found = standardised(self._variable_of(source), self._variable_of(target), self.panel)
            return Link(source, target, self.wording.estimates(found), arc=arc)
        formulas = self._in_panel(formulas)
        label = self.wording.label(formulas, None if is_between else target.member, arc and source != target)
        unidentified = {self.symbols[Param(name)] for name in self.numbers.unidentified}
        is_unidentified = any(not unidentified.isdisjoint(formula.free_symbols) for formula in formulas)
        return Link(source, target, label, self.wording.moderators(formulas), arc, is_unidentified=is_unidentified)

    def _thresholds(self, liability: Vertex) -> Link:
        own = self.spec.thresholds[liability.name]
        names = [name for at in range(1, own.categories_in(self.values)) for name in own.names(at)]
        is_plain = not own.by and not own.is_written and all(name in self.values for name in names)
        cuts = ", ".join(number(self.values[name]) for name in names) if is_plain else ""
        return Link(liability, replace(liability, role="categories"), ("thresholds", cuts) if cuts else ("thresholds",))

    def _arcs(self, nodes: list[Vertex]) -> Iterator[Link]:
        for node in nodes:
            variances = [each.variance(Score(node.name, node.member)) for each in self.factors]
            if not (self._is_absent(variances, 1) or self.numbers.standardised):
                yield self.link(node, node, variances, arc=True)
        for first, second in combinations(nodes, 2):
            pair = frozenset([first.name, second.name])
            if first.name == second.name:
                values = [each.related(first.kind, first.member, second.member) for each in self.factors]
            elif first.member == second.member:
                values = [each.within.get((pair, first.member), S.Zero) for each in self.factors]
            else:
                continue
            if not self._is_absent(values):
                yield self.link(first, second, values, arc=True)

    def _notes(self, factors: list[Vertex], links: list[Link]) -> Iterator[str]:
        """What the picture alone would not say."""
        yield from self.numbers.notes
        if names := self.numbers.unidentified:
            some = ", ".join(names[:_MOST_NAMED]) + (
                f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            )
            yield f"No data could determine {some}. Their paths are dashed, with labels on yellow."
        if moderators := dict.fromkeys(name for link in links for name in link.moderators):
            yield f"A framed label changes with {', '.join(moderators)}."
        if any(link.source.role == "term" for link in links):
            yield "A dashed outline holds a function of the factors."
        within = [link for link in links if link.arc and link.source.member == link.target.member]
        pairs = [frozenset([link.source.name, link.target.name]) for link in within if link.source != link.target]
        is_correlation = [self.numbers.standardised or self.spec.covariances[pair].standardised for pair in pairs]
        if sorts := {"correlation" if each else "covariance" for each in is_correlation}:
            yield f"An arc within a person is a {' or a '.join(sorted(sorts))}."
        if within and len(self.spec.members) > 1:
            yield "Between members, the covariances of factors are multiplied by their relatedness."
        for shape in ("skew", "coskew", "kurt"):
            for name in dict.fromkeys(node.name for node in factors):
                values = [getattr(each, shape).get(name, S.Zero) for each in self.factors]
                if any(value != 0 for value in values):
                    yield f"{shape}({name}) = {' '.join(self.wording.label(values, 0, arc=True))}."
