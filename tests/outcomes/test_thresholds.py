"""Thresholds as parameters."""

import numpy as np
import pytest
from cases import LIABILITY, fit, model, sample
from scipy.special import ndtri

import twinlang

ORDINAL = "use ace\nordinal P\n"
BY_SEX = ORDINAL + 'covariate sex in "female", "male"\nthresholds P by sex\n'
THREE = LIABILITY | {"P_t1": 0.2, "P_t2": 1.0}


@pytest.fixture(scope="module")
def frame():
    return sample(ORDINAL, THREE, 500)


def test_written_thresholds_only_change_the_scale(frame):
    usual, written = (fit(text, frame, ci="wald") for text in (ORDINAL, ORDINAL + "thresholds P = 10, 30"))
    first, second = usual.estimates["P_t1"], usual.estimates["P_t2"]
    unit = 20 / (second - first)
    assert written.minus2ll == pytest.approx(usual.minus2ll, abs=1e-5)
    assert written.estimates["e"] == pytest.approx(unit * usual.estimates["e"], rel=1e-3)
    assert written.estimates["mu"] == pytest.approx(10 - unit * first, rel=1e-3)


def test_a_threshold_in_a_covariate_is_a_slope_in_the_mean():
    slope = ORDINAL + "adjust P for age"
    frame = sample(slope, THREE | {"P_age": 0.3}, covariates={"age": "choice(-1, 0, 2)"})
    moving = ORDINAL + "covariate age\nparam b, t\nthresholds P = -b*age, t - b*age\nfix var(P) = 1"
    assert fit(moving, frame).estimates["b"] == pytest.approx(fit(slope, frame).estimates["P_age"], abs=1e-4)


def test_with_no_resemblance_each_sex_gets_its_own_quantiles():
    values = LIABILITY | {"P_t1_female": -0.3, "P_t2_female": 0.5, "P_t1_male": 0.4, "P_t2_male": 1.2}
    frame = sample(BY_SEX, values)
    found = fit(BY_SEX + "fix a, c = 0\nderive gap = P_t1_male - P_t1_female", frame, ci="wald")
    traits, sexes = frame[["P1", "P2"]].to_numpy(), frame[["sex1", "sex2"]].to_numpy()
    wanted = {f"P_t{k}_{sex}": ndtri((traits[sexes == sex] < k).mean()) for k in (1, 2) for sex in ("female", "male")}
    assert {name: found.estimates[name] for name in wanted} == pytest.approx(wanted, abs=1e-4)
    assert found.derived.estimate["gap"] == pytest.approx(wanted["P_t1_male"] - wanted["P_t1_female"], abs=1e-4)


def test_paths_and_thresholds_by_sex_give_each_sex_a_variance_of_one():
    assert model(BY_SEX + "param a, c, e by sex\nfix P_t2 = 2").check().identified


def test_a_model_with_every_parameter_fixed_is_evaluated(frame):
    found = fit(ORDINAL + "fix mu, a, c, P_t1 = 0\nfix e, P_t2 = 1", frame)
    chances = np.array([0.5, 0.3413447460685429, 0.1586552539314571])
    assert found.n_parameters == 0
    assert found.minus2ll == pytest.approx(-2 * np.log(chances[frame[["P1", "P2"]].to_numpy()]).sum())


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("fix P_t3 = 2", "only 3 categories"),
        ("thresholds P = 0", "needs 2 thresholds"),
        ("thresholds P = 1, 0", "must rise"),
        ("thresholds P by group", "never 1 for MZ"),
    ],
)
def test_thresholds_that_the_data_contradict(frame, lines, message):
    no_middle = frame[(frame.zyg == "DZ") | ((frame.P1 != 1) & (frame.P2 != 1))]
    with pytest.raises(twinlang.TwinlangError, match=message):
        fit(ORDINAL + lines, no_middle)
