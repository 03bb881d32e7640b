import numpy as np
from scipy import stats

from twinlang.data.normal_scores import normal_scores


def test_scores_pool_all_members_average_ties_and_skip_gaps():
    random = np.random.default_rng(1)
    values = random.poisson(3, (2, 50)).astype(float)
    values[random.random(values.shape) < 0.2] = np.nan
    ranks = stats.rankdata(values, nan_policy="omit").reshape(values.shape)
    expected = stats.norm.ppf((ranks - 0.375) / (np.isfinite(values).sum() + 0.25))
    np.testing.assert_allclose(normal_scores(values), expected, atol=1e-12)
    assert np.isnan(normal_scores(np.full(3, np.nan))).all()
