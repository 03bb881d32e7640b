"""A pedigree's covariances and its equilibrium, as blocks of a document."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sympy import Expr, Symbol

from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.formulas import FormulaList
from twinlang.report.moment_rows import ByLevel, moment_rows
from twinlang.teaching.expectations import Moment
from twinlang.teaching.kinships import Relationship

_MOST_LISTED = 2


def equilibrium_blocks(by_group: Mapping[str, Mapping[str, Expr]]) -> Iterator[Block]:
    """Groups with the same equations are shown once."""
    sharing = defaultdict(list)
    for group, equations in by_group.items():
        sharing[tuple(equations.items())].append(group)
    for rows, groups in sharing.items():
        yield Heading("The equilibrium" + (f" in {', '.join(groups)}" if len(sharing) > 1 else ""))
        yield FormulaList([(Symbol(name), value) for name, value in rows])
    if sharing:
        yield Paragraph(
            "These hold within one person, and are the same in every generation. They are no parameters: twinlang "
            "solves for them, and takes the solution that a population reaches from random mating."
        )


def relationship_blocks(
    title: str, members: Sequence[str], relationships: Sequence[Relationship], levels: ByLevel
) -> Iterator[Block]:
    def name(moment: Moment) -> str:
        return " ".join(f"{column.name}[{members[column.member]}]" for column in moment)

    def others(moments: Sequence[Moment]) -> str:
        listed = ", ".join(map(name, moments[:_MOST_LISTED]))
        return listed + (f" and {len(moments) - _MOST_LISTED} more" if len(moments) > _MOST_LISTED else "")

    yield Heading(f"{title}: covariances")
    found = (moment_rows(each.moments[0], each.covariance, levels, members=members) for each in relationships)
    yield FormulaList([row for own in found for row in own])
    if rows := [[name(each.moments[0]), others(each.moments[1:])] for each in relationships if each.moments[1:]]:
        yield Table(["covariance", "is also that of"], rows, "ll")
