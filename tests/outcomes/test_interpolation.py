"""The ordinal likelihood with a continuous covariate."""

import numpy as np
import pytest
from cases import LIABILITY, fit, sample

from twinlang.estimators.interpolation import at_nodes

ORDINAL = "use ace\nordinal P\n"
THREE = LIABILITY | {"P_t1": 0.2, "P_t2": 1.0}


@pytest.mark.parametrize(
    ("term", "ages"), [("age", "uniform(-1, 2) per family"), ("log(age)", "uniform(0.001, 2) per family")]
)
def test_interpolation_in_a_covariate_does_not_decide_the_result(term, ages):
    """No polynomial follows log(age) down to 0.001, so there the families themselves must take over."""
    text = ORDINAL + f"covariate age\nparam b\nP = mu + b*{term} + a*A + c*C + e*E"
    found = fit(text, sample(text, THREE | {"b": 0.4}, 500, covariates={"age": ages}, missing=0.1), ci="wald")
    problem, theta = found.estimated.problem, found.estimated.theta
    assert at_nodes(problem.model, problem.observed.families, 8) is not None
    exact = problem.estimator.objective.evaluate(theta, problem.space.basis @ problem.space.tangent(theta))
    assert found.converged and found.minus2ll == pytest.approx(exact.value, abs=1e-5)
    assert exact.gradient @ np.linalg.solve(exact.curvature, exact.gradient) / 2 < 1e-5
