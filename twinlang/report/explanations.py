"""A model's moments as a document, and as data for JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sympy import Basic, Expr, S, Symbol

from twinlang.algebra.atoms import Column
from twinlang.language.spec import ONLY_GROUP
from twinlang.report.document import Block, Heading, Paragraph
from twinlang.report.formulas import FormulaList, FormulaTable, as_json
from twinlang.report.kinships import equilibrium_blocks, relationship_blocks
from twinlang.teaching.conditioning import Conditional
from twinlang.teaching.derivation import Derivation
from twinlang.teaching.expectations import Moment, column_name, moment_name
from twinlang.teaching.explanation import Explained

_TITLES = {1: "means", 2: "covariances", 3: "third central moments", 4: "fourth central moments"}
_LARGEST_MATRIX = 12


def _listing(moments: Mapping[Moment, Expr]) -> FormulaList:
    """A long formula is written once."""
    rows: list[tuple[str, Basic]] = []
    first: dict[Expr, Basic] = {}
    for moment, value in moments.items():
        rows.append((moment_name(moment), first.get(value, value)))
        if len(value.free_symbols) > 4:
            first.setdefault(value, Symbol(f"the same as {moment_name(moment)}"))
    return FormulaList(rows)


def _matrix(moments: Mapping[Moment, Expr]) -> Block:
    columns = list(dict.fromkeys(moment[0] for moment in moments))
    if len(columns) <= _LARGEST_MATRIX:
        rows = [[column_name(a), *(moments.get((b, a), "") for b in columns)] for a in columns]
        if (table := FormulaTable(["", *map(column_name, columns)], rows)).fits():
            return table
    return _listing(moments)


def _moment_blocks(title: str, moments: Mapping[Moment, Expr], after: str = "") -> Iterator[Block]:
    by_order: dict[int, dict[Moment, Expr]] = defaultdict(dict)
    for moment, value in moments.items():
        by_order[len(moment)][moment] = value
    for order, some in by_order.items():
        yield Heading(f"{title}: {_TITLES[order]}{after}")
        yield _matrix(some) if order == 2 else _listing(some)


def _names(columns: tuple[Column, ...]) -> str:
    return ", ".join(map(column_name, columns))


def _conditional_blocks(title: str, conditional: Conditional) -> Iterator[Block]:
    yield from _moment_blocks(title, conditional.moments, f" given {_names(conditional.given)}")
    if conditional.where:
        yield Paragraph("where, with the moderators' values put into the paths,")
        yield FormulaList(list(conditional.where.items()))


def _derivation_blocks(title: str, derivation: Derivation) -> Iterator[Block]:
    name, central = moment_name(derivation.moment), len(derivation.moment) > 1
    yield Heading(f"{title}: {name}, term by term")
    yield FormulaList([(column_name(c) + " - mean" * central, value) for c, value in derivation.deviations.items()])
    yield Paragraph(f"Multiply {'these' if central else 'it'} out, and take the expectation of each product of scores:")
    rows = [[term.scores, term.coefficient, term.expectation] for term in derivation.terms]
    yield FormulaTable(["product", "coefficient", "expectation"], rows)
    others = f"The other {derivation.vanishing} products mix factors and have expectation 0. " * (
        derivation.vanishing > 0
    )
    yield Paragraph(f"{others}The sum of coefficient times expectation is")
    yield FormulaList([(name, derivation.total)])


def explanation_blocks(explained: Explained) -> Iterator[Block]:
    def title(group: str) -> str:
        return explained.name if group == ONLY_GROUP and len(explained.moments) == 1 else group

    yield from equilibrium_blocks(explained.equilibrium)
    for derivation in explained.derivations:
        yield from _derivation_blocks(title(derivation.group), derivation)
    for group, conditionals in explained.conditionals.items():
        by_pair = explained.relationships.get(group)
        moments = {key: value for key, value in explained.moments[group].items() if not by_pair or len(key) != 2}
        yield from _moment_blocks(title(group), moments)
        if by_pair:
            yield from relationship_blocks(title(group), explained.members, by_pair)
        for conditional in conditionals:
            yield from _conditional_blocks(title(group), conditional)
    if explained.where:
        yield Heading("Covariances that the formulas name")
        yield FormulaList(list(explained.where.items()))
    if explained.constraints:
        yield Heading("Constraints")
        yield FormulaList([(gap, S.Zero) for gap in explained.constraints])
    if any(explained.conditionals.values()):
        yield Paragraph(
            "Given a moderator, its own factors no longer have mean 0 and variance 1. So the mean gains a regression "
            "on the moderator, and the variance is less than the sum of the squared paths."
        )
    yield from map(Paragraph, explained.notes)


def _by_name(moments: Mapping[Moment, Expr]) -> dict[str, Any]:
    return {moment_name(moment): as_json(value) for moment, value in moments.items()}


def explanation_data(explained: Explained) -> dict[str, Any]:
    return {
        "name": explained.name,
        "moments": {group: _by_name(moments) for group, moments in explained.moments.items()},
        "given": {
            group: {moment_name(each.given): _by_name(each.in_full()) for each in conditionals}
            for group, conditionals in explained.conditionals.items()
            if conditionals
        },
        "terms": {
            each.group: [{name: as_json(value) for name, value in vars(term).items()} for term in each.terms]
            for each in explained.derivations
        },
        "equilibrium": {
            group: {name: as_json(value) for name, value in each.items()}
            for group, each in explained.equilibrium.items()
        },
        "where": {name: as_json(value) for name, value in explained.where.items()},
        "constraints": [as_json(gap) for gap in explained.constraints],
        "notes": explained.notes,
        "warnings": explained.warnings,
    }
