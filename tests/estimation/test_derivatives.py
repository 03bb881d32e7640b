"""Every objective's gradient and Hessian against finite differences."""

import numpy as np
import pytest
from cases import ACE, CHOL, FACTORS, GXM, LIABILITY, SKEWED, model, quietly, sample

from twinlang.data.arrange import read_families
from twinlang.data.options import DataOptions
from twinlang.estimators.factory import method_named
from twinlang.fitting.data_request import requirements_of
from twinlang.fitting.estimate import compile_for
from twinlang.observed.raw import RawData
from twinlang.search.problem import Problem

EXP = FACTORS + "covariate M\nparam mu, b, a, c, e, g\nP = mu + b*M + a*A + c*C + e*exp(g*M)*E"
CASES = {
    "pooled": ("use ace_sibling", ACE, "ml"),
    "feedback": ("use sibling_interaction", {"mu0": 1, "a": 0.7, "e": 0.6, "b": 0.1}, "ml"),
    "moderated": ("use chol_gxm", GXM, "ml"),
    "moving terms": (EXP, ACE | {"b": 0.2, "g": 0.2}, "ml"),
    "ordinal": ("use ace_sibling\nordinal P", LIABILITY | {"P_t1": -0.3, "P_t2": 0.8}, "ml"),
    "two ordinal": ("use chol\nordinal M, P", CHOL | {"M_t1": 0.3, "P_t1": -0.2}, "ml"),
    "mixed": ("use chol\nordinal P", CHOL | {"P_t1": -0.3, "P_t2": 0.8}, "ml"),
    "integrated": (FACTORS + "param mu, a, c, e, g\nP = mu + a*A + c*C + e*exp(g*A)*E", ACE | {"g": 0.1}, "ml"),
    "moments": ("use acde_skew_ce", SKEWED, "adf"),
}


def problem_of(text, values, estimator):
    structure = model(text).structure
    frame = sample(text, values, 150, missing=0.15)
    families = quietly(read_families, frame, requirements_of([structure]), DataOptions())
    method, observed = method_named(estimator), RawData(families)
    compiled = compile_for(structure, observed, method)
    return Problem(method.create(compiled, observed.usable_by(compiled)))


@pytest.mark.parametrize("name", CASES)
def test_gradient_and_hessian(name):
    problem = problem_of(*CASES[name])
    objective = problem.estimator.familywise(level=5) if name == "integrated" else problem.estimator.objective
    theta, basis, step = next(problem.start_values.scattered(5, reach=0.3)), problem.space.basis, 1e-4
    point = objective.evaluate(theta, basis, "observed")
    ahead, behind = ([objective.evaluate(theta + sign * step * each, basis) for each in basis.T] for sign in (1, -1))
    gradient = [(one.value - other.value) / (2 * step) for one, other in zip(ahead, behind, strict=True)]
    hessian = [(one.gradient - other.gradient) / (2 * step) for one, other in zip(ahead, behind, strict=True)]
    assert point.gradient == pytest.approx(gradient, abs=1e-5 * np.abs(gradient).max())
    assert point.curvature == pytest.approx(np.array(hessian), abs=1e-4 * np.abs(hessian).max())


@pytest.mark.parametrize("name", ["pooled", "moderated"])
def test_pooled_and_familywise_likelihoods_agree(name):
    problem = problem_of(*CASES[name])
    theta, basis = next(problem.start_values.scattered(5, reach=0.3)), problem.space.basis
    pooled, single = (
        problem.estimator.objective.evaluate(theta, basis),
        problem.estimator.familywise().evaluate(theta, basis),
    )
    assert pooled.value == pytest.approx(single.value, abs=1e-8)
    assert pooled.gradient == pytest.approx(single.gradient, abs=1e-7)
