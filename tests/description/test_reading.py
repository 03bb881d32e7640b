"""Which traits and groups a description finds, and how it is shown."""

import json

import numpy as np
import pandas as pd
import pytest
from data.samples import cut, lengthen, mirrored, twins

import twinlang
from twinlang.cli.main import main

FRAME = twins(120)


def with_pair(frame, stem, first, second):
    return frame.assign(**{f"{stem}1": first, f"{stem}2": second})


def test_awkward_columns_are_passed_over_unless_named():
    frame = with_pair(with_pair(FRAME, "flat", 1, 1), "coded", FRAME.P1.fillna(-99), FRAME.P2)
    frame = with_pair(with_pair(frame, "name", FRAME.fam.map("n{}".format), "x"), "id", FRAME.fam, FRAME.fam + 500)
    found = twinlang.describe(frame)
    assert (found.traits, list(found.passed_over)) == (["P"], ["flat", "coded", "name", "id"])
    pd.testing.assert_frame_equal(found.tests, twinlang.describe(FRAME, "P").tests)
    assert twinlang.describe(frame, missing=-99).traits == ["P", "coded"]
    with pytest.raises(twinlang.DataError, match="missing code"):
        twinlang.describe(frame, "coded")
    with pytest.raises(twinlang.DataError, match="flat: .* is constant"):
        twinlang.describe(frame[["zyg", "flat1", "flat2"]])


def test_only_the_first_traits_are_described():
    frame = FRAME[["zyg"]]
    for k, stem in enumerate("abcdefghij"):
        frame = with_pair(frame, stem, *twins(120, seed=k)[["P1", "P2"]].to_numpy().T)
    found = twinlang.describe(frame)
    assert (found.traits, list(found.passed_over)) == (list("abcdefgh"), ["i", "j"])


def test_long_and_wide_data_agree():
    wide = twinlang.describe(FRAME.assign(P=0), family="fam")
    long = twinlang.describe(lengthen(FRAME), family="fam", member_column="num")
    for name in ("counts", "distributions", "twin_correlations", "tests"):
        pd.testing.assert_frame_equal(getattr(wide, name), getattr(long, name))
    assert not long.notes
    assert "arbitrary" in twinlang.describe(lengthen(FRAME), "P", family="fam").notes[0]


def test_labels_are_used_as_they_are_and_every_row_is_counted():
    found = twinlang.describe(FRAME.assign(zyg=np.tile([10, 2, 2, np.nan], 30)))
    assert list(found.families_by_group) == ["2", "10"]
    assert found.data.left_out["zyg is missing"] == 30
    assert found.n_families + sum(found.data.left_out.values()) == 120


def test_warnings_of_swapped_labels_and_of_no_groups():
    with pytest.warns(twinlang.TwinlangWarning, match="swapped"):
        twinlang.describe(twins(600).replace({"MZ": "dz", "DZ": "mz"}))
    with pytest.warns(twinlang.TwinlangWarning, match="Likely columns are zyg_2"):
        assert len(twinlang.describe(FRAME.rename(columns={"zyg": "zyg_2"})).counts) == 1


@pytest.mark.parametrize("options", [{}, {"family": "fam"}])
def test_double_entry_stops_it(options):
    with pytest.raises(twinlang.DataError, match="double-entered"):
        twinlang.describe(pd.concat([FRAME, mirrored(FRAME)]), **options)


def test_scales_follow_the_values_unless_chosen():
    few, binary = cut(FRAME, 23, 27), cut(FRAME, 25)
    assert twinlang.describe(few).levels == {"P": ("0", "1", "2")}
    assert not twinlang.describe(few, continuous="P").levels
    assert len(twinlang.describe(cut(FRAME, *range(22, 29)), ordinal="P").levels["P"]) == 8
    words = twinlang.describe(binary.replace({name: {0: "no", 1: "yes"} for name in ("P1", "P2")}))
    pd.testing.assert_frame_equal(words.twin_correlations, twinlang.describe(binary).twin_correlations)


def test_small_groups_and_shared_values_get_no_tests():
    frame = with_pair(FRAME, "age", FRAME.fam / 7, FRAME.fam / 7)
    frame.loc[:1, "zyg"] = "<b>"
    found = twinlang.describe(frame)
    assert found.notes[0].startswith("P: the tests leave out <b>") and found.notes[1].startswith("age: no tests")
    assert found.twin_correlations.estimate["age", "MZ"] == pytest.approx(1)
    assert "<b>" not in found._repr_html_()
    assert json.loads(found.to_json())["twin_correlations"][2]["estimate"] is None


def test_the_command_prints_what_the_api_gives(tmp_path, capsys):
    path = tmp_path / "twins.csv"
    with_pair(FRAME, "Q", *cut(twins(120, seed=1), 25)[["P1", "P2"]].to_numpy().T).to_csv(path, index=False)
    assert main(["describe", str(path), "Q", "--bind", "bmi=P", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == twinlang.describe(path, "Q", bind={"bmi": "P"}).to_dict()
    assert main(["describe", str(path)]) == 0
    assert "equal thresholds across groups" in capsys.readouterr().out
