"""A model's moments as a document, and as data for JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sympy import Expr, S, Symbol

from twinlang.algebra.atoms import Column
from twinlang.language.spec import ONLY_GROUP
from twinlang.report.document import Block, Heading, Paragraph
from twinlang.report.formulas import Entry, FormulaList, FormulaTable, Label, as_json
from twinlang.report.kinships import equilibrium_blocks, relationship_blocks
from twinlang.report.moment_rows import ByLevel, moment_rows
from twinlang.teaching.conditioning import Conditional
from twinlang.teaching.derivation import Derivation
from twinlang.teaching.expectations import Moment, column_name, moment_name
from twinlang.teaching.explanation import Explained

_TITLES = {1: "means", 2: "covariances", 3: "third central moments", 4: "fourth central moments"}
_LARGEST_MATRIX = 12


def _listing(moments: Mapping[Moment, Expr], levels: ByLevel, given: str) -> FormulaList:
    """A long formula is written once."""
    rows: list[tuple[Entry, Entry]] = []
    first: dict[Expr, Label] = {}
    for moment, formula in moments.items():
        for label, value in moment_rows(moment, formula, levels, given):
            rows.append((label, first.get(value, value)))
            if len(value.free_symbols) > 4 and label.plain == moment_name(moment):
                first.setdefault(value, Label(f"the same as {label.plain}", label.phrase))
    return FormulaList(rows)


def _matrix(moments: Mapping[Moment, Expr]) -> FormulaTable | None:
    columns = list(dict.fromkeys(moment[0] for moment in moments))
    if len(columns) > _LARGEST_MATRIX:
        return None
    names = {column: Symbol(column_name(column)) for column in columns}
    rows = [[names[a], *(moments.get((b, a), "") for b in columns)] for a in columns]
    table = FormulaTable(["", *names.values()], rows)
    return table if table.fits() else None


def _moment_blocks(title: str, moments: Mapping[Moment, Expr], levels: ByLevel, given: str = "") -> Iterator[Block]:
    by_order: dict[int, dict[Moment, Expr]] = defaultdict(dict)
    for moment, value in moments.items():
        by_order[len(moment)][moment] = value
    for order, some in by_order.items():
        yield Heading(f"{title}: {_TITLES[order]}{given and f' given {given}'}")
        matrix = _matrix(some) if order == 2 and not any(map(levels.get, some.values())) else None
        yield matrix or _listing(some, levels, given)


def _names(columns: tuple[Column, ...]) -> str:
    return ", ".join(map(column_name, columns))


def _conditional_blocks(title: str, conditional: Conditional, levels: ByLevel) -> Iterator[Block]:
    yield from _moment_blocks(title, conditional.moments, levels, _names(conditional.given))
    if conditional.where:
        yield Paragraph("where, with the moderators' values put into the paths,")
        yield FormulaList(list(conditional.where.items()))


def _deviation(column: Column, central: bool) -> Label:
    name = column_name(column)
    return Label(f"{name} - mean", f"{name} - mean({name})") if central else Label(name, name)


def _derivation_blocks(title: str, derivation: Derivation) -> Iterator[Block]:
    name, central = moment_name(derivation.moment), len(derivation.moment) > 1
    yield Heading(f"{title}: {name}, term by term")
    yield FormulaList([(_deviation(c, central), value) for c, value in derivation.deviations.items()])
    yield Paragraph(f"Multiply {'these' if central else 'it'} out, and take the expectation of each product of scores:")
    rows = [[term.scores, term.coefficient, term.expectation] for term in derivation.terms]
    yield FormulaTable(["product", "coefficient", "expectation"], rows)
    others = f"The other {derivation.vanishing} products mix factors and have expectation 0. " * (
        derivation.vanishing > 0
    )
    yield Paragraph(f"{others}The sum of coefficient times expectation is")
    yield FormulaList(moment_rows(derivation.moment, derivation.total, {}))


def explanation_blocks(explained: Explained) -> Iterator[Block]:
    def title(group: str) -> str:
        return explained.name if group == ONLY_GROUP and len(explained.moments) == 1 else group

    yield from equilibrium_blocks(explained.equilibrium)
    for derivation in explained.derivations:
        yield from _derivation_blocks(title(derivation.group), derivation)
    for group, conditionals in explained.conditionals.items():
        by_pair, levels = explained.relationships.get(group), explained.by_level[group]
        moments = {key: value for key, value in explained.moments[group].items() if not by_pair or len(key) != 2}
        yield from _moment_blocks(title(group), moments, levels)
        if by_pair:
            yield from relationship_blocks(title(group), explained.members, by_pair, levels)
        for conditional in conditionals:
            yield from _conditional_blocks(title(group), conditional, levels)
    if explained.where:
        yield Heading("Covariances that the formulas name")
        yield FormulaList([(Symbol(name), value) for name, value in explained.where.items()])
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
        "by_level": {
            group: {
                moment_name(moment): {each.levels: as_json(each.formula) for each in levels[formula]}
                for moment, formula in explained.moments[group].items()
                if levels.get(formula)
            }
            for group, levels in explained.by_level.items()
            if levels
        },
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
