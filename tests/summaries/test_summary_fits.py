"""Fits to summaries, against raw data with the same moments and against closed forms."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize, minimize_scalar

import twinlang

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

SIZES = {"MZ": 120, "DZ": 200}
CHOL = """use twins
observed X, Y
latent A1, A2 ~ additive
latent E1, E2 ~ unique
param mx, my, a11, a21, a22, e11, e21, e22
X = mx + a11*A1 + e11*E1
Y = my + a21*A1 + a22*A2 + e21*E1 + e22*E2
"""
CHOL_VALUES = {"mx": 30, "my": -2, "a11": 8, "a21": 0.4, "a22": 0.5, "e11": 5, "e21": 0.2, "e22": 0.6}
INTERACTION = twinlang.load("ace").extend("param s in [-0.9, 0.9]\nP = mu + s*cotwin(P) + a*A + c*C + e*E")
SKEWED = Path(__file__).parents[2] / "examples" / "skewed.csv"


def summary_of(raw, kinds=("n", "mean", "cov")):
    """Made by pandas, and not by `describe`."""
    rows = []
    for group, own in raw.groupby("zyg", sort=False):
        values = own.drop(columns="zyg")
        made = {"n": values.count(), "mean": values.mean(), "sd": values.std()}
        made |= {"cov": values.cov(), "corr": values.corr()}
        for kind in kinds:
            named = made[kind].iterrows() if kind in ("cov", "corr") else [(None, made[kind])]
            rows += [{"zyg": group, "type": kind, "name": name, **row} for name, row in named]
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def bivariate():
    return twinlang.parse(CHOL).simulate(CHOL_VALUES, SIZES, seed=1)[["zyg", "X1", "X2", "Y1", "Y2"]]


@pytest.mark.parametrize("kinds", [("n", "mean", "cov"), ("corr", "sd", "mean", "n")])
def test_a_summary_gives_the_fit_of_its_raw_data(bivariate, kinds):
    model = twinlang.parse(CHOL)
    raw, summary = model.fit(bivariate, robust=False), model.fit(summary_of(bivariate, kinds))
    assert (summary.minus2ll, summary.chi2, summary.df) == pytest.approx((raw.minus2ll, raw.chi2, raw.df), abs=1e-5)
    for table in ("parameters", "shares", "correlations"):
        pd.testing.assert_frame_equal(getattr(summary, table), getattr(raw, table), rtol=1e-4, atol=1e-5)
    assert "Normality had to be assumed" in summary.warnings[0]


def test_absent_means_are_neither_estimated_nor_tested(bivariate):
    centred = bivariate.copy()
    centred.iloc[:, 1:] -= bivariate.groupby("zyg").transform("mean")
    raw = twinlang.parse(CHOL).fit(centred, robust=False)
    fit = twinlang.parse(CHOL).extend("param mx >= 3").fit(summary_of(bivariate, ("n", "cov")))
    assert (fit.minus2ll, fit.chi2, fit.df) == pytest.approx((raw.minus2ll, raw.chi2, 20 - 6), abs=1e-5)
    pd.testing.assert_frame_equal(fit.parameters, raw.parameters.drop(["mx", "my"]), rtol=1e-4)


def test_joined_samples_are_their_families_taken_as_one(bivariate):
    raw = bivariate.assign(zyg=bivariate.zyg + np.where(bivariate.X1 > 28, "f", "m"))
    model, groups = twinlang.parse(CHOL), {"MZ": "MZf,MZm", "DZ": "DZf,DZm"}
    assert model.fit(summary_of(raw), groups=groups).minus2ll == pytest.approx(model.fit(bivariate).minus2ll)


@pytest.mark.parametrize("model", ["ace", "ace_direct"])
def test_twin_correlations_give_falconers_estimates_and_their_errors(model):
    shares = twinlang.load(model).fit(correlations={"mz": 0.8, "DZ": 0.5}, families=SIZES).shares.loc["P"]
    mz, dz = (1 - 0.8**2) ** 2 / 120, (1 - 0.5**2) ** 2 / 200
    assert shares.estimate.tolist() == pytest.approx([0.6, 0.2, 0.2], abs=1e-6)
    assert shares.se.tolist() == pytest.approx(np.sqrt([4 * mz + 4 * dz, mz + 4 * dz, mz]), rel=1e-4)


def test_the_test_of_correlations_is_their_likelihood_ratio():
    def statistic(h2):
        pairs = ((120, 0.8, h2), (200, 0.55, h2 / 2))
        return sum(n * np.log((1 - r * rho) ** 2 / ((1 - r**2) * (1 - rho**2))) for n, r, rho in pairs)

    best = minimize_scalar(statistic, bounds=(0, 0.99), options={"xatol": 1e-9})
    both = twinlang.compare(["ace", "ae"], correlations={"MZ": 0.8, "DZ": 0.55}, families=SIZES, ci="profile")
    assert (both.fits[1].chi2, both.fits[1].df, both.fits[0].df) == pytest.approx((best.fun, 1, 0), abs=1e-6)
    assert both.tests.statistic[0] == pytest.approx(best.fun, abs=1e-6)
    assert both.tests.reference[0] == "boundary: 0.50 chi2(0) + 0.50 chi2(1)"
    assert statistic(both.fits[1].derived.lower["h2"]) - best.fun == pytest.approx(3.8415, abs=0.01)


def test_standardising_is_no_evidence_that_variances_are_equal():
    a2, s = 0.6, -0.2
    implied = {g: (r * (1 + s**2) + 2 * s) / (1 + s**2 + 2 * s * r) for g, r in (("MZ", a2), ("DZ", a2 / 2))}
    fit = INTERACTION.fit(correlations=implied, families=SIZES, fix="c = 0")
    assert fit.estimates["s"] == pytest.approx(s, abs=1e-5)
    with pytest.raises(twinlang.NotIdentifiedError, match="correlations alone"):
        INTERACTION.fit(correlations=implied, families=SIZES)


def test_a_correlation_matrix_is_fitted_with_free_scales(bivariate):
    table = summary_of(bivariate, ("n", "corr"))
    fit = twinlang.parse(CHOL).fit(table)

    def discrepancy(x):
        a, e = np.array([[x[0], 0], x[1:3]]), np.array([[1, 0], [x[3], 1]])
        total = 0
        for group, r, scales in (("MZ", 1, x[4:8]), ("DZ", 0.5, x[8:])):
            sample = table[(table.zyg == group) & (table.type == "corr")].iloc[:, 3:].to_numpy(float)
            expected = np.kron(a @ a.T, [[1, r], [r, 1]]) + np.kron(e @ e.T, np.eye(2))
            ratio = np.linalg.solve(expected * np.exp(scales[:, None] + scales), sample)
            total += SIZES[group] * (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 4)
        return total

    best = minimize(discrepancy, [1, 0.5, 1, 0.2, *[-0.4] * 8])
    assert (fit.chi2, fit.df) == pytest.approx((best.fun, 12 - 4), abs=1e-4)
    objective, theta, basis = fit.method.objective, fit.estimated.theta + 0.05, np.eye(6)
    slopes = [objective.evaluate(theta + step, basis).gradient for step in 1e-6 * np.concatenate([basis, -basis])]
    differenced = (np.array(slopes[:6]) - slopes[6:]) / 2e-6
    assert objective.evaluate(theta, basis, "observed").curvature == pytest.approx(differenced, rel=1e-5, abs=1e-4)


def test_groups_with_their_own_paths_are_each_standardised():
    model = twinlang.load("ae").extend("param a, e by group")
    fit = model.fit(correlations={"MZ": 0.7, "DZ": 0.4}, families=SIZES)
    assert [fit.estimates["a_MZ"] ** 2, fit.estimates["a_DZ"] ** 2] == pytest.approx([0.7, 0.8])
    # Correlations cannot test one path's equality while the other is free to change the variance.
    fixes = ([], ["a_DZ = a_MZ"], ["a_DZ = a_MZ", "e_DZ = e_MZ"])
    assert [model.fit(correlations={"MZ": 0.7, "DZ": 0.4}, families=SIZES, fix=each).df for each in fixes] == [0, 0, 1]


@pytest.mark.parametrize("estimator", ["adf", "dwls", "uls"])
def test_published_third_moments_give_the_fit_of_the_raw_data(estimator, tmp_path):
    raw = pd.read_csv(SKEWED)[::4]
    raw = raw.assign(P1=50 + 9 * raw.P1, P2=50 + 9 * raw.P2, Q1=raw.P1**2, Q2=raw.P2**2)
    twinlang.describe(raw, "Q,P").summary(moments=3).to_csv(tmp_path / "summary.csv", index=False)
    for model in ("acde_skew_ce", "ace"):
        fits = [
            twinlang.load(model).fit(each, estimator=estimator, ci="wald") for each in (raw, tmp_path / "summary.csv")
        ]
        assert fits[1].chi2 == pytest.approx(fits[0].chi2, rel=1e-5)
        pd.testing.assert_frame_equal(fits[1].shares, fits[0].shares, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("kinds", [("n", "mean", "cov"), ("n", "corr")])
def test_every_output_works_on_a_summary(bivariate, kinds):
    fit = twinlang.load("ace").fit(summary_of(bivariate, kinds), bind={"P": "X"})
    assert "Normality had to be assumed" in fit.page()
    assert len(fit.tables()["moments"]) == fit.df + fit.n_parameters
    assert pickle.loads(pickle.dumps(fit)).minus2ll == pytest.approx(fit.minus2ll)


def test_a_group_may_lack_members():
    model = twinlang.load("ace_sibling")
    raw = model.simulate({"mu": 5, "a": 0.7, "c": 0.5, "e": 0.5}, SIZES, seed=3)
    raw = raw.filter(regex="zyg|P")
    raw.loc[raw.zyg == "MZ", raw.columns[-1]] = np.nan
    whole, fit = model.fit(raw, robust=False), model.fit(summary_of(raw))
    assert (fit.minus2ll, fit.chi2, fit.df) == pytest.approx((whole.minus2ll, whole.chi2, 5 + 9 - 4), abs=1e-5)
    assert model.fit(summary_of(raw, ("n", "corr"))).df == 1 + 3 - 2


def test_a_submodel_may_have_nothing_left_to_estimate():
    found = twinlang.compare(["ace"], submodels=True, correlations={"MZ": 0.8, "DZ": 0.5}, families=SIZES)
    independence = -120 * np.log(1 - 0.8**2) - 200 * np.log(1 - 0.5**2)
    assert found.table[found.table.n_parameters == 0].chi2.tolist() == pytest.approx([independence])
    assert set(found.tests[found.tests.df == 1].reference) == {"boundary: 0.50 chi2(0) + 0.50 chi2(1)"}


def test_a_model_at_equilibrium_is_fitted_to_correlations():
    model, values = twinlang.load("adoption"), {"mu": 0, "a": 0.6, "e": 0.6, "m": 0.15, "r": 0.3}
    raw = model.simulate(values, 4000, seed=1)
    fit = model.fit(summary_of(raw[["zyg", *raw.filter(regex="^P")]], ("n", "corr")), ci="wald").parameters
    assert (abs(fit.estimate[["m", "r"]] - [0.15, 0.3]) < 3 * fit.se[["m", "r"]]).all()
