"""One descent: Newton's method in a trust region, within bounds and along equality constraints.

Bounds are handled by an active set, and constraints by steps along their tangent that are then projected back onto them
(Nocedal and Wright 2006, chapters 4, 16 and 18).

It is written here because twin models need three things at once. A path at zero has no gradient and no information,
so only the true curvature can tell a minimum from a saddle. Steps must be measured free of the data's units. And
small fits take a few iterations of a fraction of a millisecond, so there is no room for overhead.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.optimise.gauss_newton import RowSpace, null_space
from twinlang.optimise.objective import Curvature, Evaluation, Objective
from twinlang.optimise.space import Space
from twinlang.optimise.subproblem import Quadratic

_FAR = 50.0
"""While a step gains more than this, the information is more reliable than the Hessian."""
_CLOSE_ENOUGH = 1e-5
"""The gain that may be left at convergence. The estimates are then within 0.003 standard errors of the optimum."""
_STRAIGHT = 0.01
"""In standard deviations. Over a shorter step no valley bends enough to matter."""
_DAMPING = 0.2
"""Keeps the bend out of the flat directions, in which the step itself runs. From 0.1 to 0.4 serves about equally."""
_NO_STEP, _SAME_CURVATURE, _LONGEST_LAST_STEP = 5e-7, 1e-5, 1e-3
"""Lengths of a step that gains nothing: one that changes no sixth digit; one that changes no standard error; and one
that is no longer a correction, but a drift along a ridge."""
_TEST_RADIUS = 0.1
"""Convergence is judged over at least this distance, so that a region that has collapsed cannot pass for it."""
_SCORING_ITERATIONS = 12
"""After so many steps on the information (Fisher scoring), the Hessian takes over however much they gain."""
_LEARNING_ITERATIONS = 25
"""A costly Hessian is taken after so many steps without it, since secant updates mend too large a curvature very
slowly. From 15 to 40 serves about equally."""
_POOR, _GOOD, ACCEPTABLE = 0.25, 0.7, 1e-3
"""Of the real gain to the promised one: below the first the region shrinks, above the second it grows, and above the
third the step is taken. They are about the usual ones (Nocedal and Wright 2006, algorithm 4.1)."""
_SMALLEST_RADIUS, _LARGEST_RADIUS = 1e-8, 1e3
"""In standard deviations. A shorter step changes the value by less than rounding, and a longer one is a runaway."""
AT_A_BOUND = 1e-6
"""In standard deviations. A bound so near is stepped onto whatever the gain, which says nothing about the region."""
_NEGLIGIBLE = 1e-9
"""A multiplier, singular value or component below this share of its scale is rounding."""
_SR1_COSINE = 0.1
"""The rank-one update is the error over this cosine, so with a smaller one it may be far larger than its evidence."""

Enough = Callable[[Floats, float, float], bool]
"""Given where a full Newton step would end, the value now and the gain to come: whether the outcome is clear."""


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    value: float
    converged: bool
    """No step within the constraints promises a gain, judged by the gradient and the curvature."""
    curvature: Floats
    """Of the Lagrangian, along the space's basis."""
    held: Bools
    """The parameters that a bound holds back."""


def local_model(
    space: Space, theta: Floats, point: Evaluation, noise: float, radius: float
) -> tuple[Quadratic, Floats, Bools]:
    """The quadratic model with the binding bounds held, the Lagrangian's curvature, and which bounds bind."""
    gradient, hessian = point.gradient, point.curvature
    inward = space.inward(theta) if space.is_bounded else np.zeros(len(theta))
    held = inward != 0
    if not len(space.constraints) and not held.any():
        return Quadratic(gradient, hessian, None, noise, None), hessian, held
    normals = space.normals(theta)
    touched = held.copy()
    walls = space.basis * (inward / space.sizes)[:, None]  # the inward normal of each bound that is touched
    # Least-squares Lagrange multipliers, the constraints' before the bounds'. A bound binds if its own is positive.
    active = RowSpace(np.concatenate([normals, walls[touched]]))
    multipliers = active.weights(gradient)
    if len(normals):
        hessian = hessian - space.constraints.weighted_hessian(theta, {}, multipliers[: len(normals)], space.basis)
    if not touched.any():
        return Quadratic(gradient, hessian, active.null_space, noise, None), hessian, held
    held[touched] = multipliers[len(normals) :] > _NEGLIGIBLE * np.abs(hessian).max()
    while True:
        rows = np.concatenate([normals, walls[held]])
        free = active.null_space if (held == touched).all() else null_space(rows) if len(rows) else None
        model = Quadratic(gradient, hessian, free, noise, walls.sum(0))
        step = model.directions @ model.step(radius)
        leaving = (walls @ step < -_NEGLIGIBLE * sqrt(step @ step)) & ~held
        if not leaving.any():
            return model, hessian, held
        held[np.argmin(np.where(leaving, walls @ step, 0))] = True


def advance(space: Space, theta: Floats, step: Floats, held: Bools) -> tuple[Floats | None, float]:
    """The point at the end of the step, or at the first bound on the way, and the share of the step taken."""
    move = space.basis @ step
    if not space.is_bounded:
        return space.restore(theta + move), 1.0
    move[held | (space.inward(theta) * move < 0)] = 0.0
    wall = np.where(move < 0, space.lower, space.upper)
    room = np.where(move != 0, (wall - theta) / move, np.inf)
    share = min(float(room.min()), 1.0)
    return space.restore(np.where(room <= share, wall, theta + share * move)), share


def along_the_valley(space: Space, theta: Floats, point: Evaluation, model: Quadratic, step: Floats) -> Floats:
    """The step, bent to follow a curved valley (geodesic acceleration: Transtrum and Sethna 2012).

    Paths can often turn, as a2^2 + c2^2 stays the same, with little change in the fit. Straight steps would crawl.
    """
    length = sqrt(step @ step)
    if point.off_the_valley is None or length < _STRAIGHT:
        return step
    slopes = point.off_the_valley(theta + space.basis @ step, step) @ model.directions
    back = slopes / (np.abs(model.curves) + _DAMPING * sqrt(slopes @ slopes) / length + 1e-300)
    return step - model.directions @ back if back @ back < (length / 2) ** 2 else step


def _secant(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """The symmetric rank-one (SR1) update, which can learn negative curvature. Where that is unsafe, the least change
    that explains the step (Powell's symmetric Broyden update; Nocedal and Wright 2006, chapter 6)."""
    error = change - hessian @ step
    along, square = error @ step, step @ step
    if along**2 > _SR1_COSINE**2 * (error @ error) * square:
        return hessian + np.outer(error, error) / along
    if not square > 0:
        return hessian
    across = np.outer(error - step * (along / (2 * square)), step / square)
    return hessian + across + across.T


def learnt(before: Evaluation, after: Evaluation, step: Floats) -> tuple[Evaluation, Evaluation]:
    """Both ends of a step, with the curvature that it has shown, where the Hessian is too costly to take again.

    This is a structured secant update: the information is exact, and only the rest of the Hessian is learnt.
    """
    drift = after.information - before.information if before.information.size else 0.0
    midway = _secant(before.curvature + drift / 2, step, after.gradient - before.gradient)
    return before._replace(curvature=midway - drift / 2), after._replace(curvature=midway + drift / 2)


def fall(objective: Objective, before: Evaluation, after: Evaluation, step: Floats, promised: float) -> float:
    """In value. Where values are too rough to show so small a one, it comes from the slopes, by the trapezoid rule."""
    if max(abs(promised), abs(before.value - after.value)) < objective.roughness:
        return float(-step @ (before.gradient + after.gradient) / 2)
    return before.value - after.value


def rounding_of(value: float) -> float:
    """Of a sum of many terms: some hundred times the machine's precision."""
    return 1e-13 * abs(value) + 1e-11


def next_radius(radius: float, length: float, ratio: float) -> float:
    """After a step of this length, whose real gain was `ratio` times the promised one."""
    if ratio < _POOR:
        return length / (2.5 if ratio > -1 else 5)
    return min(max(radius, 2.5 * length), _LARGEST_RADIUS) if ratio > _GOOD else radius


def with_hessian_along(
    objective: Objective, basis: Floats, theta: Floats, point: Evaluation, axes: Floats
) -> Evaluation:
    """The true curvature along these orthonormal axes. Across them the curvature so far is kept."""
    along = objective.evaluate(theta, basis @ axes, "observed").curvature
    return point._replace(curvature=point.curvature + axes @ (along - axes.T @ point.curvature @ axes) @ axes.T)


def _with_hessian(objective: Objective, space: Space, theta: Floats, point: Evaluation) -> Evaluation:
    """A costly Hessian is taken only along the constraints."""
    if objective.has_quick_hessian or not len(space.constraints):
        return objective.evaluate(theta, space.basis, "observed")
    return with_hessian_along(objective, space.basis, theta, point, space.tangent(theta))


def _settled(
    objective: Objective, space: Space, found: Optimum, point: Evaluation, step: Floats, rounding: float
) -> Optimum:
    """After one last step, however little it gains: it settles a sixth digit, or brings a path to zero.

    Only where all is flat is such a step long. The curvature, and so the standard errors, may then change over it.
    """
    length = sqrt(step @ step)
    theta = advance(space, found.theta, step, found.held)[0] if _NO_STEP < length < _LONGEST_LAST_STEP else None
    if theta is None:
        return found
    if length < _SAME_CURVATURE:
        value = objective.value(theta)
        return replace(found, theta=theta, value=value) if value < found.value + rounding else found
    there = objective.evaluate(theta, space.basis, "observed" if objective.has_quick_hessian else "none")
    if not there.value < found.value + rounding:
        return found
    if not objective.has_quick_hessian:
        there = _with_hessian(objective, space, theta, there._replace(curvature=point.curvature))
    if not np.isfinite(there.curvature).all():
        return found
    _, hessian, held = local_model(space, theta, there, objective.noise, length)
    return Optimum(theta, there.value, True, hessian, held)


def minimise(
    objective: Objective,
    space: Space,
    theta: Floats,
    tolerance: float = 1e-9,
    limit: int = 400,
    confirm: bool = True,
    first: Evaluation | None = None,
    exact: bool = False,
    radius: float = 0.5,
    enough: Enough | None = None,
) -> Optimum:
    """`theta` must be feasible. Without `confirm`, a costly Hessian is never computed.

    `first` saves evaluating the start; `exact` says that it holds the observed curvature. The descent ends when
    a step would gain less than `tolerance`, or when `enough` says so.
    """
    basis, quick = space.basis, objective.has_quick_hessian
    point = objective.evaluate(theta, basis, "expected") if first is None else first
    if not point.value < np.inf or not len(theta):
        return Optimum(theta, point.value, point.value < np.inf, np.zeros((len(theta),) * 2), theta != theta)
    observed = exact  # whether `point` holds the true Hessian
    far = not exact
    converged = False
    rounding = rounding_of(point.value)
    for iteration in range(limit + 1):
        if not (quick or observed) and 0 < iteration < limit and iteration % _LEARNING_ITERATIONS == 0:
            point, far = _with_hessian(objective, space, theta, point), False
        if not np.isfinite(point.gradient.sum() + point.curvature.sum()):
            return Optimum(theta, point.value, False, np.zeros((len(theta),) * 2), theta != theta)
        model, hessian, held = local_model(space, theta, point, objective.noise, radius)
        step = model.step(radius)
        gain = model.gain(step)
        stuck = radius < _SMALLEST_RADIUS or iteration == limit
        within_reach = enough is not None and not far and step @ step < 0.8 * radius**2
        if enough is not None and within_reach and enough(theta + basis @ (model.directions @ step), point.value, gain):
            break
        if gain < tolerance or stuck:
            if not observed and (quick or confirm) and iteration < limit:
                # An approximate curvature cannot show a saddle, so look again with the true one.
                point = _with_hessian(objective, space, theta, point)
                observed, far = True, False
                radius = max(radius, 1e-3)
                continue
            promised = model.gain(model.step(max(radius, _TEST_RADIUS)))
            if promised < tolerance or stuck or gain < rounding / 100:
                converged = promised < max(tolerance, _CLOSE_ENOUGH + rounding) and (observed or not confirm)
                if converged and observed:
                    found_so_far = Optimum(theta, point.value, converged, hessian, held)
                    return _settled(objective, space, found_so_far, point, model.directions @ step, rounding)
                break
        move = along_the_valley(space, theta, point, model, model.directions @ step)
        trial, share = advance(space, theta, move, held)
        if share < 1:
            gain = model.gain(share * step)
        length = share * sqrt(step @ step)
        far = far and gain > _FAR and iteration < _SCORING_ITERATIONS
        wanted: Curvature = "expected" if far else "observed" if quick else "none"
        found = None if trial is None else objective.evaluate(trial, basis, wanted)
        if trial is None or found is None or not found.value < np.inf:
            radius = length / 4
            continue
        taken = space.step_between(theta, trial)
        ratio = (fall(objective, point, found, taken, gain) + rounding) / (gain + rounding)
        if share < 1 and length < AT_A_BOUND:
            ratio = 1.0
        radius = next_radius(radius, length, ratio)
        if wanted == "none":
            revised, found = learnt(point, found, taken)
            if -3 < ratio <= ACCEPTABLE and not observed:
                point = revised
        if ratio > ACCEPTABLE:
            theta, point = trial, found
            observed = wanted == "observed"
    return Optimum(theta, point.value, converged, hessian, held)
