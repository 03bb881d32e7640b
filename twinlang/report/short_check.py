"""What `check` says by default: the verdict, the reason and the best cures, short enough to project.

The parts have an order in which they are read and another in which they matter. Each is taken, the most important
first, if the text then still fits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from twinlang.data.wording import counted
from twinlang.report.checks import (
    cure_code,
    rival_table,
    rotation_blocks,
    some,
    special_condition,
    use_line,
    verdict_blocks,
)
from twinlang.report.document import Block, Heading, Paragraph, render
from twinlang.report.formulas import FormulaList
from twinlang.teaching.diagnosis import Diagnosis
from twinlang.teaching.proposals import Cure

_MOST_LINES = 33
"""With the pointer to the details, that is 35."""
_MOST_FORMULAS = 8
_MOST_NAMES = 8


class _Part(NamedTuple):
    importance: int
    """1 is the most important."""
    blocks: Sequence[Block]


def short_blocks(check: Diagnosis) -> list[Block]:
    parts = list(_identified(check) if check.identified else _unidentified(check))
    first = list(verdict_blocks(check))

    def document(chosen: Sequence[int]) -> list[Block]:
        return [*first, *(block for at in sorted(chosen) for block in parts[at].blocks)]

    kept: list[int] = []
    for at in sorted(range(len(parts)), key=lambda at: parts[at].importance):
        if parts[at].importance == 1 or len(render(document([*kept, at])).splitlines()) <= _MOST_LINES:
            kept.append(at)
    return document(kept)


def pointer_to_details(check: Diagnosis) -> Block:
    more = "the counts, signs and special values" if check.identified else "every equation, count and cure"
    return Paragraph(f"--details gives {more}.")


def _equations(check: Diagnosis, reason: str, importance: int) -> Iterator[_Part]:
    """The reason always, and after it the equations if they are few."""
    yield _Part(1, [Paragraph(reason)])
    if 0 < (check.equations or 0) <= _MOST_FORMULAS:
        yield _Part(importance, [FormulaList([(each.name, each.formula) for each in check.distinct_equations])])


def _unidentified(check: Diagnosis) -> Iterator[_Part]:
    unknowns = counted(check.parameters, "unknown")
    if check.equations is None:
        reason = f"The data can determine only {counted(check.rank, 'quantity', 'quantities')}, for {unknowns}."
    elif check.equations == check.rank:
        reason = f"The data give only {counted(check.equations, 'distinct equation')} for {unknowns}."
    else:
        reason = (
            f"The data give {counted(check.equations, 'distinct equation')} for {unknowns}, "
            f"but only {check.rank} of them {'is' if check.rank == 1 else 'are'} independent."
        )
    yield from _equations(check, reason, 3)
    yield _Part(1, list(rotation_blocks(check)))
    if check.rivals:
        yield _Part(4, [Heading("These two sets of values give the same data"), *rival_table(check.rivals, short=True)])
    joint = [each for each in check.estimable if len(each.free_symbols) > 1]
    if 0 < len(joint) <= _MOST_FORMULAS:
        yield _Part(5, [Heading("The data do determine"), FormulaList([("", each) for each in joint])])
    if not check.cures.found:
        yield _Part(1, [Paragraph("None of the cures that were tried is enough. The model may need several at once.")])
        return
    best, *others = _best_first(check.cures.found)
    yield _Part(1, [Heading(f"Cures. {use_line(check.model.spec)}"), cure_code(best)])
    for place, cure in enumerate(others):
        yield _Part(2 if place < 2 else 6, [cure_code(cure)])


def _best_first(cures: Sequence[Cure]) -> list[Cure]:
    """Assumptions and further data in turn, so that a short list has some of each."""
    fixes, data = ([cure for cure in cures if (cure.kind == "fix") is is_fix] for is_fix in (True, False))
    return [cure for pair in zip_longest(fixes, data) for cure in pair if cure]


def _identified(check: Diagnosis) -> Iterator[_Part]:
    solution = check.solution
    if not solution:
        return
    reason = "Any small change in the parameters changes the distribution of the data."
    if check.equations is not None:
        reason = (
            f"The data give {counted(check.equations, 'distinct equation')} for "
            f"{counted(check.parameters, 'unknown')}, and enough of them are independent."
        )
    yield from _equations(check, reason, 4)
    if solution.steps and not solution.unsolved and len(solution.steps) <= _MOST_FORMULAS:
        formulas = FormulaList([(step.symbol**step.power, step.value) for step in solution.steps])
        yield _Part(5, [Heading("Their solution"), formulas])
    if solution.rivals:
        yield _Part(
            1, [Paragraph("The solution is not unique: distant values give the same data, and a bound must choose.")]
        )
        yield _Part(3, list(rival_table(solution.rivals, short=True)))
    # In words first: those conditions are the ones that data come near without anyone noticing.
    failures = sorted(
        (each for each in check.special_values.found if each.undetermined), key=lambda each: not each.words
    )
    if failures:
        conditions = some([f"where {special_condition(each)}" for each in failures], _MOST_NAMES, "or")
        words = f"Identification fails {conditions}. Near such values the estimates are poor. There may be others."
        yield _Part(2, [Paragraph(words)])
