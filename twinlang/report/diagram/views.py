"""What a diagram leaves out or renames, so that it reads well and fits a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from twinlang.report.diagram.graph import Graph, Link, Vertex


def _keeping(graph: Graph, is_kept: Callable[[Vertex], bool]) -> Graph:
    links = tuple(link for link in graph.links if is_kept(link.source) and is_kept(link.target))
    return replace(graph, nodes=tuple(filter(is_kept, graph.nodes)), links=links)


def without_means(graph: Graph) -> Graph:
    """Intercepts and covariates go."""
    result = _keeping(graph, lambda node: node.role not in ("constant", "covariate"))
    has_covariates = any(node.role == "covariate" for node in graph.nodes)
    return replace(result, notes=(*graph.notes, *["Means and covariates are not shown."] * has_covariates))


def without_repeats(panels: Sequence[Graph]) -> list[Graph]:
    """One for all, if all say the same, as standardised paths do under scalar sex limitation."""
    first, *others = panels
    if not others or any(set(graph.links) != set(first.links) for graph in others):
        return list(panels)
    note = f"It is the same at every level ({'; '.join(graph.title for graph in panels)})."
    return [replace(first, title="", notes=(*first.notes, note))]


def has_paths_between_members(graph: Graph) -> bool:
    return any(not link.arc and link.source.member != link.target.member for link in graph.links)


def _relatedness(graph: Graph) -> str:
    between = {
        link.source.kind: " ".join(link.label).replace(";  ", ", ")
        for link in graph.links
        if (link.source.member, link.target.member) == (0, 1)
    }
    return "; ".join(f"{kind} ({label})" for kind, label in between.items())


def first_members(panels: Sequence[Graph]) -> list[Graph]:
    """Relatedness moves from the arcs to a note, and so does all that a panel of unlike members adds."""
    count = len(panels[0].members)
    notes = [f"One of {count} members is shown." if count > 2 else "One twin is shown."]
    alike = {_relatedness(graph) for graph in panels if not graph.is_mixed}
    for graph in filter(_relatedness, panels):
        where = f" for {graph.title}" if graph.is_mixed or len(alike) > 1 else ""
        notes.append(f"Relatedness{where.replace(':', '')}: {_relatedness(graph)}.")
    return [
        replace(
            _keeping(graph, lambda node: node.member == 0),
            members=graph.members[:1],
            notes=(*graph.notes, *dict.fromkeys(notes)),
        )
        for graph in panels
        if not graph.is_mixed
    ]


def by_kind(graph: Graph) -> list[Graph]:
    """A panel for each kind of factor, as papers draw a Cholesky model. Just the graph if a variable mixes kinds."""
    latent = [node for node in graph.nodes if node.role in ("factor", "composite", "term")]
    if not all(node.kind for node in latent):
        return [graph]
    return [
        replace(
            _keeping(graph, lambda node, kind=kind: node.kind in ("", kind)),  # type: ignore[misc]
            title="; ".join(filter(None, (graph.title, kind))),
        )
        for kind in dict.fromkeys(node.kind for node in latent)
    ]


def sideways(graph: Graph) -> Graph:
    """The traits stand in a column, which gives long names and labels the room that a row cannot."""
    return replace(graph, links=tuple(replace(link, is_sideways=True) for link in graph.links), is_sideways=True)


def renamed(graph: Graph, names: Mapping[str, str]) -> Graph:
    """Variables take the data's names. A factor such as A_bmi, which reaches only bmi, needs only its letter."""
    targets: dict[Vertex, set[str]] = {node: set() for node in graph.nodes}
    for link in graph.links:
        targets[link.source] |= set() if link.arc else {link.target.name}
    taken = {node.name for node in graph.nodes}

    def shown(node: Vertex) -> Vertex:
        if node.role in ("observed", "liability", "categories"):
            return replace(node, shown=names.get(node.name, ""))
        letter, _, rest = node.name.partition("_")
        if node.role == "factor" and len(letter) == 1 and targets[node] == {rest}:
            return replace(node, shown=f"{letter}ₛ" if letter in taken else letter)
        return node

    def relinked(link: Link) -> Link:
        return replace(link, source=shown(link.source), target=shown(link.target))

    return replace(graph, nodes=tuple(map(shown, graph.nodes)), links=tuple(map(relinked, graph.links)))
