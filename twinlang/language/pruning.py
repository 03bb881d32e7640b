"""Finding what the equations need, and leaving out the rest.

A file that uses `ace` and writes `P = mu + a*A + e*E` leaves `c` and `C` with nothing to do. They go, and so does
any inherited `derive` that needs them. A parameter of the model's own that never had a use is a mistake instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from twinlang.language.mistakes import Mistake, listed
from twinlang.language.outline import Outline
from twinlang.language.statements import CENSORED, FACTOR_MOMENTS, Assignment
from twinlang.language.traversal import names_in

Graph = Mapping[str, Iterable[str]]


@dataclass(frozen=True)
class Pruned:
    lines: tuple[Assignment, ...]
    names: frozenset[str]
    """Every name that those lines need."""
    mistakes: tuple[Mistake, ...]
    unused: tuple[str, ...]
    """The model's own parameters that never had a use."""


def prune(outline: Outline, lines: Sequence[Assignment]) -> Pruned:
    graph = _graph(outline, lines)
    needed = _needed(outline, lines, graph, ())
    written = [*outline.assignments, *(s for s in outline.replaced if isinstance(s, Assignment))]
    once_needed = _needed(outline, written, _graph(outline, written), ()) if outline.replaced else needed
    unknowns = {name for name, role in outline.roles.items() if role in ("param", "latent")}
    orphans = (once_needed - needed) & unknowns

    mistakes = []
    constraints = []
    for line in lines:
        if line.keyword == "fix" and not outline.defines(line):
            held = _reach(graph, names_in(*line.expressions))
            if not held & orphans:
                constraints.append(line)
            elif not outline.inherited(line) or held & needed:
                mistakes.append(_needs_dropped(line, held & orphans))
    if constraints:
        needed = _needed(outline, lines, graph, (name for line in constraints for name in names_in(*line.expressions)))

    dropped = unknowns - needed
    unused = [d.name for d in outline.declarations("param") if d.name in dropped - orphans and not outline.inherited(d)]
    stranded = _reach(_reversed(graph), dropped.difference(unused))
    for line in (line for line in lines if line.keyword == "derive"):
        if line.names[0] not in stranded:
            needed |= _reach(graph, line.names, needed)
        elif not outline.inherited(line):
            mistakes.append(_needs_dropped(line, _reach(graph, line.names) & dropped))

    kinds = _kinds(outline, needed)
    kept = [line for line in lines if _is_needed(line, needed, kinds) or outline.defines(line) in needed]
    return Pruned((*kept, *constraints), frozenset(needed), tuple(mistakes), tuple(unused))


def _graph(outline: Outline, lines: Iterable[Assignment]) -> Graph:
    """For each name that stands for an expression, the names in that expression."""
    graph: defaultdict[str, list[str]] = defaultdict(list)
    for line in lines:
        if name := outline.defines(line):
            graph[name] += names_in(line.value)
    return graph


def _reversed(graph: Graph) -> Graph:
    users = defaultdict(list)
    for name, parts in graph.items():
        for part in parts:
            users[part].append(name)
    return users


def _reach(graph: Graph, starts: Iterable[str], skipped: frozenset[str] | set[str] = frozenset()) -> set[str]:
    reached: set[str] = set()
    waiting = list(starts)
    while waiting:
        name = waiting.pop()
        if name not in reached and name not in skipped:
            reached.add(name)
            waiting.extend(graph.get(name, ()))
    return reached


def _needed(outline: Outline, lines: Sequence[Assignment], graph: Graph, also: Iterable[str]) -> set[str]:
    """The names in the equations and in `also`, then those in the relatedness and moments of the factors among them."""
    assorted = [name for line in lines if line.keyword == "assort" for name in line.names]
    equations = [line.value for line in lines if line.keyword == "equation"]
    needed = _reach(graph, [*also, *assorted, *names_in(*equations)])
    kinds = _kinds(outline, needed)
    values = [line.value for line in lines if line.keyword != "equation" and _is_needed(line, needed, kinds)]
    return needed | _reach(graph, names_in(*values))


def _kinds(outline: Outline, needed: set[str]) -> set[str]:
    return {kind for factor, kind in outline.factors.items() if factor in needed}


def _is_needed(line: Assignment, needed: set[str], kinds: set[str]) -> bool:
    if line.keyword == "relatedness":
        return line.names[0] in kinds
    if line.keyword in FACTOR_MOMENTS:
        return needed.issuperset(line.names)
    return line.keyword in ("equation", "assort", "thresholds", *CENSORED)


def _needs_dropped(line: Assignment, names: set[str]) -> Mistake:
    return Mistake(
        line.span, f"this `{line.keyword}` needs {listed(sorted(names))}, which no equation uses. Rewrite or remove it."
    )
