import numpy as np
import pytest
from cases import ACE, CHOL, FACTORS, GXM, LIABILITY, SKEWED, compare, fit, sample
from scipy import stats

import twinlang
from twinlang.inference.nesting import find_nestings


def library(*names):
    return {name: f"use {name}" for name in names}


def weights(null, larger, frame):
    return find_nestings([fit(text, frame).estimated for text in (null, larger)])[0, 1].weights


def test_finds_the_nestings_of_the_moderation_paper():
    names = ("linmain", "nlmain", "chol", "nlmain_gxm", "corr_gxm", "chol_gxm")
    tests = compare(library(*names), sample("use chol_gxm", GXM)).tests
    wanted = {("linmain", other) for other in names[1:]} | {(other, "chol_gxm") for other in names[:-1]}
    assert set(zip(tests.null, tests.alternative, strict=True)) == wanted | {
        ("nlmain", "nlmain_gxm"),
        ("chol", "corr_gxm"),
    }
    assert tests.p.to_numpy() == pytest.approx(stats.chi2.sf(tests.statistic, tests.df))


def test_equivalent_and_restricted_models_are_named():
    bounded = "use ace_direct\nparam va, vc, ve >= 0"
    result = compare(library("ace", "ade", "ace_direct") | {"bounded": bounded}, sample("use ace", ACE | {"c": 0.7}))
    assert result.equivalent == [["ace", "bounded"]]
    assert result.restricted == [["ace", "ace_direct"], ["ade", "ace_direct"], ["bounded", "ace_direct"]]
    assert (len(result.tests), result.best) == (0, ["ace", "ace_direct", "bounded"])


@pytest.mark.parametrize(
    ("null", "larger", "wanted"),
    [
        ("use ae", "use ace", (0.5, 0.5)),
        ("use ae", "use ace_direct", (0, 1)),
        ("use ae", "use ace_direct\nparam vc >= 0", (0.5, 0.5)),
        ("use ace\nfix c = 0.3", "use ace", (0, 1)),
        ("use ae\nfix mu = 1", "use ace", (0, 0.5, 0.5)),
    ],
)
def test_boundary_mixtures(null, larger, wanted):
    assert weights(null, larger, sample("use ace", ACE | {"c": 0})) == pytest.approx(wanted)


def test_dropping_a_and_c_has_weights_that_follow_from_the_angle_between_them():
    """With equal groups, their informations about a covariance are (1, 1/2) and (1, 1)."""
    both = np.arccos(1.5 / np.sqrt(1.25 * 2)) / (2 * np.pi)
    frame = sample("use ace", ACE | {"a": 0, "c": 0}, 2500)
    assert weights("use ace\nfix a, c = 0", "use ace", frame) == pytest.approx((0.5 - both, 0.5, both), abs=0.01)


def test_dropping_a_two_by_two_covariance_matrix_against_simulation():
    null, values = "use chol\nfix c_m, c_c, c_u = 0", {k: v for k, v in CHOL.items() if not k.startswith("c_")}
    found = weights(null, "use chol", sample(null, values, 2500))
    frames = (sample(null, values, 1000, seed) for seed in range(250))
    statistics = [fit(null, frame).minus2ll - fit("use chol", frame).minus2ll for frame in frames]
    assert np.dot(found, range(4)) == pytest.approx(np.mean(statistics), abs=0.35)


def test_an_ordinal_boundary_test():
    frame = sample("use ace\nordinal P", LIABILITY | {"P_t1": 0, "P_t2": 1}, 500)
    assert weights("use ae\nordinal P", "use ace\nordinal P", frame) == (0.5, 0.5)


def test_says_when_no_reference_distribution_is_known():
    frame = sample("use gxe", ACE | {"b": 0, "alpha": 0, "kappa": 0, "epsilon": 0})
    result = compare({"null": "use gxe\nfix c, kappa = 0", "gxe": "use gxe"}, frame)
    assert result.tests.reference[0].startswith("none known")
    assert any("--bootstrap" in warning for warning in result.warnings)


def test_the_bootstrap_agrees_with_a_known_mixture():
    tests = compare(library("ae", "ace"), sample("use ace", ACE, 300, seed=3), bootstrap=400).tests
    assert 0.01 < tests.p[0] < 0.5
    assert tests.p_bootstrap[0] == pytest.approx(tests.p[0], abs=0.06)


def test_all_models_lose_the_values_that_one_cannot_use():
    aged = FACTORS + "covariate age\nparam mu, b, a, c, e\nP = mu + b*age + a*A + c*C + e*E"
    frame = sample(aged, ACE | {"b": 0.3})
    result = compare({"ace": "use ace", "aged": aged}, frame.assign(age1=frame.age1.mask(frame.index < 20)))
    assert result.fits[0].minus2ll == pytest.approx(
        fit("use ace", frame.assign(P1=frame.P1.mask(frame.index < 20))).minus2ll
    )
    assert any("same observations" in warning for warning in result.warnings)


def test_a_tie_shows_both_models():
    frame = sample("use acde_skew_cde", SKEWED | {"d": 0.65, "s_dz": 0.5}, 20_000)
    result = compare(library("acde_skew_ce", "acde_skew_de", "acde_skew_cde"), frame)
    assert result.best == ["acde_skew_de", "acde_skew_cde"]
    assert f"Lowest BIC: {', '.join(result.best)}." in repr(result)


@pytest.mark.parametrize(("other", "cause"), [("chol", "different variables"), ("acde_skew_ce", "fitted by ml")])
def test_unlike_fits_are_not_ranked(other, cause):
    with pytest.raises(twinlang.ModelError, match=cause):
        compare(library("ace", other), sample("use chol", CHOL))


def test_a_null_whose_estimate_the_larger_model_cannot_reach_is_not_nested():
    aged = FACTORS + "covariate age\nparam mu, b, a, c, e\nP = mu + b*age + a*A + c*C + e*E"
    frame = sample("use ade", {"mu": 0, "a": 0.2, "d": 0.8, "e": 0.4}, 800)
    frame = frame.assign(age=np.random.default_rng(0).normal(size=len(frame)))
    assert compare(
        {"direct": "use ace_direct", "aged": aged},
        frame.assign(P1=frame.P1 + 0.15 * frame.age, P2=frame.P2 + 0.15 * frame.age),
    ).tests.empty


def test_a_covariate_can_be_tested_from_moments():
    aged = "use acde_skew_ce\ncovariate age\nparam b\nP = b*age + a*A + c*C + d*D + e*E"
    result = compare({"without": aged + "\nfix b = 0", "with": aged}, sample(aged, SKEWED | {"b": 0.03}, 4000))
    slope = result.fits[1].parameters.loc["b"]
    assert result.tests.df.tolist() == [1]
    assert result.tests.statistic[0] == pytest.approx((slope.estimate / slope.se) ** 2, rel=0.01)
