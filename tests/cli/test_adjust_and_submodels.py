"""`--adjust` and `--submodels`."""

import json

import numpy as np
import pandas as pd
import pytest

import twinlang
from twinlang import DataError, TwinlangError
from twinlang.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

VALUES = {"mu": 1, "a": 0.7, "c": 0.5, "e": 0.5}
MODEL = twinlang.load("ace").adjust(["age", "site=east,north,west", "sex=female,male"])
SLOPES = {"P_age": 0.3, "P_site_north": 1, "P_site_west": -1, "P_sex_male": 0.5}
COVARIATES = {"age": "normal(0, 1)", "site": "choice(east, north, west)", "sex": "choice(female, male)"}
DATA = MODEL.simulate(VALUES | SLOPES, 600, seed=1, covariates=COVARIATES)
SITES = {"east": 1, "north": 2, "west": 3}


def names(comparison):
    return [fit.name for fit in comparison.fits]


def test_with_unrelated_people_the_slopes_are_those_of_least_squares():
    fit = twinlang.load("ace").fit(DATA, adjust="age,site", fix={"a": 0, "c": 0})
    age, site, trait = (np.concatenate([DATA[f"{name}1"], DATA[f"{name}2"]]) for name in ("age", "site", "P"))
    design = np.column_stack([np.ones(len(age)), age, site == "north", site == "west"])
    found = [fit.estimates[name] for name in ("mu", "P_age", "P_site_north", "P_site_west")]
    assert found == pytest.approx(np.linalg.lstsq(design, trait)[0], abs=1e-5)


def test_codes_are_a_number_until_something_says_otherwise():
    coded = DATA.assign(site1=DATA.site1.map(SITES), site2=DATA.site2.map(SITES))
    ace = twinlang.load("ace")
    fits = [
        ace.fit(coded, adjust="site", levels={"site": [3, 1, 2]}),
        ace.fit(coded, adjust={"site": [1, 2, 3]}),
        ace.extend("adjust P for site").fit(DATA),
    ]
    assert [list(fit.estimates)[4:] for fit in fits] == [
        ["P_site_1", "P_site_2"],
        ["P_site_2", "P_site_3"],
        ["P_site_north", "P_site_west"],
    ]
    assert [fit.minus2ll for fit in fits] == pytest.approx([fits[0].minus2ll] * 3)
    assert list(ace.fit(coded, adjust="site").estimates)[4:] == ["P_site"]


def test_a_stated_distribution_gives_the_levels_too():
    untyped = twinlang.load("ace").adjust("age,site,sex")
    assert untyped.simulate(VALUES | SLOPES, 600, seed=1, covariates=COVARIATES).equals(DATA)


def test_value_labels_make_a_covariate_categorical(tmp_path):
    labelled = DATA.assign(site1=pd.Categorical(DATA.site1), site2=pd.Categorical(DATA.site2))
    labelled.to_stata(tmp_path / "d.dta", write_index=False)
    assert "P_site_west" in twinlang.load("ace").fit(tmp_path / "d.dta", adjust="site").estimates


def test_a_stray_word_does_not_make_a_number_categorical():
    spoilt = DATA.assign(age1=["twenty", *DATA.age1.round()[1:]], age2=DATA.age2.round())
    with pytest.raises(DataError, match="twenty"):
        twinlang.load("ace").fit(spoilt, adjust="age")


@pytest.mark.parametrize("adjust", [3, [3], "a b.c", {"sex": "female"}, "age\nfix a = 0 #"])
def test_a_bad_adjustment_is_refused(adjust):
    with pytest.raises(TwinlangError):
        twinlang.load("ace").adjust(adjust)


def test_the_command_line_fixes_a_slope_whose_name_comes_from_the_data(tmp_path, capsys):
    DATA.to_csv(tmp_path / "d.csv", index=False)
    main(["fit", "ace", str(tmp_path / "d.csv"), "--adjust", "site", "--fix", "P_site_west=0", "--json"])
    assert list(json.loads(capsys.readouterr().out)["parameters"]) == [*VALUES, "P_site_north"]


def test_one_value_or_fix_serves_a_whole_set():
    model = twinlang.load("ace_sex_quantitative")
    each = {f"{name}_{sex}": value for name, value in VALUES.items() for sex in ("female", "male")}
    assert model.simulate(VALUES | {"a_male": 0}, 20, seed=1).equals(model.simulate(each | {"a_male": 0}, 20, seed=1))
    comparison = twinlang.compare(["ace", model], DATA, fix={"c": 0}, adjust="sex")
    assert [fit.n_parameters for fit in comparison.fits] == [4, 6]
    assert list(comparison.tests.df) == [2]


def test_submodels_are_named_and_listed_once():
    comparison = twinlang.compare(["ace", "ade"], DATA, submodels=True)
    assert names(comparison) == ["ace", "AE", "CE", "E", "ade"]
    fixes = [{"c": 0}, {"a": 0}, {"a": 0, "c": 0}]
    by_hand = [twinlang.load("ace").fit(DATA, fix=fix).minus2ll for fix in fixes]
    assert [fit.minus2ll for fit in comparison.fits[1:4]] == pytest.approx(by_hand)
    assert names(twinlang.compare(["ae", "ace_direct"], DATA, submodels=True))[:3] == ["ae", "E", "ace_direct"]


def test_a_submodel_loses_the_correlations_of_its_factors():
    comparison = twinlang.compare("ace_sex_qualitative", DATA, submodels=True)
    assert {fit.name: fit.n_parameters for fit in comparison.fits} == {
        "ace_sex_qualitative": 9,
        "AE": 7,
        "CE": 6,
        "E": 4,
    }


def test_a_submodel_that_no_fix_gives_is_left_out_with_a_note():
    comparison = twinlang.compare(twinlang.parse("use ace\nP = mu + a*A + exp(c)*C + e*E"), DATA, submodels=True)
    assert names(comparison) == ["model", "CE"]
    assert any("submodel AE is left out" in warning for warning in comparison.warnings)
