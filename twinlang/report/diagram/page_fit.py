"""Choosing a view that can be read on a printed page. What the user has asked for is never overruled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from twinlang.report.diagram import views
from twinlang.report.diagram.graph import Graph
from twinlang.report.diagram.layout import Layout, lay_out, least_size

PAGE = 648 + 870j
"""In points. Reduced to 7 by 9.4 inches, a label is still of 7 points, the least that most journals take."""


@dataclass(frozen=True)
class View:
    """None leaves the choice to the size of the picture."""

    one_twin: bool | None = None
    means: bool | None = None

    def of(self, graphs: Sequence[Graph]) -> list[Graph]:
        shown = list(graphs) if self.means is not False else [views.without_means(graph) for graph in graphs]
        return views.without_repeats(views.first_members(shown) if self.one_twin else shown)


def _candidates(graphs: Sequence[Graph], asked: View, is_one_enough: bool) -> Iterator[list[Graph]]:
    """From the fullest to the most compact."""
    yield asked.of(graphs)
    if graphs[0].rows:
        return
    one_twin = is_one_enough if asked.one_twin is None else asked.one_twin
    yield View(one_twin, asked.means).of(graphs)
    compact = View(one_twin, bool(asked.means)).of(graphs)
    yield compact
    if len(compact[0].members) == 1:
        kinds = [panel for graph in compact for panel in views.by_kind(graph)]
        yield [views.sideways(graph) for graph in compact]
        if len(kinds) > len(compact):
            yield kinds
            yield [views.sideways(graph) for graph in kinds]


def _excess(size: complex) -> float:
    return max(size.real / PAGE.real, size.imag / PAGE.imag, 1.0)


def fitted_layouts(graphs: Sequence[Graph], asked: View, is_one_enough: bool) -> list[Layout]:
    """The fullest view whose panels each fit the page with clear labels, or else the one that comes nearest."""
    candidates = list(_candidates(graphs, asked, is_one_enough))
    tried = []
    for panels in candidates:
        if all(_excess(least_size(graph)) == 1 for graph in panels):
            tried.append([lay_out(graph) for graph in panels])
            if _faults(tried[-1]) == (0, 1.0, 0):
                return tried[-1]
    nearest = min(reversed(candidates), key=lambda panels: max(_excess(least_size(graph)) for graph in panels))
    return min(tried or [[lay_out(graph) for graph in nearest]], key=_faults)


def _faults(layouts: Sequence[Layout]) -> tuple[int, float, int]:
    excess = max(_excess(layout.size) for layout in layouts)
    return sum(layout.overlaps for layout in layouts), excess, sum(layout.crossings for layout in layouts)
