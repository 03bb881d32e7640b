"""Simulated data against the algebra's moments, and against closed forms."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import stats

import twinlang
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.moments import Moments
from twinlang.simulation.draw import draw, redraw
from twinlang.simulation.settings import true_values
from twinlang.simulation.shapes import Shape, standard_scores

SIZE = 60_000


def assert_mean(values, expected):
    assert abs(values.mean() - expected) <= 5 * values.std() / np.sqrt(len(values)) + 1e-9


def assert_moments(model, values, orders):
    compiled, theta = true_values(model.structure, values)
    drawn = draw(compiled, theta, [SIZE] * len(model.spec.groups), np.random.default_rng(1))
    for index, family in enumerate(model.structure.families):
        moments = Moments(family.symbols, family.factors, list(family.solved.values()))
        rows = np.array([drawn.values[c.name][c.member, drawn.group == index] for c in family.solved])
        places = [each for order in orders for each in combinations_with_replacement(range(len(rows)), order)]
        means = compiled.formulas([moments.mean(at).expression() for at in range(len(rows))])(theta, {})
        expected = compiled.formulas([moments.moment(each).expression() for each in places])(theta, {})
        for row, mean in zip(rows, means, strict=True):
            assert_mean(row, mean)
        for place, moment in zip(places, expected, strict=True):
            assert_mean((rows - means[:, None])[list(place)].prod(0), moment)


@pytest.mark.parametrize("seed", range(6))
def test_random_models_have_the_moments_that_the_algebra_gives(seed):
    rng = np.random.default_rng(seed)
    extras = ["A*E", "B^2", "X", "cotwin(X)", "X*B", "{MZ: C, DZ: A}", "{twin1: 1, else: D}"]
    model = twinlang.parse(f"""use twins
observed X, Y
latent A, B ~ additive
latent C ~ shared
latent D ~ dominance
latent E, U ~ unique
param a, b, c, d, e, r, v, g, h
corr(A, B) = r
var(C) = v
X = 1 + a*A + c*C + e*E
Y = b*B + d*D + U + g*{rng.choice(extras)} + h*{rng.choice(extras)}
""")
    assert_moments(model, dict(zip(model.parameters, rng.uniform(0.2, 0.8, 9), strict=True)), (2, 3))


@pytest.mark.parametrize(
    ("lines", "orders"),
    [
        (["skew(D) = 1.5", "skew(E) = -1", "skew(C) = 0.5", "moments 2, 3"], (2, 3)),
        (["skew(D) = 1", "coskew(D) = 0.6", "var(D) = 2", "moments 2, 3"], (2, 3)),
        (["skew(D) = 0.5", "kurt(D) = 1", "kurt(C) = -1", "skew(E) = 1", "moments 2, 3, 4"], (2, 3, 4)),
    ],
)
def test_skewed_factors_have_their_declared_joint_cumulants(lines, orders):
    assert_moments(twinlang.load("acde").extend(*lines), {"a": 0.3, "c": 0.6, "d": 0.9, "e": 0.6}, orders)


def test_a_skewed_factor_among_three_members():
    model = twinlang.load("ace_sibling").extend("skew(A) = 2")
    frame = model.simulate({"mu": 0, "a": 1, "c": 0, "e": 0}, {"DZ": SIZE}, seed=1)
    assert_mean(frame.P1 * frame.P3, 0.5)
    assert_mean(frame.P1**2 * frame.P3, 1.0)
    assert_mean(frame.P2**3, 2.0)


def test_feedback_between_twins():
    assert_moments(twinlang.load("sibling_interaction"), {"mu0": 1, "a": 0.7, "e": 0.5, "b": -0.3}, (2,))


@pytest.mark.parametrize(("skew", "kurt"), [(0, 2), (1, 1.5), (-1, 1.6), (1, 0), (0, -1.2), (-1, -1), (0, -2)])
def test_every_possible_shape_is_met(skew, kurt):
    scores = standard_scores(Shape(skew, kurt), 400_000, np.random.default_rng(0))
    for order, expected in enumerate([0, 1, skew, kurt + 3], 1):
        assert_mean(scores**order, expected)


def test_exp_gives_a_lognormal():
    frame = twinlang.parse("members one\nobserved X\nlatent F\nparam b\nX = exp(b*F)").simulate({"b": 0.5}, SIZE, 1)
    assert_mean(frame.X, np.exp(0.125))


def test_thresholds_cut_a_standard_liability_whose_last_path_is_solved_for():
    frame = twinlang.load("ace").extend("ordinal P").simulate({"a": 0.6, "c": 0, "P_t1": 0, "P_t2": 1}, {"MZ": SIZE}, 1)
    assert_mean(frame.P1 == 2, stats.norm.sf(1))
    assert_mean((frame.P1 == 0) & (frame.P2 == 0), 0.25 + np.arcsin(0.36) / (2 * np.pi))


def test_relatedness_from_each_familys_covariate():
    model = twinlang.parse("observed P\ncovariate r per family\nrelatedness k = r\nlatent A ~ k\nparam a\nP = a*A")
    frame = model.simulate({"a": 1}, SIZE, 1, covariates={"r": "uniform(-1, 1)"})
    assert_mean(frame.P1 * frame.P2 * frame.r, 1 / 3)


def test_redrawing_keeps_covariates_and_gaps_and_allows_a_negative_variance():
    model = twinlang.load("ace_direct").extend("covariate x", "P = mu + x + A + C + E")
    compiled, rng = Compiled.of(model.structure, True), np.random.default_rng(0)
    first = draw(compiled, np.array([0, 0.5, 0.2, 0.3]), [0, 20_000], rng)
    first.values["P"][0, :10] = first.values["x"][0, :5] = np.nan
    first = replace(first, warnings=("kept",))
    again = redraw(compiled, np.array([1, 0.9, -0.2, 0.3]), first, rng)
    assert again.warnings == ("kept",) and again.values["x"] is first.values["x"]
    assert (np.isnan(again.values["P"]) == np.isnan(first.values["P"])).all()
    rest = (again.values["P"] - again.values["x"] - 1)[:, 10:]
    assert_mean(rest[0] * rest[1], 0.25)
    assert_mean(rest[0] ** 2, 1.0)
