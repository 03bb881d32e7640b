"""What papers report, against lavaan 0.7.2 on the simulated examples, and against closed forms.

lavaan's figures are from the same models as two-group SEMs with observed information. They are held to its last printed
digit or to the two optimisers' precision, except where a comment says why the programs differ.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twinlang
from twinlang.cli.main import main
from twinlang.estimators.interface import FitTest
from twinlang.inference.fit_indices import fit_indices

EXAMPLES = Path(__file__).parents[2] / "examples"
SYMPTOMS, TRAITS = EXAMPLES / "symptoms.csv", ["worry", "panic", "phobia"]
pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")


def template(kind, traits=TRAITS, **options):
    return twinlang.parse(twinlang.new(kind, traits, sources="AE", **options))


@pytest.fixture(scope="module")
def pathway():
    return template("common-pathway").fit(SYMPTOMS, robust=False, ci="wald")


def test_standardised_paths_and_their_errors_are_lavaans(pathway):
    found = pathway.standardised.set_index(["source", "target"])[["estimate", "se"]]
    lavaan = {
        ("A", "F"): (0.78259, 0.03007),
        ("F", "worry"): (0.73278, 0.02246),
        ("A_panic", "panic"): (0.32821, 0.04949),
        ("E_phobia", "phobia"): (0.59952, 0.02770),
    }
    assert found.loc[list(lavaan)].to_numpy() == pytest.approx(np.array(list(lavaan.values())), abs=2e-5)


def test_a_phenotypic_correlation_and_its_parts_are_lavaans(pathway):
    found = pathway.phenotypic_correlations.xs(("worry", "panic"), level=["first", "second"])
    assert list(found.estimate[:2]) == pytest.approx([0.56703, 0.34728], abs=2e-5)
    assert list(found.se[:2]) == pytest.approx([0.02060, 0.03158], abs=2e-5)
    assert list(found.proportion) == pytest.approx([1, 0.78259**2, 1 - 0.78259**2], abs=5e-5)


def test_common_and_specific_shares_are_squared_paths(pathway):
    found = pathway.common_and_specific.estimate
    assert found["worry", "common", "additive"] == pytest.approx((0.78259 * 0.73278) ** 2, abs=5e-5)
    assert found["panic", "specific", "additive"] == pytest.approx(0.32821**2, abs=5e-5)
    assert list(found.groupby("variable").sum()) == pytest.approx([1] * 4)


def test_three_ways_to_write_a_model_give_the_same_parts_and_none_is_a_pathway_model():
    fits = [template(kind).fit(SYMPTOMS, ci="wald") for kind in ("cholesky", "direct", "correlated-factors")]
    for fit in fits:
        assert fit.common_and_specific.empty
        for column in ("estimate", "se", "proportion_upper"):
            expected = list(fits[0].phenotypic_correlations[column])
            assert list(fit.phenotypic_correlations[column]) == pytest.approx(expected, abs=1e-4)
    direct, correlated = (fit.standardised.estimate for fit in fits[1:])
    assert list(direct) == pytest.approx(list(correlated), abs=1e-4)


def test_factor_scores_are_lavaans(pathway):
    scores = pathway.factor_scores().set_index(["row", "member"])
    assert list(scores.A[[(301, "twin1"), (302, "twin1")]]) == pytest.approx([-0.846226, 0.945151], abs=1e-5)
    # lavaan scaled F by its first loading.
    assert scores.F[301, "twin2"] * pathway.estimates["l_worry"] == pytest.approx(-0.519763, abs=1e-5)
    assert scores.A.var() + (scores.A_se**2).mean() == pytest.approx(1, abs=0.02)


def test_scores_point_to_each_persons_row_and_use_what_is_known(tmp_path):
    wide = pd.read_csv(EXAMPLES / "bmi.csv").reset_index(names="id")
    long = pd.wide_to_long(wide, "bmi", "id", "twin").reset_index().dropna().sample(frac=1, random_state=0)
    long.assign(age=long.id % 7).to_csv(tmp_path / "long.csv", index=False)
    options = ["--bind", "P=bmi", "--family", "id", "--adjust", "age", "--where", "id > 9", "--ci", "wald"]
    assert main(["fit", "ace", str(tmp_path / "long.csv"), *options, "--scores", str(tmp_path / "s.csv")]) == 0
    fit = twinlang.load("ace").fit(tmp_path / "long.csv", bind={"P": "bmi"}, family="id", adjust="age", where="id > 9")
    scores, found = pd.read_csv(tmp_path / "s.csv").dropna(subset="row"), fit.estimates
    people = long.iloc[scores.row.astype(int) - 1]
    rebuilt = found["mu"] + sum(found[name.lower()] * scores[name] for name in "ACE")
    assert list(rebuilt) == pytest.approx(list(people.bmi - found["P_age"] * (people.id % 7)), abs=1e-6)
    with pytest.raises(twinlang.TwinlangError, match="ordinal"):
        twinlang.load("ae").extend("ordinal P").fit(EXAMPLES / "diagnosis.csv", bind={"P": "case"}).factor_scores()


def test_fit_indices_are_lavaans(pathway):
    assert pathway.fit_indices == pytest.approx((1, 1.006899, 0, 0, 0.018275), abs=2e-6)
    with_gaps = twinlang.load("ace").fit(EXAMPLES / "bmi.csv", bind={"P": "bmi"}, fix="a = 0", robust=False)
    assert with_gaps.fit_indices == pytest.approx((0.909020, 0.974006, 0.112335, 0.081189, 0.146029), abs=2e-6)


@pytest.mark.parametrize(("estimator", "tli"), [("ml", 1.006047), ("adf", 1.01220), ("dwls", 1.01071)])
def test_robust_and_least_squares_indices_are_near_lavaans(estimator, tli):
    """lavaan divides some moments by n - 1, and takes its robust information at the model's own estimates."""
    found = template("common-pathway").fit(SYMPTOMS, estimator=estimator, ci="wald").fit_indices
    assert found.tli == pytest.approx(tli, abs=2e-4)


def test_the_baseline_of_a_binary_trait_is_the_test_of_independence():
    frame = pd.read_csv(EXAMPLES / "diagnosis.csv")
    tables = [pd.crosstab(part.case1, part.case2) for _, part in frame.groupby("zyg")]
    expected = sum(stats.chi2_contingency(table, correction=False, lambda_=0).statistic for table in tables)
    baseline = twinlang.load("ae").extend("ordinal P").fit(frame, bind={"P": "case"}).test_of_fit.baseline
    assert (baseline.chi2, baseline.df) == pytest.approx((expected, 2), abs=1e-3)


def test_the_baseline_keeps_the_covariates():
    frame = pd.read_csv(EXAMPLES / "registry.csv").dropna().assign(zyg=lambda frame: frame.zygosity.str[:2])
    expected = 0
    for _, part in frame.groupby("zyg"):
        left = [part[name] - np.polyval(np.polyfit(part.age, part[name], 1), part.age) for name in ("bmi1", "bmi2")]
        expected -= len(part) * np.log(1 - np.corrcoef(left)[0, 1] ** 2)
    baseline = twinlang.load("ae").fit(frame, bind={"P": "bmi"}, adjust="age").test_of_fit.baseline
    assert (baseline.chi2, baseline.df) == pytest.approx((expected, 2), abs=1e-4)


@pytest.mark.parametrize(("chi2", "df"), [(4.5, 1), (42, 7), (900, 800), (5000, 3), (2e5, 150)])
def test_rmsea_limits_are_quantiles_of_the_noncentral_distribution(chi2, df):
    found = fit_indices(FitTest(chi2, df), 1000, 2)
    shares = [stats.ncx2.cdf(chi2, df, limit**2 * df * 500) for limit in (found.rmsea_lower, found.rmsea_upper)]
    assert shares == pytest.approx([0.95, 0.05], abs=1e-6)


def test_a_comparison_has_akaike_weights_and_one_table_for_a_paper():
    result = twinlang.compare(["ace"], EXAMPLES / "bmi.csv", bind={"P": "bmi"}, submodels=True, robust=False)
    weights, table = result.table.akaike_weight, result.tables()["comparison"].set_index("Model")
    assert weights.sum() == pytest.approx(1)
    assert weights["AE"] / weights["ace"] == pytest.approx(np.exp(-(9.339 - 2) / 2), rel=1e-3)
    assert list(table.loc["AE", ["Compared with", "Δχ²", "Δdf", "p", "C [95% CI]"]]) == ["ace", "9.34", "1", ".001", ""]
    additive = result.fits[1].shares.loc["P", "additive"]
    assert table.loc["AE", "A [95% CI]"] == f"{additive.estimate:.2f} [{additive.lower:.2f}, {additive.upper:.2f}]"
    assert result.to_latex().isascii()


@pytest.mark.parametrize("name", ["ace", "ade"])
def test_a_paths_interval_is_the_root_of_its_shares(name):
    fit = twinlang.load(name).fit(EXAMPLES / "bmi.csv", bind={"P": "bmi"})
    columns = ["estimate", "lower", "upper"]
    assert fit.standardised[columns].to_numpy() ** 2 == pytest.approx(fit.shares[columns].to_numpy(), abs=1e-3)


def test_a_path_that_may_be_negative_keeps_its_sign():
    frame = pd.read_csv(SYMPTOMS)
    fit = template("cholesky", TRAITS[:2]).fit(frame.assign(panic1=-frame.panic1, panic2=-frame.panic2))
    cross = fit.standardised.set_index(["source", "target"]).loc["A1", "panic"]
    assert cross.lower < cross.estimate < cross.upper < 0


def test_wlsmv_indices_are_lavaans():
    """lavaan's statistics have n - 1 in place of n."""
    model = twinlang.load("ace").extend("ordinal P")
    fit = model.fit(EXAMPLES / "diagnosis.csv", bind={"P": "case"}, fix="a = 0", estimator="dwls")
    assert fit.fit_indices[:3] == pytest.approx((0.92867, 0.96433, 0.05939), abs=2e-5)
