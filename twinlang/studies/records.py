"""The lines of a study's record files. A damaged line is passed over, and its replicate runs again."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from twinlang.inference.nesting import Nesting
from twinlang.studies.plan import Plan
from twinlang.studies.replicate import Record

DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
"""What Python raises when stored JSON does not have the form that was written."""


def read_lines(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for text in file:
            try:
                line = json.loads(text)
            except DAMAGE:
                continue
            if isinstance(line, dict):
                yield line


def plan_line(plan: Plan) -> Record:
    nestings = [[null, larger, each.df, each.weights] for (null, larger), each in plan.nestings.items()]
    return vars(plan) | {"nestings": nestings, "truth": {k: v for k, v in plan.truth.items() if abs(v) < 1e300}}


def plan_from(line: Record) -> Plan | None:
    with suppress(*DAMAGE):
        nestings = {(null, larger): Nesting(df, each and tuple(each)) for null, larger, df, each in line["nestings"]}
        plan = replace(Plan(**line), nestings=nestings)
        texts = [plan.fingerprint, plan.name, plan.size, *(name for own in plan.quantities.values() for name in own)]
        models = {name for some in (*plan.comparable, *nestings) for name in some}
        numbers = [plan.families, *plan.truth.values(), *(each.df for each in nestings.values())]
        if all(type(text) is str for text in texts) and models <= plan.quantities.keys() and _are_numbers(numbers):
            return plan
    return None


def is_sound(record: Record, plan: Plan) -> bool:
    """Whether the record holds all that the tables will read from it."""
    with suppress(*DAMAGE):
        correlations = [r for by_group in record["correlations"].values() for r in by_group.values()]
        return (
            type(record["replicate"]) is int
            and record["replicate"] >= 0
            and _are_numbers(correlations)
            and all(_is_sound_fit(record["fits"][model], len(names)) for model, names in plan.quantities.items())
        )
    return False


def _is_sound_fit(fit: Record, quantities: int) -> bool:
    if "failure" in fit:
        return type(fit["failure"]) is str
    lists = [fit["estimates"], fit["lower"], fit["upper"]] if "lower" in fit or "upper" in fit else [fit["estimates"]]
    whole = all(len(each) == quantities and _are_numbers(each) for each in lists)
    return whole and _are_numbers([fit["value"], fit["parameters"], fit["families"]])


def _are_numbers(values: list[Any]) -> bool:
    """None stands for a number that could not be computed."""
    return set(map(type, values)) <= {int, float, type(None)}
