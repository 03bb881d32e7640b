import numpy as np
import pytest
from cases import fit, sample

PATHS = "use twins\nlatent A1, A2 ~ additive\nlatent E1, E2 ~ unique\nparam a, b, c, d, e, f\n"
CHOLESKY = PATHS + "X = a*A1 + d*E1\nY = b*A1 + c*A2 + e*E1 + f*E2\n"


def test_a_cholesky_starts_at_the_same_values_however_its_traits_are_declared():
    frame = sample(CHOLESKY + "observed X, Y", {"a": 0.7, "b": 0, "c": 0.7, "d": 0.7, "e": 0, "f": 0.7})
    first, second = (
        fit(f"{CHOLESKY}observed {traits}", frame).estimated.problem.start_values.neutral for traits in ("X, Y", "Y, X")
    )
    assert first == pytest.approx(second)


def test_an_ordinal_model_by_sex_takes_numeric_codes_beside_absent_twins():
    text = (
        "use twins\nobserved P\nordinal P\ncovariate sex\nlatent A ~ additive\nlatent E ~ unique\n"
        "param a_f, a_m, e_f, e_m\nlet f = (sex == {})\nlet m = (sex == {})\n"
        "P = (a_f*f + a_m*m)*A + (e_f*f + e_m*m)*E"
    )
    named = text.format('"f"', '"m"')
    frame = sample(named, {"a_f": 0.8, "e_f": 0.6, "a_m": 0.6, "e_m": 0.8, "P_t1": 0.3})
    frame.loc[::7, ["P2", "sex2"]] = np.nan
    coded = frame.assign(**{column: frame[column].map({"f": 2, "m": 1}) for column in ("sex1", "sex2")})
    assert fit(text.format(2, 1), coded).minus2ll == pytest.approx(fit(named, frame).minus2ll, abs=1e-5)
