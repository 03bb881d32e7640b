"""A layout as a matplotlib figure, at one point to a unit."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, PathPatch, Polygon
from matplotlib.path import Path

from twinlang.report.diagram.graph import Graph
from twinlang.report.diagram.layout import Layout
from twinlang.report.diagram.routes import Route
from twinlang.report.diagram.sizes import (
    LABEL_SIZE,
    LINE_HEIGHT,
    NAME_SIZE,
    OWNER_SIZE,
    NodeSize,
    Places,
    corners,
    label_half,
)
from twinlang.report.figures import FAINT, INK, styled

_MARGIN = 8 + 8j
_NOTE_SIZE = 8.0
_MODERATED, _TINT = "#0b5c8f", "#eaf3fa"
_HEAD = np.array([0, -6.5 + 2.3j, -6.5 - 2.3j])
_BOX = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
_TRIANGLE = np.array([-1 - 1j, 1 - 1j, 1j])


@styled()
def draw(layout: Layout) -> Figure:
    halves = [label_half(route.link) for route in layout.routes]
    everything = np.concatenate(
        [
            corners([shape.centre for shape in layout.shapes], [shape.half for shape in layout.shapes]),
            corners(layout.labels.tolist(), halves),
            *(route.at(np.linspace(0, 1, 11)) for route in layout.routes),
        ]
    )
    low = complex(everything.real.min(), everything.imag.min()) - _MARGIN
    high = complex(everything.real.max(), everything.imag.max()) + _MARGIN
    notes = textwrap.wrap("  ".join(layout.graph.notes), max(int((high - low).real / (0.6 * _NOTE_SIZE)), 1))
    bottom = low.imag - (len(notes) * _NOTE_SIZE * LINE_HEIGHT + 8 if notes else 0)

    figure = Figure(figsize=((high - low).real / 72, (high.imag - bottom) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low.real, high.real), ylim=(bottom, high.imag))
    axes.set_axis_off()
    for route in layout.routes:
        _curve(axes, route)
    for route, place, half in zip(layout.routes, layout.labels, halves, strict=True):
        frame = {"fc": _TINT, "ec": _MODERATED, "lw": 0.6} if route.link.moderators else {"fc": "white", "ec": "none"}
        _polygon(axes, place + _scaled(_BOX, half), **frame)
        _write(axes, place, route.link.label, LABEL_SIZE)
    for shape in layout.shapes:
        _node(axes, shape, layout.graph)
    _write(axes, complex((low + high).real / 2, (low.imag + bottom) / 2), notes, _NOTE_SIZE, FAINT)
    return figure


def _pairs(places: Places) -> np.ndarray:
    return np.column_stack([places.real, places.imag])


def _scaled(elements: Places, half: complex) -> Places:
    return np.asarray(elements.real * half.real + 1j * elements.imag * half.imag, complex)


def _polygon(axes: Axes, places: Places, **style: Any) -> None:
    axes.add_artist(Polygon(_pairs(places), clip_on=False, **style))


def _write(axes: Axes, centre: complex, lines: Sequence[str], size: float, colour: str = INK) -> None:
    for at, line in enumerate(lines):
        y = centre.imag + size * (LINE_HEIGHT * ((len(lines) - 1) / 2 - at) - 0.34)
        axes.text(centre.real, y, line, size=size, color=colour, ha="center", va="baseline")


def _curve(axes: Axes, route: Route) -> None:
    colour = _MODERATED if route.link.moderators else INK
    path = Path(_pairs(route.controls), [Path.MOVETO, *[Path.CURVE4] * 3])
    axes.add_artist(PathPatch(path, fill=False, ec=colour, lw=2.2 if route.link.copath else 0.8, clip_on=False))
    places = route.at(np.linspace(0, 1, 401))
    for line in (places[::-1], places)[: 0 if route.link.copath else 1 + route.link.arc]:
        towards = line[0] - line[np.argmax(abs(line - line[0]) > 6)]
        _polygon(axes, line[0] + _HEAD * np.exp(1j * np.angle(towards)), fc=colour, ec="none")


def _node(axes: Axes, shape: NodeSize, graph: Graph) -> None:
    centre, half, node = shape.centre, shape.half, shape.node
    style: dict[str, Any] = {"fc": "#f1f2f3" if node.shape == "box" else "white", "ec": INK, "lw": 1.0}
    owner = graph.owner(node)
    if owner in graph.unobserved:
        style |= {"fc": "white", "ls": (0, (3, 2))}
    if node.shape == "ellipse":
        line = (0, (3, 2)) if node.role == "term" else "-"
        axes.add_artist(
            Ellipse((centre.real, centre.imag), 2 * half.real, 2 * half.imag, ls=line, clip_on=False, **style)
        )
    else:
        _polygon(axes, centre + _scaled(_BOX if node.shape == "box" else _TRIANGLE, half), **style)
    if node.shape == "triangle":
        _write(axes, centre - 3.5j, [node.text], LABEL_SIZE)
    else:
        _write(axes, centre + 5j * bool(owner), [node.text], NAME_SIZE)
        _write(axes, centre - 9j, [owner] if owner else [], OWNER_SIZE, FAINT)
