"""Summaries as people type them, and as SAS and SPSS write them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import twinlang
from twinlang.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

CLEAN = """zyg,type,name,P1,P2
MZ,n,,534,534
MZ,mean,,21.341,21.351
MZ,cov,P1,2.250,1.800
MZ,cov,P2,1.800,4.000
DZ,n,,328,328
DZ,mean,,21.444,21.459
DZ,cov,P1,2.250,1.125
DZ,cov,P2,1.125,2.250
"""
LOWER = CLEAN.replace("2.250,1.800", "2.250,").replace("2.250,1.125", "2.250,")
SAS = """zyg,_TYPE_,_NAME_,age,P1,P2
MZ,MEAN,,30,21.341,21.351
MZ,STD,,3,1.5,2
MZ,N,,500,534,534
MZ,CORR,age,1,0.1,0.1
MZ,CORR,P1,0.1,1,0.6
MZ,CORR,P2,0.1,0.6,1
DZ,SSCP,Intercept,9,9,9
DZ,MEAN,,30,21.444,21.459
DZ,STD,,3,1.5,1.5
DZ,N,,300,328,328
DZ,CORR,age,1,0.1,0.1
DZ,CORR,P1,0.1,1,0.5
DZ,CORR,P2,0.1,0.5,1
"""
SPSS = """zyg;ROWTYPE_;VARNAME_;P1;P2
MZ;MEAN    ;;21,341;21,351
MZ;STDDEV  ;;1,500;2,000
MZ;N       ;P1;534,000;534,000
MZ;N       ;P2;534,000;534,000
MZ;CORR    ;P1;1,000;,600
MZ;CORR    ;P2;,600;1,000
DZ;MEAN    ;;21,444;21,459
DZ;STDDEV  ;;1,500;1,500
DZ;N       ;;328,000;328,000
DZ;CORR    ;P1;1,000;,500
DZ;CORR    ;P2;,500;1,000
"""
SAME = {
    "lower triangle": LOWER,
    "short lines": LOWER.replace(",\n", "\n").replace("534,534", "534").replace("328,328", "328"),
    "upper triangle": CLEAN.replace("1.800,4.000", "-,4.000").replace("1.125,2.250", ",2.250"),
    "title and tabs": "Table 2. Twin covariances\n\n" + CLEAN.replace(",", "\t").upper(),
    "rows in any order": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
    "SAS": SAS,
    "SPSS": SPSS,
    "no diagonal": SAS.replace("0.1,1,0.6", "0.1,,").replace("0.6,1", "0.6,"),
}
FAULTS = {
    "not symmetric: line 4 has 1.8 where line 5 has 1.7": CLEAN.replace("1.800,4", "1.700,4"),
    "group MZ: the matrix is not positive definite": CLEAN.replace("1.800", "3.800"),
    "variance of P2 is not above 0": CLEAN.replace("4.000", "-4.000"),
    "the `cov` of P1 and P2 is missing": CLEAN.replace("1.800", ""),
    "number of families is missing": CLEAN.replace("MZ,n,,534,534\n", ""),
    "n runs from 500 to 534": CLEAN.replace("534,534", "534,500"),
    "n is 2": CLEAN.replace("534", "2"),
    "means of only some groups": CLEAN.replace("MZ,mean,,21.341,21.351\n", ""),
    "variances of only some groups": SAS.replace("MZ,STD,,3,1.5,2\n", ""),
    "same `n` row twice": CLEAN + "MZ,n,,10,10\n",
    'the type is "covar"': CLEAN.replace("MZ,cov,P1", "MZ,covar,P1"),
    'named "Q1"': CLEAN.replace("MZ,cov,P1", "MZ,cov,Q1"),
    "1 on the diagonal": CLEAN.replace("cov", "corr"),
    "no star": CLEAN.replace("1.125", "1.125*"),
    "give the group on every row": CLEAN.replace("MZ,cov", ",cov"),
    "Add a column `name`": CLEAN.replace("name", "row"),
}


@pytest.fixture(autouse=True)
def _beside_the_examples(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])


def fit(text, folder, model="ace", **options):
    (folder / "table.csv").write_text(text)
    return twinlang.load(model).fit(folder / "table.csv", ci="wald", **options)


@pytest.mark.parametrize("layout", SAME)
def test_layouts_give_the_same_fit(layout, tmp_path):
    found = fit(SAME[layout], tmp_path)
    assert found.minus2ll == pytest.approx(fit(CLEAN, tmp_path).minus2ll, abs=1e-6)
    assert (found.n_families, len(found.first_warnings)) == (862, 1)


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(message, tmp_path):
    with pytest.raises(twinlang.DataError, match=message):
        fit(FAULTS[message], tmp_path)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("ace_sex_scalar", {}, "needs raw data.*sex"),
        ("chol_gxm", {}, "needs raw data.*moderator"),
        ("ace", {"adjust": "age"}, "is a summary"),
        ("acde_skew_ce", {}, "--moments 3"),
        ("ace", {"estimator": "dwls"}, "--moments 2"),
        ("ace", {"family": "id"}, "`family` has nothing"),
        ("ace", {"where": "P > 3", "decimal": "point"}, "only their moments"),
    ],
)
def test_what_needs_raw_data_is_refused(model, options, message, tmp_path):
    with pytest.raises(twinlang.DataError, match=message):
        fit(CLEAN, tmp_path, model, **options)


def test_families_overrides_n(tmp_path):
    assert fit(CLEAN.replace("534,534", "534,500"), tmp_path, families={"MZ": 480}).n_families == 808


def test_raw_data_may_have_columns_called_type_and_name():
    raw = twinlang.load("ae").simulate({"mu": 0, "a": 1, "e": 1}, 100, seed=1).assign(type="N", name="Ann")
    assert twinlang.load("ae").fit(raw).n_families == 100


def test_describe_writes_what_compare_reads(tmp_path, capsys):
    path = str(tmp_path / "summary.csv")
    assert main(["describe", "examples/skewed.csv", "--summary", path]) == 0
    capsys.readouterr()
    assert main(["compare", "ace", "ae", path, "--json", "--ci", "wald"]) == 0
    raw = twinlang.compare(["ace", "ae"], pd.read_csv("examples/skewed.csv"), robust=False)
    assert json.loads(capsys.readouterr().out)["tests"][0]["statistic"] == pytest.approx(raw.tests.statistic[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit ace", "Name the data"),
        ("fit ace --correlations MZ=0.8,DZ=0.5", "--families MZ=100,DZ=100"),
        ("fit ace --correlations MZ=80,DZ=50 --families MZ=9,DZ=9", "between -1 and 1"),
        ("fit chol --correlations MZ=0.8,DZ=0.5 --families MZ=9,DZ=9", "one trait in pairs"),
        ("fit ace examples/skewed.csv --families MZ=9,DZ=9", "holds raw data"),
        ("fit ace --correlations MZ=0.8,DZ=0.5 --families MZ=9,DZ=9 --ci bootstrap", "a summary has none"),
        ("compare ace ae --correlations MZ=0.8,DZ=0.5 --families MZ=9,DZ=9 --bootstrap 9", "a summary has none"),
        ("describe examples/skewed.csv --moments 3", "needs --summary"),
    ],
)
def test_slips_on_the_command_line(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
