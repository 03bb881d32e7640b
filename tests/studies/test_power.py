"""Power against closed forms, numerical integration and simulation."""

import json

import numpy as np
import pytest
from scipy import optimize, stats

import twinlang
from twinlang.cli.main import main
from twinlang.inference.nesting import Nesting
from twinlang.studies import noncentral

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

ACE = {"mu": 0, "a": 0.7, "c": 0.45, "e": 0.55}


def ae_misfit(variances):
    """Sums and differences of twins are independent, so the divergence is a sum over four variances."""
    true = 0.995 + np.array([0.6925, -0.6925, 0.4475, -0.4475])
    ratios = true / (variances.sum() + variances[0] * np.array([1, -1, 0.5, -0.5]))
    return np.repeat([300, 700], 2) @ (ratios - np.log(ratios) - 1)


def test_the_exact_noncentrality_and_the_boundary(capsys):
    expected = optimize.minimize(ae_misfit, [0.6, 0.3], method="Nelder-Mead", tol=1e-10).fun
    values = [f"{name}={value}" for name, value in ACE.items()]
    assert main(["power", "ace", "--null", "ae", "--set", *values, "--families", "MZ=300,DZ=700", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["noncentrality"] == pytest.approx(expected, rel=1e-6)
    assert found["power"] == pytest.approx(stats.norm.cdf(np.sqrt(expected) - stats.norm.isf(0.05)), abs=1e-6)
    needed = 1000 * (stats.norm.isf(0.05) + stats.norm.ppf(0.8)) ** 2 / expected
    assert found["needed"][1]["by_group"] == {"MZ": np.ceil(0.3 * needed), "DZ": np.ceil(0.7 * needed)}


@pytest.mark.parametrize("slope", [0.02, 1.5])
def test_weak_and_strong_covariate_effects_are_found_as_precisely(slope):
    model = twinlang.parse("members one\nobserved Y\ncovariate x\nlatent E\nparam m, b, e\nY = m + b*x + e*E")
    found = model.power(model.fix("b = 0"), {"m": 0, "b": slope, "e": 1}, 1000, covariates={"x": "normal(3, 1)"})
    assert found.noncentrality == pytest.approx(1000 * np.log(1 + slope**2), abs=4 * found.noncentrality_mcse)
    assert found.noncentrality_mcse < 0.03 * found.noncentrality


def test_an_ordinal_trait_against_its_cell_probabilities():
    model = twinlang.parse("observed P\nordinal P\nparam r in [-1, 1]\nrelatedness k = r\nlatent F ~ k\nP = F")
    found = model.power(model.fix("r = 0"), {"r": 0.3, "P_t1": 0}, 1000)
    cells = 0.25 + np.array([1, 1, -1, -1]) * np.arcsin(0.3) / (2 * np.pi)
    assert found.noncentrality == pytest.approx(2000 * cells @ np.log(4 * cells), rel=0.01)


def test_adf_against_the_variance_of_a_third_moment():
    model = twinlang.parse("members one\nobserved X\nlatent F\nparam f, s\nmoments 2, 3\nskew(F) = s\nX = f*F")
    found = model.power(model.fix("s = 0"), {"f": 1, "s": 0.2}, 1000)
    gamma = stats.gamma(100, loc=-10, scale=0.1)
    variance = gamma.expect(lambda x: (x**3 - 3 * x - 0.2) ** 2, lb=-9, ub=15)
    assert found.noncentrality == pytest.approx(1000 * 0.2**2 / variance, rel=0.03)


def test_simulation_agrees():
    found = twinlang.power("ace", "ae", ACE, 500, simulate=200, jobs=1)
    assert found.simulated["failed"] == 0
    assert found.simulated["power"] == pytest.approx(found.power, abs=3 * found.simulated["mcse"])


def test_a_true_null_and_models_that_are_not_nested():
    found = twinlang.power("ace", "ae", ACE | {"c": 0})
    assert found.power == pytest.approx(0.05) and found.to_dict()["needed"][0]["families"] is None
    with pytest.raises(twinlang.ModelError, match="not nested"):
        twinlang.power("ace", "ade", ACE)
    with pytest.raises(twinlang.ModelError, match="swap"):
        twinlang.power("ae", "ace", {"mu": 0, "a": 1, "e": 1})


@pytest.mark.parametrize("shift", [0, 2])
def test_two_bounds_against_projection_on_a_quadrant(shift):
    nesting = Nesting(2, (0.25, 0.5, 0.25))
    statistics = ((np.random.default_rng(0).standard_normal((400_000, 2)) + [shift, 0]).clip(0) ** 2).sum(1)
    rejected = (statistics > noncentral.critical_value(nesting, 0.05)).mean()
    assert noncentral.power_at(nesting, 0.05, shift**2) == pytest.approx(rejected, abs=0.003)
    assert noncentral.mean_statistic(nesting, shift**2) == pytest.approx(statistics.mean(), abs=0.02)
