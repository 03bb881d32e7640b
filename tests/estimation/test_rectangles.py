import mpmath
import numpy as np
import pytest
from scipy import special

from twinlang.estimators.rectangles import rectangle


def one_factor(lower, upper, loadings):
    """With one common factor the probability is a single integral, here of positive terms only."""
    z = np.linspace(-12, 12, 20001)[:, None]
    spread = np.sqrt(1 - loadings**2)
    low, high = (lower - loadings * z) / spread, (upper - loadings * z) / spread
    inside = np.where(low > 0, special.ndtr(-low) - special.ndtr(-high), special.ndtr(high) - special.ndtr(low))
    return (inside.prod(1) * np.exp(-(z[:, 0] ** 2) / 2)).sum() * (z[1, 0] - z[0, 0]) / np.sqrt(2 * np.pi)


def computed(lower, upper, loadings):
    correlation = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    return rectangle(lower[:, None], upper[:, None], correlation[..., None])[0][0]


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_random_rectangles(size):
    random = np.random.default_rng(size)
    cuts = np.array([-np.inf, -2.3, -1, 0, 0.4, 1.5, 2.3, np.inf])
    for _ in range(40):
        loadings, codes = random.uniform(-0.97, 0.97, size), random.integers(7, size=size)
        lower, upper = cuts[codes], cuts[codes + 1]
        assert computed(lower, upper, loadings) == pytest.approx(one_factor(lower, upper, loadings), rel=2e-5, abs=0)


@pytest.mark.parametrize("affected", ["11", "10", "110", "100", "1111", "1100", "1000"])
def test_a_rare_condition_with_a_high_correlation(affected):
    has, cut = np.array(list(affected)) == "1", special.ndtri(0.99)
    lower, upper, loadings = np.where(has, cut, -np.inf), np.where(has, np.inf, cut), np.full(len(has), 0.95**0.5)
    assert computed(lower, upper, loadings) == pytest.approx(one_factor(lower, upper, loadings), rel=1e-6, abs=0)


def test_opposite_extremes_far_below_rounding_error():
    r = 0.95
    wanted = mpmath.quad(
        lambda x: mpmath.npdf(x) * mpmath.ncdf((-2 - r * x) / (1 - r * r) ** 0.5) * 1e38, [2, 2.1, 2.3, 4]
    )
    found = computed(np.array([2, -np.inf]), np.array([np.inf, -2]), np.full(2, r**0.5))
    assert found * 1e38 == pytest.approx(float(wanted), rel=1e-8)
