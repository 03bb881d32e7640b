"""The stops and warnings, and the honest data that must raise none."""

import numpy as np
import pandas as pd
import pytest
from data.samples import AGE, ORDINAL, assert_holds, cut, mirrored, read, refusal, required, twins

FRAME = twins(300)
LIKERT = cut(FRAME, 21, 24, 26, 29).pipe(lambda frame: frame.assign(P1=frame["P1"] + 1, P2=frame["P2"] + 1))


def planted(frame, value, count=1):
    frame = frame.copy()
    frame.loc[frame.index[:count], "P2"] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "code", "count"),
    [(FRAME, -99, 1), (FRAME, 999, 140), (FRAME, -1, 1), (FRAME, 99.9, 2), (LIKERT, 9, 1), (LIKERT, 8, 20)],
)
def test_missing_codes(frame, code, count):
    coded = planted(frame, code, count)
    assert f"--missing={code}" in refusal(coded)
    assert read(coded, genuine=code).values["P"][1, 0] == code
    for missing in (code, {"P": code}, {"P2": [code]}):
        families = read(coded, missing=missing)
        assert_holds(families, planted(frame, np.nan, count).dropna(subset=["P1", "P2"], how="all"))
        assert sum(families.account.values_left_out.values()) == count


def test_several_codes_are_named_at_once():
    assert "--missing=-99,-87,999" in refusal(planted(planted(planted(FRAME, -99, 3), -87, 2), 999))


def test_missing_codes_in_categories_and_covariates():
    assert "--missing=9" in refusal(planted(cut(FRAME, 25), 9), ORDINAL)
    assert "age is -1" in refusal(FRAME.assign(age=[-1, *np.linspace(18, 90, 299)]), required(covariates=(AGE,)))


HONEST = {
    "negative scores": lambda z: np.round(-80 + 7 * z),
    "centred scores": lambda z: np.round(3 * z),
    "IQ": lambda z: np.round(100 + 15 * z),
    "percentiles": lambda z: np.round(50 + 49 * np.tanh(z)),
    "top-coded": lambda z: np.minimum(np.round(80 + 15 * z), 99),
    "three points": lambda z: np.digitize(z, [-0.5, 0.8]) - 1,
    "nine points": lambda z: np.clip(np.round(5 + 2 * z), 1, 9),
    "odd points": lambda z: 1 + 2 * np.digitize(z, [-1, -0.3, 0.3, 1]),
    "symptom count": lambda z: np.floor(np.exp(0.7 * z)),
    "skewed": lambda z: np.exp(0.5 * z),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_data_raise_no_alarm(kind):
    for seed in range(24):
        frame = twins((40, 300, 3000)[seed % 3], seed, gaps=False)
        frame[["P1", "P2"]] = HONEST[kind]((frame[["P1", "P2"]].to_numpy() - 25) / 3)
        families = read(frame)
        assert len(families) == len(frame)
        has_a_real_limit = kind in ("top-coded", "symptom count")
        assert all(has_a_real_limit and "`censored P" in warning for warning in families.warnings)


def test_honest_binary_data_are_not_taken_for_double_entry():
    assert all(len(read(cut(twins(40, seed), 26), ORDINAL)) == 40 for seed in range(200))


def test_traits_that_cannot_be_continuous():
    assert "ordinal P" in refusal(cut(FRAME, 25))
    assert "constant" in refusal(FRAME.assign(P1=3, P2=3))
    assert "no values" in refusal(FRAME.assign(P1=np.nan, P2=np.nan))


@pytest.mark.parametrize(("frame", "model"), [(FRAME, required()), (LIKERT, required()), (cut(FRAME, 26), ORDINAL)])
def test_double_entry(frame, model):
    stacked = pd.concat([frame, mirrored(frame)])
    for doubled in (stacked, stacked.sort_values("fam", kind="stable")):
        assert "--double-entry keep-one" in refusal(doubled, model)
        assert len(read(doubled, model, double_entry="genuine")) == 600
        assert_holds(read(doubled, model, family="fam", double_entry="keep-one"), frame)
        assert_holds_in_any_order(read(doubled, model, double_entry="keep-one"), frame)


def assert_holds_in_any_order(families, frame):
    def totals(group, values):
        return sorted(zip(group, np.nansum(values, axis=0), np.nanmax(values, axis=0), strict=True))

    assert totals(families.group, families.values["P"]) == totals(
        frame["zyg"] == "DZ", frame[["P1", "P2"]].to_numpy().T
    )


def test_double_entry_that_is_shuffled_partial_or_unswapped():
    assert "double-entered" in refusal(pd.concat([LIKERT, mirrored(LIKERT)]).sample(frac=1, random_state=0))
    partial = pd.concat([FRAME, mirrored(FRAME).head(100)])
    assert "double-entered" in refusal(partial)
    assert "--family" in refusal(partial, double_entry="keep-one")
    assert_holds(read(partial, family="fam", double_entry="keep-one"), FRAME)
    assert "every row occurs twice" in refusal(pd.concat([FRAME, FRAME]))
    assert "with other values" in refusal(pd.concat([FRAME, twins(seed=5)]), family="fam", double_entry="keep-one")


def test_keep_one_takes_nothing_from_single_entries():
    families = read(LIKERT, double_entry="keep-one")
    assert_holds(families, LIKERT)
    assert "no sign" in families.warnings[0]


def test_swapped_labels():
    (warning,) = read(FRAME, groups={"MZ": "DZ", "DZ": "MZ"}).warnings
    assert "swapped" in warning
    assert f"r = {FRAME[FRAME['zyg'] == 'MZ'][['P1', 'P2']].corr().iloc[0, 1]:.2f}" in warning


@pytest.mark.parametrize(("value", "count"), [(250, 1), (2.5, 2), (0, 60), (-5555, 100)])
def test_outliers(value, count):
    (warning,) = read(planted(FRAME, value, count), required(closeness={})).warnings
    assert f"row 0: P2 is {value}, a far outlier" in warning


@pytest.mark.parametrize(("limit", "bounds"), [("floor", (21, None)), ("ceiling", (None, 28))])
def test_floors_and_ceilings_are_reported_in_any_model(limit, bounds):
    frame = FRAME.assign(P1=FRAME["P1"].clip(*bounds), P2=FRAME["P2"].clip(*bounds))
    assert limit in read(frame, required(moderated=("P",))).warnings[0]
    assert f"`censored P {'below 21' if limit == 'floor' else 'above 28'}`" in read(frame).warnings[0]
    assert not read(FRAME, required(moderated=("P",))).warnings
