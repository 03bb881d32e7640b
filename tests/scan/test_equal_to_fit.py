"""Each row of a scan is what `fit` and `compare` give for that trait, whichever way it was computed."""

import numpy as np
import pytest
from scan.traits import draw, long, wide

import twinlang
from twinlang.api.flags import for_caller
from twinlang.scan.single import Single

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

LIMIT = 3e-4
"""`fit` finds a limit to about a ten-thousandth of the share's range."""


@pytest.fixture
def one_by_one(monkeypatch):
    """The traits that went through the ordinary fit."""
    names, row = [], Single.row
    monkeypatch.setattr(Single, "row", lambda self, cells: names.append(cells[0].name) or row(self, cells))
    return names


def assert_equal_to_fit(model, data, null_fix=None, bind=None, **options):
    table = model.scan(data, {"P": "roi*"}, null_fix=null_fix, bind=bind, jobs=1, **options).table
    assert len(table) > 1
    for trait, row in table.iterrows():
        own = options | {"bind": {"P": trait, **(bind or {})}}
        if null_fix:
            comparison = twinlang.compare({"null": model.fix(null_fix), "full": model}, data, **own)
            fit, test = comparison.fits[1], comparison.tests.iloc[0]
            assert [row.statistic, row.p] == pytest.approx([test.statistic, test.p], rel=1e-3, abs=1e-3)
        else:
            fit = model.fit(data, **own)
        assert row.converged and row.n_families == fit.n_families
        assert row.minus2ll == pytest.approx(fit.minus2ll, abs=1e-5)
        prefix = len(model.spec.observed) > 1
        shares = {f"{variable}_" * prefix + kind: each for (variable, kind), each in fit.shares.iterrows()}
        for name, each in (shares | dict(fit.derived.iterrows())).items():
            found = [row[name], row[f"{name}_lower"], row[f"{name}_upper"]]
            assert found == pytest.approx([each.estimate, each.lower, each.upper], abs=LIMIT, nan_ok=True), (
                trait,
                name,
            )
    return table


@pytest.mark.parametrize(
    ("name", "sample", "options"),
    [
        ("ace", {"families": 300}, {}),
        ("ace", {"families": 70, "missing": 0.1, "skewed": True}, {"adjust": "age,sex,x", "null_fix": "a = 0"}),
        ("ace", {"families": 150}, {"robust": False, "where": "age > 25", "null_fix": "c = 0"}),
        ("ace", {"families": 150, "skewed": True}, {"ci": "wald"}),
        ("ade", {"families": 200, "skewed": True}, {"missing": -99}),
        ("ae", {"families": 100, "missing": 0.2}, {"null_fix": "a = 0", "where": "x > -1"}),
        ("ace_direct", {"families": 150, "missing": 0.05}, {"null_fix": "va = 0"}),
        ("ace_sibling", {"families": 150, "members": 3, "missing": 0.2}, {"adjust": "age"}),
    ],
)
def test_the_batch_gives_what_fit_gives(name, sample, options, one_by_one):
    data = wide(*draw(traits=6, seed=sample["families"], **sample))
    data = data.fillna(-99) if "missing" in options else data
    assert_equal_to_fit(twinlang.load(name), data, **options)
    assert len(one_by_one) <= 1


def test_one_row_a_person_in_any_order(one_by_one):
    people = long(*draw(120, 4, missing=0.1)).sample(frac=0.95, random_state=1)
    table = assert_equal_to_fit(twinlang.load("ace"), people, family="fam", adjust="sex")
    assert not one_by_one
    assert table.unique["roi3"] == 1  # a share at its upper end, whose limit rounding must not decide


def test_a_model_is_batched_whatever_its_names(one_by_one):
    model = twinlang.parse(
        "use twins\nobserved P\nlatent G ~ additive\nlatent U ~ unique\nparam m by group\nparam g, u >= 0\n"
        "P = m + g*G + u*U\nderive p = g^2/var(P)"
    )
    data = wide(*draw(100, 3))
    table = model.scan(data, {"P": "roi*"}).table
    assert not one_by_one
    assert table.derived_p_upper["roi1"] == pytest.approx(
        model.fit(data, bind={"P": "roi1"}).derived.upper["p"], abs=LIMIT
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ace_sex_scalar", {"ci": "wald"}),
        ("ace", {"weight": "age", "ci": "wald"}),
        ("ace", {"fix": "c = 0.5", "ci": "wald"}),
        ("ace", {"null_fix": "a, c = 0", "ci": "wald"}),
        ("chol", {"bind": {"M": "x"}, "null_fix": "a_c = 0", "ci": "wald"}),
    ],
)
def test_other_models_go_one_by_one(name, options, one_by_one):
    table, values = draw(200, 2, seed=5)
    table = table.assign(x1=table.x1 + values[:, 0].sum(1) / 3, x2=table.x2 + values[:, 1].sum(1) / 3)
    assert_equal_to_fit(twinlang.load(name), wide(table, values), **options)
    assert len(one_by_one) == 2


def test_pedigrees():
    people = long(*draw(80, 2, seed=2))
    people = people.assign(
        father=1000 + people.fam, mother=2000 + people.fam, mz=people.fam.where(people.zyg == "MZ") + 1
    )
    options = {"pedigree": "id,father,mother", "identical": "mz", "ci": "wald"}
    assert_equal_to_fit(twinlang.load("pedigree_ace"), people, **options)


def test_ordinal_traits():
    table, values = draw(300, 2, seed=3)
    assert_equal_to_fit(
        twinlang.load("ae").extend("ordinal P"), wide(table, 1 * (values > 50)), adjust="sex", ci="wald"
    )


def test_odd_traits_get_the_reason_or_the_warning_that_fit_gives():
    table, values = draw(100, 10, seed=4)
    values[..., 0] = 7
    values[..., 1] = np.nan
    values[..., 2] = values[..., 2] > 50
    values[3, 0, 3] = -999
    values[3, 0, 4] = 500
    values[..., 5] = values[..., 5].clip(48)
    values[45:, :, 6] = np.nan
    values[45:, 1, 7] = values[45:, 0, 7] + values[45:, 1, 7] / 9 - 5.5
    data = wide(table, values).astype({"roi8_1": object})
    data.loc[5, "roi8_1"] = "oops"
    model = twinlang.load("ace")
    found = model.scan(data, {"P": "roi*"}, ci="wald").table
    assert found.converged.tolist() == [False] * 4 + [True, True, False, True, False, True]
    for trait, row in found.iterrows():
        try:
            assert row.warnings == for_caller(" ".join(model.fit(data, bind={"P": trait}).first_warnings))
        except twinlang.TwinlangError as error:
            assert row.reason == str(error)
    assert (found.warnings != "").sum() == 3
