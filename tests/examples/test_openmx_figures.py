"""The fits of examples/ against OpenMx 2.22.10, whose figures openmx_figures.R wrote."""

from pathlib import Path

import pandas as pd
import pytest

import twinlang

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

HERE = Path(__file__).parent
FIGURES = pd.read_csv(HERE / "openmx_figures.csv").set_index(["file", "model", "figure"]).value.sort_index()
STEMS = {"bmi": {"P": "bmi"}, "diagnosis": {"P": "case"}, "birthweight": {"M": "weight", "P": "anxiety"}}


def fitted(file, name):
    model = twinlang.load(name).extend(*["ordinal P"] * (file == "diagnosis"))
    return model.fit(HERE.parents[1] / "examples" / f"{file}.csv", bind=STEMS.get(file), robust=False)


@pytest.mark.parametrize(("file", "name"), FIGURES.index.droplevel("figure").unique())
def test_the_optimum_is_that_of_openmx(file, name):
    fit, theirs = fitted(file, name), FIGURES[file, name]
    assert fit.minus2ll == pytest.approx(theirs["minus2ll"], abs=1e-3)
    estimates = {figure: value for figure, value in theirs.items() if " " not in figure and figure != "minus2ll"}
    assert {each: fit.estimates[each] for each in estimates} == pytest.approx(estimates, abs=2e-4)


@pytest.mark.parametrize("name", ["ace", "ae"])
def test_errors_and_the_interval_of_heritability_are_those_of_openmx(name):
    fit, theirs = fitted("bmi", name), FIGURES["bmi", name]
    assert dict(fit.parameters.se) == pytest.approx({each: theirs[f"se {each}"] for each in fit.estimates}, abs=2e-4)
    share = fit.shares.loc["P", "additive"]
    assert (share.lower, share.upper) == pytest.approx((theirs["lower h2"], theirs["upper h2"]), abs=1e-3)
