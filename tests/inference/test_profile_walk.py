"""Profile limits against fits with the quantity fixed there, and against the same model written another way."""

import numpy as np
import pytest
from cases import ACE, CHOL, FACTORS, GXM, LIABILITY, compare, fit, sample

from twinlang.inference.profile import Parabola

CRITICAL = 3.841459
# A limit is found to about 1e-5 of the rise, and each of the two fits stops within 1e-5 of its optimum.
ON_THE_LEVEL = 2e-3
BINARY_GXE = "use gxe\nordinal P"


def rise_at(text, frame, found, name, value):
    return fit(text, frame, fix=f"{name} = {value!r}", ci="wald").minus2ll - found.minus2ll


@pytest.mark.parametrize(
    ("text", "values", "seed", "names"),
    [
        ("use chol", CHOL | {"c_c": 0.3, "c_u": 0.0}, 3, ["a_c", "a_u", "e_c"]),  # C has rank 1: valleys are curved
        ("use chol_gxm", GXM, 2, ["alpha_c", "epsilon_u"]),
        ("use ace\nordinal P", {"mu": 0, "a": 0.5**0.5, "c": 0.2**0.5, "e": 0.3**0.5, "P_t1": 0, "P_t2": 1}, 0, ["e"]),
    ],
)
def test_a_fit_with_the_parameter_at_its_limit_is_worse_by_the_critical_value(text, values, seed, names):
    """In the last case c is estimated at zero, and leaves it on the way to the upper limit of e."""
    frame = sample(text, values, 500, seed)
    found = fit(text, frame, robust=False)
    for name in names:
        for limit in found.parameters.loc[name, ["lower", "upper"]]:
            assert rise_at(text, frame, found, name, limit) == pytest.approx(CRITICAL, abs=ON_THE_LEVEL), name


def test_limits_are_those_of_the_families_and_not_of_their_interpolation():
    """Along the ridge the interpolated -2LL falls without end, where the true one does not."""
    values = LIABILITY | dict.fromkeys(("b", "alpha", "kappa", "epsilon"), 0.0) | {"P_t1": 0.5}
    frame = sample(BINARY_GXE, values, 850, 4, covariates={"M": "normal(0, 1)"})
    found = fit(BINARY_GXE, frame)
    solution, profiles = found.estimated.search.solution, found._intervals._profiles
    assert solution.exact is not None
    for limit in profiles.limits(found._intervals.parameters[list(found.estimates).index("epsilon")]):
        assert solution.exact.value(limit.theta) - found.minus2ll == pytest.approx(limit.rise, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_a_path_and_its_variance_have_the_same_limits(seed):
    """From clearly positive to nearly zero, so that the test of zero sets the scale for some and not for others."""
    frame = sample("use ace", ACE, 150 * (1 + seed), seed)
    frame = frame.assign(P1=np.exp(0.4 * frame.P1), P2=np.exp(0.4 * frame.P2))
    direct = (
        FACTORS + "param mu\nparam va, vc, ve in [0, inf]\nP = mu + A + C + E\nvar(A) = va\nvar(C) = vc\nvar(E) = ve"
    )
    paths, variances = (fit(text, frame).parameters[["lower", "upper"]] for text in ("use ace", direct))
    assert (paths.loc[list("ace")] ** 2).to_numpy() == pytest.approx(variances.iloc[1:].to_numpy(), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_shares_do_not_depend_on_the_order_of_a_cholesky(seed):
    """The first trait's share is one squared path, but its zero is no more of an edge than the second's."""
    frame = sample("use chol", CHOL, 400, seed)
    swapped = frame.rename(columns={"M1": "P1", "M2": "P2", "P1": "M1", "P2": "M2"})
    first, second = (fit("use chol", each).shares[["lower", "upper"]] for each in (frame, swapped))
    assert first.loc["M"].to_numpy() == pytest.approx(second.loc["P"].to_numpy(), abs=5e-4)


def test_an_interval_is_not_narrowed_by_the_noise_of_its_own_design_effect():
    frame = sample("use gxe", ACE | {"b": 0.2, "alpha": 0.1, "kappa": -0.05, "epsilon": 0.05}, 1000, 9)
    robust, plain = (fit("use gxe", frame, robust=each).parameters.iloc[1:] for each in (True, False))
    # The mean effect over 8 directions has a standard error of about 0.03 here, and a width goes with its root.
    assert ((robust.upper - robust.estimate) > 0.95 * (plain.upper - plain.estimate))[robust.estimate > 0].all()


def test_a_better_fit_that_the_intervals_come_upon_is_reported():
    frame = sample("use ace", ACE, 500)
    found = fit("use ace", frame)
    profile = found._intervals._profiles._profile
    assert found.parameters is not None and profile.lowest.rise == 0
    profile.check(found.estimated.theta, -1.5)
    assert any("1.50 better" in each.message and "--start mu=" in each.message for each in found.diagnostics)


def test_a_parabola_aims_at_the_rise_or_stops_at_the_end():
    exact = Parabola(distance=0.5, rise=1.0, slope=4.0, curvature=8.0)  # of the profile 4 x^2
    assert exact.aim(4.0, np.inf, False, 4.0) == pytest.approx((1.0, 8.0))
    assert exact.aim(4.0, 0.8, False, 4.0) == pytest.approx((0.8, 6.4))


def test_nesting_from_moments_counts_only_the_pairs_that_are_seen():
    """With no DZ pair complete, A and C cannot be told apart, so the two models are the same."""
    frame = sample("use ace", ACE, 300)
    models = {"ce": "use ace\nfix a = 0", "ae": "use ae"}
    assert not compare(models, frame).equivalent
    assert compare(models, frame.assign(P2=frame.P2.where(frame.zyg == "MZ"))).equivalent == [["ce", "ae"]]
