import numpy as np
import pytest
from cases import fit, model, sample

from twinlang.algebra.compiled import Compiled


def symmetries(text):
    compiled = Compiled.of(model(text).structure, likelihood=True)
    return [{compiled.names[index] for index in flips} for flips in compiled.sign_symmetries]


def test_each_path_of_ace_flips_alone():
    assert symmetries("use ace") == [{"a"}, {"c"}, {"e"}]


def test_a_factor_flips_with_all_its_paths_and_slopes():
    assert {"a_m", "a_c", "alpha_c"} in symmetries("use chol_gxm")
    assert {"a_p", "alpha_p", "r_a"} in symmetries("use corr_gxm")


def test_one_sex_flips_with_the_correlation_between_the_sexes():
    values = {"mu_f": 0, "mu_m": 1, "a_f": 0.8, "a_m": 0.6, "e_f": 0.5, "e_m": 0.7, "rg": 0.3}
    problem = fit("use sex_limitation", sample("use sex_limitation", values)).estimated.problem
    mirrored = np.array(list((values | {"a_m": -0.6, "rg": -0.3}).values()))
    assert problem.signs.usual(mirrored).tolist() == list(values.values())


def test_a_bounded_path_does_not_flip():
    assert symmetries("use ace\nparam a >= 0") == [{"c"}, {"e"}]


@pytest.mark.parametrize(
    ("text", "alike"),
    [
        ("use ace_sibling", (0, 0, 2)),
        ("use sex_limitation", (0, 0)),
        ("use sibling_interaction", (0, 0)),
        ("use ace\nparam b\nP = {twin1: mu, twin2: b} + a*A + c*C + e*E", (0, 1)),
    ],
)
def test_members_that_can_trade_places(text, alike):
    assert model(text).structure.alike == alike


@pytest.mark.parametrize("name", ["chol_nonlin", "corr_nonlin"])
def test_observed_values_stand_in_for_scores(name):
    groups = Compiled.of(model(f"use {name}").structure, likelihood=True).likelihood.groups
    assert [len(group.nodes) for group in groups] == [2, 3]
