"""Rules of quadrature for standard normal variables, from coarse to fine."""

from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from twinlang.arrays import Floats

_GAUSS = (3, 4, 5, 6, 8, 10, 13, 17, 22)
"""Nodes in each dimension. Each rule has about a fifth of the error of the one before."""
_REACH = 8.0
"""Standard deviations, beyond which the normal density is lost in rounding."""
_MOST_NODES = 600_000
"""For one family. Its arrays then take about 200 MB."""


def _rule(dimensions: int, level: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the standard normal. Past Gauss-Hermite come even grids, which resolve narrow peaks."""
    step = level + max(3 - dimensions, 0) * 2
    if step < len(_GAUSS):
        nodes, weights = hermegauss(_GAUSS[step])
    else:
        nodes = np.linspace(-_REACH, _REACH, int(30 * (1.45 if dimensions < 3 else 1.3) ** (step + 1 - len(_GAUSS))))
        weights = np.exp(-nodes * nodes / 2)
    return nodes, weights / weights.sum()


def finest(dimensions: int) -> int:
    """The highest level that one family can afford."""
    return next(
        level
        for level in range(3, 17)
        if len(_rule(dimensions, level + 1)[0]) ** dimensions > _MOST_NODES or level == 16
    )


@cache
def grid(dimensions: int, level: int) -> tuple[Floats, Floats]:
    """Nodes, and minus twice the log of their weights against a density without its factor of 2 pi."""
    nodes, weights = _rule(dimensions, level)
    index = np.indices((len(nodes),) * dimensions).reshape(dimensions, -1)
    cost = -2 * np.log(weights)[index].sum(0)
    kept = cost < cost.min() + min(4 * len(nodes) + 10, _REACH**2)  # the corners of the cube carry no weight
    return nodes[index[:, kept]], (cost - (nodes[index] ** 2).sum(0))[kept]


def node_count(dimensions: int, level: int) -> int:
    return len(grid(dimensions, level)[1])
