"""The sex limitation models, against five-group scripts in OpenMx on the same data."""

import numpy as np
import pandas as pd
import pytest

import twinlang

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

OPENMX = {
    "ace_sex_scalar": (10255.2961, 7),
    "ace_sex_quantitative": (10240.8874, 9),
    "ace_sex_qualitative": (10238.0332, 10),
    "ade_sex_scalar": (10260.7511, 7),
    "ade_sex_quantitative": (10260.6923, 9),
    "ade_sex_qualitative": (10257.6864, 10),
}
"""-2LL and the number of parameters."""


def five_groups():
    """MZ women, MZ men, DZ women, DZ men and opposite-sex pairs, 400 of each."""
    rng, group = np.random.default_rng(1), np.repeat(range(5), 400)
    male = np.array([[0, 1, 0, 1, 0], [0, 1, 0, 1, 1]])[:, group]
    related, age = np.array([1, 1, 0.5, 0.5, 0.3])[group], rng.normal(size=len(group))
    genes = np.sqrt(related) * rng.normal(size=len(group)) + np.sqrt(1 - related) * rng.normal(size=male.shape)
    trait = 21 + 0.2 * age + 0.4 * male + (0.8 - 0.2 * male) * genes + (0.3 + 0.2 * male) * rng.normal(size=len(group))
    trait += 0.5 * rng.normal(size=male.shape)
    sex = np.where(male, "male", "female")
    columns = {"P1": trait[0], "P2": trait[1], "sex1": sex[0], "sex2": sex[1], "age": age}
    return pd.DataFrame({"zyg": np.where(group < 2, "MZ", "DZ"), **columns})


@pytest.mark.parametrize("name", OPENMX)
def test_the_optimum_is_the_same(name):
    fit = twinlang.load(name).fit(five_groups(), adjust="age,sex")
    assert (fit.minus2ll, fit.n_parameters) == pytest.approx(OPENMX[name], abs=1e-3)  # OpenMx's own tolerance
