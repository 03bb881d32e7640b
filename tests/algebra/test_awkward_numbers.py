"""Valid models whose numbers are awkward get a result or a message."""

import numpy as np
import pytest
from cases import ACE, FACTORS, fit, model, sample

import twinlang
from twinlang.algebra.compiled import Compiled
from twinlang.teaching.surface import Surface


@pytest.mark.parametrize("constant", ["log(1e20)/log(10)", "-log(1e-20)/log(10)", "sqrt(1e41 + 1)/sqrt(2.5e38)"])
def test_functions_of_huge_numbers(constant):
    frame = sample("use ace", ACE)
    found, plain = (
        fit(FACTORS + f"param mu, a, c, e\nP = mu + ({factor})*a*A + c*C + e*E", frame) for factor in (constant, 20)
    )
    assert found.estimates == pytest.approx(plain.estimates, abs=1e-5)


def test_a_constraint_that_exists_only_for_some_values():
    text = FACTORS + "covariate M\nparam a, c, e, b\nP = (a + b*M)*A + c*C + e*E\nfix a^2 + e^2 = sqrt(a)"
    assert "is identified: 3 parameters" in repr(model(text).check())
    assert Surface(Compiled.of(model(text).structure, likelihood=True)).blind(np.array([-0.3, 0.4, 0.5, 0.2])) is None


@pytest.mark.parametrize("year", ["M", "(M - 1980)"])
def test_an_ordinal_trait_under_the_exp_of_a_year(year):
    text = FACTORS + "ordinal P\ncovariate M per family\nparam a, c, e, b\nP = a*exp(b*{})*A + c*C + e*E"
    frame = sample("use ace", ACE)
    frame = frame.assign(P1=frame["P1"] > 1, P2=frame["P2"] > 1, M=1970 + frame.index % 21)
    with pytest.raises(twinlang.DataError, match='define="centred = M - 1980" bind={"M": "centred"}'):
        fit(text.format(year), frame)
    assert fit(text.format("M"), frame, define="centred = M - 1980", bind={"M": "centred"}, ci="wald").converged
