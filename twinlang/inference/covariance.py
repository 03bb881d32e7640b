"""How far the estimates would move from sample to sample."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Floats
from twinlang.fitting.estimate import Estimated


@dataclass(frozen=True)
class Uncertainty:
    """Each matrix has a row for each parameter, and times its own transpose is a covariance."""

    root: Floats
    naive_root: Floats
    """From the curvature alone. It differs from `root` where a sandwich is used."""
    flat: Floats
    """Directions in which the objective has no curvature, so that no standard error exists."""
    released_root: Floats
    """Like `root`, but letting parameters leave the bounds that hold them."""

    @property
    def inflation(self) -> float:
        """The sandwich's variance over the naive one, summed over independent directions."""
        sizes = np.linalg.norm(self.naive_root, axis=1, keepdims=True) + 1e-300
        return float((np.linalg.lstsq(self.naive_root / sizes, self.root / sizes)[0] ** 2).sum())

    def errors(self, on_root: Floats, on_flat: Floats) -> Floats:
        """Standard errors, from quantities' derivatives along the columns of `root` and of `flat`."""
        errors = np.sqrt((on_root * on_root).sum(-1))
        if self.flat.size:
            errors[np.linalg.norm(on_flat, axis=-1) > 1e-2 * errors] = np.nan
        return errors


def _sandwich(estimated: Estimated, root: Floats, robust: bool) -> Floats:
    spread = estimated.problem.estimator.score_covariance(estimated.theta, root, robust)
    if spread is None:
        return root
    ratios, directions = np.linalg.eigh(spread)
    silent = ratios < 1e-4 * ratios.max(initial=0)  # a path at zero has no score, but is no better known for that
    ratios[silent] = ratios[~silent].sum() / max((~silent).sum(), 1)
    return root @ directions * np.sqrt(ratios)


def uncertainty(estimated: Estimated, robust: bool) -> Uncertainty:
    """From the observed information. `robust` asks for a sandwich, which dwls and uls always get."""
    solution = estimated.search.solution
    space, optimum = solution.space, solution.optimum

    def decompose(tangent: Floats) -> tuple[Floats, Floats]:
        curves, directions = np.linalg.eigh(tangent.T @ optimum.curvature @ tangent)
        return curves, space.basis @ tangent @ directions

    curves, directions = decompose(space.tangent(optimum.theta, optimum.held))
    curved = curves > max(100 * solution.objective.noise, 1e-8) * curves.max(initial=0)
    naive = directions[:, curved] * np.sqrt(2 / curves[curved])
    released = root = _sandwich(estimated, naive, robust)
    flat = directions[:, ~curved]
    if optimum.held.any() or flat.size:
        curves, directions = decompose(space.tangent(optimum.theta))
        released = _sandwich(estimated, directions * np.sqrt(2 / np.maximum(np.abs(curves), 30.0)), robust)
    return Uncertainty(root, naive, flat, released)
