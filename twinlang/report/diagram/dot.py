"""A graph in Graphviz's language, for those who want to lay it out or edit it themselves."""

from collections.abc import Iterable

from twinlang.report.diagram.graph import Graph
from twinlang.report.figures import printable

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def _quoted(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(printable(line).translate(_ESCAPES) for line in lines) + '"'


def dot_text(graph: Graph) -> str:
    names = {node: f"n{at}" for at, node in enumerate(graph.nodes)}
    lines = [f"label={_quoted(graph.notes)}"]
    for at, member in enumerate(graph.members):
        own = (node for node in graph.nodes if node.member == at)
        lines += [f"subgraph cluster_{at} {{", f"  label={_quoted([member])}", "  color=gray"]
        lines += ["  style=dashed"] if member in graph.unobserved else []
        lines += [*(f"  {names[node]} [label={_quoted([node.text])}, shape={node.shape}]" for node in own), "}"]
    for link in graph.links:
        style = ", dir=both, constraint=false" * link.arc + ", arrowtail=odiamond, dir=both" * (
            bool(link.moderators) and not link.arc
        )
        if link.copath:
            style = ", dir=none, penwidth=3, constraint=false"
        lines.append(f"{names[link.source]} -> {names[link.target]} [label={_quoted(link.label)}{style}]")
    return "\n  ".join([f"digraph {_quoted([graph.name])} {{", *lines]) + "\n}\n"
