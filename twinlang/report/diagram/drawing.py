"""Layouts as one matplotlib figure, at one point to a unit."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, PathPatch, Polygon
from matplotlib.path import Path

from twinlang.report.colours import kind_colour
from twinlang.report.diagram.graph import Vertex
from twinlang.report.diagram.layout import Layout
from twinlang.report.diagram.page_fit import PAGE
from twinlang.report.diagram.routes import Route
from twinlang.report.diagram.sizes import LABEL_SIZE, LINE_HEIGHT, NAME_SIZE, OWNER_SIZE, NodeSize, Places, label_half
from twinlang.report.figures import FAINT, INK, styled

_MARGIN, _BETWEEN_PANELS = 8.0, 40.0
_NOTE_SIZE, _TITLE_SIZE, _TITLE_ROOM = 8.0, 10.5, 22.0
_NARROWEST = 220.0
"""Of a figure with notes, so that they take few lines."""
_GREY = "#f1f2f3"
_MARKER = "#ffe873"
_HEAD = np.array([0, -6.5 + 2.3j, -6.5 - 2.3j])
_BOX = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
_TRIANGLE = np.array([-1 - 1j, 1 - 1j, 1j])


@styled()
def draw(layouts: Sequence[Layout]) -> Figure:
    """Panels stand side by side while the page has room, and the notes below them all."""
    title_room = _TITLE_ROOM * any(layout.graph.title for layout in layouts)
    widest = max(layout.size.real for layout in layouts) + _BETWEEN_PANELS
    in_a_row = int(np.clip((PAGE.real + _BETWEEN_PANELS) // widest, 1, len(layouts)))
    rows = [layouts[start : start + in_a_row] for start in range(0, len(layouts), in_a_row)]
    heights = [max(layout.size.imag for layout in row) + title_room + _BETWEEN_PANELS for row in rows]
    text = "  ".join(dict.fromkeys(note for layout in layouts for note in layout.graph.notes))
    width = max(in_a_row * widest - _BETWEEN_PANELS, _NARROWEST * bool(text)) + 2 * _MARGIN
    notes = textwrap.wrap(text, max(int(width / (0.58 * _NOTE_SIZE)), 1))
    foot = len(notes) * _NOTE_SIZE * LINE_HEIGHT + _MARGIN * bool(notes)
    height = sum(heights) - _BETWEEN_PANELS + 2 * _MARGIN + foot

    figure = Figure(figsize=(width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2), ylim=(0, height))
    axes.set_axis_off()
    top = height - _MARGIN
    for row, row_height in zip(rows, heights, strict=True):
        for at, layout in enumerate(row):
            middle = (at - (len(row) - 1) / 2) * widest
            titles = [layout.graph.title] if layout.graph.title else []
            _write(axes, complex(middle, top - _TITLE_SIZE / 2), titles, _TITLE_SIZE, weight="bold")
            floor = top - row_height + _BETWEEN_PANELS
            _Painter(axes, layout, complex(middle, floor + layout.size.imag / 2)).paint()
        top -= row_height
    _write(axes, 0.5j * (foot + 2), notes, _NOTE_SIZE, color=FAINT)
    return figure


def _pairs(places: Places) -> np.ndarray:
    return np.column_stack([places.real, places.imag])


def _scaled(elements: Places, half: complex) -> Places:
    return np.asarray(elements.real * half.real + 1j * elements.imag * half.imag, complex)


def _write(axes: Axes, centre: complex, lines: Sequence[str], size: float, **style: Any) -> None:
    for at, line in enumerate(lines):
        y = centre.imag + size * (LINE_HEIGHT * ((len(lines) - 1) / 2 - at) - 0.34)
        axes.text(centre.real, y, line, size=size, ha="center", va="baseline", **{"color": INK, **style})


class _Painter:
    """Of one panel, around a centre."""

    def __init__(self, axes: Axes, layout: Layout, centre: complex) -> None:
        self._axes, self._layout, self._graph, self._centre = axes, layout, layout.graph, centre

    def _on_page(self, places: Any) -> Any:
        """Sideways, the layout's top is the page's left, and its left is the page's top."""
        own = places - self._layout.centre
        return self._centre + (-1j * np.conj(own) if self._graph.is_sideways else own)

    def _polygon(self, places: Places, **style: Any) -> None:
        self._axes.add_artist(Polygon(_pairs(self._on_page(places)), clip_on=False, **style))

    def _colour(self, node: Vertex) -> str:
        return kind_colour(node.kind, self._graph.kinds) if node.kind else INK

    def paint(self) -> None:
        for route in self._layout.routes:
            self._curve(route)
        for route, place in zip(self._layout.routes, self._layout.labels, strict=True):
            frame = {"fc": _GREY, "ec": FAINT, "lw": 0.6} if route.link.moderators else {"fc": "white", "ec": "none"}
            frame |= {"fc": _MARKER} if route.link.is_unidentified else {}
            self._polygon(place + _scaled(_BOX, label_half(route.link)), **frame)
            _write(self._axes, self._on_page(place), route.link.label, LABEL_SIZE)
        for shape in self._layout.shapes:
            self._node(shape)

    def _curve(self, route: Route) -> None:
        link, colour = route.link, self._colour(route.link.source)
        path = Path(_pairs(self._on_page(route.controls)), [Path.MOVETO, *[Path.CURVE4] * 3])
        width, dashes = 2.2 if link.copath else 0.9, (0, (3, 2)) if link.is_unidentified else "-"
        self._axes.add_artist(PathPatch(path, fill=False, ec=colour, lw=width, ls=dashes, clip_on=False))
        places = route.at(np.linspace(0, 1, 401))
        for line in (places[::-1], places)[: 0 if link.copath else 1 + link.arc]:
            towards = line[0] - line[np.argmax(abs(line - line[0]) > 6)]
            self._polygon(line[0] + _HEAD * np.exp(1j * np.angle(towards)), fc=colour, ec="none")

    def _node(self, shape: NodeSize) -> None:
        centre, node, owner = self._on_page(shape.centre), shape.node, self._graph.owner(shape.node)
        tint = tuple(0.86 + 0.14 * part for part in to_rgb(self._colour(node))) if node.kind else "white"
        style: dict[str, Any] = {"fc": _GREY if node.shape == "box" else tint, "ec": self._colour(node), "lw": 1.1}
        if owner in self._graph.unobserved or node.role == "term":
            style |= {"fc": "white", "ls": (0, (3, 2))}
        if node.shape == "ellipse":
            size = 2 * shape.half.real, 2 * shape.half.imag
            width, height = size[::-1] if self._graph.is_sideways else size
            self._axes.add_artist(Ellipse((centre.real, centre.imag), width, height, clip_on=False, **style))
        else:
            self._polygon(shape.centre + _scaled(_BOX if node.shape == "box" else _TRIANGLE, shape.half), **style)
        if node.shape == "triangle":
            _write(self._axes, self._on_page(shape.centre - 3.5j), [node.text], LABEL_SIZE)
        else:
            _write(self._axes, centre + 5j * bool(owner), [node.text], NAME_SIZE)
            _write(self._axes, centre - 9j, [owner] if owner else [], OWNER_SIZE, color=FAINT)
