"""Profile limits on the other branches of a likelihood.

The parameters that a test would not reject need not form one round region. It has a separate part around each rival
optimum that fits nearly as well, and a part may have several arms. A walk from the estimate follows one arm of one
part. An interval spans them all, so each limit is tried again:

- from every such rival, with the quantity held at the limit. If that fits better than the limit did, the walk goes on;
- from any other quantity's limit at which this one is further out, since each limit shows a corner of the region.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from twinlang.arrays import Floats
from twinlang.inference.profile import Profile, ProfilePoint
from twinlang.inference.profile_walk import NO_GAIN, Walk
from twinlang.inference.quantity import Quantity
from twinlang.inference.signs_and_edges import SignsAndEdges
from twinlang.optimise.trust_region import Optimum

_FURTHER = 1e-3
"""A point beyond a limit by this share of its distance reopens the search. Limits are found to a tenth of that."""

Limits = list[list[ProfilePoint]]
"""The lower and the upper of each quantity."""
Starts = Callable[[Quantity, ProfilePoint, float], Iterable[Floats]]
"""Given a quantity, its limit, and that less the estimate: points from which a walk may go further."""


class Branches:
    def __init__(self, profile: Profile, edges: SignsAndEdges, rivals: Sequence[Optimum]) -> None:
        self._profile, self._edges = profile, edges
        ends = (ProfilePoint(np.nan, each.theta, each.value - profile.optimum.value) for each in rivals)
        self._ends = sorted(ends, key=lambda each: each.rise)
        """Of the descents that did not reach the best optimum. Many of them ended at the same rival."""

    def extend(
        self, quantities: Sequence[Quantity], limits: Sequence[list[ProfilePoint]], known: Sequence[ProfilePoint]
    ) -> Limits:
        """A limit that moves shows a new corner, so this goes on until none does."""
        result = self._moved(quantities, limits, self._from_rivals)
        corners = [*known, *self._ends, *(point for pair in result for point in pair)]
        while corners := self._with_mirrors(corners):
            thetas, rises = np.array([each.theta for each in corners]).T, np.array([each.rise for each in corners])
            before, result = result, self._moved(quantities, result, partial(_furthest_corner, thetas, rises))
            pairs = (pair for both in zip(before, result, strict=True) for pair in zip(*both, strict=True))
            corners = [new for old, new in pairs if new is not old]
        return result

    def _with_mirrors(self, points: Iterable[ProfilePoint]) -> list[ProfilePoint]:
        found = (point for point in points if point.rise < np.inf)
        return [point._replace(theta=each) for point in found for each in self._edges.mirrors(point.theta)]

    def _moved(self, quantities: Sequence[Quantity], limits: Sequence[list[ProfilePoint]], starts: Starts) -> Limits:
        return [
            [self._furthest(quantity, limit, side, starts) for side, limit in zip((-1, 1), pair, strict=True)]
            for quantity, pair in zip(quantities, limits, strict=True)
        ]

    def _furthest(self, quantity: Quantity, limit: ProfilePoint, side: int, starts: Starts) -> ProfilePoint:
        step = side * abs(limit.value - quantity.value(self._profile.optimum.theta))
        if not (limit.rise > 0 and quantity.lowest < limit.value < quantity.highest and 0 < abs(step) < np.inf):
            return limit
        best = limit
        for start in filter(quantity.exists, starts(quantity, limit, step)):
            further = self._walk(quantity, step, limit.rise, start).limit(limit.rise)
            best = further if side * (further.value - best.value) > 0 else best
        return best

    def _walk(self, quantity: Quantity, step: float, rise: float, start: Floats) -> Walk:
        return Walk(self._profile, quantity, self._edges.space_for(quantity), step, rise, start)

    def _from_rivals(self, quantity: Quantity, limit: ProfilePoint, step: float) -> Iterable[Floats]:
        last = 0.0
        for rival in self._ends:
            if not last + NO_GAIN < rival.rise < limit.rise - NO_GAIN:
                continue
            last = rival.rise
            for start in filter(quantity.exists, self._edges.mirrors(rival.theta)):
                if (quantity.value(start) - limit.value) * step > 0:
                    yield start
                elif held := self._walk(quantity, step, limit.rise, start).fit_at(limit.value, limit.rise - NO_GAIN):
                    yield held.theta


def _furthest_corner(
    thetas: Floats, rises: Floats, quantity: Quantity, limit: ProfilePoint, step: float
) -> list[Floats]:
    beyond = np.nan_to_num((quantity.function(thetas) - limit.value) / step, nan=-1, posinf=-1)
    beyond = np.where(rises < limit.rise + NO_GAIN, beyond, -1)
    return [thetas[:, beyond.argmax()]] if beyond.max() > _FURTHER else []
