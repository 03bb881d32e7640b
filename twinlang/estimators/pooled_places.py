"""Where each coefficient finds its own derivatives among the sums of `pooled`."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.estimators.gaps import upper_triangle


class HessianPlaces(NamedTuple):
    """Each has a row and a column for each coefficient. A list is of places whose contents are added."""

    mean_mean: Ints
    covariance_covariance: list[Ints]
    mean_covariance: list[Ints]


class Places:
    """In the flattened sums, for the coefficients that are present: the mean's, then the covariance's.

    A coefficient of the mean has a column and a term. One of the covariance has an entry (a, b) and a term.
    """

    def __init__(self, mean: Bools, covariance: Bools) -> None:
        size, self._mean_terms = mean.shape
        self._covariance_terms = covariance.shape[2]
        self.upper, self.entry = upper_triangle(size)
        self.mean = mean.nonzero()
        self.covariance = (covariance & np.triu(np.ones((size, size), dtype=bool))[..., None]).nonzero()
        column, mean_term = self.mean
        a, b, term = self.covariance
        self.multiplicity = np.concatenate([np.ones(len(column)), 2.0 - (a == b)])
        """An entry off the diagonal stands twice in the matrix."""
        self.by_mean = column * self._mean_terms + mean_term
        self.by_covariance = self.entry[a, b] * self._covariance_terms + term

    @cached_property
    def hessian(self) -> HessianPlaces:
        (column, mean_term), (a, b, term) = self.mean, self.covariance
        size, entries, mean_terms = len(self.entry), len(self.upper[0]), self._mean_terms
        down = (slice(None), None)  # turns an index for the columns into one for the rows

        def side(left: Ints, right: Ints, which_term: Ints) -> Ints:
            return which_term * entries + self.entry[left, right]

        mean_mean = (mean_term[down] * mean_terms + mean_term) * entries + self.entry[column[down], column]
        # For entries (a, b) and (a', b'), tr(W dS X dS') adds W[a, b'] X[b, a'] over both orders of each pair.
        covariance_covariance = [
            side(one[down], two, term[down]) * (entries * self._covariance_terms) + side(three[down], four, term)
            for one, two, three, four in ((a, b, b, a), (a, a, b, b), (b, b, a, a), (b, a, a, b))
        ]
        # For a column m and an entry (a, b), dm' W dS u adds W[m, a] u[b] over both orders.
        mean_covariance = [
            side(column[down], one, term) * (mean_terms * size) + mean_term[down] * size + two
            for one, two in ((a, b), (b, a))
        ]
        return HessianPlaces(mean_mean, covariance_covariance, mean_covariance)


@lru_cache(maxsize=16)
def _places(size: int, mean: bytes, covariance: bytes) -> Places:
    return Places(np.frombuffer(mean, bool).reshape(size, -1), np.frombuffer(covariance, bool).reshape(size, size, -1))


def places_for(mean_slots: Ints, covariance_slots: Ints) -> Places:
    """Every fit of one model has the same."""
    return _places(len(mean_slots), (mean_slots != 0).tobytes(), (covariance_slots != 0).tobytes())
