"""Valid models whose numbers are awkward get a result or a message."""

import pytest
from cases import ACE, FACTORS, fit, sample


@pytest.mark.parametrize("constant", ["log(1e20)/log(10)", "-log(1e-20)/log(10)", "sqrt(1e41 + 1)/sqrt(2.5e38)"])
def test_functions_of_huge_numbers(constant):
    frame = sample("use ace", ACE)
    found, plain = (
        fit(FACTORS + f"param mu, a, c, e\nP = mu + ({factor})*a*A + c*C + e*E", frame) for factor in (constant, 20)
    )
    assert found.estimates == pytest.approx(plain.estimates, abs=1e-5)
