"""The default check: its length, the cures that courses teach, and the slips that it warns of."""

import re

import pytest

import twinlang
from twinlang.language import library

TWO_INDICATORS = "members one\nobserved X, Y\nlatent F, U, V\nparam l1, l2, u, v\nmoments 2\n"
TWO_INDICATORS += "X = l1*F + u*U\nY = l2*F + v*V"
RG_AND_RC = "use ace_sex_qualitative\nparam rc in [0, 1]\nrelatedness shared = opposite*rc + 1 - opposite"
AE = "use twins\nlatent A ~ additive\nlatent E ~ unique\nparam mu, a, e\n"


def cures(text):
    return twinlang.parse(text).check().cures.found


def two_factors():
    numbers = range(1, 7)
    lines = [f"observed X{i}\nlatent U{i}\nparam f{i}, g{i}, u{i}\nX{i} = f{i}*F + g{i}*G + u{i}*U{i}" for i in numbers]
    return "\n".join(["members one\nmoments 2\nlatent F, G", *lines])


@pytest.mark.parametrize("name", [name for name in library.names() if name not in ("twins", "families")])
def test_a_library_models_check_fits_on_a_slide_and_warns_of_nothing(name):
    check = twinlang.load(name).check()
    assert len(repr(check).splitlines()) <= 35 and not check.warnings


def test_acde_is_cured_by_adoptees_and_by_twins_reared_apart():
    text = repr(twinlang.load("acde").check())
    assert all(words in text for words in ("3 distinct equations", "fix d = 0", "adoptees", "reared apart"))
    assert "df" not in text and "df of the fit" in repr(twinlang.load("acde").check(details=True))


def test_a_simplex_is_cured_by_equal_error_variances():
    lines = ["members one\nmoments 2\nparam b2, b3, b4\nlet T1 = z1*Z1"]
    lines += [f"let T{i} = b{i}*T{i - 1} + z{i}*Z{i}" for i in (2, 3, 4)]
    lines += [f"observed W{i}\nlatent U{i}, Z{i}\nparam u{i}, z{i}\nW{i} = T{i} + u{i}*U{i}" for i in (1, 2, 3, 4)]
    assert cures("\n".join(lines))[0].lines == ("fix u2, u3, u4 = u1",)


def test_two_indicators_are_cured_by_equal_loadings_or_a_third():
    found = cures(TWO_INDICATORS)
    assert found[0].lines == ("fix l2 = l1",) and any("third indicator of F" in cure.title for cure in found)


def test_sex_limitation_is_cured_by_the_usual_values_and_by_possible_relatives():
    found = cures(RG_AND_RC)
    assert [cure.lines for cure in found[:2]] == [("fix rg = 1/2",), ("fix rc = 1",)]
    assert [cure.kind for cure in found[2:4]] == ["relative"] * 2
    assert not any(line.startswith("members") for cure in found for line in cure.lines)


def test_a_new_member_is_identical_to_nobody():
    text = "use acde\nmembers twin1, twin2, sib"
    added = [twinlang.parse(text).extend("\n".join(cure.lines)) for cure in cures(text) if cure.kind == "relative"]
    assert added
    for model in added:
        assert all(each.factors.related("additive", 0, 3) <= 0.5 for each in model.structure.families)


def test_rotation_is_named_only_where_it_is_possible():
    check = twinlang.parse(two_factors()).check()
    assert check.rotations == [["F", "G"]] and check.cures.found[0].lines == ("fix g1 = 0",)
    unscaled = twinlang.parse(two_factors() + "\nfix g1 = 0\nparam v\nvar(F) = v").check()
    assert not unscaled.identified and unscaled.rotations == []


def test_direction_of_causation_fails_at_equal_heritabilities_and_has_no_false_rival():
    check = twinlang.load("direction_of_causation").check(details=True)
    [special] = [each for each in check.special_values.found if each.words]
    assert "equal heritabilities" in special.words and {"b_xy", "b_yx"} <= set(special.undetermined)
    assert check.solution.rivals is None
    assert "one at a time" in " ".join(repr(check).split()) and "partial" in repr(check)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("use ace\nP = mu + a*A + c*C", "no unique factor"),
        ("use ae\nobserved PGS\nlatent G ~ additive\nparam g\nPGS = g*G", "`covariate PGS`"),
        (AE + "observed bmi1, bmi2\nbmi1 = mu + a*A + e*E\nbmi2 = mu + a*A + e*E", "`observed bmi`"),
        ("use twins\nobserved P\nlatent A, C, E\nparam a, c, e\nP = a*A + c*C + e*E", "`latent A ~ additive`"),
    ],
)
def test_a_likely_slip_brings_a_warning(text, words):
    [warning] = twinlang.parse(text).check().to_dict()["warnings"]
    assert words in warning


def test_two_waves_are_no_slip():
    assert not twinlang.parse(str(twinlang.new("cholesky", ["bmi1", "bmi2"]))).check().warnings


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("use ae\nlatent U ~ nonshared", "Did you mean `unique`?"),
        ("use ae\nherit = a^2 / (a^2 + e^2)", "`derive herit = ...`"),
        ("use ae\nF = a*A\nP = mu + F + e*E", "`let F = ...`"),
        (AE + "observed P\nP = mu + aA + e*E", "To multiply, write `a*A`."),
        ("use ae\nobserved age", "`covariate age`"),
        ("use ae\nbinary P", "`ordinal P`"),
        ("use twins\nlatent A, C ~ additive, shared", "one kind"),
        (AE + "observed bmi1, bmi2\nbmi = mu + a*A + e*E", "`observed bmi`"),
    ],
)
def test_a_hint_names_what_was_meant(text, hint):
    with pytest.raises(twinlang.ModelError) as error:
        twinlang.parse(text)
    assert hint in str(error.value) and "no equation uses it" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "marked"), [("ace", set()), ("acde", {"a", "c", "d"}), ("nuclear_twin_family", {"a", "d", "s", "m"})]
)
def test_the_diagram_marks_the_paths_that_no_data_could_determine(name, marked):
    diagram = twinlang.load(name).diagram()
    assert set(re.findall(r'-> \w+ \[label="(.*?)".*style=dashed', diagram.dot)) == marked
    assert ("stroke-dasharray" in diagram.svg) == ("No data could determine" in diagram.dot) == bool(marked)
