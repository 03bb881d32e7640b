import numpy as np
import pytest
from sympy import Symbol, parse_expr

import twinlang

DOMINANT = {"a": 0.5, "c": 0.1, "d": 0.6, "e": 0.5}
CHOLESKY = {"mu_m": 1, "a_m": 0.7, "c_m": 0.4, "e_m": 0.6, "mu_p": 2, "a_c": 0.1, "c_c": -0.2, "e_c": 0.5}
CHOLESKY |= {"a_u": 0.5, "c_u": 0.4, "e_u": 0.5}
SKEWED = {"a": 0.5, "c": 0.5, "d": 0.5, "e": 0.5, "s": 1.5}


@pytest.mark.parametrize(
    ("model", "limits", "conditions"),
    [
        ("ace", {"additive": "a**2 + 3*d**2/2", "shared": "c**2 - d**2/2"}, ["c**2 - d**2/2 >= 0"]),
        ("ade", {"additive": "a**2 + 3*c**2", "dominance": "d**2 - 2*c**2"}, ["d**2 - 2*c**2 >= 0"]),
        ("ace_direct", {"additive": "a**2 + 3*d**2/2", "shared": "c**2 - d**2/2"}, []),
        ("gxe", {"additive": "a**2 + 3*d**2/2", "shared": "c**2 - d**2/2"}, ["c**2 - d**2/2 >= 0"]),
    ],
)
def test_the_appendix_of_ozaki_and_others(model, limits, conditions):
    data = twinlang.load(model).bias("acde").to_dict()
    assert data["variances"] == {"P": limits | {"unique": "e**2"}} and data["valid_when"] == conditions


@pytest.mark.parametrize(
    ("model", "truth", "values", "sizes", "method"),
    [
        ("ade", "acde", DOMINANT, (1, 1), "formula"),
        ("ace", "acde", DOMINANT, (1, 1), "exact fit"),
        ("ace", "acde", DOMINANT, (1, 9), "exact fit"),
        ("ace", "sibling_interaction", {"mu0": 1, "a": 0.6, "e": 0.6, "b": 0.2}, (1, 1), "exact fit"),
        ("linmain", "chol", CHOLESKY, (2, 1), "exact fit"),
        ("acde_skew_de_tied", "acde_skew_ce", SKEWED, (1, 1), "simulation"),
    ],
)
@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
def test_the_limit_is_what_a_huge_sample_gives(model, truth, values, sizes, method):
    model, truth = twinlang.load(model), twinlang.load(truth)
    families = {group: 200_000 * size // sum(sizes) for group, size in zip(("MZ", "DZ"), sizes, strict=True)}
    limit = model.bias(truth, values, families=families).to_dict()
    fit = model.fit(truth.simulate(values, families, seed=5), ci="wald")
    assert limit["method"] == method
    for name, row in fit.parameters.iterrows():
        assert abs(limit["parameters"][name] - row.estimate) < 1e-3 + 5 * np.nan_to_num(row.se), name


def test_where_a_bound_binds_the_limit_minimises_the_expected_deviance():
    from scipy.optimize import minimize

    def matrix(variance, covariance):
        return np.array([[variance, covariance], [covariance, variance]])

    true = [matrix(0.87, 0.62), matrix(0.87, 0.225)]

    def deviance(x):
        fitted = [matrix(sum(x), x[0] + x[1]), matrix(sum(x), x[0] / 2 + x[1])]
        parts = [np.linalg.slogdet(f)[1] + np.trace(np.linalg.solve(f, t)) for f, t in zip(fitted, true, strict=True)]
        return parts[0] + 3 * parts[1]

    best = minimize(deviance, [0.3] * 3, bounds=[(0, 2), (0, 2), (0.01, 2)], tol=1e-14).x
    found = twinlang.load("ace").bias("acde", DOMINANT, families={"MZ": 1, "DZ": 3}).variances["P"]
    assert [float(each) for each in found.values()] == pytest.approx(best, abs=1e-5)


def test_formulas_agree_with_the_numeric_limit_for_several_traits():
    model, truth = twinlang.load("chol"), twinlang.load("nlmain")
    values = {name: x for name, x in CHOLESKY.items() if name in truth.parameters} | {"beta1": -0.3, "beta2": 0.2}
    formulas = model.bias(truth).to_dict()["parameters"]
    fit = model.fit(truth.simulate(values, 200_000, seed=2), robust=True, ci="wald").parameters
    for name, formula in formulas.items():
        limit = float(parse_expr(formula).xreplace({Symbol(key): x for key, x in values.items()}))
        assert abs(limit - fit.estimate[name]) < 5 * fit.se[name], name


def test_ordinal_traits_and_covariates_have_formulas_too():
    extra = "\ncovariate age\nparam b\nordinal P\nmoments 1, 2\nP = b*age + a*A + c*C + e*E"
    data = twinlang.parse("use ace" + extra).bias(twinlang.parse("use acde" + extra + " + d*D")).to_dict()
    assert data["variances"]["P"]["shared"] == "c**2 - d**2/2" and data["parameters"]["b"] == "b"


@pytest.mark.parametrize(
    ("model", "truth", "values", "message"),
    [
        ("ae", "ace", None, 'values={"mu": '),
        ("ace", "sibling_interaction", None, "No formula"),
        ("acde", "ace", None, "not identified"),
        ("chol", "ace", None, "needs the variable M"),
        ("ace_sibling", "ace", None, "needs the member sib"),
        ("ace", "acde", {"a": 1}, "No value"),
        ("ae", "acde", {"a": 1, "c": 1, "d": 0, "e": 0}, "singular"),
    ],
)
def test_what_has_no_answer(model, truth, values, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        twinlang.load(model).bias(truth, values)


@pytest.mark.parametrize("name", ["ade", "chol", "linmain", "gxe", "acde_skew_ce", "acde_skew_de", "spurious"])
def test_a_true_model_has_no_bias(name):
    model = twinlang.load(name)
    values = dict(zip(model.parameters, np.random.default_rng(3).uniform(0.2, 0.9, 20).tolist(), strict=False))
    data = model.bias(model, values).to_dict()
    assert data["method"] == "formula" and data["parameters"] == pytest.approx(values)
