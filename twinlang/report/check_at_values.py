"""The verdict at chosen values, and the precision to expect there."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from twinlang.data.wording import counted
from twinlang.report.checks import rival_table, some
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import to_precision
from twinlang.teaching.at_values import AtValues
from twinlang.teaching.diagnosis import Diagnosis

if TYPE_CHECKING:
    from twinlang.studies.precision import Expected, Precision

_WIDE = 0.1
"""A share with a larger standard error has a 95% interval that covers two fifths of its whole range."""


def at_values_blocks(check: Diagnosis, found: AtValues) -> Iterator[Block]:
    name, numbers = check.model.spec.name, f"{counted(check.parameters, 'parameter')}, rank {found.rank}"
    if found.unidentified:
        elsewhere = "It is identified at most other values." if check.identified else "Nor is it at most others."
        yield Paragraph(
            f"{name} is not identified at these values: {numbers}. No data could determine "
            f"{some(found.unidentified)}. {elsewhere}"
        )
    else:
        yield Paragraph(f"{name} is identified at these values: {numbers}.")
    if filled := [f"{each} = {found.values[each]:.3g}" for each in found.filled]:
        yield Paragraph(f"The rest were taken to be {some(filled)}.")
    if found.without_slope:
        yield Paragraph(
            f"Here the data have no slope in {some(found.without_slope)}, as a square has none at zero. That lowers "
            "the rank and spoils the standard error, but no nearby value was found that gives the same data."
        )
    if found.rivals:
        yield Heading("These two sets of values give the same data")
        yield from rival_table(found.rivals, short=True)


def _row(each: Expected, label: str) -> list[str]:
    value, error = to_precision([each.value, each.se], each.se)
    return [label, value, error if math.isfinite(each.se) else "none"]


def precision_blocks(precision: Precision) -> Iterator[Block]:
    sizes = ", ".join(f"{count:,} {group}" for group, count in precision.families.items() if count)
    total = sum(precision.families.values())
    yield Heading(f"The precision to expect from {sizes if len(precision.families) > 1 else f'{total:,}'} families")
    rows = [_row(each, each.name) for each in (*precision.parameters, *precision.derived)]
    yield Table(["", "value", "SE"], rows + [_row(each, f"share of {each.name}") for each in precision.shares], "lrr")
    drawn = f", averaged over {precision.drawn:,} simulated families" if precision.drawn else ""
    yield Paragraph(
        f"These are large-sample standard errors for {precision.estimator}{drawn}. A 95% interval reaches about two "
        "of them to each side, and four times as many families halve them."
    )
    if zeros := [each.name for each in precision.parameters if math.isinf(each.se) and each.value == 0]:
        yield Paragraph(f"The other errors take {some(zeros)} as known to be 0, and are too small if it is not.")
    if wide := [each.name for each in precision.shares if _WIDE < each.se < math.inf]:
        yield Paragraph(f"With this many families, these shares are barely determined: {some(wide)}.")


def at_values_data(check: Diagnosis, found: AtValues, precision: Precision | None) -> dict[str, Any]:
    data: dict[str, Any] = {
        "identified": not found.unidentified,
        "rank": found.rank,
        "unidentified": found.unidentified,
        "identified_in_general": check.identified,
        "values": found.values,
        "without_slope": found.without_slope,
        "precision": None,
    }
    if found.rivals:
        data["same_data"] = [found.rivals.first, found.rivals.second]
    if precision:
        tables = {key: getattr(precision, key) for key in ("parameters", "derived", "shares")}
        data["precision"] = {"families": precision.families, "drawn": precision.drawn} | {
            key: {each.name: {"value": each.value, "se": each.se} for each in rows} for key, rows in tables.items()
        }
    return data
