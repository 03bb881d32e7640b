"""The curve that each link follows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinlang.report.diagram.graph import Graph, Link, Vertex
from twinlang.report.diagram.placement import LOOP, facing
from twinlang.report.diagram.sizes import NodeSize, Places, label_half

_BENDS = (0.0, 0.12, -0.12, 0.22, -0.22, 0.35, -0.35, 0.5, -0.5)
_CLEARANCE = 4.0
_STEPS = np.linspace(0, 1, 601)


@dataclass(frozen=True)
class Route:
    """A cubic Bézier curve, given by its four points, from the edge of one node to the edge of another."""

    link: Link
    controls: Places

    def at(self, shares: np.ndarray) -> Places:
        a, b, c, d = self.controls
        rest = 1 - shares
        return rest**3 * a + 3 * rest**2 * shares * b + 3 * rest * shares**2 * c + shares**3 * d

    def between(self, source: NodeSize, target: NodeSize) -> Route:
        """The part that lies outside both nodes."""
        places = self.at(_STEPS)
        outside = _STEPS[~source.holds(places) & ~target.holds(places)]
        ends = np.array([outside[0], outside[-1]])
        start, end = self.at(ends)
        pulls = (self.at(ends + 1e-4) - self.at(ends - 1e-4)) / 2e-4 * (ends[1] - ends[0]) / 3
        return Route(self.link, np.array([start, start + pulls[0], end - pulls[1], end]))


def route_links(graph: Graph, shapes: Mapping[Vertex, NodeSize]) -> list[Route]:
    paths = [link for link in graph.links if not link.arc and link.source != link.target]
    loops = [link for link in graph.links if link.source == link.target]
    return [
        *(_path(link, paths, shapes) for link in paths),
        *(_loop(link, shapes[link.source], facing(graph, link.source.member)) for link in loops),
        *_arcs([link for link in graph.links if link.arc and link.source != link.target], shapes),
    ]


def _port(link: Link, paths: list[Link], shapes: Mapping[Vertex, NodeSize]) -> complex:
    """Arrows from one side share that side of a box, so that their heads do not meet."""
    target = shapes[link.target]

    def offset(path: Link) -> complex:
        return shapes[path.source].centre - target.centre

    side = np.sign(offset(link).imag)
    if not side or link.target.shape != "box":
        return target.centre
    arriving = [path for path in paths if path.target == link.target and np.sign(offset(path).imag) == side]
    arriving.sort(key=lambda path: offset(path).real / abs(offset(path).imag))
    across = (2 * arriving.index(link) + 1) / len(arriving) - 1
    return target.centre + complex(across * target.half.real, side * target.half.imag)


def _path(link: Link, paths: list[Link], shapes: Mapping[Vertex, NodeSize]) -> Route:
    """As straight as the other nodes allow. Feedback's two paths bend apart."""
    source, target = shapes[link.source], shapes[link.target]
    start, end = source.centre, _port(link, paths, shapes)
    if link.source.shape == "triangle":
        start += 1j * source.half.imag * np.sign((end - start).imag)
    others = [shape for shape in shapes.values() if shape not in (source, target)]
    returns = any((path.source, path.target) == (link.target, link.source) for path in paths)
    turn = 1 if returns or end.real > start.real else -1

    def bent(bend: float) -> Route:
        third = (end - start) / 3
        aside = 3j * third * bend * turn
        return Route(link, np.array([start, start + third + aside, end - third + aside, end]))

    def hits(route: Route) -> int:
        places = route.at(_STEPS[::8])
        return sum(bool(shape.holds(places, _CLEARANCE).any()) for shape in others)

    routes = [bent(bend) for bend in _BENDS if bend > 0 or not returns]
    return (next((route for route in routes if not hits(route)), None) or min(routes, key=hits)).between(source, target)


def _loop(link: Link, shape: NodeSize, face: int) -> Route:
    side = shape.centre - face * (shape.half.real - 2)
    reach = -face * LOOP * 1.1
    return Route(link, np.array([side + 8j, side + reach + 16j, side + reach - 16j, side - 8j]))


def _arcs(links: list[Link], shapes: Mapping[Vertex, NodeSize]) -> list[Route]:
    """Each arc rises above the shorter ones beneath it, by enough for their labels."""

    def span(link: Link) -> tuple[float, float]:
        left, right = sorted(shapes[end].centre.real for end in (link.source, link.target))
        return left, right

    def foot(link: Link, node: Vertex) -> complex:
        """Arcs leave a factor side by side, the longest nearest to the top."""
        shape = shapes[node]
        ends = [(k, k.target if k.source == node else k.source) for k in links if node in (k.source, k.target)]
        ends.sort(key=lambda each: 1 / (shapes[each[1]].centre - shape.centre).real)
        angle = ([each for each, _ in ends].index(link) - (len(ends) - 1) / 2) * min(0.5, 1.8 / len(ends))
        return shape.centre + complex(np.sin(angle) * shape.half.real, np.cos(angle) * shape.half.imag * shape.side)

    tops: list[tuple[float, float, float, float]] = []
    routes = []
    for link in sorted(links, key=lambda link: round(span(link)[1] - span(link)[0], 3)):
        (left, right), side, half = span(link), shapes[link.source].side, label_half(link).imag
        level = shapes[link.source].centre.imag
        beneath = (top for start, end, where, top in tops if where == level and start < right and left < end)
        height = max(beneath, default=12.0) + half + 3
        tops.append((left, right, level, height + half + 3))
        start, end = foot(link, link.source), foot(link, link.target)
        rise, lean = 4j / 3 * side * height, (end - start).real * 0.06
        routes.append(Route(link, np.array([start, start + rise + lean, end + rise - lean, end])))
    return routes
