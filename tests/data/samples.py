"""Small twin samples, and short ways to read and compare them."""

import numpy as np
import pandas as pd
import pytest

from twinlang.data.arrange import read_families
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.errors import DataError
from twinlang.language.spec import Covariate

AGE = Covariate("age", per_family=False, numeric=True, levels=())
SEX = Covariate("sex", per_family=False, numeric=False, levels=("male",))
WITH_SIBLING = {"members": ("twin1", "twin2", "sib"), "alike": (0, 0, 1)}


def required(**changes):
    usual = {
        "members": ("twin1", "twin2"),
        "groups": ("MZ", "DZ"),
        "traits": ("P",),
        "ordinal": (),
        "covariates": (),
        "alike": (0, 0),
        "closeness": {"MZ": (1.0, 1.0), "DZ": (0.5, 1.0)},
    }
    return Requirements(**usual | changes)


ORDINAL = required(ordinal=("P",))


def read(data, model=None, **options):
    families = read_families(data, model or required(), DataOptions(**options))
    assert families.account.rows_used == families.input_rows.sum()
    return families


def refusal(data, model=None, **options):
    with pytest.raises(DataError) as caught:
        read(data, model, **options)
    return str(caught.value)


def twins(size=60, seed=0, gaps=True):
    """MZ pairs correlate .7 and DZ pairs .35, around 25 with an SD of 3."""
    rng = np.random.default_rng(seed)
    r = np.where(np.arange(size) % 2, 0.35, 0.7)
    scores = (25 + 3 * (np.sqrt(r) * rng.normal(size=size) + np.sqrt(1 - r) * rng.normal(size=(2, size)))).round(2)
    if gaps:
        scores[1, 3::11] = scores[0, 4::22] = np.nan
    return pd.DataFrame(
        {"fam": np.arange(size) + 1, "zyg": np.where(r > 0.5, "MZ", "DZ"), "P1": scores[0], "P2": scores[1]}
    )


def cut(frame, *thresholds):
    return frame.assign(**{name: np.digitize(frame[name], thresholds) + 0 * frame[name] for name in ("P1", "P2")})


def mirrored(frame):
    return frame.rename(columns={"P1": "P2", "P2": "P1", "age1": "age2", "age2": "age1"})


def lengthen(frame, stems=("P",)):
    return pd.wide_to_long(frame, list(stems), "fam", "num").reset_index()


def assert_holds(families, frame):
    np.testing.assert_array_equal(families.values["P"], frame[["P1", "P2"]].to_numpy().T)
    np.testing.assert_array_equal(families.group, frame["zyg"] == "DZ")


def unordered(families):
    """The families as a sorted list, each with its members sorted."""
    people = np.nan_to_num(np.stack(list(families.values.values())), nan=-1e9).T.tolist()
    return sorted((group, sorted(family)) for group, family in zip(families.group.tolist(), people, strict=True))
