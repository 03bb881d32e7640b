"""The standard errors to expect from a sample of a given size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sympy import Expr

from twinlang.studies.expected_misfit import ExpectedMisfit
from twinlang.studies.population import Population
from twinlang.teaching.shares import plain_shares


class Expected(NamedTuple):
    name: str
    value: float
    se: float
    """Infinite where the data have no slope in the quantity."""


@dataclass(frozen=True)
class Precision:
    families: dict[str, int]
    estimator: str
    drawn: int
    """How many families were simulated for it. 0 if it is exact."""
    parameters: list[Expected]
    derived: list[Expected]
    shares: list[Expected]
    """Named as in `P: additive`."""


def precision(source: Population, counts: Sequence[int]) -> Precision:
    misfit = ExpectedMisfit(source, counts)
    model = misfit.model
    parameters = {
        name: symbol for name, symbol in zip(model.names, model.theta, strict=True) if not name.startswith("mean(")
    }
    shares = {f"{name}: {kind}": share for name, own in plain_shares(model).items() for kind, share in own.items()}
    return Precision(
        dict(zip(model.spec.groups, counts, strict=True)),
        misfit.estimator_name,
        misfit.drawn,
        _expected(misfit, parameters),
        _expected(misfit, model.structure.derived),
        _expected(misfit, shares),
    )


def _expected(misfit: ExpectedMisfit, quantities: Mapping[str, Expr]) -> list[Expected]:
    if not quantities:
        return []
    formulas, truth = misfit.model.formulas(list(quantities.values())), misfit.truth
    gradients = formulas.slopes(truth, np.eye(len(truth)), {})
    errors = misfit.standard_errors(gradients)
    # The square of a path at zero has no slope, and the delta method would call it certain.
    varies = np.array([bool(each.free_symbols) for each in quantities.values()])
    errors[varies & ~gradients.any(1)] = np.inf
    return list(map(Expected, quantities, formulas(truth, {}).tolist(), errors.tolist()))
