"""The distribution of a likelihood-ratio statistic when the null lies on the edge of the larger model.

Near the null, the larger model can move along a cone of directions. Its Jacobian gives those that are open both ways.
A parameter at a bound adds a half-line. A path at zero has no first derivative, and adds its second: half-lines again,
or a cone of covariance matrices when several paths meet. The statistic is then a mixture of chi-squares, called
chi-bar-square, weighted by how a standard normal vector projects on the cone (Self and Liang 1987; Shapiro 1988).

For AE against ACE, c = 0 has no slope, and c^2 can only rise: one half-line. Half of all vectors project to zero, so
the weights are 1/2 on 0 degrees of freedom and 1/2 on 1 (Dominicus et al. 2006).
"""

from __future__ import annotations

import numpy as np

from twinlang.arrays import Floats
from twinlang.fitting.matching import Matcher
from twinlang.observed.raw import with_groups
from twinlang.observed.representative import representative
from twinlang.optimise.differences import differenced_hessian

_STEP = 1e-4
"""Larger than usual, since the paths at the matched point are zero only to about 1e-5."""
_MOST_PATHS = 21
"""At zero together: a six-trait Cholesky factor. The projections' cost grows with the cube of this."""
_DIRECTIONS = 4000
"""Around a circle, which gives a weight to 0.0003."""
_LEAST_SLOPE = 1.0
"""What a slope is judged against if all vanish, as for E in AE on correlations: a step of 1 is about one SD."""
_AT_A_BOUND, _NO_SLOPE, _NO_CURVE = 1e-4, 2e-5, 3e-4
"""What counts as none at the matched point, whose imprecision a second derivative magnifies most."""
_ALL_AROUND, _BOTH_WAYS = 5e-3, 1e-3
"""A cone reaches its weakest direction, or its other side, if by more than this share. Less is numerical error."""


def _span(columns: Floats, threshold: float) -> Floats:
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > threshold]


def mixture(matcher: Matcher, matched: Floats, df: int) -> tuple[float, ...] | None:
    """The weights of chi-square on 0 to `df` degrees of freedom, or None if no such mixture is known to hold.

    `matched` are the larger model's parameters at a generic point of the null.
    """
    null, larger, space = matcher.source, matcher.target, matcher.target.space
    estimator, families = larger.estimator, None
    if estimator.budget.is_costly:
        some = representative(null.observed.families, estimator.budget.families)
        families = with_groups(null.observed.families.take(some), null.model.spec.groups, larger.model.spec.groups)
    implied = estimator.implied(families)

    def slopes(theta: Floats, steps: Floats) -> Floats:
        found = implied(theta, space.basis @ steps)
        return np.full((1, steps.shape[1]), np.nan) if found is None else found[1]

    tangent = space.tangent(matched)
    jacobian = slopes(matched, tangent)
    if not np.isfinite(jacobian).all():
        return None
    _, strengths, directions = np.linalg.svd(
        np.concatenate([jacobian, np.zeros((len(matched), tangent.shape[1]))]), False
    )
    size = strengths.max(initial=_LEAST_SLOPE)
    silent = tangent @ directions[strengths < estimator.tolerances.zero_slope * size].T
    near = _AT_A_BOUND * space.sizes
    inward = 1.0 * (matched < space.lower + near) - (matched > space.upper - near)
    walls = (inward != 0) & (np.linalg.norm(space.basis @ silent, axis=1) < 0.1 * space.sizes)
    if not silent.size and not walls.any():
        return (0.0,) * df + (1.0,)
    if silent.shape[1] > _MOST_PATHS:
        return None

    open_span = _span(slopes(matched, space.tangent(matched, walls)), _NO_SLOPE * size)
    rays = jacobian @ np.linalg.pinv(space.basis[walls] / space.sizes[walls, None] @ tangent) * inward[walls]
    second = differenced_hessian(
        lambda points: [slopes(theta, silent) for theta in points],
        matched,
        space.basis @ silent,
        slopes(matched, silent),
        _STEP,
    )
    generators = np.concatenate([rays, second.reshape(len(second), -1)], axis=1)
    if not np.isfinite(generators).all():
        return None
    generators -= open_span @ (open_span.T @ generators)
    cone = _span(generators, _NO_CURVE * size).T @ generators
    two_sided = open_span.shape[1] - (tangent.shape[1] - df)
    if two_sided < 0 or two_sided + len(cone) != df:
        return None
    return (0.0,) * two_sided + _cone_weights(cone, int(walls.sum()), silent.shape[1])


def _largest(coordinates: Floats, rays: int, paths: int) -> Floats:
    """For each row: the largest of its rays' multiples and of its matrix's eigenvalues."""
    eigenvalues = np.linalg.eigvalsh(coordinates[:, rays:].reshape(len(coordinates), paths, paths))
    return np.concatenate([coordinates[:, :rays], eigenvalues], axis=1).max(1)


def _wedge_weights(cone: Floats, rays: int, paths: int) -> tuple[float, ...]:
    """In the plane, the weight of zero is the share of the directions that point away from all of the cone."""
    angles = (np.arange(_DIRECTIONS) + 0.5) * 2 * np.pi / _DIRECTIONS
    towards_cone = _largest(np.column_stack([np.cos(angles), np.sin(angles)]) @ cone, rays, paths)
    if towards_cone.min() > _ALL_AROUND * towards_cone.max():  # the whole plane
        return 0.0, 0.0, 1.0
    away = float((towards_cone <= 0).mean())
    return away, 0.5, 0.5 - away


def _solid_angle_weights(cone: Floats, rays: int, paths: int) -> tuple[float, ...]:
    """In three dimensions, the shares of the sphere inside the cone and opposite to it settle all four weights."""
    steps = np.arange(5 * _DIRECTIONS) + 0.5
    heights, angles = 1 - 2 * steps / len(steps), np.pi * (1 + np.sqrt(5)) * steps  # Fibonacci's even lattice
    radii = np.sqrt(1 - heights**2)
    directions = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    opposite = float((_largest(directions @ cone, rays, paths) <= 0).mean())
    within = float((_largest(-directions @ np.linalg.pinv(cone).T, rays, paths) <= 0).mean())
    return opposite, 0.5 - within, 0.5 - opposite, within


def _cone_weights(cone: Floats, rays: int, paths: int) -> tuple[float, ...]:
    """The cone's columns are multiplied by `rays` non-negative numbers, then by a positive semidefinite matrix."""
    dimensions = len(cone)
    if dimensions == 0:
        return (1.0,)
    if dimensions == 1:
        signs = np.concatenate([cone[0, :rays], np.linalg.eigvalsh(cone[0, rays:].reshape(paths, paths))])
        both_ways = signs.min() * signs.max() < -_BOTH_WAYS * np.abs(signs).max() ** 2
        return (0.0, 1.0) if both_ways else (0.5, 0.5)
    if dimensions == 2:
        return _wedge_weights(cone, rays, paths)
    if dimensions == 3 == rays + paths * (paths + 1) // 2:
        return _solid_angle_weights(cone, rays, paths)

    from scipy.optimize import nnls
    from scipy.special import betainc

    draws = np.random.default_rng(0).standard_normal((max(100_000 // (paths**2 + 4), 300), dimensions))
    draws = np.concatenate([draws, -draws]) / np.tile(np.linalg.norm(draws, axis=1), 2)[:, None]
    cosines = _projected(cone, rays, paths, draws)
    # The squared cosine is a mixture of beta distributions with the same weights. Even and odd weights each sum to 1/2.
    grid, inner = np.linspace(0.005, 0.995, 60)[:, None], np.arange(1, dimensions)
    design = np.concatenate([np.ones_like(grid), betainc(inner / 2, (dimensions - inner) / 2, grid), 0 * grid], axis=1)
    parity = 100.0 * (np.arange(dimensions + 1) % 2 == [[0], [1]])
    weights, _ = nnls(np.concatenate([design, parity]), np.append((cosines <= grid).mean(1), [50.0, 50.0]))
    return tuple((weights / weights.sum()).tolist())


def _projected(cone: Floats, rays: int, paths: int, draws: Floats) -> Floats:
    """The squared length of each unit vector's projection on the cone, by alternating directions."""
    strengths = np.linalg.svd(cone, compute_uv=False)
    cone = cone / np.sqrt(strengths[0] * strengths[-1])
    solve, pull = np.linalg.inv(cone.T @ cone + np.eye(cone.shape[1])), draws @ cone
    inside, debt = np.zeros_like(pull), np.zeros_like(pull)
    for _ in range(80):
        wanted = (pull + inside - debt) @ solve + debt
        values, vectors = np.linalg.eigh(wanted[:, rays:].reshape(len(draws), paths, paths))
        matrices = (vectors * values.clip(0)[:, None]) @ vectors.transpose(0, 2, 1)
        inside = np.concatenate([wanted[:, :rays].clip(0), matrices.reshape(len(draws), -1)], axis=1)
        debt = wanted - inside
    points = inside @ cone.T
    return (points * draws).sum(1).clip(0) ** 2 / ((points * points).sum(1) + 1e-12)
