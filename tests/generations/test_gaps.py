import numpy as np
import pytest

import twinlang
from twinlang.estimators import pooled

SIBLINGS = "use ace\nmembers twin1, twin2, " + ", ".join(f"sib{number}" for number in range(8))


@pytest.mark.parametrize("curvature", ["none", "expected", "observed"])
def test_gathering_the_values_that_are_present_changes_no_number(curvature, monkeypatch):
    model = twinlang.parse(SIBLINGS).adjust("age")
    values = {"mu": 1, "a": 0.7, "c": 0.4, "e": 0.6, "P_age": 0.3}
    frame = model.simulate(values, 800, seed=1, missing=0.65, covariates={"age": "normal(0, 1)"})
    theta, basis, found = np.array([0.9, 0.6, 0.5, 0.7, 0.2]), np.eye(5), []
    for gathers in (True, False):
        monkeypatch.setattr(pooled, "is_mostly_gaps", lambda seen, gathers=gathers: gathers)
        found.append(model.fit(frame).estimated.problem.estimator.objective.evaluate(theta, basis, curvature))
    for gathered, plain in zip(*found, strict=True):
        assert gathered == pytest.approx(plain, rel=1e-10)
