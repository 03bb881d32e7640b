"""Graphs in Graphviz's language, for those who want to lay them out or edit them themselves."""

from collections.abc import Iterable, Iterator, Sequence

from twinlang.report.diagram.graph import Graph
from twinlang.report.figures import printable

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _quoted(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(printable(line).translate(_ESCAPES) for line in lines) + '"'


def dot_text(panels: Sequence[Graph]) -> str:
    lines = [f"label={_quoted(dict.fromkeys(note for graph in panels for note in graph.notes))}"]
    for at, graph in enumerate(panels):
        if graph.title:
            inside = [f"label={_quoted([graph.title])}", *_statements(graph, f"p{at}_")]
            lines += [f"subgraph cluster_p{at} {{", *(f"  {line}" for line in inside), "}"]
        else:
            lines += _statements(graph, "")
    return "\n  ".join([f"digraph {_quoted([panels[0].name])} {{", *lines]) + "\n}\n"


def _statements(graph: Graph, prefix: str) -> Iterator[str]:
    names = {node: f"{prefix}n{at}" for at, node in enumerate(graph.nodes)}
    for at, member in enumerate(graph.members):
        yield from (f"subgraph cluster_{prefix}{at} {{", f"  label={_quoted([member])}", "  color=gray")
        yield from ["  style=dashed"] if member in graph.unobserved else []
        for node in (node for node in graph.nodes if node.member == at):
            yield f"  {names[node]} [label={_quoted([node.text])}, shape={node.shape}]"
        yield "}"
    for link in graph.links:
        style = ", arrowtail=odiamond, dir=both" if link.moderators else ""
        if link.arc or link.copath:
            style = ", dir=none, penwidth=3, constraint=false" if link.copath else ", dir=both, constraint=false"
        style += ", style=dashed" if link.is_unidentified else ""
        yield f"{names[link.source]} -> {names[link.target]} [label={_quoted(link.label)}{style}]"
