"""A few generated models, and proof that the checks can fail. `benchmarks/generated.py` runs thousands."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import twinlang
from generated import correctness, density, invariance, reading, signs, writing
from generated.trial import Trial

# Small models that between them hold most kinds of addition.
SEEDS = [30, 42, 80, 126, 139, 150, 151, 156, 161, 167, 176, 182]
SEEDS += [1, 19, 37, 52, 71]  # probands, a known threshold, uncertain zygosity, thresholds by level, limits, weights
SEEDS += [1509]  # a fix beside paths by level
SEEDS += [337, 443, 1535]  # a variance fixed near zero, with and without censoring
SEEDS += [1484, 1350]  # a selected trait, and a censored one, far from the origin
SEEDS += [34, 1608, 2558]  # a path that is all but zero, with and without a bound there
SEEDS += [1946, 2568, 2675]  # a rival sign that is hidden by a bound, a free relatedness or a fixed path
SEEDS += [1785]  # a best fit in which the men's unique path crosses zero


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_model(seed):
    assert [finding for finding in Trial(seed).findings() if finding.is_failure] == []


def test_every_mixture_of_the_women_s_and_the_men_s_optima_is_found():
    """The two sexes' paths are all but separate here, so the losses of their rival optima add up."""
    trial = Trial(680)
    presentation = trial.presentation([])
    model = twinlang.parse(writing.model_text(trial.model, presentation))
    with pytest.warns(twinlang.TwinlangWarning, match="rival"):
        rivals = model.fit(writing.table(trial.model, trial.sample, presentation), ci="wald").rivals
    women, other_women, women_and_men, other_women_and_men = rivals[:4]
    assert other_women_and_men - other_women == pytest.approx(women_and_men - women, abs=0.1)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_rectangle_agrees_with_scipy(size):
    covariance = 0.6 + 0.4 * np.eye(size)
    lower = np.array([-np.inf, -0.5, 0.3, -1.0])[:size]
    upper = np.array([0.4, 1.0, np.inf, 0.2])[:size]
    expected = multivariate_normal(cov=covariance, seed=0).cdf(upper, lower_limit=lower)
    # SciPy's quasi-Monte Carlo rule aims at an error of 1e-5.
    assert density.rectangle(lower, upper, np.linalg.cholesky(covariance)) == pytest.approx(expected, abs=3e-5)


def test_planted_faults_are_found():
    trial = Trial(143)  # an ACE model of one trait
    result = reading.fit(trial.model, trial.sample, trial.presentation([]), "wald")

    def kinds(wrong):
        alone = correctness.failures(trial.model, trial.sample, trial.flips, wrong)
        return {kind for kind, _ in [*alone, *invariance.differences(trial.model, trial.flips, result, wrong)]}

    def with_share(**changed):
        shares = result.tables["shares"]
        shares = shares | {("X", "unique"): replace(shares["X", "unique"], **changed)}
        return replace(result, tables=result.tables | {"shares": shares})

    assert kinds(result) == set()
    assert correctness.WRONG_ESTIMATES in kinds(replace(result, values=signs.flipped(result.values, {"mu_X"})))
    assert "sign rule" in kinds(replace(result, values=signs.flipped(result.values, {"e_XX"})))
    assert kinds(with_share(estimate=0.99)) == {"wrong share", "shares: estimate changes"}
    assert kinds(with_share(upper=0.99)) == {"shares: limit changes"}
