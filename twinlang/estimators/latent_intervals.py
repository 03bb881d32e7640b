"""The values of a batch that are known only to lie between limits: ordinal ones, and censored ones (Tobin 1958)."""

import numpy as np

from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.estimators.density import LatentIntervals
from twinlang.observed.group_data import GroupData


class Limits:
    """The families must have the same values censored. A missing ordinal value lies anywhere."""

    def __init__(self, layout: GroupLayout, families: GroupData) -> None:
        sides = np.zeros(families.values.shape, dtype=int) if families.sides is None else families.sides
        is_limited = [seen.any() if row in layout.cuts else sides[row, 0] for row, seen in enumerate(families.seen)]
        self.rows = [row for row, limited in enumerate(is_limited) if limited]
        self._fixed = np.array([-np.inf, np.inf])[:, None, None] * np.ones((len(self.rows), len(families)))
        self._which = np.full(self._fixed.shape, -1)
        """Lower and upper, by rows, by families: the threshold that is the limit, or -1 for the fixed one."""
        for at, row in enumerate(self.rows):
            values, side = families.values[row], sides[row]
            if row in layout.cuts:
                padded, codes = np.array([-1, *layout.cuts[row], -1]), values.astype(int)
                self._which[0, at] = np.where(families.seen[row] & (side >= 0), padded[codes], -1)
                self._which[1, at] = np.where(families.seen[row] & (side <= 0), padded[codes + 1], -1)
            else:
                self._fixed[:, at] = np.where([side > 0, side < 0], values, self._fixed[:, at])
        self._is_threshold = self._which >= 0
        self._places = self._which[self._is_threshold] * len(families) + self._is_threshold.nonzero()[2]
        several = ((at, layout.cuts[row]) for at, row in enumerate(self.rows) if len(layout.cuts.get(row, ())) > 1)
        self._to_rise = [(slice(cuts.start, cuts.stop), self._is_threshold[:, at].any(0)) for at, cuts in several]

    def intervals(self, thresholds: Floats | None) -> LatentIntervals | None:
        """None unless the thresholds rise. They are the group's, by families."""
        limits = self._fixed.copy()
        if thresholds is not None:
            for cuts, is_seen in self._to_rise:
                if not (np.diff(thresholds[cuts], axis=0) > 0)[:, is_seen].all():
                    return None
            limits[self._is_threshold] = thresholds.ravel()[self._places]
        return LatentIntervals(self.rows, *limits)

    def by_threshold(self, by_limits: tuple[Floats, ...], count: int) -> Floats:
        """Derivatives by the lower and upper limits, as derivatives by the group's `count` thresholds."""
        families = self._which.shape[-1]
        slopes = np.array(by_limits)[self._is_threshold] if self.rows else None
        return np.bincount(self._places, slopes, count * families).reshape(count, families)
