import numpy as np
import pytest
from cases import ACE, FACTORS, fit, model, sample

import twinlang
from twinlang.identification import modular
from twinlang.language import templates

GXE = ACE | {"b": 0.2, "alpha": 0.1, "kappa": 0, "epsilon": 0.1}


@pytest.mark.parametrize("name", sorted(set(twinlang.models()) - {"twins", "families"}))
def test_every_library_model_but_two_is_identified(name):
    assert twinlang.load(name).check().identified == (name not in ("acde", "nuclear_twin_family"))


@pytest.mark.parametrize("kind", templates.KINDS)
def test_every_template_is_identified(kind):
    assert twinlang.parse(twinlang.new(kind, ["x", "y", "z", "w"])).check().identified


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ace", (10, 4, 0, 6, 3)),
        ("acde_skew_ce", (14, 5, 0, 9, 6)),
        ("acde_skew_de", (14, 6, 0, 8, 5)),
        ("acde_skew_de_tied", (14, 6, 1, 9, 6)),
    ],
)
def test_counts(name, counts):
    check = twinlang.load(name).check()
    assert (check.statistics, check.equations, check.df, check.fit_df, check.fit_df_standardized) == counts


@pytest.mark.parametrize(
    ("text", "loose"),
    [
        ("use acde\nmembers twin1, twin2, sib", "a c d"),
        (FACTORS + "param m1, m2, a, c, e\nP = exp(m1)*exp(m2) + a*A + c*C + e*E", "m1 m2"),
        (FACTORS + "param mu, l, a, c, e\nP = mu + l*(a*A + c*C + e*E)", "l a c e"),
        ("use ace\nparam b\nordinal P\nlatent D ~ dominance\nP = mu + a*A + c*C + b*D + e*E", "a c b"),
        ("use linmain\nparam k\nP = mu_p + beta1*M + k*M + a_u*Au + c_u*Cu + e_u*Eu", "beta1 k"),
        (FACTORS + "param mu, a, c, e, g, h\nP = mu + a*A + c*C + e*exp(g*A + h)*E", "e h"),
    ],
)
def test_names_what_is_not_identified(text, loose):
    check = model(text).check()
    assert (check.parameters - check.rank, sorted(check.unidentified)) == (1, sorted(loose.split()))


def test_a_repeated_constraint_counts_once():
    assert model("use ace\nfix var(P) = 1\nfix 2*(a^2 + c^2 + e^2) = 2").check().parameters == 3


def test_modular_rank_agrees_with_floating_point():
    random = np.random.default_rng(0)
    for rank in range(1, 6):
        matrix = random.integers(-9, 9, (8, rank)) @ random.integers(-9, 9, (rank, 6))
        assert modular.undetermined(matrix % modular.PRIME)[0] == np.linalg.matrix_rank(matrix)


def test_data_without_a_complete_dz_pair():
    frame = sample("use ace", ACE)
    with pytest.raises(twinlang.NotIdentifiedError, match="group DZ has no complete pair"):
        fit("use ace", frame.assign(P2=frame.P2.mask(frame.zyg == "DZ")))


def test_a_constant_moderator():
    with pytest.raises(twinlang.NotIdentifiedError, match="M is constant"):
        fit("use gxe", sample("use gxe", GXE).assign(M1=3.0, M2=3.0))


def test_a_squared_two_valued_moderator():
    frame = sample("use gxe", GXE)
    text = FACTORS + "covariate M\nparam mu, b, q, a, c, e\nP = mu + b*M + q*M^2 + a*A + c*C + e*E"
    with pytest.raises(twinlang.NotIdentifiedError, match="only two values"):
        fit(text, frame.assign(M1=1.0 * (frame.M1 > 0), M2=1.0 * (frame.M2 > 0)))


def test_a_relatedness_in_percent_is_refused():
    text = "covariate r per family\nrelatedness additive = r\nobserved P\n"
    text += "latent A ~ additive\nlatent E\nparam mu, a, e\nP = mu + a*A + e*E"
    frame = sample("use ace", ACE)
    assert fit(text, frame.assign(r=np.where(frame.zyg == "MZ", 1, 0.5))).minus2ll == pytest.approx(
        fit("use ae", frame).minus2ll
    )
    with pytest.raises(twinlang.DataError, match="impossible correlation"):
        fit(text, frame.assign(r=np.where(frame.zyg == "MZ", 100, 50)))


def test_dummy_coding_leaves_a_reference_level():
    text = FACTORS + 'covariate site\nparam mu, s, w, a, c, e\nP = mu + s*(site == "south") + w*(site == "west")'
    text += " + a*A + c*C + e*E"
    frame = sample("use ace", ACE)
    assert fit(text, frame.assign(site=np.resize(["south", "west", "north"], len(frame)))).n_parameters == 6
    with pytest.raises(twinlang.NotIdentifiedError, match="by these data"):
        fit(text, frame.assign(site=np.resize(["south", "west"], len(frame))))


@pytest.mark.parametrize(
    ("text", "equations"),
    [
        ("use acde\nfix a^2 = 2*d^2", 3),
        ("use ace\nfix a = 0.00001", 4),
        (FACTORS + "param mu, a, c, e\nP = mu + exp(a)*A + exp(c)*C + exp(e)*E", 4),
        ("use sibling_interaction", 5),
    ],
)
def test_equations_are_told_apart_however_the_model_is_written(text, equations):
    assert model(text).check().equations == equations


@pytest.mark.parametrize(
    "text",
    [
        "use ace\ncovariate age\nparam b\nP = mu + b*log(age - 10) + a*A + c*C + e*E",
        "use ace\ncovariate age\nparam b\nP = mu + b*sqrt(-age) + a*A + c*C + e*E",
        "use chol_gxm\nfix mu_m = 3500",
        "use sex_limitation\nordinal P",
    ],
)
def test_generic_data_suit_the_model(text):
    assert model(text).check().identified


def test_a_fix_does_not_unidentify_a_model_whose_variance_differs_by_level():
    text = (
        'use twins\nobserved P\ncovariate sex in "f", "m"\ncovariate age\nlatent A ~ additive\nlatent E ~ unique\n'
        "param mu, b, g, slope\nparam a, e by sex\n"
        'P = mu + b*(sex == "m") + g*age + (a + slope*age)*A + e*E\nfix b = 0.3'
    )
    assert twinlang.parse(text).check().identified
