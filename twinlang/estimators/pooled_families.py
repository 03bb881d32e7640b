"""Each family's own part of a `pooled` likelihood, for sandwiches. The families of a pattern share one inverse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.pooled import ROWS_AS_A_PATTERN, Differentiated, PooledGroup, merged_if_small
from twinlang.estimators.sweep import chunk_length
from twinlang.observed.sufficient import SufficientStatistics


class SomeFamilies(NamedTuple):
    which: Ints
    values: Floats
    """Minus twice their log-likelihoods."""
    scores: Floats
    """The gradients of those, as rows."""


class PooledFamilies:
    """Takes what `PooledLikelihood` takes."""

    def __init__(
        self,
        expand: Callable[[Floats, Floats], Differentiated],
        groups: Sequence[SufficientStatistics],
        centres: Floats,
        scales: Floats,
    ) -> None:
        self._expand = expand
        self._which = np.concatenate([group.families.which for group in groups if group.families])
        unreduced = merged_if_small([each.by_family(ROWS_AS_A_PATTERN * chunk_length(len(scales))) for each in groups])
        self._groups = [PooledGroup(each, centres, scales) for each in unreduced]
        pairs = zip(self._groups, unreduced, strict=True)
        self._constants = np.concatenate([group.constants.repeat(each.lengths) for group, each in pairs])

    def parts(self, theta: Floats, basis: Floats) -> Iterator[SomeFamilies | None]:
        """A few thousand at a time. None for those among whom some covariance matrix is not positive definite."""
        expansion, start = self._expand(theta, basis), 0
        for group in self._groups:
            at, jacobian = group.moments(expansion.values), group.jacobian(expansion)
            for chunk in group.chunks:
                some = slice(start, start + chunk.values.shape[1])
                found, start = chunk.by_family(at, group.places, jacobian), some.stop
                yield found and SomeFamilies(self._which[some], found[0] + self._constants[some], found[1])

    def by_family(self, theta: Floats, basis: Floats) -> tuple[Floats, Floats] | None:
        """All the values and scores, in the data's order."""
        values, scores = np.empty(len(self._which)), np.empty((len(self._which), basis.shape[1]))
        for part in self.parts(theta, basis):
            if part is None:
                return None
            values[part.which], scores[part.which] = part.values, part.scores
        return (values, scores) if np.isfinite(values.sum() + scores.sum()) else None
