"""The numbers of a description, against closed forms, SciPy and simulation."""

import numpy as np
import pandas as pd
import pytest
from data.samples import cut, twins
from scipy import optimize, stats

import twinlang
from twinlang.description.correlations import pearson, polychoric


def from_table(table):
    cells = np.indices(np.shape(table)).reshape(2, -1)
    return np.repeat(cells, np.ravel(table), axis=1).astype(float)


def as_frame(**tables):
    parts = (pd.DataFrame(from_table(table).T, columns=["P1", "P2"]).assign(zyg=name) for name, table in tables.items())
    return pd.concat(parts, ignore_index=True)


def table_deviance(table, r, first, second):
    edges = np.stack(np.meshgrid([-9, *first, 9], [-9, *second, 9], indexing="ij"), axis=-1)
    below = stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf(edges)
    return -2 * (table * np.log(np.maximum(np.diff(np.diff(below, axis=0)), 1e-300))).sum()


def normal_deviance(pairs, mean, covariance):
    return -2 * stats.multivariate_normal(mean, covariance).logpdf(pairs).sum()


def test_moments_and_twin_correlation_match_scipy():
    frame = twins(200)
    found, mz = twinlang.describe(frame), frame[frame.zyg == "MZ"]
    both, second = mz.dropna(), mz.P2.dropna()
    expected = stats.pearsonr(both.P1, both.P2)
    row = found.twin_correlations.loc["P", "MZ"]
    assert [row.estimate, row.lower, row.upper] == pytest.approx([expected.statistic, *expected.confidence_interval()])
    moments = [len(second), second.mean(), second.std(), stats.skew(second), stats.kurtosis(second)]
    assert list(found.distributions.loc["P", "MZ", 2])[:5] == pytest.approx(moments)
    assert list(found.counts.loc["P", "MZ"])[:2] == [len(both), (mz[["P1", "P2"]].count(axis=1) == 1).sum()]


def test_tests_across_twins_have_closed_forms():
    frame, saturated, means, variances = twins(200, gaps=False), 0, 0, 0
    for _, group in frame.groupby("zyg"):
        pairs = group[["P1", "P2"]].to_numpy()
        saturated += normal_deviance(pairs, pairs.mean(0), np.cov(pairs.T, ddof=0))
        means += len(pairs) * np.log1p(stats.ttest_rel(*pairs.T).statistic ** 2 / (len(pairs) - 1))
        variances += normal_deviance(pairs, [pairs.mean()] * 2, np.cov(np.vstack([pairs, pairs[:, ::-1]]).T, ddof=0))
    tests = twinlang.describe(frame).tests.loc["P"]
    assert list(tests.minus2ll[:3]) == pytest.approx([saturated, saturated + means, variances], abs=1e-5)
    assert list(tests.df[1:]) == [2, 2, 1, 1, 6]
    assert tests.p.iloc[1] == pytest.approx(stats.chi2.sf(means, 2), abs=1e-6)


def test_the_last_model_is_ace_with_free_variances():
    frame = twins(300)
    fitted = twinlang.load("ace_direct").fit(frame, robust=False)
    last = twinlang.describe(frame).tests.loc["P", "all of these"]
    assert [last.minus2ll, last.statistic] == pytest.approx([fitted.minus2ll, fitted.chi2], abs=1e-4)


def test_units_origin_and_row_order_change_no_test():
    frame = twins(200)
    moved = frame.assign(P1=1e6 + frame.P1 / 100, P2=1e6 + frame.P2 / 100).sample(frac=1, random_state=0)
    first, second = (twinlang.describe(each).tests.statistic[1:] for each in (frame, moved))
    assert list(first) == pytest.approx(list(second), abs=1e-4)


def test_tetrachoric_of_a_median_split_is_a_sine():
    assert polychoric([from_table([[70, 30], [30, 70]])]).estimate == pytest.approx(np.sin(np.pi * 0.2), abs=1e-4)


@pytest.mark.parametrize("table", [[[40, 12, 3], [10, 30, 9], [2, 14, 25]], [[960, 14], [16, 10]], [[200, 9], [7, 0]]])
def test_polychoric_limits_are_where_the_profile_has_risen(table):
    table = np.array(table)
    found, start = polychoric([from_table(table)]), stats.norm.ppf(table.sum(0).cumsum()[:-1] / table.sum())

    def profile(r):
        def deviance(thresholds):
            return table_deviance(table, np.clip(r, -0.999, 0.999), *np.split(thresholds, 2))

        return optimize.minimize(deviance, np.tile(start, 2), method="Nelder-Mead", tol=1e-4).fun

    limits = [found.lower, found.upper] if table.all() else [found.upper]
    assert [profile(r) - profile(found.estimate) for r in limits] == pytest.approx([3.841] * len(limits), abs=0.01)
    assert table.all() or found.estimate == found.lower == -1


def test_threshold_tests_and_concordances_of_a_binary_trait():
    tables = {"MZ": [[300, 40], [20, 45]], "DZ": [[280, 50], [55, 20]]}
    found = twinlang.describe(as_frame(**tables))
    symmetry = sum(stats.power_divergence([t[0][1], t[1][0]], lambda_=0).statistic for t in tables.values())
    saturated = sum(2 * np.sum(t) * stats.entropy(np.ravel(t)) for t in tables.values())
    assert list(found.tests.minus2ll[:2]) == pytest.approx([saturated, saturated + symmetry], abs=1e-4)
    assert list(found.prevalences.loc["P", "MZ", "1"]) == pytest.approx([150, 150 / 810, 65 / 405, 85 / 405])
    pairwise = np.array([45 / 105, *stats.binomtest(45, 105).proportion_ci(method="wilson")])
    assert list(found.concordances.loc["P", "MZ", "1"])[3:] == pytest.approx(2 * pairwise / (1 + pairwise))


def test_a_category_that_one_group_lacks_is_joined_for_the_tests():
    mz = [[40, 12, 3], [10, 30, 9], [2, 14, 25]]
    sparse = twinlang.describe(as_frame(MZ=mz, DZ=[[30, 20, 0], [18, 35, 0], [0, 0, 0]]))
    joined = twinlang.describe(as_frame(MZ=[[40, 15], [12, 78]], DZ=[[30, 20], [18, 35]]))
    pd.testing.assert_frame_equal(sparse.tests, joined.tests)
    assert "3 categories into 2" in sparse.notes[0]


def two_traits(rng, shape):
    """X1, X2, Y1, Y2, with a within-person correlation of .5 and a cross-twin one of .4."""
    covariance = np.kron([[1, 0.5], [0.5, 1]], [[1, 0.8], [0.8, 1]])
    return np.moveaxis(rng.multivariate_normal(np.zeros(4), covariance, shape), -1, -2)


@pytest.mark.parametrize(("method", "replicates"), [(pearson, 1500), (polychoric, 150)])
def test_cross_trait_intervals_allow_for_the_family(method, replicates):
    samples = two_traits(np.random.default_rng(1), (replicates, 300))
    samples = samples if method is pearson else 1.0 * (samples > 0.3)
    found = np.array([method([sample[[0, 2]], sample[[1, 3]]])[1:] for sample in samples])
    assert found[:, 0].mean() == pytest.approx(0.5, abs=0.015)
    assert (found[:, 2] - found[:, 1]).mean() / 3.92 == pytest.approx(found[:, 0].std(), rel=2 / replicates**0.5)


@pytest.mark.parametrize("thresholds", [(), (-0.5, 0.8)])
def test_cross_trait_correlations_recover_the_truth(thresholds):
    frame = pd.DataFrame(two_traits(np.random.default_rng(2), 20_000).T, columns=["P1", "P2", "Y1", "Y2"])
    frame = (cut(frame, *thresholds) if thresholds else frame).assign(zyg="MZ")
    assert list(twinlang.describe(frame).cross_trait.estimate) == pytest.approx([0.5, 0.4], abs=0.02)
