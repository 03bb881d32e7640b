"""Each quicker way to a likelihood, against SciPy's density or the plain way."""

import numpy as np
import pytest
from cases import ACE, FACTORS, GXM, LIABILITY, fit, sample
from scipy.stats import multivariate_normal

from twinlang.estimators import joined_batches
from twinlang.estimators.gaps import Downdated, Gathered
from twinlang.estimators.pooled_families import PooledFamilies

NINE = "use ace\nadjust P for age\nmembers twin1, twin2, " + ", ".join(f"sib{number}" for number in range(1, 8))
AGE = {"covariates": {"age": "normal(0, 1)"}}


def test_downdated_inverses_are_those_of_each_pattern():
    rng, size, lengths = np.random.default_rng(0), 7, np.array([1, 3, 1, 2, 1, 1])
    seen = rng.random((size, len(lengths))) < 0.7
    seen[:, 0] = True
    covariance, residuals = np.cov(rng.normal(size=(size, 30))), rng.normal(size=(size, lengths.sum()))
    found = Downdated(seen, lengths).invert(covariance.reshape(-1, 1), residuals)
    for at, (own, rows) in enumerate(zip(seen.T, np.split(np.arange(lengths.sum()), lengths.cumsum()), strict=False)):
        inverse = np.zeros((size, size))
        inverse[np.ix_(own, own)] = np.linalg.inv(covariance[np.ix_(own, own)])
        u, upper = inverse @ residuals[:, rows], np.triu_indices(size)
        assert found.log_determinants[at] == pytest.approx(np.linalg.slogdet(covariance[np.ix_(own, own)])[1])
        assert found.w[:, at] == pytest.approx(inverse[upper], abs=1e-10)
        assert found.u[:, rows] == pytest.approx(u, abs=1e-10)
        assert found.scatter()[:, at] == pytest.approx((u @ u.T)[upper], abs=1e-9)
    assert Downdated(seen, lengths).invert(np.ones((size * size, 1)), residuals) is None


def test_sparse_large_families_have_the_density_and_scores_of_their_own_values():
    frame = sample(NINE, ACE | {"P_age": 0.3}, 300, missing=0.6, **AGE)
    found = fit(NINE, frame, ci="wald")
    method, theta, estimates = found.method, found.estimated.theta, found.estimates
    families, identity = method._pooled(PooledFamilies), np.eye(len(theta))
    assert {type(chunk._shortcut) for group in families._groups for chunk in group.chunks} == {Gathered}
    values, scores = families.by_family(theta, identity)
    data = method.observed.families
    for at in range(0, len(data), 10):
        seen, related = ~np.isnan(data.values["P"][:, at]), 0.5 + 0.5 * np.eye(9)
        related[0, 1] = related[1, 0] = (1.0, 0.5)[data.group[at]]
        covariance = estimates["a"] ** 2 * related + estimates["c"] ** 2 + estimates["e"] ** 2 * np.eye(9)
        mean = estimates["mu"] + estimates["P_age"] * data.values["age"][seen, at]
        density = multivariate_normal(mean, covariance[np.ix_(seen, seen)])
        assert values[at] == pytest.approx(-2 * density.logpdf(data.values["P"][seen, at]))
    ahead, behind = (
        np.array([families.by_family(theta + sign * 1e-6 * axis, identity)[0] for axis in identity]) for sign in (1, -1)
    )
    assert scores == pytest.approx((ahead - behind).T / 2e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("use ace\nordinal P", LIABILITY | {"P_t1": -0.3, "P_t2": 0.8}),
        ("use ace\nmembers twin1, twin2, sib\ncensored P below 0", ACE | {"mu": 0.2}),
    ],
)
def test_joined_batches_give_what_each_gives_alone(text, values, monkeypatch):
    found = fit(text, sample(text, values, 200, missing=0.2), ci="wald")
    theta, basis = found.estimated.theta * 1.05, found.estimated.problem.space.basis
    joined = found.method.familywise()
    assert max(map(len, joined._own._lots)) > 1
    monkeypatch.setattr(joined_batches, "MOST_JOINED", 0)
    alone = found.method.familywise()
    assert max(map(len, alone._own._lots)) == 1
    for one, other in zip(*(each.evaluate(theta, basis, "observed")[:3] for each in (joined, alone)), strict=True):
        assert one == pytest.approx(other, rel=1e-6, abs=1e-3)  # integrals to 1e-11, differenced over 1e-5


def test_the_expected_information_is_the_same_family_by_family():
    text = FACTORS + "covariate age\nparam mu, a, c, e, g\nP = mu + g*age + a*A + c*C + (e + g*age)*E"
    found = fit(text, sample(text, ACE | {"g": 0.1}, missing=0.2, **AGE), ci="wald")
    theta, basis = found.estimated.theta, found.estimated.problem.space.basis
    pooled = found.method.objective.expected_information(theta, basis)
    assert found.method.familywise().expected_information(theta, basis) == pytest.approx(pooled, abs=1e-8)


@pytest.mark.parametrize("curvature", ["expected", "observed"])
def test_the_hessian_along_the_parameters_is_that_by_the_coefficients(curvature, monkeypatch):
    """Rounding the moderator gives patterns of several families."""
    frame = sample("use chol_gxm", GXM, 200, missing=0.1)
    found = fit("use chol_gxm", frame.assign(M1=frame.M1.round(), M2=frame.M2.round()), ci="wald")
    theta, basis, objective = found.estimated.theta * 1.05, found.estimated.problem.space.basis, found.method.objective
    step, results = np.full(len(theta), 0.01), []
    for width in (1, 10**6):
        for group in objective._groups:
            monkeypatch.setattr(group, "_width", width)
        point = objective.evaluate(theta, basis, curvature)
        results.append(np.vstack([point.curvature, point.off_the_valley(theta + basis @ step, step)]))
    assert results[1] == pytest.approx(results[0], rel=1e-9, abs=1e-8)


@pytest.mark.parametrize(("text", "values", "families"), [("use chol_gxm", GXM, 150), ("use ace", ACE, 60_000)])
def test_families_of_one_pattern_have_the_scores_that_they_have_alone(text, values, families):
    """In the second case a pattern has more families than fit in a chunk."""
    found = fit(text, sample(text, values, families, missing=0.05), ci="wald")
    theta, basis = found.estimated.theta * 1.05, found.estimated.problem.space.basis
    pooled, alone = found.method._by_family(theta, basis), found.method.familywise().by_family(theta, basis)
    for one, other in zip(pooled, alone, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-9)
