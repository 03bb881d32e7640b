"""Where each node stands. One person is arranged in rows, and every member gets a copy, side by side.
In a pedigree each generation stands below the last.

Row 0 holds the modelled variables. Factors stand above it or below; covariates and constants stand below.
The second of two members mirrors the first, so that the arcs between them nest and never cross.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sympy.utilities.iterables import connected_components

from twinlang.report.diagram.graph import Graph, Vertex
from twinlang.report.diagram.sizes import NodeSize, label_half, node_half

LOOP = 17.0
"""How far a variance's loop stands out from its factor."""
_LATENT = ("factor", "composite", "term")
_CROWD = 6
_GAP, _ROW_GAP, _MEMBER_GAP = 12.0, 78.0, 26.0
_GENERATION_GAP = 150.0


def _anyone(node: Vertex) -> Vertex:
    return replace(node, member=0)


def facing(graph: Graph, member: int) -> int:
    """-1 for the member who is drawn as a mirror image."""
    return -1 if (len(graph.members), member) == (2, 1) and not graph.rows else 1


class Person:
    """The graph with its members merged into one."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._halves: dict[Vertex, complex] = {}
        for node in graph.nodes:
            self._halves[_anyone(node)] = max(node_half(graph, node), self._halves.get(_anyone(node), 0j), key=abs)
        self._nodes = list(self._halves)
        own = [k for k in graph.links if k.arc or not graph.rows or k.source.member == k.target.member]
        self._links = [replace(k, source=_anyone(k.source), target=_anyone(k.target)) for k in own]
        self._loops = {_anyone(k.source): label_half(k).real for k in graph.links if k.arc and k.source == k.target}
        self._heads: dict[Vertex, set[Vertex]] = {node: set() for node in self._nodes}
        for link in self._links:
            if not link.arc and link.source != link.target:
                start, end = (
                    (link.target, link.source) if link.target.role == "categories" else (link.source, link.target)
                )
                self._heads[start].add(end)
        self._depths = dict.fromkeys((node for node in self._nodes if node.role in ("observed", "liability")), 0)
        self._rows = self._arrange()

    def shapes(self, wider: float, taller: float) -> dict[Vertex, NodeSize]:
        xs, ys, graph = self._across(wider), self._heights(taller), self._graph
        left = min(x - self._room(node, 0.7) / 2 for node, x in xs.items())
        width = max(x + self._room(node, 0.7) / 2 for node, x in xs.items()) - left
        between = (k for k in graph.links if k.source.member != k.target.member)
        gap = _MEMBER_GAP + max([0, *(2 * label_half(link).real - 48 * link.arc for link in between)])
        origins = {member: complex(member * (width + gap)) for member in range(len(graph.members))}
        if graph.rows:
            height = max(ys.values()) - min(ys.values()) + _GENERATION_GAP * taller
            origins = _by_generation(graph, width + gap, height)
        result = {}
        for node in graph.nodes:
            like = _anyone(node)
            within = complex(facing(graph, node.member) * (xs[like] - left - width / 2), ys[like])
            result[node] = NodeSize(
                node, origins[node.member] + within, self._halves[like], float(np.sign(within.imag))
            )
        return result

    def _depth(self, node: Vertex) -> int:
        if node not in self._depths:
            self._depths[node] = 1 + min(map(self._depth, self._heads[node]), default=0)
        return self._depths[node]

    def _below(self) -> set[Vertex]:
        """Factors specific to one variable go below those common to all. So does the last kind of a crowd."""
        latent = [node for node in self._nodes if node.role in _LATENT]
        ties = [(k.source, k.target) for k in self._links if k.source in latent and k.target in latent]
        sets = [frozenset(each) for each in connected_components((latent, ties))]
        reach = {each: frozenset(t for node in each for t in self._heads[node] if t not in latent) for each in sets}
        common = {heads for heads in reach.values() if len(heads) > 1}
        below = [each for each in sets if len(common) == 1 and len(reach[each]) == 1]
        if not common:
            below = [each for each in sets if all(node.role == "term" for node in each)]
        above = [node for node in latent if self._depth(node) == 1 and not any(node in each for each in below)]
        kinds = list(dict.fromkeys(node.kind for node in above if node.kind))
        if len(above) > _CROWD and len(kinds) > 1:
            below += [each for each in sets if {node.kind for node in each} == {kinds[-1]}]
        return set().union(*below)

    def _arrange(self) -> dict[int, list[Vertex]]:
        below, rows = self._below(), defaultdict(list)
        levels = {
            node: self._depth(node) * (-1 if node in below else 1) for node in self._nodes if node.role in _LATENT
        }
        arched = {end for link in self._links if link.arc for end in (link.source, link.target)}
        for node in self._nodes:
            if node in arched:  # in an outer row, nothing is in the way of its arcs
                rows[(min if node in below else max)(levels.values())].append(node)
            elif node in levels or self._depth(node) == 0:
                rows[levels.get(node, 0)].append(node)
            else:
                level = min((levels.get(target, 0) for target in self._heads[node]), key=abs)
                rows[level + 1 if level > 0 else level - 1].append(node)
        return dict(sorted(rows.items(), key=lambda item: abs(item[0])))

    def _room(self, node: Vertex, stretch: float) -> float:
        """The width that a node needs, with the labels of the paths that leave it."""
        own = 2 * self._halves[node].real + (LOOP + 2 * self._loops[node] if node in self._loops else 0)
        paths = [link for link in self._links if not link.arc]
        leaving = [k for k in paths if node == (k.target if k.target.role == "categories" else k.source)]
        labels = max((2 * label_half(link).real for link in leaving), default=0)
        level = [k for k in paths if node in (k.source, k.target) and self._depth(k.source) == self._depth(k.target)]
        beside = max((2 * label_half(link).real + _GAP for link in level if link.source != link.target), default=0)
        return max((own + beside + _GAP) * max(stretch, 1), (1.2 * labels + _GAP / 2) * stretch)

    def _across(self, stretch: float) -> dict[Vertex, float]:
        rooms = {node: self._room(node, stretch) for node in self._nodes}
        width = max(sum(rooms[node] for node in row) for row in self._rows.values())
        for variable in self._rows[0]:
            specific = [node for node in self._nodes if self._heads[node] == {variable} and node.role != "constant"]
            own = (sum(rooms[node] for node in row if node in specific) for row in self._rows.values())
            rooms[variable] = max(rooms[variable] + 2 * _GAP, *own)
        xs = _spread(self._rows[0], rooms, width)
        width = max(width, sum(rooms[node] for node in self._rows[0]))
        for row in list(self._rows.values())[1:]:
            wanted = {node: float(np.mean([xs[t] for t in self._heads[node] if t in xs] or [0])) for node in row}
            ordered = self._ordered(row, {n: min([xs[t] for t in self._heads[n] if t in xs] or [0]) for n in row})
            if any(len(self._heads[node] - set(row)) > 1 for node in row):
                xs |= _spread(ordered, rooms, width)
            else:
                xs |= _near(ordered, rooms, wanted)
        return xs

    def _ordered(self, row: list[Vertex], wanted: dict[Vertex, float]) -> list[Vertex]:
        """By their first heads, but with kinds kept apart where each ties several factors together."""
        ties = {(k.source, k.target) for k in self._links if k.source != k.target and {k.source, k.target} <= set(row)}
        kinds = list(dict.fromkeys(node.kind for node in row))
        chained = len(ties) > len({source.kind for source, _ in ties}) > 1
        inward = -1 if len(self._graph.members) == 2 else 1

        def place(node: Vertex) -> tuple[float, ...]:
            rank = row.index(node) + len(row) * (node.role not in _LATENT)
            return inward * kinds.index(node.kind) * chained, round(wanted[node], 6), inward * rank

        return sorted(row, key=place)

    def _heights(self, stretch: float) -> dict[Vertex, float]:
        result = dict.fromkeys(self._rows[0], 0.0)
        for side in (1, -1):
            y = 0.0
            for row in (row for level, row in self._rows.items() if level * side > 0):
                labels = [label_half(k).imag for k in self._links if not k.arc and {k.source, k.target} & set(row)]
                fans = sum(len(self._heads[node]) - 1 for node in row if self._heads[node])
                slight = all(node.role == "constant" for node in row)
                gap = (_ROW_GAP - 22 * slight + 2 * max(labels, default=0) + 10 * min(fans, 20)) * (
                    1 if slight else stretch
                )
                y += side * gap
                result |= dict.fromkeys(row, y)
        return result


def _by_generation(graph: Graph, width: float, height: float) -> dict[int, complex]:
    """Each row is centred below the last."""
    return {
        member: complex((at - (len(row) - 1) / 2) * width, -depth * height)
        for depth, row in enumerate(graph.rows)
        for at, member in enumerate(row)
    }


def _spread(row: list[Vertex], rooms: dict[Vertex, float], width: float) -> dict[Vertex, float]:
    """Evenly over at least this width, around 0."""
    sizes = np.array([rooms[node] for node in row])
    sizes += max(width - sizes.sum(), 0) / len(row)
    return dict(zip(row, (sizes.cumsum() - sizes / 2 - sizes.sum() / 2).tolist(), strict=True))


def _near(row: list[Vertex], rooms: dict[Vertex, float], wanted: dict[Vertex, float]) -> dict[Vertex, float]:
    """As close to the wanted places as their order and their room allow."""
    from scipy.optimize import isotonic_regression

    packed = np.array(list(_spread(row, rooms, 0).values()))
    shifts = isotonic_regression(np.array([wanted[node] for node in row]) - packed).x
    return dict(zip(row, (packed + shifts).tolist(), strict=True))
