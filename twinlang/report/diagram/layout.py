"""A finished arrangement: the tightest in which every label finds a clear place on its own curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twinlang.errors import TwinlangError
from twinlang.report.diagram.graph import Graph
from twinlang.report.diagram.placement import Person
from twinlang.report.diagram.routes import Route, route_links
from twinlang.report.diagram.sizes import NodeSize, Places, corners, label_half

MAX_LINKS = 400
_CROWDED = 150
"""With more links than this, the tighter arrangements are not worth trying."""
_STRETCHES = (
    (0.85, 1),
    (1, 1),
    (0.85, 1.25),
    (1, 1.25),
    (0.9, 1.5),
    (1.15, 1.3),
    (1.35, 1.4),
    (1.6, 1.5),
    (2, 1.8),
    (2.6, 2.2),
)
"""Of the width and the height. Width is dearer, since a page has less of it."""
_SHARES = np.linspace(0.1, 0.86, 39)
_OVERLAP = 100
"""A label on a label or a node is this much worse than a label on another path."""
_HEAD, _ELBOW = 5 + 5j, 4 + 4j
_CRAMPED = 0.25
"""The cost of having a path or a label within `_ELBOW`."""


@dataclass(frozen=True)
class Layout:
    graph: Graph
    shapes: Sequence[NodeSize]
    routes: Sequence[Route]
    labels: Places
    """The centre of each route's label."""
    overlaps: int
    """How many labels touch another label, a node or an arrowhead."""
    crossings: int
    """How often a label lies across a path that is not its own."""

    @cached_property
    def _corners(self) -> tuple[complex, complex]:
        return _bounds(
            corners([shape.centre for shape in self.shapes], [shape.half for shape in self.shapes]),
            corners(self.labels.tolist(), [label_half(route.link) for route in self.routes]),
            *(route.at(np.linspace(0, 1, 11)) for route in self.routes),
        )

    @property
    def centre(self) -> complex:
        return sum(self._corners) / 2

    @property
    def size(self) -> complex:
        """The width and height on the page."""
        return _size(self.graph, *self._corners)


def _bounds(*places: Places) -> tuple[complex, complex]:
    everything = np.concatenate(places)
    return complex(everything.real.min(), everything.imag.min()), complex(everything.real.max(), everything.imag.max())


def _size(graph: Graph, low: complex, high: complex) -> complex:
    size = high - low
    return complex(size.imag, size.real) if graph.is_sideways else size


def least_size(graph: Graph) -> complex:
    """Of its nodes in the tightest arrangement. This takes a small part of the time of a layout."""
    shapes = Person(graph).shapes(*_STRETCHES[0]).values()
    return _size(graph, *_bounds(corners([shape.centre for shape in shapes], [shape.half for shape in shapes])))


def lay_out(graph: Graph) -> Layout:
    if len(graph.links) > MAX_LINKS:
        raise TwinlangError(
            f"{graph.name} has {len(graph.links):,} paths, and a picture can show {MAX_LINKS}. Ask for DOT instead."
        )
    person, tried = Person(graph), []
    for stretch in _STRETCHES if len(graph.links) <= _CROWDED else _STRETCHES[-2:]:
        shapes = person.shapes(*stretch)
        tried.append(_with_labels(graph, list(shapes.values()), route_links(graph, shapes)))
        if not tried[-1].overlaps and not tried[-1].crossings:
            break
    return min(tried, key=lambda layout: (layout.overlaps, layout.crossings))


def _meet(places: Places, half: complex, others: Places, halves: Places | complex) -> np.ndarray:
    """For each place, which of the other rectangles a rectangle there would touch."""
    apart, reach = places[:, None] - others, np.asarray(half + halves)
    return (abs(apart.real) < reach.real) & (abs(apart.imag) < reach.imag)


def _places(route: Route, half: complex) -> tuple[Places, np.ndarray]:
    """Where a label may stand, and how little each place is liked: less than any crossing."""
    if route.link.source == route.link.target:
        tip = route.at(np.array([0.5]))
        return tip + np.sign((tip - route.controls[0]).real) * (half.real + 1), np.zeros(1)
    level = route.link.arc or abs((route.controls[3] - route.controls[0]).imag) < 20
    return route.at(_SHARES), abs(_SHARES - (0.5 if level else 0.42))


def _crossings(places: Places, half: complex, lines: Sequence[Places]) -> np.ndarray:
    low, high = (complex(pick(places.real), pick(places.imag)) for pick in (np.min, np.max))
    points, owners = np.concatenate([[], *lines]), np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    near = _meet(np.array([(low + high) / 2]), (high - low) / 2 + half, points, 2 + 2j)[0]
    rows, columns = _meet(places, half, points[near], 1 + 1j).nonzero()
    crossed = np.zeros((len(places), len(lines)), bool)
    crossed[rows, owners[near][columns]] = True
    return crossed.sum(1)


def _with_labels(graph: Graph, shapes: list[NodeSize], routes: list[Route]) -> Layout:
    halves = np.array([label_half(route.link) for route in routes], complex)
    lines = [route.at(np.linspace(0, 1, 2 + int(abs(np.diff(route.controls)).sum() / 3))) for route in routes]
    heads = [route.controls[3] for route in routes if route.link.source != route.link.target]
    solid = np.array([*(shape.centre for shape in shapes), *heads])
    sizes = np.array([*(shape.half + 1 + 4j for shape in shapes), *[_HEAD] * len(heads)])
    choices, costs = [], []
    for at, (route, half) in enumerate(zip(routes, halves, strict=True)):
        places, dislike = _places(route, half)
        others = lines[:at] + lines[at + 1 :]
        frame = (1.5 + 1.5j) * bool(route.link.moderators)
        crossed = _crossings(places, half + frame, others) + _CRAMPED * (_crossings(places, half + _ELBOW, others) > 0)
        choices.append(places)
        costs.append(dislike + crossed + _OVERLAP * _meet(places, half, solid, sizes).any(1))
    labels = np.array([places[cost.argmin()] for places, cost in zip(choices, costs, strict=True)], complex)
    paid = np.zeros(len(routes), int)
    for _ in range(4):  # each label in turn moves to its best place, given the others
        before = labels.copy()
        for at, (places, cost) in enumerate(zip(choices, costs, strict=True)):
            rest = np.delete(labels, at), np.delete(halves, at)
            touched, near = (_meet(places, halves[at] + margin, *rest).any(1) for margin in (1.5 + 1.5j, _ELBOW))
            total = cost + _OVERLAP * touched + _CRAMPED * near
            labels[at], paid[at] = places[total.argmin()], total.min()
        if (labels == before).all():
            break
    return Layout(graph, shapes, routes, labels, int((paid >= _OVERLAP).sum()), int((paid % _OVERLAP).sum()))
