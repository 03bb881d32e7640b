"""What is printed after the optimum, for models with levels, groups and constraints."""

import numpy as np
import pandas as pd
import pytest
from cases import ACE, CHOL, FACTORS, compare, fit, minus2ll, model, sample

import twinlang

AE = "use twins\nobserved P\nlatent A ~ additive\nlatent E ~ unique\n"
BY_SEX = AE + "covariate sex\nparam mu, a_f, a_m, e_f, e_m\n"
BY_SEX += 'P = mu + (sex == "f")*(a_f*A + e_f*E) + (sex == "m")*(a_m*A + e_m*E)'
TRUE = {"mu": 1, "a_f": 0.9, "a_m": 0.4, "e_f": 0.5, "e_m": 0.8}


def by_sex(values=TRUE, sharing=""):
    return sample(BY_SEX, values, 600, covariates={"sex": f"choice(f: 0.7, m: 0.3){sharing}"})


def with_codes(frame):
    return frame.assign(male1=1 * (frame.sex1 == "m"), male2=1 * (frame.sex2 == "m"))


@pytest.mark.parametrize(
    "written",
    [
        BY_SEX,
        AE + 'covariate sex\nparam da, de, mu, a, e\nP = mu + (a + da*(sex == "m"))*A + (e + de*(sex == "m"))*E',
        AE + "covariate male\nparam mu, a, e, da, de\nP = mu + (a + da*male)*A + (e + de*male)*E",
        AE + "covariate male\nparam mu, a0, a1, e0, e1\nP = mu + (male == 0)*(a0*A + e0*E) + (male == 1)*(a1*A + e1*E)",
    ],
)
def test_shares_are_averaged_over_people_however_the_model_is_written(written):
    frame = with_codes(by_sex())
    frame.loc[frame.sex2 == "m", "P2"] = frame.P2.where(np.arange(len(frame)) % 3 > 0)
    v = fit(BY_SEX, frame, ci="wald").estimates
    sexes = pd.concat([frame.sex1, frame.sex2[frame.P2.notna()]])
    men = (sexes == "m").mean()
    additive, unique = (men * v[f"{x}_m"] ** 2 + (1 - men) * v[f"{x}_f"] ** 2 for x in "ae")
    found = fit(written, frame, ci="wald")
    assert found.shares.estimate["P", "additive"] == pytest.approx(additive / (additive + unique), abs=1e-5)
    rows = found.shares_by[found.shares_by.kind == "additive"].estimate
    assert rows.tolist() == pytest.approx(
        [v[f"a_{s}"] ** 2 / (v[f"a_{s}"] ** 2 + v[f"e_{s}"] ** 2) for s in "fm"], abs=1e-5
    )


def test_a_placeholder_for_an_absent_twin_changes_nothing():
    frame = sample("use gxe", ACE | {"b": 0.1, "alpha": 0.2, "kappa": 0, "epsilon": 0.1}, 300)
    absent = np.arange(len(frame)) % 4 == 0
    frame.loc[absent, "P2"] = np.nan
    blank, typed = (
        fit("use gxe", frame.assign(M2=frame.M2.mask(absent, x)), ci="wald") for x in (np.nan, frame.M1 + 3)
    )
    pd.testing.assert_frame_equal(blank.shares, typed.shares)
    pd.testing.assert_frame_equal(blank.shares_by, typed.shares_by)


def test_a_levels_path_is_positive_and_a_slope_keeps_its_sign_among_many_levels():
    sites = [f"s{number}" for number in range(30)]
    text = AE + f"covariate site\ncovariate ses per family\nparam d, mu, a, e, {', '.join(sites[1:])}\n"
    text += 'P = mu + (a + d*(ses == "low"))*A + e*E' + "".join(f' + {s}*(site == "{s}")' for s in sites[1:])
    values = {"mu": 0, "a": 0.8, "d": -1.3, "e": 0.5} | dict.fromkeys(sites[1:], -0.3)
    frame = sample(text, values, 800, covariates={"site": f"choice({', '.join(sites)})", "ses": "choice(low, high)"})
    found = fit(text, frame, start={"a": 0.8, "d": -1.3}, ci="wald")
    assert found.estimates["d"] == pytest.approx(-0.3, abs=0.1)
    assert minus2ll(text, found.estimates, frame) == pytest.approx(found.minus2ll, abs=1e-6)


def test_opposite_signs_are_reported_where_they_matter():
    values = TRUE | {"a_m": -0.7}
    assert "opposite_signs" in {each.code for each in fit(BY_SEX, by_sex(values), ci="wald").diagnostics}
    same_sex = fit(BY_SEX, by_sex(values, " per family"), ci="wald")
    assert same_sex.estimates["a_m"] > 0
    assert "opposite_signs" not in {each.code for each in same_sex.diagnostics}


def test_a_level_with_no_paths_is_named():
    frame = by_sex(sharing=" per family")
    frame.loc[:3, ["sex1", "sex2"]] = "x"
    with pytest.raises(twinlang.DataError, match="sex is x for some people"):
        fit(BY_SEX, frame)


def test_identical_twins_who_differ_are_not_taken_for_granted():
    text = FACTORS + "covariate {0}\nparam mu, a, c, e, rg, rc\nP = mu + a*A + c*C + e*E\n"
    text += "let unlike = ({0}[twin1] != {0}[twin2])\nrelatedness shared = unlike*rc + 1 - unlike\n"
    text += "relatedness additive(twin1, twin2) = {{MZ: 1, DZ: unlike*rg + (1 - unlike)/2}}"
    assert not model(text.format("sex")).check().identified
    assert model(text.format("school")).check().to_dict()["relies_on_discordance"] == ["school"]


def test_a_fix_keeps_the_scale_of_a_binary_trait():
    text = BY_SEX.replace("param mu,", "ordinal P\nparam b,").replace("P = mu", 'P = b*(sex == "m")')
    values = {"b": 0.4, "a_f": 0.8, "e_f": 0.6, "a_m": 0.6, "e_m": 0.8, "P_t1": 0.5}
    frame = sample(text, values, 1500, covariates={"sex": "choice(f, m)"})
    free, equal = (fit(text, frame, fix=fixes, ci="wald") for fixes in (None, "a_m = a_f"))
    assert (free.n_parameters, equal.n_parameters) == (4, 3)
    assert equal.estimates["e_m"] == pytest.approx(equal.estimates["e_f"])
    assert free.estimates["P_t1"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("constraint", "paths"),
    [("var(P, shared) = 0", "c_c, c_u = 0"), ("var(P, shared)/var(P) = 0", "c_c, c_u = 0"), ("rg = 1", "a_u = 0")],
)
def test_a_constraint_at_an_extreme_counts_what_it_removes(constraint, paths):
    frame = sample("use chol", CHOL, 400)
    found, expected = (fit("use chol", frame, fix=each, ci="wald") for each in (constraint, paths))
    assert found.n_parameters == expected.n_parameters
    assert found.minus2ll == pytest.approx(expected.minus2ll, abs=1e-4)
    assert found.parameters.se["e_u"] == pytest.approx(expected.parameters.se["e_u"], rel=1e-3)


def test_a_small_total_is_no_extreme():
    frame = sample("use ace", {name: 1e-6 * value for name, value in ACE.items()})
    assert fit("use ace", frame, fix="var(P) = 1e-12", ci="wald").n_parameters == 3


def test_a_constraint_in_small_units_does_not_hide_a_parameter():
    assert model("use sex_limitation\nfix var(P) = 1e-6").check().identified


def test_a_rare_levels_mean_is_not_known_better_than_normal_theory_allows():
    text = "use ace\ncovariate rare per family\nparam b\nP = mu + b*rare + a*A + c*C + e*E"
    frame = sample("use ace", ACE).assign(rare=0)
    frame.loc[:1, ["rare", "P1", "P2"]] = [[1, 2.0, 2.4], [1, 2.5, 2.1]]
    robust, classical = (fit(text, frame, ci="wald", robust=each).parameters.se["b"] for each in (None, False))
    assert robust > 0.8 * classical


def test_a_rare_level_is_not_overlooked_in_nesting():
    frame = sample("use ace", ACE, 2500)
    frame["carrier"] = 1 * np.isin(np.arange(len(frame)), [700, 3100, 4400])
    frame["x"], frame["y"] = np.random.default_rng(0).standard_normal((2, len(frame)))
    text = "use ace\ncovariate {0} per family\nparam b1{1}\nP = mu + {2} + a*A + c*C + e*E"
    texts = {"rare": text.format("carrier", "", "b1*carrier"), "other": text.format("x, y", ", b2", "b1*x + b2*y")}
    assert compare(texts, frame, ci="wald").tests.empty
