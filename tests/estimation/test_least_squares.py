import numpy as np
import pytest
from cases import SKEWED, fit, sample
from scipy import optimize

import twinlang

CE = "use acde_skew_ce"
POWERS = [(2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3)]


def weighted_moments(values, weights):
    x, y = (values - weights @ values).T
    return np.array([weights @ (x**i * y**j) for i, j in POWERS])


def test_adf_against_scipy_with_a_weight_matrix_from_numerical_influences():
    frame, parts = sample(CE, SKEWED, 700), []
    for group, additive, dominance in (("MZ", 1, 1), ("DZ", 0.5, 0.25)):
        values = frame[frame.zyg == group][["P1", "P2"]].to_numpy()
        even, step = np.full(len(values), 1 / len(values)), 1e-20j
        influence = np.array(
            [weighted_moments(values, even + step * (row - even)).imag / 1e-20 for row in np.eye(len(values))]
        )
        root = np.linalg.cholesky(np.linalg.inv(influence.T @ influence / len(values))).T * np.sqrt(len(values))
        parts.append((root, weighted_moments(values, even), additive, dominance))

    def residuals(theta):
        a, c, d, e, s = theta
        total, own, cross = a**2 + c**2 + d**2 + e**2, s * (c**3 + e**3), s * c**3
        return np.concatenate(
            [
                root @ ([total, r * a**2 + c**2 + q * d**2, total, own, cross, cross, own] - seen)
                for root, seen, r, q in parts
            ]
        )

    peer = optimize.least_squares(residuals, list(SKEWED.values()), bounds=(0, np.inf), xtol=1e-14, ftol=1e-14)
    found = fit(CE, frame, estimator="adf")
    assert (found.chi2, found.df) == pytest.approx((2 * peer.cost, 9), abs=1e-6)
    assert list(found.estimates.values()) == pytest.approx(peer.x, abs=1e-3)


@pytest.mark.parametrize("estimator", ["adf", "dwls", "uls"])
def test_the_statistic_and_standard_errors_are_calibrated_with_covariates(estimator):
    text = "use acde\nfix d = 0\ncovariate age\nparam b, s\nskew(E) = s\nmoments 2, 3\nP = b*age + a*A + c*C + e*E"
    values = {"a": 0.6, "c": 0.6, "e": 0.5, "b": 0.8, "s": 1.0}
    fits = [fit(text, sample(text, values, 1500, seed), estimator=estimator, ci="wald") for seed in range(120)]
    assert np.mean([each.chi2 for each in fits]) == pytest.approx(fits[0].df, rel=0.12)
    errors = np.array(
        [(each.parameters.estimate - [values[n] for n in each.parameters.index]) / each.parameters.se for each in fits]
    )
    assert errors.std(0) == pytest.approx(np.ones(5), abs=0.22)


def test_normal_data_give_no_confident_split():
    found = fit(CE, sample(CE, SKEWED | {"s": 0}, 3000))
    additive = found.shares.loc["P", "additive"]
    assert any(warning.startswith("Weak identification") for warning in found.warnings)
    assert additive.upper - additive.lower > 0.4


def test_clear_skewness_draws_no_warning():
    assert fit(CE, sample(CE, SKEWED, 8000)).warnings == []


def test_too_few_families_are_told_the_number_needed():
    with pytest.raises(twinlang.DataError, match="at least 10"):
        fit(CE, sample(CE, SKEWED, 7))


def test_incomplete_families_are_counted():
    frame = sample(CE, SKEWED, 300)
    found = fit(CE, frame.assign(P2=frame.P2.mask(frame.index < 25)))
    assert (found.n_families, list(found.data.left_out.values())) == (575, [25])


def test_a_covariate_in_a_path_is_refused():
    values = {"mu": 0, "b": 0, "a": 0.7, "c": 0.4, "e": 0.6, "alpha": 0, "kappa": 0, "epsilon": 0}
    with pytest.raises(twinlang.ModelError, match="only as terms of the mean"):
        fit("use gxe", sample("use gxe", values), estimator="adf")


def test_feedback_reports_the_stable_solution():
    values = {"b1": 0.3, "b2": 0.4, "u": 1, "v": 1, "s_u": 2, "s_v": 1.5}
    for seed in range(5):
        found = fit("use reciprocal", sample("use reciprocal", values, 20_000, seed)).estimates
        assert (found["b1"], found["b2"]) == pytest.approx((0.3, 0.4), abs=0.06)
