"""Fisher scoring in which the elements move in straight lines, and the parameters follow however they must.

It is for models with `nonlinear` parameters. With age near 50, the good fits of `b*(age + k*age^2)` lie in a thin,
curved valley, which b = 0 cuts in two. In the values of that mean at some ages there is no valley and no cut. So each
step is chosen among those values, and is the same however the mean is written. An ordinary descent then ends the work.
"""

from __future__ import annotations

from math import sqrt

import numpy as np

from twinlang.arrays import Floats
from twinlang.optimise.descent import ROUGH
from twinlang.optimise.objective import Objective
from twinlang.optimise.trust_region import ACCEPTABLE, local_model, next_radius
from twinlang.search.start_values import StartValues

_STEPS = 20
"""Scoring takes about five. It is slow only near a path of zero, where the descent that follows is quick."""


def scored(objective: Objective, start_values: StartValues, theta: Floats) -> Floats:
    space, radius = start_values.space_at(theta), 0.5
    point = objective.evaluate(theta, space.basis, "expected")
    for _ in range(_STEPS):
        if not (point.value < np.inf and np.isfinite(point.gradient.sum() + point.curvature.sum())):
            break
        model, _, _ = local_model(space, theta, point, objective.noise, radius)
        step = model.step(radius)
        if (gain := model.gain(step)) < ROUGH:
            break
        trial, ratio = start_values.straight_on(theta, space.basis @ model.directions @ step), -np.inf
        if trial is not None:
            there = start_values.space_at(trial)
            found = objective.evaluate(trial, there.basis, "expected")
            ratio = (point.value - found.value) / gain
            if ratio > ACCEPTABLE:
                theta, space, point = trial, there, found
        radius = next_radius(radius, sqrt(step @ step), ratio)
    return theta
