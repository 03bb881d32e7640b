"""Simulated families as a wide table that `fit` reads with no options."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from twinlang.algebra.structure import Structure
from twinlang.api.shown import warn
from twinlang.api.simulated_designs import sampled, tabulated, with_uncertain_groups
from twinlang.arrays import Floats
from twinlang.data.binding import bind_columns
from twinlang.data.families import Families, label_key
from twinlang.data.names import GROUP_COLUMNS, Names
from twinlang.data.options import DataOptions
from twinlang.data.sources import open_table
from twinlang.errors import DataError
from twinlang.fitting.data_request import requirements_of
from twinlang.language.spec import ONLY_GROUP, Spec
from twinlang.simulation.settings import family_counts, whole_number
from twinlang.studies.population import population

_STYLES = ("{name}{number}", "{name}_{number}", "{name}_{member}")


def simulate(
    structure: Structure,
    values: Mapping[str, float],
    families: Mapping[str, float] | float,
    seed: int | None,
    sample: str | None = None,
    group_accuracy: float | None = None,
    tabulate: bool = False,
    **options: Any,
) -> pd.DataFrame:
    source, counts = population(structure, values, **options), family_counts(structure.spec, families)
    rng = np.random.default_rng(None if seed is None else whole_number("The seed", seed, 0))
    drawn = source.draw(counts, rng)
    warn(source.covariates.warnings)
    names = next(each for each in _namings(structure.spec, drawn) if _reads_back(structure, each))
    columns = _group_column(structure.spec, drawn)
    for name, rows in drawn.values.items():
        columns |= {
            label: _cells(structure.spec, drawn, name, row) for label, row in zip(names[name], rows, strict=True)
        }
    table = pd.DataFrame(columns)
    if group_accuracy is not None:
        table = with_uncertain_groups(structure.spec, table, group_accuracy, rng)
    if sample is not None:
        table = sampled(structure.spec, table, sample, rng)
    return tabulated(table) if tabulate else table


def _group_column(spec: Spec, families: Families) -> dict[str, Any]:
    if spec.groups == (ONLY_GROUP,):
        return {}
    return {_group_name(spec): np.array(spec.groups, dtype=object)[families.group]}


def _group_name(spec: Spec) -> str:
    taken = set(map(label_key, (*spec.observed, *spec.covariates)))
    return next((name for name in GROUP_COLUMNS if name not in taken), "_group")


def _cells(spec: Spec, families: Families, name: str, row: Floats) -> Any:
    if name in spec.ordinal:
        return pd.Series(row).astype("Int64") if np.isnan(row).any() else row.astype(int)
    if name in families.levels:
        return np.array([*families.levels[name], None], dtype=object)[np.nan_to_num(row, nan=-1).astype(int)]
    return row


def _namings(spec: Spec, families: Families) -> Iterator[dict[str, list[str]]]:
    """Ways to name each variable's columns, the plainest first."""
    for style in ("{name}",) * (len(spec.members) == 1) + _STYLES:
        yield {
            name: [name]
            if name in spec.covariates and spec.covariates[name].per_family
            else [
                (_STYLES[1] if style == _STYLES[0] and name[-1].isdigit() else style).format(
                    name=name, number=at + 1, member=member
                )
                for at, member in enumerate(spec.members)
            ]
            for name in families.values
        }
    raise DataError(f"The variables of {spec.name} have names too alike to tell their columns apart. Rename one.")


def _reads_back(structure: Structure, names: Mapping[str, list[str]]) -> bool:
    header = [_group_name(structure.spec), *(label for each in names.values() for label in each)]
    try:
        table = open_table(pd.DataFrame([range(len(header))], columns=header), DataOptions())
        binding = bind_columns(Names(table), requirements_of([structure]), DataOptions(group_column=header[0]))
    except DataError:
        return False
    return {name: [header[at] for at in found] for name, found in binding.variables.items()} == names
