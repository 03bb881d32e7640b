"""Faults that the comparison with OpenMx brought to light."""

import pytest

import twinlang

MODEL = """use twins
observed P
ordinal P
covariate sex
latent A ~ additive
latent E ~ unique
param a_f, a_m, e_f, e_m
P = (sex == "f")*(a_f*A + e_f*E) + (sex == "m")*(a_m*A + e_m*E)
"""


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
def test_an_absent_twin_of_no_level_does_not_stop_an_ordinal_fit():
    declared = twinlang.parse(MODEL.replace("covariate sex", 'covariate sex in "f", "m"'))
    values = {"a_f": 0.8, "e_f": 0.6, "a_m": 0.6, "e_m": 0.8, "P_t1": 0.3}
    data = declared.simulate(values, 400, seed=1, missing=0.1)
    by_difference = MODEL.replace('(sex == "f")', '(sex != "m")')
    fits = [twinlang.parse(text).fit(data) for text in (MODEL, by_difference)]
    assert fits[0].minus2ll == pytest.approx(fits[1].minus2ll, abs=1e-5)
