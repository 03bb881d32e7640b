"""Censored, selected, weighted and tabulated samples. `tests/generated` holds their -2LL to an independent density."""

import numpy as np
import pandas as pd
import pytest
from cases import ACE, LIABILITY, compare, fit, model, sample
from scipy.stats import norm

import twinlang

PROBANDS = "use ace\nordinal P\nselected any(P >= 1)\n"
TRUE = dict(ACE, mu=0.0)


@pytest.mark.parametrize(
    ("lines", "drawing", "reading"),
    [
        ("censored P below 0", {}, {}),
        ('covariate s\ncensored P above if (s != "ill")', {"limits": {"P": "uniform(-1, 2)"}}, {}),
        ("selected P[twin2] < -0.5", {}, {}),
        ("selected any(P > 1)\ncensored P above 2", {"missing": 0.2}, {}),
        ("", {"sample": "1 if P1 > 0.5 else 0.3"}, {"weight": "weight"}),
        ("", {"group_accuracy": 0.85}, {"group_probability": {"MZ": "pMZ"}}),
    ],
)
def test_each_kind_of_sample_is_drawn_and_recovered(lines, drawing, reading):
    text = "use ace\n" + lines
    table = fit(text, sample(text, TRUE, 2500, **drawing), ci="wald", **reading).parameters
    assert ((table.estimate - pd.Series(TRUE)).abs() < 3.5 * table.se).all()


def test_one_person_gives_the_tobit_and_truncated_likelihoods():
    one = "members one\nobserved P\nlatent E\nP = 0.2 + 1.5*E\n"
    values = np.random.default_rng(0).normal(size=50).clip(-0.5)
    density, frame = norm(0.2, 1.5), pd.DataFrame({"P": values})
    tobit = np.where(values > -0.5, density.logpdf(values), density.logcdf(-0.5)).sum()
    assert fit(one + "censored P below -0.5", frame).minus2ll == pytest.approx(-2 * tobit)
    truncated = (density.logpdf(values) - density.logsf(-0.6)).sum()
    assert fit(one + "selected any(P > -0.6)", frame).minus2ll == pytest.approx(-2 * truncated)


def test_probands_need_the_prevalence():
    check = model(PROBANDS).check()
    assert not check.identified and "fix P_t1 = " in str(check)
    assert model(PROBANDS + "fix P_t1 = 2").check().identified


def test_a_family_without_a_proband_is_an_error():
    frame = sample("use ace\nordinal P", LIABILITY | {"P_t1": 1.0})
    with pytest.raises(twinlang.DataError, match="break the rule `selected any"):
        fit(PROBANDS + "fix P_t1 = 1", frame)


def test_a_rule_written_in_the_labels_gets_a_warning():
    text = "use ace\nordinal P\nfix P_t1 = -1\nselected any(P <= {})"
    frame = sample(text.format(0), LIABILITY | {"P_t2": 0.5})
    frame[["P1", "P2"]] += 1
    assert "count from 0" in " ".join(fit(text.format(1), frame, ci="wald").first_warnings)
    assert not fit(text.format(0), frame, ci="wald").first_warnings


def test_a_named_proband_must_be_told_apart_in_long_data():
    text = "use ace\nselected P[twin1] >= 1"
    people = pd.wide_to_long(sample(text, TRUE).reset_index(), "P", "index", "twin").reset_index()
    with pytest.raises(twinlang.DataError, match="which row is which"):
        fit(text, people, family="index")


def test_frequencies_equal_the_expanded_data():
    text, values = "use ace\nordinal P", LIABILITY | {"P_t1": 1.0}
    table = sample(text, values, tabulate=True)
    table.loc[len(table)] = ["MZ", 2, 0, 0]  # a category that nobody is in
    short, long = fit(text, table, frequency="n"), fit(text, sample(text, values))
    assert (short.n_families, short.bic, short.chi2) == pytest.approx((long.n_families, long.bic, long.chi2))
    pd.testing.assert_frame_equal(short.shares, long.shares, atol=1e-6)


def test_weights_give_the_design_based_error_of_a_mean():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=200), random.uniform(10, 90, 200)
    text, frame = (
        "members one\nobserved P\nlatent E\nparam mu, e\nP = mu + e*E",
        pd.DataFrame({"P": values, "w": weights}),
    )
    found, mean = fit(text, frame, weight="w", robust=False), np.average(values, weights=weights)
    assert found.estimates["mu"] == pytest.approx(mean, abs=1e-6)
    assert found.parameters.se["mu"] == pytest.approx(np.linalg.norm(weights * (values - mean)) / weights.sum(), 1e-5)
    assert found.aic is None


def test_equal_weights_and_sure_groups_change_nothing():
    frame, pair = sample("use ace", TRUE), {"ae": "use ae", "ace": "use ace"}
    plain = compare(pair, frame).tests.statistic[0]
    assert compare(pair, frame.assign(w=7.0), weight="w").tests.statistic[0] == pytest.approx(plain, 1e-4)
    sure = frame.assign(p=1.0 * (frame.zyg == "DZ")).drop(columns="zyg")
    assert compare(pair, sure, group_probability={"DZ": "p"}).tests.statistic[0] == pytest.approx(plain, 1e-3)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ({"weight": "w"}, -1, "is negative"),
        ({"weight": "w"}, np.nan, "is missing"),
        ({"weight": "w"}, 2, "differs within this family"),
        ({"weight": "w"}, 0, "differs within this family"),
        ({"weight": "w", "estimator": "adf"}, 1, "needs maximum likelihood"),
        ({"group_probability": {"MZ": "w"}, "estimator": "uls"}, 1, "needs maximum likelihood"),
        ({"frequency": "half"}, 1, "not a whole number"),
        ({"group_probability": {"MZ": "percent"}}, 1, "above 1"),
        ({"group_probability": {"MZ": "half", "DZ": "w"}}, 1, "add up to 1.5"),
    ],
)
def test_bad_sampling_columns(option, value, message):
    wide = sample("use ace", TRUE, 50).reset_index()
    people = pd.wide_to_long(wide, "P", "index", "twin").reset_index().assign(w=1.0, half=0.5, percent=90)
    people.loc[3, "w"] = value
    with pytest.raises(twinlang.DataError, match=message):
        fit("use ace", people, family="index", **option)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("use ace\ncensored P below 0", {"estimator": "dwls"}, "Only maximum likelihood"),
        ("use chol_gxm\ncensored M below 0", {}, "cannot moderate"),
        ("use chol_gxm\nselected any(P > 0)", {}, "moderator that is modelled"),
        ("use chol_nonlin\ncensored P below 0", {}, "product of factors"),
        ("use ace\ncensored P below 0\nselected any(P >= 0)", {}, "cannot tell its values apart"),
        ("use ace\nordinal P\nselected any(P >= 0)", {}, "must leave some out"),
        ("use pedigree_ace\ncensored P below 0", {}, "censored P below 0"),
    ],
)
def test_unsupported_combinations(text, options, message):
    with pytest.raises(twinlang.ModelError, match=message):
        fit(text, pd.DataFrame(), **options)
