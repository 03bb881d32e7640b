"""What a user gives `simulate`, and what comes back."""

import pandas as pd
import pytest

import twinlang
from twinlang.cli.main import main

ACE = {"mu": 0, "a": 0.7, "c": 0.4, "e": 0.6}
SEXES = {"mu_f": 0, "mu_m": 1, "a_f": 0.7, "a_m": 0.5, "e_f": 0.5, "e_m": 0.6, "rg": 0.2}


def options(values):
    return ["--set", *(f"{name}={value}" for name, value in values.items())]


def test_the_file_holds_every_digit_and_is_fitted_with_no_options(tmp_path):
    path, model = tmp_path / "out.csv", twinlang.load("ace")
    assert (
        main(["simulate", "ace", *options(ACE), "--families", "MZ=3000,DZ=2000", "--seed", "4", "-o", str(path)]) == 0
    )
    frame = model.simulate(ACE, {"MZ": 3000, "DZ": 2000}, seed=4)
    assert list(frame) == ["zyg", "P1", "P2"]
    assert [float(line.split(",")[2]) for line in path.read_text().splitlines()[1:]] == frame.P2.tolist()
    assert not frame.equals(model.simulate(ACE, {"MZ": 3000, "DZ": 2000}, seed=5))
    assert model.fit(path).estimates == pytest.approx(ACE, abs=0.07)


@pytest.mark.parametrize("members", ["one", "one, two", ", ".join(f"m{at}" for at in range(10))])
@pytest.mark.parametrize("names", [("X", "X1"), ("T1", "T2"), ("P", "Pt"), ("zyg", "y")])
def test_awkward_names_are_read_back(members, names):
    first, second = names
    model = twinlang.parse(
        f"members {members}\nobserved {first}, {second}\nlatent U, V\nparam m, n\n{first} = m + U\n{second} = n + V"
    )
    fit = model.fit(model.simulate({"m": 0, "n": 5}, 300, seed=1))
    assert fit.estimates == pytest.approx({"m": 0, "n": 5}, abs=0.25)


def test_identical_twins_share_a_category_unless_told_otherwise():
    model = twinlang.load("sex_limitation")
    with pytest.warns(twinlang.TwinlangWarning, match="choice.female, male"):
        frame = model.simulate(SEXES, 2000, seed=1)
    assert (frame.sex1 != frame.sex2).groupby(frame.zyg).mean().to_dict() == {
        "MZ": 0,
        "DZ": pytest.approx(0.5, abs=0.06),
    }
    stated = {"sex[MZ]": "choice(female: 3, male: 1) per person", "sex[DZ]": "choice(male, female) per family"}
    frame = model.simulate(SEXES, 2000, seed=1, covariates=stated)
    assert (frame.sex1 != frame.sex2).groupby(frame.zyg).mean().to_dict() == {
        "DZ": 0,
        "MZ": pytest.approx(0.375, abs=0.06),
    }


def test_covariates_are_resampled_as_whole_families_within_groups():
    table = pd.DataFrame({"z": [1, 1, 2, 2], "s1": ["male", "female", "male", None], "s2": ["male", *["female"] * 3]})
    frame = twinlang.load("sex_limitation").simulate(
        SEXES, 100, 1, covariates_from=table, bind={"sex": "s"}, group_column="z", groups={"MZ": 1, "DZ": 2}
    )
    found = set(zip(frame.zyg, frame.sex1, frame.sex2, strict=True))
    assert found == {("MZ", "male", "male"), ("MZ", "female", "female"), ("DZ", "male", "female")}


def test_missing_rates_by_member():
    frame = twinlang.load("ace_sibling").simulate(ACE, 4000, 1, missing={"P[sib]": 0.6, "P": 0.1})
    assert frame[["P1", "P2", "P3"]].isna().mean().tolist() == pytest.approx([0.1, 0.1, 0.6], abs=0.03)


@pytest.mark.parametrize(
    ("name", "lines", "values", "keywords", "message"),
    [
        ("ace", [], {"mu": 0, "a": 1}, {}, "No value is given for c, e"),
        ("ace", [], ACE | {"d": 1}, {}, "no parameter d"),
        ("ace", [], ACE | {"a": float("nan")}, {}, "finite number"),
        ("ae", [], ACE, {}, "c is fixed"),
        ("acde", [], {"a": -1, "c": 1, "d": 1, "e": 1}, {}, "outside its bounds"),
        ("ace", ["fix var(P) = 2"], ACE, {}, "break a constraint"),
        ("ace", ["ordinal P"], {"a": 0.9, "c": 0.9, "P_t1": 0}, {}, "do not give one"),
        ("ace", ["ordinal P"], {"a": 0.6, "c": 0, "P_t1": 1, "P_t2": 0}, {}, "must rise"),
        ("ace_direct", [], {"mu": 0, "va": 1, "vc": -0.1, "ve": 1}, {}, "negative variance"),
        ("ace", ["skew(E) = 2", "moments 2, 3, 4"], ACE, {}, "No distribution has"),
        ("ace", ["P = mu + a*A + c*C + log(e*E)", "derive h2 = 0"], ACE, {}, "P is undefined"),
        ("sex_limitation", [], SEXES, {"covariates": {"sex": "choice(f, m)"}}, "never gives"),
        ("sex_limitation", [], SEXES, {"covariates": {"sex": "gaussian"}}, "Write normal"),
        ("ace", [], ACE, {"covariates": {"age": "normal(0, 1)"}}, "no covariate age"),
        ("ace", [], ACE, {"families": {"MZ": 1.5}}, "whole number"),
        ("ace", [], ACE, {"families": {"XZ": 5}}, "no group XZ"),
        ("ace", [], ACE, {"families": 10**12}, "Ask for between"),
        ("ace", [], ACE, {"missing": 10}, "between 0 and 1"),
        ("ace", [], ACE, {"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_explained(name, lines, values, keywords, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        twinlang.load(name).extend(*lines).simulate(values, **keywords)


def test_nothing_is_written_over_an_input_or_as_a_formula(tmp_path, capsys):
    path, text = tmp_path / "real.csv", "zyg,sex1,sex2\nMZ,male,male\nDZ,male,female\n"
    path.write_text(text)
    command = ["simulate", "sex_limitation", *options(SEXES), "-o", str(path)]
    assert main([*command, "--covariates-from", str(path)]) == 2
    assert main([*command, "--covariate", "sex=choice(male, female, =1+1)"]) == 2
    assert "formula" in capsys.readouterr().err and path.read_text() == text
