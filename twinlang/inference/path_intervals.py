"""Intervals of standardised paths that agree with those of the shares.

A path that is never reported as negative is the root of a share. Its interval is the root of its square's, which allows
for the boundary at zero as a share's does, and stays finite there, where the path's own standard error does not.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sympy import Dummy

from twinlang.algebra.atoms import Column, Match, Score
from twinlang.algebra.paths import paths_of
from twinlang.arrays import Floats
from twinlang.inference.intervals import Estimate, Intervals
from twinlang.inference.quantity import Quantity
from twinlang.inference.standardised import PATH, Arrow, StandardisedPath, name_of
from twinlang.search.problem import Problem


def _is_never_negative(problem: Problem, arrow: Arrow) -> bool:
    """Whether its parameters are bounded at zero, or are those that settle an arbitrary sign."""
    model, symbols = problem.model, problem.model.structure.symbols
    weights = [
        weight
        for member in range(len(model.spec.members))
        for source, by_group in paths_of(model.structure).to(arrow.target, member).items()
        if isinstance(source, Score | Column) and name_of(source) == arrow.source
        for weight in by_group
    ]
    leading = {flips[0] for flips in problem.signs.symmetries}
    known = [symbol for at, symbol in enumerate(model.theta) if model.lower[at] >= 0 or at in leading]
    signed = {symbol: Dummy(nonnegative=True) for symbol in (*known, *symbols.find(weights, Match))}
    return arrow.relation == PATH and all(weight.xreplace(signed).is_nonnegative for weight in weights)


def _square(quantity: Quantity, theta: Floats) -> Floats:
    return quantity.function(theta) ** 2


def path_estimates(problem: Problem, intervals: Intervals, rows: Sequence[StandardisedPath], ci: str) -> list[Estimate]:
    """`ci` is the user's choice. Wald and bootstrap intervals are the path's own."""
    is_squared = [ci in ("auto", "profile") and _is_never_negative(problem, row.arrow) for row in rows]
    paths = [row.quantity for row in rows]
    asked = [
        replace(path, function=partial(_square, path), lowest=0.0, highest=path.highest**2) if squared else path
        for path, squared in zip(paths, is_squared, strict=True)
    ]
    estimates = intervals.of(asked)
    for at in np.flatnonzero(is_squared):
        own, found = intervals.wald(paths[at]), estimates[at]
        lower, upper = np.sqrt([found.lower, found.upper]).tolist()
        estimates[at] = own._replace(lower=lower, upper=upper, interval=found.interval)
    return estimates
