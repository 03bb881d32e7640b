"""Likelihoods with two optima that fit about equally, against a search over a grid.

With no factor but E the model is a regression, whose −2LL is n log(RSS) plus a constant.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2

import twinlang

# z fixes the size of b, and x says little about its sign. g is known far better where b is positive.
MODEL = """
use twins
observed P
covariate x, z, w
latent E ~ unique
param mu, b, g, e
P = mu + b^2*z + b*x + g*(1 + 1.6*b)*w + e*E
"""
PAIRS = 200
GRID = np.linspace(-0.6, 1, 3201)


def people(sign):
    """Noise and covariates are made orthogonal, so that the best b is 0.5 times `sign`, and the best g is 0."""
    drawn = np.random.default_rng(0).normal(size=(2 * PAIRS, 4))
    x, z, w, noise = np.linalg.qr(drawn - drawn.mean(0))[0].T * np.sqrt(2 * PAIRS)
    return {"x": 0.05 * x, "z": 4 * z, "w": w, "P": z + sign * 0.025 * x + noise}


def rise(data, b, g):
    residuals = data["P"] - np.outer(b**2, data["z"]) - np.outer(b, data["x"]) - np.outer(g * (1 + 1.6 * b), data["w"])
    return 2 * PAIRS * np.log((residuals**2).mean(1))


def fitted(data):
    columns = {f"{name}{twin + 1}": values[twin::2] for name, values in data.items() for twin in (0, 1)}
    frame = pd.DataFrame(columns).assign(zyg=np.resize(["MZ", "DZ"], PAIRS))
    with pytest.warns(twinlang.TwinlangWarning, match="optimum"):
        return twinlang.parse(MODEL).fit(frame, robust=False).parameters


@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_span_both_optima(sign):
    data, critical = people(sign), chi2.ppf(0.95, 1)
    table = fitted(data)
    assert table.estimate["b"] == pytest.approx(sign * 0.5, abs=1e-4)
    accepted = GRID[rise(data, GRID, 0.0) < critical]
    limit = brentq(lambda g: rise(data, GRID, g).min() - critical, 0, 5)
    # The grid's step is 0.0005.
    assert list(table.loc["b", ["lower", "upper"]]) == pytest.approx([accepted.min(), accepted.max()], abs=1e-3)
    assert list(table.loc["g", ["lower", "upper"]]) == pytest.approx([-limit, limit], rel=2e-3)


def test_a_correlation_has_either_sign_where_its_path_may_cross_zero():
    """Given age, the genetic correlation is r times the sign of Y's path, whatever the path's size."""
    model = twinlang.parse(
        "use twins\nobserved X, Y\ncovariate age per family\nlatent Ax, Ay ~ additive\nlatent Ex, Ey ~ unique\n"
        "param mx, my, ax, ay, slope, ex, ey\nparam r in [-1, 1]\ncorr(Ax, Ay) = r\n"
        "X = mx + ax*Ax + ex*Ex\nY = my + (ay + slope*age)*Ay + ey*Ey"
    )
    values = {"mx": 0, "my": 0, "ax": 0.8, "ay": 0.9, "slope": -0.42, "ex": 0.6, "ey": 0.6, "r": 0.7}
    data = model.simulate(values, {"MZ": 300, "DZ": 300}, 1, covariates={"age": "choice(0, 1, 2)"})
    fit, at_zero = (each.fit(data, robust=False) for each in (model, model.extend("fix ay = -2*slope")))
    assert at_zero.minus2ll - fit.minus2ll < 2 and fit.parameters.lower["r"] > 0.3
    oldest = fit.correlations_by.query("kind == 'additive' and value == 2")
    assert oldest.lower.item() < -0.3 and oldest.upper.item() > 0.3


def test_a_share_of_a_covariance_that_may_be_zero_has_no_finite_interval():
    """The genetic and the unique covariance are both clear, and all but cancel."""
    values = {"mu_m": 0, "mu_p": 0, "a_m": 0.7, "e_m": 0.7, "a_c": 0.4, "e_c": -0.37, "a_u": 0.6, "e_u": 0.6}
    model = twinlang.load("chol").extend("fix c_m, c_c, c_u = 0\nderive share = cov(M, P, additive)/cov(M, P)")
    fit = model.extend("derive total = cov(M, P)").fit(model.simulate(values, {"MZ": 300, "DZ": 300}, 0))
    assert fit.derived.lower["total"] < 0 < fit.derived.upper["total"]
    assert fit.derived.loc["share", ["lower", "upper"]].tolist() == [-np.inf, np.inf]
