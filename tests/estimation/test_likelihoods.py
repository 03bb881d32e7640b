"""Likelihoods against densities written out by hand."""

import numpy as np
import pytest
from cases import ACE, FACTORS, GXM, LIABILITY, PRODUCTS, fit, minus2ll, recoded, sample
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats

PAIR = {"MZ": np.ones((2, 2)), "DZ": np.array([[1, 0.5], [0.5, 1]])}
SHARED, UNIQUE = np.ones((2, 2)), np.eye(2)


def normal(values, mean, covariance):
    seen = ~np.isnan(values)
    return stats.multivariate_normal.pdf(values[seen], mean[seen], covariance[seen][:, seen]) if seen.any() else 1.0


def test_moderation_by_a_modelled_variable_is_m_times_p_given_m():
    frame, v, total = sample("use chol_gxm", GXM, 40, missing=0.15), GXM, 0.0
    for row in frame.itertuples():
        m = np.array([row.M1, row.M2])
        p, seen = np.where(np.isnan(m), np.nan, [row.P1, row.P2]), ~np.isnan(m)
        of_m, between, of_p = np.zeros((3, 2, 2))
        for path, slope, related in zip(
            "ace", ("alpha", "kappa", "epsilon"), (PAIR[row.zyg], SHARED, UNIQUE), strict=True
        ):
            common, own = (v[f"{path}_{part}"] + v[f"{slope}_{part}"] * np.nan_to_num(m) for part in "cu")
            of_m += v[f"{path}_m"] ** 2 * related
            between += common[:, None] * v[f"{path}_m"] * related
            of_p += (np.outer(common, common) + np.outer(own, own)) * related
        slopes = between[:, seen] @ np.linalg.inv(of_m[seen][:, seen])
        given = normal(p, slopes @ m[seen], of_p - slopes @ between[:, seen].T)
        total += -2 * np.log(normal(m, np.zeros(2), of_m) * given)
    assert minus2ll("use chol_gxm", GXM, frame) == pytest.approx(total, abs=1e-8)


def test_a_missing_covariate_costs_only_that_person():
    text, values = "use gxe", ACE | {"b": 0.2, "alpha": 0.1, "kappa": 0, "epsilon": 0.1}
    frame = sample(text, values, 200)
    gap = frame.index < 30
    found = fit(text, frame.assign(M2=frame.M2.mask(gap)))
    assert found.minus2ll == pytest.approx(fit(text, frame.assign(P2=frame.P2.mask(gap))).minus2ll, abs=1e-6)
    assert (found.n_families, found.data.values_left_out) == (400, {"depends on a missing M": 30})


def test_ordinal_pairs_are_rectangles_of_a_bivariate_normal():
    text = "use ace\nordinal P"
    frame = sample(text, LIABILITY | {"P_t1": -0.3, "P_t2": 0.8}, 500)
    found = fit(text, frame)
    v, total = found.estimates, 0.0
    cuts = np.array([-9, v["P_t1"], v["P_t2"], 9])
    for (group, *codes), count in frame.groupby(["zyg", "P1", "P2"]).size().items():
        r, codes = v["a"] ** 2 * PAIR[group][0, 1] + v["c"] ** 2, (np.array(codes) - frame.P1.min()).astype(int)
        area = stats.multivariate_normal.cdf(cuts[codes + 1], cov=[[1, r], [r, 1]], lower_limit=cuts[codes])
        total += -2 * count * np.log(area)
    assert found.minus2ll == pytest.approx(total, abs=1e-6)
    assert (v["mu"], v["a"] ** 2 + v["c"] ** 2 + v["e"] ** 2, found.n_parameters) == pytest.approx((0, 1, 4))


def pair_density(x, y, first, second, between):
    determinant = first * second - between**2
    return np.exp(-(second * x**2 - 2 * between * x * y + first * y**2) / (2 * determinant)) / (
        2 * np.pi * np.sqrt(determinant)
    )


@pytest.mark.parametrize(
    ("term", "path"), [("e*exp(g*A)*E", lambda a: 0.6 * np.exp(0.3 * a)), ("e*E + g*A*E/2", lambda a: 0.6 + 0.15 * a)]
)
def test_a_unique_path_that_changes_with_a_factor(term, path):
    text, values = FACTORS + f"param mu, a, c, e, g\nP = mu + a*A + c*C + {term}", ACE | {"g": 0.3}
    frame, total = sample(text, values, 60), 0.0
    grid = np.linspace(-7, 7, 301) + 1e-3
    u, w = np.meshgrid(grid, grid)
    weights = stats.norm.pdf(u) * stats.norm.pdf(w) * (grid[1] - grid[0]) ** 2
    for row in frame.itertuples():
        other = u if row.zyg == "MZ" else u / 2 + np.sqrt(0.75) * w
        given = pair_density(
            row.P1 - 1 - 0.7 * u, row.P2 - 1 - 0.7 * other, 0.16 + path(u) ** 2, 0.16 + path(other) ** 2, 0.16
        )
        total += -2 * np.log((weights * given).sum())
    assert minus2ll(text, values, frame) == pytest.approx(total, abs=0.005)


def test_products_of_factors_keep_a_trait_whose_partner_is_missing():
    """With M unseen, a lone twin's P is normal given Am, Cm and Em."""
    complete, v = sample("use chol_nonlin", PRODUCTS, 40), PRODUCTS
    lone = complete.assign(M1=np.nan, M2=np.nan, P2=np.nan, P1=complete.P1 + 0.01).iloc[[0, 1, -1]]
    nodes, weights = hermegauss(30)
    scores = np.array(np.meshgrid(nodes, nodes, nodes)).reshape(3, -1)
    weight = np.array(np.meshgrid(weights, weights, weights)).prod(0).ravel() / weights.sum() ** 3
    mean = sum(v[f"{p}_c"] * z + v[f"gamma{i}"] * z**2 for i, p, z in zip("123", "ace", scores, strict=True))
    variance = sum((v[f"{p}_u"] + v[f"delta{i}"] * z) ** 2 for i, p, z in zip("123", "ace", scores, strict=True))
    wanted = sum(-2 * np.log(weight @ stats.norm.pdf(p, mean, np.sqrt(variance))) for p in lone.P1)
    both = complete.iloc[[*range(len(complete)), 0, 1, -1]].reset_index(drop=True)
    both.iloc[-3:] = lone.to_numpy()
    added = minus2ll("use chol_nonlin", v, both) - minus2ll("use chol_nonlin", v, complete)
    assert added == pytest.approx(wanted, abs=0.005)


@pytest.mark.parametrize("mean", ["b*M", "{MZ: b, DZ: 0}"])
def test_a_liability_without_an_intercept_keeps_its_slopes(mean):
    text = "use linmain\nordinal P\nparam b\nP = INTERCEPT" + mean + " + a_u*Au + c_u*Cu + e_u*Eu"
    values = {"mu_m": 10, "a_m": 0.7, "c_m": 0.4, "e_m": 0.6, "b": 0.3, "a_u": 0.7, "c_u": 0.4, "P_t1": 0.2}
    frame = sample(text.replace("INTERCEPT", ""), values, 1500)
    without, having = (fit(text.replace("INTERCEPT", each), frame) for each in ("", "mu_p + "))
    assert without.minus2ll == pytest.approx(having.minus2ll, abs=1e-5)
    assert (without.estimates["b"], without.estimates["P_t1"]) == pytest.approx((0.3, 0.2), abs=0.1)


@pytest.mark.parametrize("origin", [50, 2000, 1e5])
def test_a_liability_s_covariate_may_have_a_far_origin(origin):
    text = FACTORS + "ordinal P\ncovariate M\nparam mu, b, a, c, e\nP = mu + b*M + a*A + c*C + e*E"
    frame = sample(text, LIABILITY | {"b": 0.3, "P_t1": 0, "P_t2": 1}, 500)
    plain, moved = fit(text, frame), fit(text, recoded(frame, "M", 1, origin))
    assert moved.converged
    assert moved.minus2ll == pytest.approx(plain.minus2ll, abs=1e-4)
    assert moved.parameters.se["b"] == pytest.approx(plain.parameters.se["b"], rel=1e-3)
