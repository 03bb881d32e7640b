"""Columns, groups, members, categories and conditions."""

import argparse
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from data.samples import (
    AGE,
    ORDINAL,
    SEX,
    WITH_SIBLING,
    assert_holds,
    cut,
    lengthen,
    read,
    refusal,
    required,
    twins,
    unordered,
)

from twinlang.cli.data_options import add_data_options, data_options
from twinlang.data.options import DataOptions
from twinlang.errors import DataError
from twinlang.language.spec import ONLY_GROUP, Covariate

FRAME = twins()
LONG = lengthen(FRAME)
SEXES = FRAME.assign(sex1=["female", "female", "male"] * 20, sex2=["female", "male", "male"] * 20)
BY_SEX = required(covariates=(SEX,))


def parse(*arguments):
    parser = argparse.ArgumentParser()
    add_data_options(parser)
    return DataOptions(**data_options(parser.parse_args(arguments)))


def test_the_command_line_and_python_say_the_same():
    typed = "--bind P=x,y --group MZ=1 --group MZ=2 --missing=-99,-9 --missing age=0 --where a>1 --where b<2"
    assert parse(*typed.split()) == DataOptions(
        bind={"P": ["x", "y"]},
        groups={"MZ": [1.0, np.int64(2)]},
        missing=[-99, -9],
        missing_in={"age": 0},
        where="(a>1) and (b<2)",
    )


@pytest.mark.parametrize("typed", ["--bind bmi", "--bind P=a --bind P=b", "--member sib=3", "--double-entry yes"])
def test_bad_options(typed):
    with pytest.raises(DataError, match=typed.split()[0]):
        parse(*typed.split())


def test_options_load_no_heavy_library():
    code = "import sys, twinlang.cli.data_options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("form", ["bmi{}", "BMI_T{}", "bmi.{}", "bmi_tw{}", "bmi twin {}", "bmiT{}", "twin{}_bmi"])
def test_suffixes(form):
    frame = FRAME.rename(columns={"P1": form.format(1), "P2": form.format(2)}).assign(bmi=0, bmiz1=0, bmiz2=0)
    families = read(frame, bind={"P": "bmi"})
    assert_holds(families, FRAME)
    assert families.account.columns == {"P": (form.format(1), form.format(2)), "group": ("zyg",)}


@pytest.mark.parametrize(
    ("frame", "options", "says"),
    [
        (FRAME.assign(P_T1=1, P_T2=2), {}, "P1,P2 and P_T1,P_T2"),
        (FRAME, {"bind": {"p": "P"}}, "Did you mean P?"),
        (FRAME, {"bind": {"P": "Q"}}, "The stems here are P"),
        (FRAME, {"bind": {"P": "P1,P1"}}, "the same column"),
        (FRAME, {"bind": {"P": "P1,P2,fam"}}, "one for each of twin1, twin2"),
        (LONG, {}, "--family"),
        (FRAME.drop(columns="zyg"), {}, "--group-column"),
        (FRAME.assign(zyg=[1, 2] * 30), {}, "--group MZ=CODES"),
        (FRAME.assign(zyg=["MZ", "NotMZ"] * 30), {}, "NotMZ (30 rows)"),
        (FRAME.assign(zyg=["MZ", "DZF"] * 30), {"groups": {"MZ": "MZ"}}, "--group DZ=CODES"),
        (FRAME.assign(group=[1, 2] * 30), {"groups": {"MZ": 1, "DZ": 2}}, "is never 1"),
        (FRAME, {"groups": {"MZ": "MZ", "DZ": "MZ,DZ"}}, "in both"),
        (FRAME, {"groups": {"MZZ": "MZ"}}, "Did you mean MZ?"),
        (FRAME, {"groups": ["MZ"]}, "takes a dict"),
        (FRAME, {"missing": {"Q": 9}}, "no column Q"),
        (FRAME, {"levels": {"P": "a,b"}}, "ordinal P"),
    ],
)
def test_what_cannot_be_bound(frame, options, says):
    assert says in refusal(frame, **options)


def test_a_third_numbered_column_is_pointed_out():
    assert "not P3" in read(FRAME.assign(P3=1)).warnings[0]
    assert not read(FRAME.assign(P_Tb=1)).warnings


def test_group_codes_of_any_type_and_the_account():
    frame = FRAME.assign(zyg=pd.Series([1, "2", 1.0, " 2.0", 3, None] * 10, dtype=object))
    frame.loc[0, ["P1", "P2"]] = np.nan
    families = read(frame, groups={"MZ": 1, "dz": ["2"]})
    assert np.bincount(families.group).tolist() == [19, 20]
    assert families.account.rows == 60
    assert sorted(families.account.left_out.values()) == [1, 10, 10]


def test_a_model_with_one_group():
    model = required(groups=(ONLY_GROUP,), closeness={})
    assert len(read(FRAME.drop(columns="zyg"), model)) == 60
    assert read(FRAME, model, groups={"MZ": "MZ"}).group.tolist() == [0] * 30


def test_covariates():
    model = required(covariates=(AGE, Covariate("rG", True, True, ())))
    frame = FRAME.assign(age=np.arange(60.0) + 20, rG=[1, 0.5] * 30)
    for data, options in ((frame, {}), (lengthen(frame), {"family": "fam"})):
        values = read(data, model, **options).values
        np.testing.assert_array_equal(values["age"], [frame["age"]] * 2)
        np.testing.assert_array_equal(values["rG"], [frame["rG"]])
    assert read(frame.assign(age1=1, age2=2), model).values["age"][:, 0].tolist() == [1, 2]
    assert "per family" in refusal(lengthen(frame).assign(rG=np.arange(120)), model, family="fam")


def test_text_covariates_merge_spellings():
    families = read(SEXES.assign(sex2=SEXES["sex2"].str.upper() + " "), BY_SEX)
    is_male = families.values["sex"] == families.levels["sex"].index("male")
    np.testing.assert_array_equal(is_male.T, SEXES[["sex1", "sex2"]] == "male")


@pytest.mark.parametrize("slip", ["M", "f", "mael", "femal", "unknown", "-99", "1"])
def test_a_miscoded_level_stops(slip):
    frame = SEXES.copy()
    frame.loc[5, "sex1"] = slip
    assert f'"{slip}"' in refusal(frame, BY_SEX)
    assert read(frame, BY_SEX, levels={"sex": f"female,male|{slip}"}).values["sex"][0, 5] == 1
    assert np.isnan(read(frame, BY_SEX, missing={"sex": slip}).values["sex"][0, 5])


def test_a_level_must_occur_but_not_in_the_rows_kept():
    assert 'never "male"' in refusal(FRAME.assign(sex=["M", "F"] * 30), BY_SEX)
    families = read(SEXES, BY_SEX, where='sex == "female"')
    assert families.levels["sex"] == ("female", "male")
    assert np.nanmax(families.values["sex"]) == 0


def test_ordinal_categories():
    frame = cut(FRAME, 23, 27)
    words = frame.replace({0: "low", 1: "mid", 2: "high"})
    ordered = words.astype(dict.fromkeys(["P1", "P2"], pd.CategoricalDtype(["low", "mid", "high"], ordered=True)))
    assert_holds(read(frame.assign(P1=frame["P1"] * 5, P2=frame["P2"] * 5), ORDINAL), frame)
    assert_holds(read(words, ORDINAL, levels={"P": "Low,mid,high"}), frame)
    assert_holds(read(ordered, ORDINAL), frame)
    assert_holds(read(words, ORDINAL, levels={"P": "low,mid|high"}), cut(FRAME, 23))
    assert "--levels" in refusal(words, ORDINAL)
    assert '"high"' in refusal(words, ORDINAL, levels={"P": "low,mid"})
    assert "never top" in refusal(words, ORDINAL, levels={"P": "low,mid,high,top"})
    assert "constant" in refusal(cut(FRAME, 0), ORDINAL)
    assert "may have 20" in refusal(FRAME, ORDINAL)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("10 < fam <= 20", range(11, 21)),
        ("fam in (1, 2, 3) or not fam < 59", [1, 2, 3, 59, 60]),
        ("fam not in [1, 3] & zyg = 'mz' & `fam` < 10", [5, 7, 9]),
        ("not (my.score > 4) AND fam < 7", [2, 3, 4]),
        ("missing(my.score) or my.score == 2", [1, 2]),
        ("sex1 != sex2 and fam < 9", [2, 5, 8]),
    ],
)
def test_where(where, kept):
    frame = SEXES.assign(**{"my.score": [np.nan, *range(2, 61)]})
    assert_holds(read(frame, where=where), frame[frame["fam"].isin(kept)])


@pytest.mark.parametrize(
    "where",
    ["fam", "fam +", "fam is 2", "1 < 2", "print(fam)", "fam > 'a'", "zyg > 1", "zyg != 'MZZ'", "zyg == MZ"]
    + ["fam > 1 # and more", "fam < 0", "(" * 500 + "fam > 1" + ")" * 500, "not " * 2400 + "fam > 1"],
    ids=lambda where: where[:20],
)
def test_conditions_that_are_refused(where):
    assert refusal(FRAME, where=where)


def test_a_condition_on_a_stem_keeps_people_as_in_long_data():
    wide = read(SEXES, BY_SEX, where='sex == "female"')
    assert unordered(wide) == unordered(
        read(lengthen(SEXES, ["P", "sex"]), BY_SEX, family="fam", where='sex=="female"')
    )
    assert sum(wide.account.values_left_out.values()) == SEXES["P2"][1::3].count()


@pytest.mark.parametrize("seed", range(5))
def test_order_of_rows_and_twins_and_layout_do_not_count(seed):
    rng = np.random.default_rng(seed)
    model = required(covariates=(AGE,))
    frame = twins(200, seed).round().assign(age1=rng.integers(20, 24, 200), age2=rng.integers(20, 24, 200))
    expected = unordered(read(frame, model))
    assert unordered(read(frame.sample(frac=1, random_state=seed), model)) == expected
    long = lengthen(frame, ["P", "age"])
    first, second = (read(long.sample(frac=1, random_state=k), model, family="fam") for k in (seed, seed + 9))
    assert unordered(first) == expected
    np.testing.assert_equal(dict(first.values), dict(second.values))
    long["num"] = np.where(long["fam"] % 3, long["num"], 3 - long["num"])
    assert unordered(read(long, model, family="fam", member_column="num")) == expected


@pytest.mark.parametrize(("scale", "origin"), [(1e-6, 0), (1, 1e8), (1e5, -3e6)])
def test_units_do_not_count(scale, origin):
    families = read(LONG.assign(P=LONG["P"] * scale + origin), family="fam")
    np.testing.assert_array_equal(families.values["P"], read(LONG, family="fam").values["P"] * scale + origin)
    assert not families.warnings


def test_unnumbered_twins_are_not_sorted_by_score():
    first, second = read(lengthen(twins(2000, gaps=False)), family="fam").values["P"]
    assert abs((first > second).mean() - 0.5) < 0.04


def test_an_absent_twin_is_missing_throughout():
    frame = lengthen(FRAME.assign(age=30)).dropna()
    families = read(frame, required(covariates=(AGE,)), family="fam", member_column="num")
    assert_holds(families, FRAME)
    np.testing.assert_array_equal(np.isnan(families.values["age"]), np.isnan(families.values["P"]))


def test_siblings():
    model, frame = required(**WITH_SIBLING), FRAME.assign(P200=twins(seed=1)["P1"])
    long = lengthen(frame).sample(frac=1, random_state=0)
    options = {"family": "fam", "member_column": "num", "members": {"sib": 200}}
    for families in (read(long, model, **options), read(frame.rename(columns={"P200": "P_sib"}), model)):
        np.testing.assert_array_equal(families.values["P"].T, frame[["P1", "P2", "P200"]])
    assert "--member sib=" in refusal(long, model, family="fam")
    assert "too many codes" in refusal(lengthen(frame.assign(P201=20)), model, **options)
    only_twins = read(long, **options | {"members": {"twin1": 1, "twin2": 2}})
    assert_holds(only_twins, FRAME)
    assert only_twins.account.left_out == {"num is in no --member": 60}


def test_families_that_contradict_themselves():
    conflict = LONG.copy()
    conflict.loc[16, "zyg"] = "DZ"
    assert "family 17 has conflicting zyg" in refusal(conflict, family="fam")
    conflict.loc[16, "zyg"] = "OS"
    assert "family 17 has conflicting zyg" in refusal(conflict, family="fam", groups={"MZ": "MZ", "DZ": "DZ"})
    assert "family 23 has 3 rows" in refusal(pd.concat([LONG, LONG.iloc[[22]]]), family="fam")


def test_other_relatives_and_people_with_no_family_are_counted():
    frame = pd.concat([LONG, LONG.head(5).assign(zyg="NotTwin"), LONG.head(2).assign(fam=-99)])
    families = read(frame, family="fam", groups={"MZ": "MZ", "DZ": "DZ"}, missing=[-99, 17])
    assert len(families) == 60
    assert families.account.left_out == {"fam is missing": 2, "zyg is in no --group": 5}
    assert not families.warnings


def test_a_group_written_once_a_family():
    families = read(LONG.assign(zyg=LONG["zyg"].where(LONG["num"] == 1)), family="fam", member_column="num")
    assert_holds(families, FRAME)
    assert "60 rows" in families.warnings[0]


def test_a_label_is_the_same_in_every_unicode_form():
    frame = twins(gaps=False).assign(sex=np.tile(["f\u00e9e", "fe\u0301e", "male", "\uff4dale"], 15))
    families = read(frame.replace({"MZ": "\uff2d\uff3a"}), required(covariates=(SEX,)))
    assert_holds(families, frame)
    np.testing.assert_array_equal(families.values["sex"][0], np.tile([0, 0, 1, 1], 15))
