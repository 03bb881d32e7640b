"""The sizes of nodes and labels. Lengths are in points, and a place is the complex number x + iy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from twinlang.report.diagram.graph import Graph, Link, Vertex
from twinlang.report.figures import any_script

Places = NDArray[np.complex128]

NAME_SIZE, LABEL_SIZE, OWNER_SIZE = 11.0, 9.0, 7.5
LINE_HEIGHT = 1.2
_RADIUS, _SMALL_RADIUS = 16.0, 11.0
_PORT = 9.0
"""The room that an arrow needs on the side of a box."""


@dataclass(frozen=True)
class NodeSize:
    """`half` is half the width and the height."""

    node: Vertex
    centre: complex
    half: complex
    side: float = 0.0
    """1 above its owner's modelled variables, and -1 below them."""

    def holds(self, places: Places, margin: float = 0.0) -> NDArray[np.bool_]:
        x, y = (
            (places - self.centre).real / (self.half.real + margin),
            (places - self.centre).imag / (self.half.imag + margin),
        )
        if self.node.shape == "ellipse":
            return np.hypot(x, y) < 1
        return (abs(y) < 1) & (abs(x) < (1 if self.node.shape == "box" else (1 - y) / 2))


@lru_cache(maxsize=4096)
@any_script()
def text_width(text: str, size: float) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(family=["DejaVu Sans"], size=size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def label_half(link: Link) -> complex:
    padding = 4 + 2.5j if link.moderators else 1.5 + 0.5j
    width = max(text_width(line, LABEL_SIZE) for line in link.label)
    half = complex(width, len(link.label) * LABEL_SIZE * LINE_HEIGHT) / 2 + padding
    return _turned(half) if link.is_sideways else half


def _turned(half: complex) -> complex:
    return complex(half.imag, half.real)


def node_half(graph: Graph, node: Vertex) -> complex:
    if node.shape == "triangle":
        return 11 + 10j
    width = text_width(node.text, NAME_SIZE)
    if node.shape == "ellipse":
        radius = _SMALL_RADIUS if node.shown and node.role == "factor" else _RADIUS
        half = complex(max(radius, width / 2 + 4), radius)
        return _turned(half) if graph.is_sideways else half
    arrows = sum(link.target == node and not link.copath for link in graph.links)
    owner = max(text_width(member, OWNER_SIZE) for member in graph.members) if graph.owner(node) else 0
    if graph.is_sideways:
        names = [each.text for each in graph.nodes if each.role == node.role]
        return complex(max(14, min(arrows, 12) * _PORT / 3), max(text_width(name, NAME_SIZE) for name in names) / 2 + 8)
    least = 13 if node.role == "covariate" else max(22, min(arrows, 12) * _PORT / 2)
    return complex(max(least, width / 2 + 6, owner / 2 + 5), 12 if node.role == "covariate" else 18)


def corners(centres: Sequence[complex], halves: Sequence[complex]) -> Places:
    return np.concatenate([np.subtract(centres, halves), np.add(centres, halves)]).astype(complex)
