"""The equilibrium against closed forms, and as each command shows it."""

import json

import numpy as np
import pytest

import twinlang
from twinlang import ModelError
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.language.load import load_spec

VALUES = {"mu": 1.0, "a": 0.6, "d": 0.3, "s": 0.35, "e": 0.5, "m": 0.15, "r": 0.3}
RUNAWAY = VALUES | {"m": 0.7}
NUCLEAR = twinlang.load("nuclear_twin_family")


def without(values, *names):
    return {name: value for name, value in values.items() if name not in names}


def by_hand(a, d, s, e, m, r, **_):
    """var(A), cov(A, P) and var(P), by iterating the equations of Keller et al. (2009)."""
    q, delta, variance = 1.0, a, a * a + e * e
    for _ in range(2000):
        q, w = 1 + r * delta**2 / variance, delta * m * (1 + r)
        delta, variance = a * q + w, a * a * q + 2 * a * w + 2 * m * m * variance * (1 + r) + d * d + s * s + e * e
    return q, delta, variance


@pytest.mark.parametrize("seed", range(8))
def test_the_solution_is_the_one_that_generations_reach(seed):
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-6, 7)
    values = dict(zip("adse", scale * random.uniform(0.2, 1, 4), strict=True))
    values |= {"m": random.uniform(-0.4, 0.35), "r": random.uniform(-0.6, 0.5)}
    found = NUCLEAR.explain(values).equilibrium["DZ"]
    assert [float(found[name]) for name in ("var(A)", "cov(A, P)", "var(P)")] == pytest.approx(
        by_hand(**values), rel=1e-10
    )


def test_derivatives_through_the_equilibrium_match_differences():
    coefficients = Compiled.of(Structure(load_spec("children_of_twins")), likelihood=True).likelihood.coefficients
    theta, identity = np.array([0.2, 0.7, 0.3, 0.5, 0.15, 0.4]), np.eye(6)
    here, weights = coefficients.at(theta, {}, identity), np.random.default_rng(0).normal(size=coefficients.size)
    for row, step in enumerate(1e-6 * identity):
        ahead, behind = (coefficients.at(theta + sign * step, {}, identity) for sign in (1, -1))
        assert here.jacobian[:, row] == pytest.approx((ahead.values - behind.values) / 2e-6, abs=1e-7)
        assert here.weighted_hessian(weights)[row] == pytest.approx(
            weights @ (ahead.jacobian - behind.jacobian) / 2e-6, abs=1e-6
        )


def test_symbolic_derivatives_agree_with_complex_steps():
    structure = NUCLEAR.extend("derive spouses = cov(A[father], P[twin1]) / var(P)").structure
    model, value = Compiled.of(structure, likelihood=True), structure.derived["spouses"]
    theta = np.array(list(VALUES.values()))
    symbolic = model.formulas([value.diff(symbol) for symbol in model.theta])(theta, {})
    assert symbolic == pytest.approx(model.formulas([value]).slopes(theta, np.eye(len(theta)), {})[0], abs=1e-12)


def test_a_constraint_may_hold_the_equilibrium():
    model = NUCLEAR.fix("d = 0")
    estimates = model.fix("var(P) = 1.2").fit(model.simulate(without(VALUES, "d"), 500, seed=4)).estimates
    assert by_hand(d=0, **estimates)[2] == pytest.approx(1.2)


@pytest.mark.parametrize("values", [RUNAWAY, VALUES | {"r": 1.0}])
def test_values_with_no_stable_equilibrium_are_refused(values):
    calls = [
        lambda: NUCLEAR.explain(values),
        lambda: NUCLEAR.simulate(values, 10, seed=1),
        lambda: NUCLEAR.fix("d = 0").power(NUCLEAR.fix(["d = 0", "s = 0"]), without(values, "d")),
        lambda: twinlang.load("ace").bias(NUCLEAR, values),
    ]
    for call in calls:
        with pytest.raises(ModelError, match="no stable equilibrium"):
            call()


def test_correlations_that_no_couples_could_have_are_refused():
    model = NUCLEAR.extend("assort P = r\nassort E = -0.9")
    with pytest.raises(ModelError, match="no couples can correlate"):
        model.explain(VALUES | {"a": 0.1, "d": 0.0, "s": 0.0, "r": 0.9})


def test_check_names_the_parameters_and_offers_relatives():
    check = NUCLEAR.check()
    assert (check.parameters, check.rank, check.unidentified) == (7, 6, ["a", "d", "s", "m"])
    relatives = [cure for cure in check.cures.found if cure.kind == "relative"]
    assert "spouse and a child" in relatives[0].title
    assert all(NUCLEAR.extend("\n".join(cure.lines)).check().identified for cure in relatives)
    assert check.sign_symmetries == [["a"], ["d"], ["s"], ["e"]]


def test_explain_defines_every_name_that_it_uses():
    explained = twinlang.load("children_of_twins").explain()
    data = json.loads(explained.to_json())
    used = {
        name
        for text in (*data["moments"]["DZ"].values(), *data["where"].values())
        for name in str(text).split("'")[1::2]
    }
    assert used and used <= {*data["equilibrium"]["DZ"], *data["where"]}
    assert "P[spouse1] P[spouse2]" in str(explained)


def test_ace_on_twins_takes_assortment_for_a_shared_environment():
    values = VALUES | {"d": 0.0, "s": 0.0, "m": 0.0}
    q, _, _ = by_hand(**values)
    limits = json.loads(twinlang.load("ace").bias(NUCLEAR, values).to_json())["parameters"]
    assert [limits["a"], limits["c"] ** 2] == pytest.approx([0.6, 0.36 * (q - 1)], abs=1e-5)


def test_a_fit_recovers_simulated_values_and_its_shares_add_up():
    model, values = NUCLEAR.fix("d = 0"), without(VALUES, "d") | {"m": -0.15}
    frame = model.simulate(values, 20_000, seed=2, missing=0.2)
    fit = model.fit(frame)
    table, shares = fit.parameters, fit.shares.loc["P"].estimate
    assert list(table.index) == list(values) and fit.n_parameters == 6
    assert (np.abs(table.estimate - list(values.values())) < 3.5 * table.se).all()
    q, _, variance = by_hand(d=0, **fit.estimates)
    assert list(shares.index) == ["additive", "dominance", "shared", "unique", "transmitted", "covariance"]
    assert [shares.sum(), shares["additive"]] == pytest.approx([1, fit.estimates["a"] ** 2 * q / variance])
    row = fit.shares.loc[("P", "covariance")]
    assert row["lower"] < row["estimate"] < row["upper"] < 0
    with pytest.raises(ModelError, match="no stable equilibrium"):
        model.fit(frame, start={"m": 0.9})


def test_a_fit_does_not_depend_on_the_units_of_two_traits():
    lines = "observed Y\nlatent B ~ additive\nlatent U ~ unique\nparam nu, b, u, f\nY = nu + b*B + u*U + f*father(P)"
    model = NUCLEAR.fix("d = 0").extend(lines)
    frame = model.simulate(without(VALUES, "d") | {"nu": 0, "b": 1, "u": 1, "f": 0.3}, 600, seed=3)
    rescaled = frame.assign(**{name: frame[name] * 1e-5 for name in frame if name.startswith("Y")})
    first, second = model.fit(frame).estimates, model.fit(rescaled).estimates
    assert [second["f"] * 1e5, second["m"]] == pytest.approx([first["f"], first["m"]], rel=1e-4)


def test_an_ordinal_trait_has_a_liability_of_variance_one_at_equilibrium():
    model = twinlang.parse("use adoption\nmembers father, child, birth_mother\nordinal P")
    values = {"mu": 0, "a": 0.6, "m": 0.1, "r": 0.3, "P_t1": 0.5}
    frame = model.simulate(values, {"Control": 40_000}, seed=1)
    assert frame["P1"].astype(int).mean() == pytest.approx(0.3085, abs=0.01)
