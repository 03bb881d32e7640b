"""Means and paths that are nonlinear in their parameters, against the same models written linearly."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import twinlang

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

PAIRS = 300
AE = " + a*A + e*E"
TWO_SLOPES = "mu + b*x + k*z" + AE
PARABOLA = "mu + b*x + k*x^2" + AE
MODERATED = "mu + b*z + (a + k*x)*A + e*E"
WRITINGS = {
    "a ratio of slopes": ("mu + b*(x + k*z)" + AE, TWO_SLOPES),
    "a reciprocal": ("mu + x/b + k*z" + AE, TWO_SLOPES),
    "a root": ("b*(x - mu) + k*z" + AE, TWO_SLOPES),
    "relative effects": ("mu*(1 + b*x + k*z)" + AE, TWO_SLOPES),
    "a cube": ("mu + b^3*x + k*z" + AE, TWO_SLOPES),
    "a relative bend": ("mu + b*(x + k*x^2)" + AE, PARABOLA),
    "a vertex": ("mu + b*(x - k)^2" + AE, PARABOLA),
    "a crossover": ("mu + b*(x - k) + j*(x - k)*z" + AE, "mu + b*x + k*z + j*x*z" + AE),
    "a relative slope of a path": ("mu + b*z + a*(1 + k*x)*A + e*E", MODERATED),
    "a path's zero": ("mu + b*z + k*(x - a)*A + e*E", MODERATED),
}
UNITS = {"standard": (0, 1, 0, 1), "age and BMI": (50, 8, 25, 4), "years": (1970, 10, -300, 100)}


@cache
def model(equation, factors="latent A ~ additive\nlatent E ~ unique"):
    covariates = "x, z" if "z" in equation else "x"
    names = ", ".join(name for name in ("mu", "b", "k", "j", "a", "e") if name in equation)
    return twinlang.parse(f"use twins\nobserved P\ncovariate {covariates}\n{factors}\nparam {names}\nP = {equation}")


def sample(seed, units=UNITS["standard"], slope=-0.3):
    """x and z are so correlated that x's simple slope has the opposite sign to its partial one."""
    random, is_mz = np.random.default_rng(seed), np.arange(PAIRS) < PAIRS // 2
    x, other, own, unique = random.normal(size=(4, 2, PAIRS))
    z, shared = 0.8 * x + 0.6 * other, np.where(is_mz, 1, 0.5)
    genes = np.sqrt(shared) * random.normal(size=PAIRS) + np.sqrt(1 - shared) * own
    trait = slope * x + 0.7 * z - 0.15 * x * x + (0.8 + 0.2 * x) * genes + 0.6 * unique
    columns = {"x": units[0] + units[1] * x, "z": z, "P": units[2] + units[3] * trait}
    wide = {f"{name}{twin + 1}": values[twin] for name, values in columns.items() for twin in (0, 1)}
    return pd.DataFrame(wide).assign(zyg=np.where(is_mz, "MZ", "DZ"))


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("writing", WRITINGS)
def test_the_optimum_is_that_of_the_linear_model(writing, units):
    data = sample(len(writing), UNITS[units])
    own, linear = (model(each).fit(data, ci="wald") for each in WRITINGS[writing])
    assert own.converged
    # Convergence leaves at most 1e-5, which is 0.003 standard errors.
    assert own.minus2ll == pytest.approx(linear.minus2ll, abs=1e-4)
    columns = ["estimate", "se"]
    assert list(own.parameters.loc["e", columns]) == pytest.approx(list(linear.parameters.loc["e", columns]), rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_slope_s_interval_passes_zero_although_its_ratio_is_infinite_there(seed):
    data = sample(seed, slope=0.02)
    own, linear = (model(each).fit(data).parameters.loc[["mu", "b"]] for each in WRITINGS["a ratio of slopes"])
    assert linear.lower["b"] < 0 < linear.upper["b"]
    # Limits are found to a few thousandths of their distance.
    assert own[["lower", "upper"]].to_numpy() == pytest.approx(linear[["lower", "upper"]].to_numpy(), abs=1e-3)


@pytest.mark.parametrize("slope", [-0.4, 0.0])
def test_a_ratio_has_fieller_s_interval(slope):
    """In a regression, the ratio k is accepted where a quadratic in k is negative."""
    data = sample(1, slope=slope)
    table = model("mu + b*(x + k*z) + e*E", "latent E ~ unique").fit(data, robust=False).parameters
    x, z, trait = (data[[f"{name}1", f"{name}2"]].to_numpy().ravel() for name in "xzP")
    design = np.column_stack([np.ones(len(x)), x, z])
    (_, on_x, on_z), (squares,), *_ = np.linalg.lstsq(design, trait)
    spread = np.linalg.inv(design.T @ design) * squares * np.expm1(chi2.ppf(0.95, 1) / len(x))
    quadratic = [on_x**2 - spread[1, 1], -2 * (on_x * on_z - spread[1, 2]), on_z**2 - spread[2, 2]]
    assert (quadratic[0] > 0) == (slope != 0)
    expected = np.sort(np.roots(quadratic)) if quadratic[0] > 0 else [-np.inf, np.inf]
    assert list(table.loc["k", ["lower", "upper"]]) == pytest.approx(list(expected), rel=2e-3)


def test_a_path_that_is_also_a_slope_may_be_negative():
    """As where a polygenic score is one part of A. The covariances alone would leave its sign open."""
    shared = model("mu + 0.1*a*x" + AE)
    data = shared.simulate(
        {"mu": 0, "a": -0.8, "e": 0.6}, {"MZ": 1000, "DZ": 1000}, 1, covariates={"x": "normal(0, 1)"}
    )
    assert shared.fit(data, ci="wald").estimates["a"] == pytest.approx(-0.8, abs=0.05)


def test_compare_knows_the_writings_for_one_model():
    writings = [*WRITINGS["a ratio of slopes"], WRITINGS["a root"][0]]
    text = str(twinlang.compare(dict(zip("pqr", map(model, writings), strict=True)), sample(0, UNITS["age and BMI"])))
    assert text.count("are equivalent") == 3


def test_the_bootstrap_passes_zero_too():
    data = sample(0, slope=0.02)
    own, linear = (
        model(each).fit(data, ci="bootstrap", replicates=40, jobs=1).parameters.loc["b", ["lower", "upper"]]
        for each in WRITINGS["a ratio of slopes"]
    )
    assert linear.lower < 0 < linear.upper
    assert list(own) == pytest.approx(list(linear), abs=1e-3)


ACE = "use twins\nobserved P\nlatent A ~ additive\nlatent C ~ shared\nlatent E ~ unique\nparam mu, a, c, e\nP = mu + "


def dominant(scale=1):
    values = {"mu": -3 * scale, "a": 0.2 * scale, "d": 0.8 * scale, "e": 0.5 * scale}
    return twinlang.load("ade").simulate(values, {"MZ": 300, "DZ": 300}, 2)


def test_a_path_that_vanishes_at_infinity_keeps_its_share_s_interval():
    own, usual = (
        twinlang.parse(ACE + each).fit(dominant(), robust=False).shares
        for each in ("a*A + exp(c)*C + e*E", "a*A + c*C + e*E")
    )
    assert usual.estimate["P", "shared"] < 1e-6 < 0.02 < usual.upper["P", "shared"]
    assert own.upper["P", "shared"] == pytest.approx(usual.upper["P", "shared"], abs=2e-3)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("paths", ["e*(A/sqrt(1 + exp(-a)) + E/sqrt(1 + exp(a)))", "A/a + E/e"])
def test_paths_that_saturate_find_a_start_in_any_units(paths, scale):
    data = dominant(scale)
    own, usual = (
        twinlang.parse(ACE + each + " + c*C\nfix c = 0").fit(data, ci="wald") for each in (paths, "a*A + e*E")
    )
    assert own.minus2ll == pytest.approx(usual.minus2ll, abs=1e-4)


def test_a_root_may_stand_for_a_negative_variance_and_says_so():
    own = twinlang.parse(ACE + "sqrt(a)*A + sqrt(c)*C + sqrt(e)*E").fit(dominant())
    direct = twinlang.load("ace_direct").fit(dominant())
    assert own.estimates["c"] < 0
    assert (own.minus2ll, own.chi2) == pytest.approx((direct.minus2ll, direct.chi2), abs=1e-3)
    assert [each.message for each in own.diagnostics if "root of a negative number" in each.message]


CURVES = {
    "logistic": ("mu + b/(1 + exp(-k*(x - j)))" + AE, {"b": 3, "k": 0.3, "j": 14}),
    "a bump": ("mu + b*exp(-(x - j)^2/k^2)" + AE, {"b": 1.5, "k": 6, "j": 20}),
    "decay": ("mu + b*exp(-k*x)" + AE, {"b": 3, "k": 0.08}),
    "a path's vertex": ("mu + (a + k*(x - j)^2)*A + e*E", {"k": 0.001, "j": 30}),
}


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_is_identified_and_fits_as_well_as_from_its_true_values(curve):
    equation, values = CURVES[curve]
    curved, truth = model(equation), values | {"mu": 1, "a": 0.7, "e": 0.6}
    data = curved.simulate(truth, {"MZ": 200, "DZ": 200}, 0, covariates={"x": "uniform(5, 60)"})
    fit = curved.fit(data, ci="wald")
    problem = fit.estimated.problem
    from_truth = problem.finish(problem.model.from_declared(np.array([truth[name] for name in problem.model.names])))
    assert fit.minus2ll == pytest.approx(from_truth.optimum.value, abs=1e-3)


def test_a_curve_is_not_called_unidentified_for_rising_far_from_zero():
    logistic, values = model(CURVES["logistic"][0]), {"mu": 0, "a": 0.7, "e": 0.6, "b": 2, "k": 0.3, "j": 40}
    with pytest.raises(twinlang.TwinlangError, match="where the covariates lie"):
        logistic.check(values=values)
    assert {"j", "k"} <= set(logistic.check(values=values | {"b": 0}).unidentified)
