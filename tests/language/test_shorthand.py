"""`by`, `adjust` and `at` mean what their longhand means."""

import numpy as np
import pytest
from scipy import stats

import twinlang
from twinlang.language.load import parse_spec

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

SEX = 'use ace\ncovariate sex in "female", "male"\n'
BY_SEX = SEX + "param a, c, e by sex\n"
TRUE = {"mu": 1, "a_female": 0.8, "a_male": 0.5, "c_female": 0.3, "c_male": 0.6, "e_female": 0.5, "e_male": 0.7}


def derived(text, values):
    structure = twinlang.parse(text).structure
    formulas = {name: structure.symbols.readable(value, 2) for name, value in structure.derived.items()}
    return {name: float(value.subs(values)) for name, value in formulas.items()}


@pytest.mark.parametrize(
    ("lines", "free"),
    [
        (["fix c = 0"], "mu a_female a_male e_female e_male"),
        (["fix a_male = a_female", "fix c, e = a"], "mu a_female"),
        (["fix c_male = 1", "fix a, c, e = 1"], "mu"),
        (["param mu by group, member", "fix a, c, e = 1"], "mu_MZ_twin1 mu_MZ_twin2 mu_DZ_twin1 mu_DZ_twin2"),
        (["P = mu + a*A + e*E"], "mu a_female a_male e_female e_male"),
        (["covariate sex in 1, 2, 3", "fix a, c = 0"], "mu e_1 e_2 e_3"),
    ],
)
def test_a_set_has_a_parameter_for_each_level(lines, free):
    assert list(parse_spec(BY_SEX, extra=lines).parameters) == free.split()


def test_the_later_fix_holds_and_within_a_file_the_narrower():
    def c_male(*lines):
        return parse_spec(BY_SEX, extra=lines).fixed["c_male"][1].value

    assert c_male("fix c_male = 1", "fix c = 2") == 2
    assert c_male("fix c = 2", "fix c_male = 1") == c_male("fix c_male = 1\nfix c = 2") == 1


def test_bounds_carry_over_and_one_of_a_set_may_have_its_own():
    spec = parse_spec(SEX + "param a >= 0", extra=["param a by sex", "param a_male >= 1", "param a <= 3"])
    assert [(p.lower, p.upper) for p in map(spec.parameters.get, ["a_female", "a_male"])] == [(-np.inf, 3), (1, np.inf)]
    assert parse_spec(SEX + "param a >= 0", extra=["param a by sex"]).parameters["a_male"].lower == 0


def test_a_set_that_is_all_tied_needs_no_covariate():
    model = twinlang.parse(SEX + "param a by sex\nfix a_male = a_female")
    assert (model.structure.covariates, list(model.structure.derived)) == ((), ["h2"])


def test_by_and_adjust_fit_as_their_longhand():
    short = twinlang.parse(BY_SEX + "adjust P for age, sex")
    longhand = twinlang.parse(
        "use twins\nobserved P\ncovariate age, sex\nlatent A ~ additive\nlatent C ~ shared\nlatent E ~ unique\n"
        f"param {', '.join(TRUE)}, P_age, P_sex_male\n"
        'P = mu + P_age*age + (sex == "female")*(a_female*A + c_female*C + e_female*E)\n'
        '    + (sex == "male")*(P_sex_male + a_male*A + c_male*C + e_male*E)'
    )
    data = longhand.simulate(TRUE | {"P_age": 0.3, "P_sex_male": 1}, 2000, seed=1)
    assert short.fit(data).estimates == pytest.approx(longhand.fit(data).estimates, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "slopes"),
    [
        (SEX + "param mu by sex\nadjust P for sex, age", ["P_age"]),
        ("use gxe\nadjust P for M", []),
        ("use gxe\nfix b = 0\nadjust P for M", ["P_M"]),
        (SEX + "adjust P for age\nparam P_age by sex", ["P_age_female", "P_age_male"]),
        ('use ace\ncovariate site in "N", "S W", -1\nadjust P for site', ["P_site_S_W", "P_site__1"]),
    ],
)
def test_adjust_adds_what_the_mean_lacks(text, slopes):
    assert [name for name in parse_spec(text).parameters if name.startswith("P_")] == slopes


def test_a_derive_is_given_for_each_case_in_which_it_differs():
    lines = """derive v = cov(P[twin1], P[twin2])
derive w = var(P) at sex == "male"
derive opposite = v at group == DZ, sex == "male" and sex[twin1] == "female"
derive gap = h2_female - h2_male"""
    female, male = 0.64 / 0.98, 0.25 / 1.1
    assert derived(BY_SEX + lines, TRUE) == pytest.approx(
        {"h2_female": female, "h2_male": male, "w": 1.1, "opposite": 0.38, "gap": female - male}
        | {"v_MZ_female_female": 0.73, "v_MZ_male_male": 0.61, "v_DZ_female_female": 0.41, "v_DZ_male_male": 0.485}
        | {"v_DZ_female_male": 0.38, "v_DZ_male_female": 0.38}
    )


def test_a_derive_by_member_by_number_and_by_undeclared_level():
    values = {"a": 1, "c": 0, "e": 1, "e_twin1": 1, "e_twin2": 2, "alpha": 0.5, "kappa": 0, "epsilon": 0, "b": 1}
    assert derived("use ace\nparam e by member", values) == {"h2_twin1": 0.5, "h2_twin2": 0.2}
    assert derived("use gxe\nderive v = var(P) at M == -4", values) == {"v": 2}
    moderated = 'use ace\ncovariate x\nparam b\nP = mu + (a + b*(x == "u"))*A + e*E\nderive v = var(P)'
    assert derived(moderated, values) == {"v_u": 5, "v_others": 2}  # without h2, which no longer is the heritability


def test_a_correlation_with_no_variance_at_one_level_is_undefined_there():
    text = BY_SEX + "fix c_male = 0\nderive r = corr(P, c*C, shared)\nderive x = a*c / var(P, shared)"
    assert twinlang.parse(text).structure.undefined_derived == ("r_male", "x_male")


def test_moderating_a_library_path_leaves_its_derive_out():
    assert not twinlang.parse("use ace\ncovariate M\nparam b\nP = mu + (a + b*M)*A + c*C + e*E").structure.derived
    assert not twinlang.load("ace").extend("covariate M\nparam b\nP = mu + (a + b*M)*A + e*E").structure.derived
    assert len(twinlang.parse(BY_SEX + "covariate M\nparam b\nP = mu + b*M + a*A + c*C + e*E").structure.derived) == 2


def test_a_constraint_holds_at_each_level():
    assert len(twinlang.parse(BY_SEX + "fix var(P) = 1").structure.constraints) == 2
    assert len(twinlang.parse(BY_SEX + "fix h2_male = h2_female").structure.constraints) == 1


def test_factor_moments_by_level_have_the_stated_density():
    start = (
        'use twins\nobserved X, Y\ncovariate sex in "f", "m"\nlatent Ax, Ay ~ additive\nlatent Ex, Ey ~ unique\n'
        "param mx, my, ex, ey\nparam vx, vy >= 0 by sex\nvar(Ax) = vx\nvar(Ay) = vy\n"
        "X = mx + Ax + ex*Ex\nY = my + Ay + ey*Ey\nparam r by sex\n"
    )
    model = twinlang.parse(start + "corr(Ax, Ay) = r")
    true = {"mx": 0, "my": 0, "ex": 0.6, "ey": 0.7, "vx_f": 1, "vx_m": 2, "vy_f": 1.5, "vy_m": 0.5}
    data = model.simulate(true | {"r_f": 0.6, "r_m": -0.2}, 1500, seed=2)
    fit = model.fit(data)
    found, total = fit.estimates, 0.0
    for (zygosity, *sexes), rows in data.groupby(["zyg", "sex1", "sex2"]):
        sd = [np.sqrt([found[f"vx_{sex}"], found[f"vy_{sex}"]]) for sex in sexes]

        def block(i, j, sexes=sexes, sd=sd):
            r = (found[f"r_{sexes[i]}"] + found[f"r_{sexes[j]}"]) / 2
            return np.outer(sd[i], sd[j]) * [[1, r], [r, 1]]

        across = block(0, 1) * (1 if zygosity == "MZ" else 0.5)
        matrix = np.block([[block(0, 0), across], [across.T, block(1, 1)]])
        matrix += np.diag([found["ex"] ** 2, found["ey"] ** 2] * 2)
        values = rows[["X1", "Y1", "X2", "Y2"]]
        total += stats.multivariate_normal([found["mx"], found["my"]] * 2, matrix).logpdf(values).sum()
    assert fit.minus2ll == pytest.approx(-2 * total, abs=1e-6)
    assert [found["r_f"], found["r_m"]] == pytest.approx([0.6, -0.2], abs=0.12)  # about three standard errors
    assert twinlang.parse(start + "cov(Ax, Ay) = r").fit(data).minus2ll == pytest.approx(fit.minus2ll, abs=1e-4)
