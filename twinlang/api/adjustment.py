"""`--adjust age,sex`, and learning from the data which covariates of an `adjust` line have levels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from twinlang.api.extendable import AnyModel
from twinlang.errors import DataError, TwinlangError
from twinlang.language.adjustment import adjust_line
from twinlang.language.levels import quoted
from twinlang.language.parser import pattern
from twinlang.language.spec import Spec

if TYPE_CHECKING:
    from twinlang.data.options import DataOptions
    from twinlang.data.sources import Data

Adjustments: TypeAlias = str | Sequence[str] | Mapping[str, Sequence[str | float] | None] | None
"""`"age,sex"` or `["age", "sex"]`. To give levels, `["age", "sex=female,male"]` or `{"age": None, "sex": [1, 2]}`."""

MOST_LEVELS_FROM_DATA = 50
"""More than this is an identifier, or text that was meant as a number."""


def adjustment_lines(spec: Spec, adjustments: Adjustments) -> list[str]:
    """The statements that adjust every observed variable."""
    levels = levels_by_covariate(adjustments)
    declarations = [_declaration(name, own) for name, own in levels.items() if own]
    return ["\n".join([*declarations, adjust_line(spec.observed, list(levels))])] if levels else []


def levels_by_covariate(adjustments: Adjustments) -> dict[str, list[str]]:
    """The levels are empty where none are given."""
    wrong = TwinlangError('`adjust` takes the names of covariates, as in ["age", "sex"].')
    levels: dict[str, list[str]] = {}
    if isinstance(adjustments, Mapping):
        if not all(own is None or isinstance(own, list | tuple) for own in adjustments.values()):
            raise wrong
        levels = {str(name): [str(level) for level in own or ()] for name, own in adjustments.items()}
    elif adjustments is not None:
        items = [adjustments] if isinstance(adjustments, str) else adjustments
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            raise wrong
        for item in items:
            names, _, labels = item.partition("=")
            listed = re.findall(r"[^,\s]+", names)
            levels |= {name: levels.get(name, []) for name in listed}
            if labels and listed:
                levels[listed[-1]] = [label.strip() for label in labels.split(",")]
    for name in levels:
        if not re.fullmatch(pattern("NAME"), name):
            raise TwinlangError(
                f"--adjust {name!r}: a covariate's name holds only letters, digits and _. To read a column of another "
                "name, give the covariate one, as in --adjust age --bind age=COLUMN."
            )
    return levels


def with_levels_from(data: Data, models: Sequence[AnyModel], reading: DataOptions) -> tuple[list[AnyModel], Data]:
    """The models, with levels declared for each adjusting covariate that holds labels, and the data, opened once.

    Where one of the models says what a covariate is, that holds for all.
    """
    from twinlang.data.sources import open_table

    untyped = list(dict.fromkeys(name for model in models for name in model.spec.untyped))
    if not untyped:
        return list(models), data
    table = open_table(data, reading)
    said = {
        name: covariate.levels
        for model in models
        for name, covariate in model.spec.covariates.items()
        if name not in model.spec.untyped and (covariate.closed or covariate.numeric)
    }
    unsaid = [name for name in untyped if name not in said]
    levels = said | (_levels_in(table, models, unsaid, reading) if unsaid else {})
    return [_with_levels(model, levels) for model in models], table


def with_stated_levels(model: AnyModel, distributions: object) -> AnyModel:
    """The same for data to be drawn, as from `{"sex": "choice(female, male)"}`. The labels are sorted."""
    if not model.spec.untyped or not isinstance(distributions, Mapping):
        return model
    from twinlang.data.families import label_key
    from twinlang.data.numerals import is_number
    from twinlang.simulation.distributions import parse_distribution

    labels: dict[str, dict[str, str]] = {name: {} for name in model.spec.untyped}
    for key, stated in distributions.items():
        name = str(key).partition("[")[0]
        if name in labels:
            labels[name] |= {label_key(label): label for label in parse_distribution(name, stated).labels}
    levels = {name: sorted(own.values(), key=label_key) for name, own in labels.items()}
    return _with_levels(model, {name: own for name, own in levels.items() if not all(map(is_number, own))})


def _with_levels(model: AnyModel, levels: Mapping[str, Sequence[str]]) -> AnyModel:
    lines = [_declaration(name, levels[name]) for name in model.spec.untyped if levels.get(name)]
    return model.extend("\n".join(lines)) if lines else model


def _declaration(name: str, levels: Sequence[str]) -> str:
    for level in levels:
        if not level.isprintable() or ('"' in level and "'" in level):
            raise TwinlangError(f"{level!r} cannot be a level of {name}. Give it a plainer name with --levels.")
    return f"covariate {name} in {quoted(levels)}"


def _levels_in(data: Data, models: Sequence[AnyModel], names: list[str], reading: DataOptions) -> dict[str, list[str]]:
    from twinlang.data.arrange import read_families
    from twinlang.data.numerals import is_number
    from twinlang.fitting.data_request import requirements_of

    declared = {name: each for model in models for name, each in model.spec.covariates.items()}
    named = {name: each for name, each in declared.items() if name in names}
    required = replace(
        requirements_of([models[0].structure]),
        covariates=tuple(replace(each, numeric=False) for each in named.values()),
        unused=tuple(declared),
    )
    found = read_families(data, required, reading).levels
    levels = {}
    for name in names:
        labels = [label.split("|")[0] if name in reading.levels else label for label in found.get(name, ())]
        # Numbers with a stray word stay numbers, so that reading them names the word and its row.
        if name not in reading.levels and not named[name].levels and 2 * sum(map(is_number, labels)) > len(labels):
            continue
        if len(labels) > MOST_LEVELS_FROM_DATA:
            raise DataError(
                f"{name} holds {len(labels):,} different labels, and each would get a parameter. If it is a number, "
                f'correct values such as "{labels[-1]}". If so many levels are meant, declare them in the model.'
            )
        levels[name] = labels
    return levels
