import numpy as np
import pytest
import sympy
from sympy import Symbol, parse_expr

import twinlang
from twinlang.report.formulas import as_json, as_latex, as_text

SKEWED = """use acde
param s_c, s_d, s_e, s_dz
skew(C) = s_c
skew(D) = s_d
skew(E) = s_e
coskew(D) = s_dz
moments 2, 3
"""
GXM = {
    "mu_m": 0.3,
    "a_m": 0.7,
    "c_m": 0.3,
    "e_m": 0.6,
    "mu_p": 1,
    "a_c": 0.5,
    "c_c": 0.2,
    "e_c": 0.1,
    "a_u": 0.8,
    "c_u": 0.4,
    "e_u": 0.9,
    "alpha_c": 0.25,
    "kappa_c": 0.15,
    "epsilon_c": -0.2,
    "alpha_u": 0.2,
    "kappa_u": -0.1,
    "epsilon_u": 0.1,
}


@pytest.mark.parametrize(
    ("group", "moment", "formula"),
    [
        ("MZ", "P[1] P[1]", "a**2 + c**2 + d**2 + e**2"),
        ("DZ", "P[1] P[2]", "a**2/2 + c**2 + d**2/4"),
        ("MZ", "P[2] P[2] P[2]", "c**3*s_c + d**3*s_d + e**3*s_e"),
        ("MZ", "P[1] P[1] P[2]", "c**3*s_c + d**3*s_d"),
        ("DZ", "P[1] P[2] P[2]", "c**3*s_c + d**3*s_dz"),
    ],
)
def test_the_equations_of_ozaki_and_others(group, moment, formula):
    assert parse_expr(twinlang.parse(SKEWED).explain().to_dict()["moments"][group][moment]) == parse_expr(formula)


@pytest.mark.parametrize(
    "name", ["E", "I", "S", "N", "O", "Q", "pi", "gamma", "beta", "lambda", "α", "ſ", "max", "a_1"]
)
def test_json_formulas_read_back(name):
    formula = sympy.exp(Symbol(name) ** 2) / 3 - Symbol('(sex[1] == "it\'s")') * sympy.E + sympy.sqrt(Symbol(name))
    assert parse_expr(as_json(formula)) == formula


def test_names_and_levels_stay_text():
    level = Symbol(r'(g[1] == "$\input{x}**<b>")')
    assert as_text(level**2) == level.name + "^2"
    assert r"\input" not in as_latex(level)
    model = twinlang.parse('use ace\ncovariate g\nP = mu*(g == "<b>$x") + a*A + c*C + e*E')
    assert "<b>" not in model.explain()._repr_html_() and r"\$x" in model.explain().to_latex()


@pytest.mark.parametrize("name", ["chol_gxm", "corr_nonlin", "sibling_interaction", "gxe", "sex_limitation"])
def test_the_terms_of_a_derivation_add_up(name):
    model = twinlang.load(name)
    data = model.explain(moment="DZ: P[twin1] * P[2]").to_dict()
    total = sum(parse_expr(each["coefficient"]) * parse_expr(each["expectation"]) for each in data["terms"]["DZ"])
    whole = model.explain().moments["DZ"]["P[1] P[2]"]
    point = {symbol: 0.2 + 0.03 * at for at, symbol in enumerate(sorted(total.free_symbols, key=str))}
    assert float(total.xreplace(point)) == pytest.approx(float(whole.xreplace(point)))


@pytest.mark.parametrize("given", ["M[1]", "M[1] M[2]"])
def test_moments_given_the_moderator_agree_with_simulation(given):
    model = twinlang.load("chol_gxm")
    frame = model.simulate(GXM, families={"DZ": 300_000}, seed=1)
    formulas = model.explain(GXM).given["DZ"][given]
    at = {name: sympy.lambdify([Symbol("M[1]"), Symbol("M[2]")], f)(frame.M1, frame.M2) for name, f in formulas.items()}
    left = frame.P1 - at["P[1]"]
    errors = [left, left**2 - at["P[1] P[1]"]]
    errors += [left * (frame.P2 - at["P[2]"]) - at["P[1] P[2]"]] if "P[2]" in at else []
    for error in errors:
        for weight in (1, frame.M1, frame.M1**2, frame.M2 if "P[2]" in at else 1):
            assert abs(np.mean(error * weight)) < 4 * np.std(error * weight) / np.sqrt(len(frame))


def test_a_moderator_under_exp_leaves_the_conditional_moments():
    model = twinlang.parse("use linmain\nparam t\nP = mu_p + beta1*M + a_u*Au + c_u*Cu + e_u*exp(t*M)*Eu")
    explained = model.explain({"M": 0})
    assert "P[1] P[1]" not in explained.moments["MZ"] and "no formula" in repr(explained)
    assert explained.given["MZ"]["M[1]"]["P[1] P[1]"] == parse_expr("a_u**2 + c_u**2 + e_u**2")


def test_numbers_and_their_warnings():
    values = {"mu": 1, "b": 2, "a": 0.5, "c": 0, "e": 1, "alpha": 0.1, "kappa": 0, "epsilon": 0, "M": 1, "M[2]": 3}
    moments = twinlang.load("gxe").explain(values).to_dict()["moments"]["DZ"]
    assert (moments["P[2]"], moments["P[1] P[2]"]) == pytest.approx((7, 0.6 * 0.8 / 2))
    with pytest.warns(twinlang.TwinlangWarning, match="negative eigenvalue"):
        twinlang.load("ace_direct").explain({"va": 1, "vc": 0, "ve": -0.5})
    with pytest.warns(twinlang.TwinlangWarning, match="constraint"):
        twinlang.parse("use ace\nordinal P\nfix mu = 0").explain({"a": 1, "c": 1, "e": 1})


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("ace", {"values": {"aa": 1}}, "not a parameter"),
        ("ae", {"values": {"c": 1}}, "fixes"),
        ("acde", {"values": {"a": -1}}, "bounds"),
        ("sibling_interaction", {"values": {"b": 1}}, "divide by zero"),
        ("ace", {"moment": "P[3]"}, "whose"),
        ("ace", {"moment": "P1 P2"}, "not an observed"),
        ("ace", {"moment": "P[1]^5"}, "at most 4"),
        ("ace", {"moment": "XZ: P[1]"}, "groups are"),
        ("ace", {"moment": "P[1] + P[2]"}, "not a moment"),
    ],
)
def test_bad_requests(model, options, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        twinlang.load(model).explain(**options)
