"""The graph of a model with a pedigree: what parents pass on as paths, and assortment as a co-path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from sympy import Expr, S

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.factors import is_inherited
from twinlang.algebra.structure import Structure
from twinlang.algebra.translate import Translator
from twinlang.language.pedigree import ROLES
from twinlang.language.spec import Spec
from twinlang.report.diagram.generation_rows import generation_rows
from twinlang.report.diagram.graph import Graph, GraphBuilder, Link, Vertex
from twinlang.report.diagram.labels import Numbers
from twinlang.report.diagram.panels import Panel

_ENOUGH = 2
"""Of siblings who can trade places, so many show all that there is to see."""


def has_pedigree(spec: Spec) -> bool:
    return any(pedigree.couples for pedigree in spec.pedigrees.values())


class PedigreeGraphBuilder(GraphBuilder):
    """Those who are not observed are drawn like a member in the same role."""

    def __init__(self, structure: Structure, numbers: Numbers, panel: Panel) -> None:
        super().__init__(structure, numbers, panel)
        self._pedigrees = list(self.spec.pedigrees.values())
        alike = structure.alike
        self._left_out = {member: first for member, first in enumerate(alike) if alike[:member].count(first) >= _ENOUGH}
        rows = generation_rows(self._pedigrees)
        self._rows = tuple(tuple(person for person in row if person not in self._left_out) for row in rows)

    def graph(self) -> Graph:
        spec, people = self.spec, self._pedigrees[0].people
        passed_on = [
            *(name for pair in spec.assortment for name in pair),
            *(t.operand.name for t in spec.parental.values()),
        ]
        plain = self.graph_of([*spec.observed, *passed_on])
        nodes = [node for node in plain.nodes if node.role != "constant" and node.name not in spec.parental]
        nodes = [node for node in nodes if node.member not in self._left_out]
        own = [
            link for link in plain.links if link.source in nodes and link.target in nodes and not self._is_between(link)
        ]
        for person in range(len(spec.members), len(people)):
            like = self._member_like(person)
            copies = {node: replace(node, member=person) for node in nodes if node.member == like}
            own += [
                replace(k, source=copies[k.source], target=copies[k.target])
                for k in own
                if {k.source, k.target} <= copies.keys()
            ]
            nodes += copies.values()
        self._nodes = set(nodes)
        arcs = [link for link in plain.links if self._is_between(link) and self._is_drawn(link)]
        links = [*own, *arcs, *self._inheritance(), *self._twins(), *self._transmission(), *self._copaths()]
        notes = (*plain.notes, *self._pedigree_notes(plain, arcs))
        return replace(
            plain,
            members=people,
            nodes=tuple(nodes),
            links=tuple(links),
            notes=notes,
            rows=self._rows,
            unobserved=frozenset(people) - {*spec.members},
        )

    def _member_like(self, person: int) -> int:
        couples = [couple for pedigree in self._pedigrees for couple in pedigree.couples]
        roles = [role for couple in couples for role in (0, 1) if couple[role] == person]
        return next((c[role] for role in roles for c in couples if c[role] < len(self.spec.members)), 0)

    def _is_between(self, link: Link) -> bool:
        return link.arc and link.source.member != link.target.member

    def _is_drawn(self, arc: Link) -> bool:
        """Paths show what is inherited. Of other relatedness, only that of neighbours leaves the picture readable."""
        pair = {arc.source.member, arc.target.member}
        neighbours = any(pair == set(each) for row in self._rows for each in pairwise(row))
        return neighbours and not is_inherited(self.spec, arc.source.kind)

    def _variable(self, name: str, person: int) -> Vertex:
        return self.node(Column(name, person) if name in self.spec.observed else Score(name, person))

    def _links(self, weights: Mapping[tuple[Vertex, Vertex], Mapping[int, Expr]]) -> Iterator[Link]:
        """From each link's weight in the groups that have it."""
        for (source, target), by_group in weights.items():
            if {source, target} <= self._nodes and any(by_group.values()):
                formulas = [by_group.get(group, S.Zero) for group in range(len(self._pedigrees))]
                yield self.link(source, target, formulas, is_standard=True)

    def _inherited(self) -> list[str]:
        return [factor for factor, kind in self.spec.factors.items() if is_inherited(self.spec, kind)]

    def _inheritance(self) -> Iterator[Link]:
        weights: dict[tuple[Vertex, Vertex], dict[int, Expr]] = defaultdict(dict)
        for group, pedigree in enumerate(self._pedigrees):
            for child, couple in pedigree.parents.items():
                for factor, parent in ((factor, parent) for factor in self._inherited() for parent in couple):
                    weights[self._variable(factor, parent), self._variable(factor, child)][group] = S.Half
        return self._links(weights)

    def _twins(self) -> Iterator[Link]:
        groups = defaultdict(list)
        for name, pedigree in self.spec.pedigrees.items():
            for person, first in pedigree.first_twin.items():
                groups[first, person].append(name)
        for (first, person), names in groups.items():
            label = "identical" if len(names) == len(self._pedigrees) else f"{', '.join(names)}: identical"
            for factor in self._inherited() if first != person else ():
                ends = self._variable(factor, first), self._variable(factor, person)
                if self._nodes.issuperset(ends):
                    yield Link(*ends, (label,), arc=True)

    def _transmission(self) -> Iterator[Link]:
        """Each is labelled as the path from the term, such as `father(P)`, that it stands for."""
        links = {}
        weights: dict[tuple[Vertex, Vertex], dict[int, Expr]] = defaultdict(dict)
        for target in sorted(self._nodes, key=lambda node: (node.member, node.name)):
            member = target.member if target.member < len(self.spec.members) else self._member_like(target.member)
            for source, paths in self.paths_to(replace(target, member=member)).items():
                term = self.spec.parental.get(source.name)
                for group, pedigree in enumerate(self._pedigrees):
                    child = target.member if source.member == member else source.member
                    if term and child in pedigree.rearing:
                        parent = pedigree.rearing[child][ROLES.index(term.role)]
                        ends = self._variable(term.operand.name, parent), target
                        weights[ends][group] = paths[group]
                        links[ends] = self.link(source, replace(target, member=member), paths)
        for link in self._links(weights):
            yield replace(link, label=links[link.source, link.target].label) if self.numbers.standardised else link

    def _copaths(self) -> Iterator[Link]:
        weights: dict[tuple[Vertex, Vertex], dict[int, Expr]] = defaultdict(dict)
        for group, pedigree in enumerate(self._pedigrees):
            translate = Translator(self.spec, self.symbols, self.spec.groups[group])
            for father, mother in pedigree.couples:
                for (his, hers), correlation in self.spec.assortment.items():
                    weights[self._variable(his, father), self._variable(hers, mother)][group] = translate(
                        correlation, 0
                    )
        return (replace(link, copath=True) for link in self._links(weights))

    def _pedigree_notes(self, plain: Graph, arcs: list[Link]) -> Iterator[str]:
        if any(self._copaths()):
            yield "A thick line is a co-path, labelled with the correlation of the mates."
        if self._inherited() and not self.numbers.standardised:
            yield "An inherited factor also gets segregation, of variance 1/2."
        if self.spec.parental:
            yield "Founders have such paths too, from parents who are not drawn."
        if len(self._pedigrees[0].people) > len(self.spec.members):
            yield "Those in dashed boxes are not observed."
        if any(
            self._is_between(k) and k not in arcs and not is_inherited(self.spec, k.source.kind) for k in plain.links
        ):
            yield "Arcs are drawn only between neighbours."
        for first in dict.fromkeys(self._left_out.values()):
            names = [self.spec.members[member] for member, like in self._left_out.items() if like == first]
            yield f"Like {self.spec.members[first]}, and not drawn: {', '.join(names)}."
        yield "Intercepts are left out."
