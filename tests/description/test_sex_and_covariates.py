"""The five groups, and adjustment, against closed forms and the truth of a simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import twinlang
from twinlang.cli.main import main

SEXES = {"MZFF": "ff", "MZMM": "mm", "DZFF": "ff", "DZMM": "mm", "DZOS": "fm"}


def registry(size=300, seed=0, age_slope=0.0):
    """Men are higher by 1.5. The residuals correlate .8 in MZ pairs and .4 in DZ pairs. The woman is twin 1."""
    rng, parts = np.random.default_rng(seed), []
    for label, sexes in SEXES.items():
        r, age = 0.8 if label.startswith("MZ") else 0.4, rng.integers(20, 60, size)
        values = rng.multivariate_normal([1.5 * (sex == "m") for sex in sexes], [[1, r], [r, 1]], size)
        part = pd.DataFrame(values + age_slope * (age[:, None] - 40), columns=["P1", "P2"])
        parts.append(part.assign(five=label, zyg=label[:2], age=age, sex1=sexes[0], sex2=sexes[1]))
    return pd.concat(parts, ignore_index=True)


def shuffled(frame):
    swapped = frame.rename(columns={"P1": "P2", "P2": "P1", "sex1": "sex2", "sex2": "sex1"})
    return pd.concat([frame[::2], swapped[1::2]])


def test_opposite_sex_pairs_are_put_in_order_and_left_out_of_the_test_across_twins():
    frame = registry()
    found = twinlang.describe(shuffled(frame), "P")
    assert list(found.families_by_group) == ["MZ f", "MZ m", "DZ f", "DZ m", "DZ opposite-sex"]
    opposite = frame[frame.five == "DZOS"]
    assert found.twin_correlations.estimate["P", "DZ opposite-sex"] == pytest.approx(opposite.P1.corr(opposite.P2))
    same = [part for label, part in shuffled(frame).groupby("five") if label != "DZOS"]
    statistic = sum(len(x) * np.log1p(stats.ttest_rel(x.P1, x.P2).statistic ** 2 / (len(x) - 1)) for x in same)
    tests = found.tests.loc["P"]
    assert tests.statistic["equal means across twins"] == pytest.approx(statistic, abs=1e-4)
    assert list(tests.df[1:]) == [4, 4, 4, 4, 1, 1, 18]
    assert tests.p["equal means across zygosity"] > 0.01 and tests.p["equal means across sexes"] < 1e-50
    assert list(twinlang.describe(frame, "P", by_sex=False).families_by_group) == ["MZ", "DZ"]


def test_labels_alone_keep_sex_from_being_taken_for_twin_order():
    frame = registry()
    by_column = twinlang.describe(frame, "P").tests.loc["P"]
    by_label = twinlang.describe(frame[["five", "P1", "P2"]], group_column="five")
    assert list(by_label.tests.statistic[1:3]) == pytest.approx(list(by_column.statistic[1:3]), abs=1e-4)
    assert "DZOS" in by_label.notes[0]
    one_column = twinlang.describe(frame[["five", "P1", "P2"]].assign(sex=frame.sex1), group_column="five")
    assert list(one_column.tests.statistic[1:]) == pytest.approx(list(by_label.tests.statistic[1:]), abs=1e-4)


def test_a_faulty_sex_column_stops_nothing_unless_it_is_asked_for():
    frame = registry(40).assign(sex1=np.tile([1, 2, 2, -99], 50), sex2=1)
    assert "not divided by sex" in twinlang.describe(frame, "P").notes[-1]
    with pytest.raises(twinlang.DataError, match="-99"):
        twinlang.describe(frame, "P", adjust="sex")


def test_a_measurement_is_adjusted_by_least_squares():
    frame = registry(age_slope=0.1)
    frame.loc[:4, "age"] = np.nan
    found, used = twinlang.describe(frame, adjust="age,sex"), frame.dropna()
    design = np.column_stack([np.tile(used.age, 2), pd.concat([used.sex1, used.sex2]) == "m", np.ones(2 * len(used))])
    values = np.concatenate([used.P1, used.P2])
    slopes = np.linalg.lstsq(design, values)[0]
    residuals = (values - design @ slopes).reshape(2, -1)[:, used.five == "DZFF"]
    assert (found.traits, found.data.left_out) == (["P"], {"age is missing": 5})
    assert list(found.slopes.slope) == pytest.approx(slopes[:2])
    assert found.twin_correlations.estimate["P", "DZ f"] == pytest.approx(np.corrcoef(residuals)[0, 1])
    assert "equal means across sexes" not in found.tests.loc["P"].index
    with pytest.raises(twinlang.DataError, match="follows from the others"):
        twinlang.describe(frame.assign(born=2000 - frame.age), "P", adjust="age,born")


def test_a_liability_is_adjusted_by_a_probit_regression():
    frame = registry(1500, age_slope=0.1).query("five in ('MZFF', 'DZFF')")
    frame = frame.assign(P1=1 * (frame.P1 > 0.5), P2=1 * (frame.P2 > 0.5))
    found = twinlang.describe(frame, "P", adjust="age")
    signs, age = 2 * np.concatenate([frame.P1, frame.P2]) - 1, np.tile(frame.age - 40, 2)
    probit = optimize.minimize(lambda b: -stats.norm.logcdf(signs * (b[0] * age + b[1])).mean(), [0, 0])
    assert found.slopes.slope.item() == pytest.approx(probit.x[0], abs=1e-4)
    for group, truth in (("MZ", 0.8), ("DZ", 0.4)):
        row = found.twin_correlations.loc["P", group]
        assert row.lower < truth < row.upper < row.lower + 0.25
    assert twinlang.describe(frame, "P").twin_correlations.lower["P", "DZ"] > 0.6
    assert found.tests.p["P", "all of these"] > 0.01
    assert not found.warnings  # a category is no floor


def test_the_command_writes_plots_tables_and_a_page_without_folders(tmp_path):
    (folder := tmp_path / "private").mkdir()
    frame = registry(60)
    frame.assign(Q1=1 * (frame.P2 > 1), Q2=1 * (frame.P1 > 1)).to_csv(folder / "twins.csv", index=False)
    outputs = ["--plots", tmp_path, "--plot-format", "svg", "--tables", tmp_path, "--report", tmp_path / "r.html"]
    assert main(["describe", str(folder / "twins.csv"), "P", "Q", "--adjust", "age", *map(str, outputs)]) == 0
    written = {path.name for path in tmp_path.iterdir()}
    assert written >= {"correlations.svg", "pairs-P.svg", "distribution-Q.svg", "slopes.csv", "assumptions.csv"}
    page = (tmp_path / "r.html").read_text()
    assert "twins.csv" in page and "private" not in page
