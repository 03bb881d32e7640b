"""Each claim of `check` is tested against moments that `explain` gives, with SymPy's own derivatives."""

from functools import cache

import numpy as np
import pytest
import sympy
from sympy import Symbol, parse_expr

import twinlang

UNIDENTIFIED = {
    "acde": "use acde",
    "sibling": "use acde\nmembers twin1, twin2, sib",
    "constraint": "use acde\nfix var(P) = 1",
    "no mean": "use ace\nmoments 2",
    "free skewness": "use acde_skew_de\nparam s_c, s_e\nskew(C) = s_c\nskew(E) = s_e",
    "direct": "use ace_direct\nlatent D ~ dominance\nparam vd\nvar(D) = vd\nP = mu + A + C + D + E",
    "feedback": "use sibling_interaction\nlatent C ~ shared\nlatent D ~ dominance\nparam c, d\n"
    "P = mu0 + b*cotwin(P) + a*A + c*C + d*D + e*E",
    "bivariate": "use chol\nlatent D ~ dominance\nparam d\nP = mu_p + a_c*Am + a_u*Au + c_u*Cu + d*D + e_u*Eu",
    "scale": "use twins\nobserved X, Y\nlatent A ~ additive\nlatent E, U, V ~ unique\nparam a, e, l1, l2, u, v\n"
    "let F = a*A + e*E\nX = l1*F + u*U\nY = l2*F + v*V\nmoments 2",
    "awkward": "members p, q\nrelatedness home = 1\nrelatedness genes = 1/2\nobserved N\nlatent I ~ genes\n"
    "latent S ~ home\nlatent E\nparam lambda, pi, α, gamma\nN = lambda + pi*I + α*S + gamma*E",
}
IDENTIFIED = ["ace", "ade", "ace_direct", "chol", "linmain", "acde_skew_ce", "acde_skew_de", "spurious"]


@cache
def checked(name):
    model = twinlang.parse(UNIDENTIFIED[name]) if name in UNIDENTIFIED else twinlang.load(name)
    return model, model.check().to_dict()


def moments_and_constraints(model):
    data = model.explain().to_dict()
    moments = dict.fromkeys(formula for group in data["moments"].values() for formula in group.values())
    return [parse_expr(each) for each in moments], [parse_expr(each) for each in data["constraints"]]


def at(formulas, values):
    return np.array([float(each.xreplace({Symbol(name): x for name, x in values.items()})) for each in formulas])


def jacobian(formulas, values):
    return np.array([at([each.diff(Symbol(name)) for name in values], values) for each in formulas])


def rank(formulas, values):
    return np.linalg.matrix_rank(jacobian(formulas, values), tol=1e-9)


def generic(model):
    return dict(zip(model.parameters, np.random.default_rng(0).uniform(0.2, 0.8, 99).tolist(), strict=False))


@pytest.mark.parametrize("name", UNIDENTIFIED)
def test_the_estimable_formulas_are_a_basis(name):
    model, data = checked(name)
    (moments, constraints), values = moments_and_constraints(model), generic(model)
    found = [parse_expr(each) for each in data["estimable"]]
    assert len(found) == data["rank"] and not data["gave_up"]
    ranks = {rank(each + constraints, values) for each in (moments, found, moments + found)}
    assert ranks == {data["rank"] + len(constraints)}


@pytest.mark.parametrize("name", [*UNIDENTIFIED, "reciprocal"])
def test_the_two_sets_give_the_same_moments(name):
    model, data = checked(name)
    (moments, constraints), (first, second) = moments_and_constraints(model), data["same_data"]
    assert at(moments, first) == pytest.approx(at(moments, second), abs=1e-8)
    assert max(abs(abs(first[key]) - abs(second[key])) for key in first) > 0.04 and data["unique"] is False
    for values in (first, second):
        assert np.abs(at(constraints, values)).sum() < 1e-8
        assert all(each.lower <= values[key] <= each.upper for key, each in model.spec.parameters.items())


@pytest.mark.parametrize("name", UNIDENTIFIED)
def test_the_moments_are_flat_in_each_direction(name):
    model, data = checked(name)
    (moments, _), values = moments_and_constraints(model), data["directions_at"] or generic(model)
    assert len(data["directions"]) == data["parameters"] - data["rank"]
    for direction in data["directions"]:
        step = np.linalg.lstsq(jacobian(list(map(parse_expr, direction)), values), list(direction.values()))[0]
        assert np.abs(jacobian(moments, values) @ step).max() < 1e-6 < np.abs(step).max()


@pytest.mark.parametrize("name", UNIDENTIFIED)
def test_each_cure_gives_full_rank_in_a_file_that_uses_the_model(name, tmp_path):
    (tmp_path / "old.twin").write_text(UNIDENTIFIED[name], "utf-8")
    assert checked(name)[1]["cures"]
    for cure in checked(name)[1]["cures"]:
        (tmp_path / "new.twin").write_text("\n".join(['use "old.twin"', *cure["lines"]]), "utf-8")
        model = twinlang.load(tmp_path / "new.twin")
        moments, constraints = moments_and_constraints(model)
        assert rank(moments + constraints, generic(model)) == len(model.parameters), cure


def test_acde():
    data = checked("acde")[1]
    assert set(data["estimable"]) == {"e**2", "a**2 + 3*d**2/2", "c**2 - d**2/2"}
    assert data["directions"] == [{"a**2": -1.5, "c**2": 0.5, "d**2": 1}]
    assert {cure["kind"] for cure in data["cures"]} == {"fix", "relative", "moments"}
    model = twinlang.parse("use acde\nderive e2 = e^2/var(P)")
    assert model.check().derived_estimable == {"H2": False, "e2": True}


@pytest.mark.parametrize("name", IDENTIFIED)
def test_the_solved_formulas_give_the_parameters_back(name):
    model, data = checked(name)
    values = generic(model)
    values |= {each["name"]: at([parse_expr(each["formula"])], values)[0] for each in data["distinct_equations"]}
    left, right = ([parse_expr(each) for each in side] for side in (data["solution"], data["solution"].values()))
    assert len(left) == data["parameters"] and data["unique"] is True
    assert at(left, values) == pytest.approx(at(right, values))


def test_falconers_formulas():
    mz, dz, variance = map(Symbol, ("cov_MZ(P[1], P[2])", "cov_DZ(P[1], P[2])", "var(P[1])"))
    solved = {key: parse_expr(value) for key, value in checked("ace")[1]["solution"].items()}
    assert [solved[f"{path}**2"] for path in "ace"] == [2 * mz - 2 * dz, 2 * dz - mz, variance - mz]


def test_uniqueness_is_not_claimed_where_a_second_root_is_allowed():
    lopsided = "use twins\nobserved P\nlatent E ~ unique\nparam e in [-5, 9]\nmoments 2\nP = e*E"
    assert twinlang.parse(lopsided).check().solution.unique is False
    assert checked("acde_skew_cde")[1]["unique"] is None and "solution" in checked("acde_skew_cde")[1]["gave_up"]


@pytest.mark.parametrize("name", IDENTIFIED)
def test_the_rank_drops_at_the_special_values(name):
    model, data = checked(name)
    moments, _ = moments_and_constraints(model)
    for each in data["special_values"]:
        assert rank(moments, generic(model) | {each["zero"]: 0}) < data["rank"]


def test_special_values_that_are_not_zeros():
    model = twinlang.parse(
        "members one\nobserved X, Y\nlatent U, V\nparam p, q\nX = p + q + U\nY = p*q + V", "sum_and_product"
    )
    assert [sympy.Abs(each.zero) for each in model.check().special_values.found] == [abs(parse_expr("p - q"))]


@pytest.mark.parametrize(
    ("name", "zero", "lost"),
    [("acde_skew_ce", "s", ["a", "c", "d"]), ("chol_gxm", "c_m", ["c_c", "c_u", "kappa_c", "kappa_u"])],
)
def test_known_failures(name, zero, lost):
    assert {"zero": zero, "undetermined": lost} in checked(name)[1]["special_values"]


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
def test_two_sets_of_a_moderated_model_have_the_same_likelihood():
    paths = "(a_c + alpha_c*M)*Am + (c_c + kappa_c*M)*Cm + (e_c + epsilon_c*M)*Em + a_u*Au + e_u*Eu"
    model = twinlang.parse(f"use chol_gxm\nparam beta2\nP = mu_p + beta2*M^2 + {paths}")
    check = model.check()
    frame = model.simulate(check.rivals.first, 200, seed=1)
    one, other = (model.fit(frame, fix=values).minus2ll for values in (check.rivals.first, check.rivals.second))
    assert one == pytest.approx(other, abs=1e-5)
    assert len(check.estimable) == check.rank and parse_expr("alpha_c + a_m*beta2") in check.estimable
    assert check.cures.found[0].lines == ("fix beta2 = 0",)


def test_an_ordinal_trait_with_a_covariate():
    check = twinlang.parse(
        "use acde\nordinal P\nmoments 1, 2\ncovariate x\nparam b\nP = b*x + a*A + c*C + d*D + e*E"
    ).check()
    assert check.statistics is None and len(check.estimable) == check.rank == 4
    assert [cure.kind for cure in check.cures.found] == ["fix"] * 3 + ["relative"] * 2


def test_the_verdict_pays_for_no_explanation():
    check = twinlang.load("acde").check()
    assert not check.identified and not {"surface", "counts", "cures"} & vars(check).keys()


@pytest.mark.parametrize("name", ["acde", "awkward", "reciprocal", "chol_gxm"])
def test_every_format_renders(name):
    check = checked(name)[0].check()
    assert all(
        "identified" in text for text in (repr(check), check._repr_html_(), check.to_markdown(), check.to_latex())
    )
