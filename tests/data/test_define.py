"""--define gives what the same step in pandas gives, and --where shares its expressions."""

import json

import numpy as np
import pandas as pd
import pytest
from cases import quietly
from data.samples import AGE, SEX, WITH_SIBLING, assert_holds, lengthen, read, refusal, required, twins
from scipy import stats

import twinlang
from twinlang.cli.main import main
from twinlang.report.repeat import python_call

FRAME = twins(120).rename(columns={"P1": "x1", "P2": "x2"})
FRAME["code"] = np.where(FRAME["zyg"] == "MZ", 1, 3) + (FRAME["fam"] % 4 < 2)
FRAME["age"] = 20 + FRAME["fam"] % 31


def expecting(function, frame=FRAME):
    made = frame.assign(P1=function(frame["x1"], frame), P2=function(frame["x2"], frame))
    return made.dropna(subset=["P1", "P2"], how="all")


def assert_close(families, frame):
    np.testing.assert_allclose(families.values["P"], frame[["P1", "P2"]].to_numpy(float).T, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("define", "function"),
    [
        ("P = log(x)", lambda x, _: np.log(x)),
        ("P=-x^2 / 1e+2 + sqrt(age)*2e-1", lambda x, f: -(x**2) / 100 + np.sqrt(f["age"]) / 5),
        ("P = abs(x - 25) ** 0.5 + exp(-x)", lambda x, _: (x - 25).abs() ** 0.5 + np.exp(-x)),
        ("P = x + 3*(code in (2, 4))", lambda x, f: x + 3 * f["code"].isin([2, 4])),
        ("P = log(x - 24) if x > 24 else 0", lambda x, _: np.log((x - 24).mask(x <= 24, 1))),
        ('P = x if age < 40 else "NA"', lambda x, f: x.where(f["age"] < 40)),
        ("P = 25 if missing(x) else x", lambda x, _: x.fillna(25)),
        ("P = 1 if x < 22 else 2 if x < 27 else 3", lambda x, _: 0 * x + 1 + (x >= 22) + (x >= 27)),
        (["y2 = x - 20", "P = log(y2) if y2 > 0 else 0"], lambda x, _: np.log((x - 20).mask(x <= 20, 1))),
        ({"P1": "x1 + age", "P2": "x2 + age"}, lambda x, f: x + f["age"]),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_a_definition_is_the_same_step_in_pandas(define, function):
    assert_close(read(FRAME, define=define), expecting(function))


def test_a_stem_in_wide_data_is_a_column_in_long_data():
    options = {"define": "z = normal_scores(log(x))", "bind": {"P": "z"}, "where": "x > 21"}
    long = read(lengthen(FRAME, ["x"]), family="fam", member_column="num", **options)
    np.testing.assert_array_equal(long.values["P"], read(FRAME, **options).values["P"])


def test_a_member_s_name_serves_as_a_suffix():
    families = read(FRAME.assign(x_sib=FRAME["x1"] + 1), required(**WITH_SIBLING), define="P = 2*x")
    np.testing.assert_allclose(families.values["P"][2], families.values["P"][0] + 2)


def test_normal_scores_rank_the_people_in_use_together():
    frame = FRAME.assign(x1=FRAME["x1"].round(), x2=FRAME["x2"].round() + 2)
    options = {"where": "age < 45 and x > 20", "group_column": "code", "groups": {"MZ": 1, "DZ": [3, 4]}}
    kept = frame.loc[(frame["age"] < 45) & (frame["code"] != 2), ["x1", "x2"]]
    kept = kept.where(kept > 20).dropna(how="all").to_numpy().T
    ranks = stats.rankdata(kept, nan_policy="omit").reshape(kept.shape)
    expected = stats.norm.ppf((ranks - 3 / 8) / (np.isfinite(kept).sum() + 1 / 4))
    np.testing.assert_allclose(read(frame, define="P = normal_scores(x)", **options).values["P"], expected, atol=1e-12)


def test_missing_codes_apply_before_a_definition_and_not_after():
    coded, gaps = (FRAME.assign(x1=FRAME["x1"].mask(FRAME["fam"] == 2, value)) for value in (999, np.nan))
    for define in ("P = log(x)", "P = normal_scores(x)", "P = x + (x > 30)"):
        assert "x1 is 999, which looks like a missing code" in refusal(coded, define=define)
    for missing in (999, {"x": 999}, {"x1": 999}):
        families = read(coded, define="P = log(x)", missing=missing)
        assert_close(families, expecting(lambda x, _: np.log(x), gaps))
        assert sum(families.account.values_left_out.values()) == 1
    zeros = {"define": "P = x - 25 if x > 25 else 0"}
    assert (read(FRAME, missing=0, **zeros).values["P"] == 0).any()
    assert not (read(FRAME, missing={"P": 0}, **zeros).values["P"] == 0).any()


def test_a_value_that_does_not_exist_is_an_error_only_where_it_is_used():
    frame = FRAME.assign(x2=FRAME["x2"].mask(FRAME["fam"] == 7, 0))
    for define in ("P = log(x)", "P = 1/x", "P = sqrt(x - 1)", "P = x if log(x) > 0 else 1"):
        assert "row 6, asks for" in refusal(frame, define=define)
    expected = expecting(lambda x, _: np.log(x.where(x > 0)), frame)
    for where in ("x > 0", "x > 0 and P < 9", "x > 0 and log(x) < 9"):
        assert_close(read(frame, define="P = log(x)", where=where), expected)


def test_definitions_serve_as_groups_families_covariates_and_conditions():
    frame = expecting(lambda x, _: x)
    define = ['kind = "MZ" if code <= 2 else "DZ"', 'sex = "male" if code in (2, 4) else "female"', "old = age > 30"]
    families = read(
        frame.drop(columns="zyg"), required(covariates=(SEX,)), define=define, group_column="kind", where="old"
    )
    kept = frame[frame["age"] > 30]
    assert_holds(families, kept)
    assert [families.levels["sex"][int(k)] == "male" for k in families.values["sex"][1]] == list(kept["code"] % 2 == 0)
    long = lengthen(frame.drop(columns=["x1", "x2"])).assign(id=lambda f: 10 * f["fam"] + f["num"])
    assert_holds(read(long, define="pair = (id - num)/10", family="pair", member_column="num"), frame)


def test_the_days_between_two_dates():
    frame = expecting(lambda x, _: x).rename(columns={"age": "true_age"}).assign(seen="31/01/2020")
    frame["dob"] = pd.Timestamp("2020-01-31") - pd.to_timedelta(frame["true_age"] * 365, "D")
    families = read(frame, required(covariates=(AGE,)), define="age = (seen - dob)/365")
    np.testing.assert_array_equal(families.values["age"][0], frame["true_age"])
    assert "a date is not a number" in refusal(frame, define="age = dob/365", where="age > 1")


@pytest.mark.parametrize(
    ("define", "words"),
    [
        ("log(x)", "Cannot understand"),
        ("P = ", "Cannot understand"),
        ("P = log(x, 2)", "Cannot understand"),
        ("P = x if age else 1", "Cannot understand"),
        ("P = x[0]", "Cannot understand"),
        ("P = (x, x)", "Cannot understand"),
        ("P = [x for x in age]", "Cannot understand"),
        ("P = " + "-" * 5000 + "x", "Cannot understand"),
        ("P = print(x)", "no function print"),
        ("P = x.real", "no column x.real"),
        ("P = P + 1", "no column P"),
        ("x = log(x)", "already has x"),
        ("age = x", "already has age"),
        ("P = x + zyg", "not a number"),
        ("P = x + 9^9^9^9", "has no value"),
        ("P = x + 1" + "0" * 400, "neither a number"),
        ('P = x if zyg == "MZZ" else 0', "Did you mean MZ"),
        ("P = x" + " + x" * 3000, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_definitions(define, words):
    assert words in refusal(FRAME, define=define)


def test_a_long_chain_of_definitions_is_computed_once_each():
    define = ["v0 = x", *(f"v{k + 1} = (v{k} + v{k})/2" for k in range(40)), "P = v40"]
    assert_close(read(FRAME, define=define), expecting(lambda x, _: x))


def test_every_command_that_reads_data_takes_definitions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.drop(columns="zyg").to_csv("raw.csv", index=False)
    expecting(lambda x, _: np.log(x)).assign(M=FRAME["age"] / 10).to_csv("made.csv", index=False)
    (tmp_path / "m.twin").write_text(
        "use twins\nobserved P\ncovariate M\nlatent E ~ unique\nparam b, e\nP = b*M + e*E\n"
    )
    defined = ["--define", 'zyg = "MZ" if code in (1, 2) else "DZ"', "--define", "P = log(x)", "--define", "M = age/10"]

    def printed(*arguments):
        assert main(list(arguments)) == 0
        return capsys.readouterr().out

    for command, part in ((["fit", "ae"], "minus2ll"), (["compare", "ace", "ae"], "tests"), (["describe"], "tests")):
        traits = ["P"] * (command == ["describe"])
        raw = json.loads(printed(*command, "raw.csv", *traits, *defined, "--json"))[part]
        made = json.loads(printed(*command, "made.csv", *traits, "--json"))[part]
        assert raw == (pytest.approx(made) if part == "minus2ll" else [pytest.approx(row, abs=1e-4) for row in made])
    simulate = ["simulate", "m.twin", "--set", "b=1,e=1", "--seed", "1", "--covariates-from"]
    FRAME.assign(M=FRAME["age"] / 10).to_csv("made.csv", index=False)
    assert printed(*simulate, "raw.csv", *defined) == printed(*simulate, "made.csv")

    fit = quietly(twinlang.load("ae").fit, "raw.csv", define=defined[1::2])
    exec(python_call([fit], fit.options), names := {})
    assert names["result"].minus2ll == fit.minus2ll and "P = log(x)" in fit.page()
