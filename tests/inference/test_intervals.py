import numpy as np
import pytest
from cases import ACE, CHOL, FACTORS, GXM, LIABILITY, SKEWED, fit, sample

import twinlang

ADE = {"mu": 0, "a": 0.5, "d": 0.7, "e": 0.5}


@pytest.mark.parametrize(
    ("text", "values", "subject", "table", "key"),
    [
        ("use ace", ACE, "a", "parameters", "a"),
        ("use ace", ACE, "h2", "derived", "h2"),
        ("use ace\nordinal P", LIABILITY | {"P_t1": 0.5}, "var(P, unique)", "shares", ("P", "unique")),
        ("use chol", CHOL, "var(P, additive)/var(P)", "shares", ("P", "additive")),
        ("use acde_skew_ce", SKEWED, "H2", "derived", "H2"),
    ],
)
def test_fixing_a_quantity_at_a_profile_limit_costs_the_critical_value(text, values, subject, table, key):
    frame = sample(text, values, 1500)
    found = fit(text, frame, ci="profile", robust=False, estimator="adf" if "skew" in text else None)
    row = getattr(found, table).loc[key]
    assert row.interval == "profile"
    for limit in (row.lower, row.upper):
        fixed = fit(text, frame, fix={subject: limit}, estimator=found.estimator)
        assert fixed.estimated.value - found.estimated.value == pytest.approx(3.8415, abs=0.005)


def test_a_share_at_zero_keeps_a_proper_interval_by_default():
    frame = sample("use ade", ADE, 500)
    found = fit("use ace", frame, robust=False)
    shared = found.shares.loc["P", "shared"]
    assert found.converged
    assert (shared.estimate, shared.lower) == (pytest.approx(0, abs=1e-8), 0)
    assert fit("use ace", frame, fix={"c^2/var(P)": shared.upper}).minus2ll - found.minus2ll == pytest.approx(
        3.8415, abs=0.005
    )
    assert fit("use ace", frame, ci="profile").parameters.lower["c"] == 0


@pytest.mark.parametrize("seed", range(8))
def test_no_interval_collapses_when_a_whole_kind_of_factor_vanishes(seed):
    text = "use chol\nrelatedness additive = {MZ: 1, DZ: 0.3}"
    shares = fit("use chol", sample(text, CHOL | {"c_m": 0, "c_c": 0, "c_u": 0}, 500, seed)).shares
    assert (shares.upper - shares.lower > 0.01).all()


def test_a_variance_that_may_be_negative_is_not_cut_at_zero():
    found = fit("use ace_direct", sample("use ade", ADE, 500))
    assert found.shares.lower["P", "shared"] < found.shares.estimate["P", "shared"] < 0
    assert any("negative" in warning for warning in found.warnings)


def test_robust_and_bootstrap_errors_match_the_spread_of_a_skewed_trait():
    text, values = "use ace\nparam s\nskew(E) = s\nmoments 1, 2, 3", ACE | {"s": 2.5}
    spread = np.std([fit("use ace", sample(text, values, 1500, seed)).estimates["e"] for seed in range(200)])
    frame = sample(text, values, 1500, 1000)
    plain, robust, resampled = (
        fit("use ace", frame, **options).parameters.se["e"]
        for options in ({"robust": False}, {}, {"ci": "bootstrap", "replicates": 300})
    )
    assert plain < 0.7 * spread
    assert (robust, resampled) == pytest.approx((spread, spread), rel=0.25)


def test_the_bootstrap_is_seeded_and_ignores_row_order():
    frame = sample("use ace", ACE, 100)
    one, other, third = (
        fit("use ace", each, ci="bootstrap", replicates=40, seed=seed).shares.se.to_numpy()
        for each, seed in ((frame, 1), (frame[::-1], 1), (frame, 2))
    )
    assert one == pytest.approx(other, abs=1e-5)
    assert one != pytest.approx(third, abs=1e-5)


def test_variances_given_a_modelled_moderator_add_up_to_the_variance_seen_there():
    found = fit("use chol_gxm", sample("use chol_gxm", GXM, 1000))
    rows = found.shares_by[found.shares_by.value == found.shares_by.value.unique()[5]]
    large = sample("use chol_gxm", found.estimates, 400_000, seed=2)
    there = large.P1[abs(large.M1 - rows.value.iloc[0]) < 0.05]
    assert rows.variance.sum() == pytest.approx(there.var(), rel=0.03)
    assert rows.estimate.sum() == pytest.approx(1)
    assert ((rows.lower >= 0) & (rows.lower < rows.upper) & (rows.upper <= 1)).all()


def test_broad_heritability_is_given_where_no_derive_line_gives_it():
    frame, bare = sample("use ade", ADE), FACTORS.replace("C ~ shared", "D ~ dominance") + "param mu, a, d, e\n"
    broad = fit(bare + "P = mu + a*A + d*D + e*E", frame, ci="profile").broad_shares.loc["P", "additive + dominance"]
    declared = fit("use ade", frame, ci="profile")
    assert broad.iloc[:4].tolist() == pytest.approx(declared.derived.loc["H2"].iloc[:4].tolist())
    assert declared.broad_shares.empty


def test_the_genetic_correlation_of_a_cholesky():
    found = fit("use chol", sample("use chol", CHOL, 3000))
    v = found.estimates
    assert found.correlations.estimate["additive", "M", "P"] == pytest.approx(v["a_c"] / np.hypot(v["a_c"], v["a_u"]))


def test_chi_square_against_the_saturated_model_has_a_closed_form_for_complete_pairs():
    frame = sample("use ace", ACE)
    groups = [each[["P1", "P2"]].to_numpy() for _, each in frame.groupby("zyg")]
    saturated = sum(len(y) * (np.linalg.slogdet(2 * np.pi * np.cov(y.T, bias=True))[1] + 2) for y in groups)
    found = fit("use ace", frame, robust=False)
    assert (found.chi2, found.df) == pytest.approx((found.minus2ll - saturated, 6), abs=1e-6)


def test_a_level_whose_path_is_a_parameter_has_that_parameters_interval():
    values = {"mu_female": 0, "mu_male": 0, "a": 0.55, "d": 0.65, "e": 0.5, "k": 0.9}
    found = fit("use ade_sex_scalar", sample("use ade_sex_scalar", values, 1000))
    women = found.paths_by[found.paths_by.value == "female"].set_index("factor")
    for path in "ade":
        limits = found.parameters.loc[path, ["lower", "upper"]].tolist()
        assert women.loc[path.upper(), ["lower", "upper"]].tolist() == pytest.approx(limits, abs=1e-3)


def test_intervals_beside_two_zero_paths_do_not_depend_on_the_order_of_the_parameters():
    text = (
        "use twins\nobserved P\ncovariate sex\nlatent A ~ additive\nlatent D ~ dominance\nlatent E ~ unique\n"
        'param mu, a, e, {}\nP = mu + a*A + (d_f*(sex == "female") + d_m*(sex == "male"))*D + e*E'
    )
    values = {"mu_female": 0, "mu_male": 0, "a": 0.5, "c": 0.6, "e": 0.6, "k": 1}
    frame = sample("use ace_sex_scalar", values, 600)
    first, second = (fit(text.format(order), frame).shares for order in ("d_f, d_m", "d_m, d_f"))
    assert first.estimate["P", "dominance"] < 1e-8
    assert first.upper.tolist() == pytest.approx(second.upper.tolist(), abs=2e-4)


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
def test_a_path_held_at_zero_has_the_root_of_its_square_s_delta_limit(monkeypatch):
    monkeypatch.setattr("twinlang.inference.intervals._AFFORDABLE", 0.0)
    text = "use twins\nobserved P\nlatent A ~ additive\nlatent C ~ shared\nlatent E ~ unique\nparam mu, a, e\n"
    model = twinlang.parse(text + "param c >= 0\nP = mu + a*A + c*C + e*E\nderive square = c^2")
    fit = model.fit(twinlang.load("ade").simulate({"mu": 0, "a": 0.4, "d": 0.7, "e": 0.6}, {"MZ": 500, "DZ": 500}, 1))
    path, square = fit.parameters.loc["c"], fit.derived.loc["square"]
    assert (path.estimate, path.interval, square.interval) == (0, "delta", "delta")
    assert 0.03 < square.upper < 0.3
    assert path.upper**2 == pytest.approx(square.upper, rel=1e-3)
