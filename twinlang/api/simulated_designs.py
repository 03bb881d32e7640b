"""A simulated table as a survey, a questionnaire on zygosity or a published table would give it."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from twinlang.data.definitions import with_definitions
from twinlang.data.families import label_key
from twinlang.data.options import DataOptions
from twinlang.data.sources import open_table
from twinlang.errors import TwinlangError
from twinlang.language.spec import Spec
from twinlang.simulation.settings import is_number


def _with_columns(table: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    for name in (name for name in columns if label_key(name) in map(label_key, table.columns)):
        raise TwinlangError(f"The simulated table needs a column {name}, and a variable has that name. Rename it.")
    return table.assign(**columns)


def sampled(spec: Spec, table: pd.DataFrame, chance: str, rng: np.random.Generator) -> pd.DataFrame:
    """Keeps each family with the `chance` that an expression in the columns gives, and adds its `weight`."""
    options = DataOptions(define=(f"chance_of_sampling = {chance}",))
    defined = with_definitions(open_table(table, options), options, spec.members)
    last = len(table.columns)
    chances = defined.read([last]).cells[last].column(None).numbers
    if len(defined.names) > last + 1 or not ((chances > 0) & (chances <= 1)).all():
        raise TwinlangError(
            "--sample must give each family one chance, above 0 and at most 1, as in '1 if P1 > 1 else 0.25'."
        )
    return _with_columns(table, {"weight": 1 / chances})[rng.random(len(table)) < chances].reset_index(drop=True)


def with_uncertain_groups(spec: Spec, table: pd.DataFrame, accuracy: float, rng: np.random.Generator) -> pd.DataFrame:
    """The first column, of groups, gives way to `pMZ` and the like: the posterior chances from a normal test score.

    Between two groups that are equally common, the likelier is the true one with probability `accuracy`.
    """
    if not (is_number(accuracy) and 0.5 < accuracy < 1):
        raise TwinlangError(f"--group-accuracy must lie between 0.5 and 1, not {accuracy!r}.")
    if len(spec.groups) < 2 or spec.ascertainment:
        raise TwinlangError("--group-accuracy needs a model with several groups, and no `selected` line.")
    is_in = table.iloc[:, 0].to_numpy() == np.array(spec.groups)[:, None]
    distance = np.sqrt(2) * NormalDist().inv_cdf(accuracy)
    odds = is_in.mean(1, keepdims=True) * np.exp(distance * (distance * is_in + rng.standard_normal(is_in.shape)))
    chances = {f"p{group}": own / odds.sum(0) for group, own in zip(spec.groups[:-1], odds, strict=False)}
    return _with_columns(table.iloc[:, 1:], chances)


def tabulated(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each distinct family, with its frequency `n`."""
    counts = table.value_counts(dropna=False, sort=False)
    return _with_columns(counts.index.to_frame(index=False), {"n": counts.to_numpy()})
