"""One sample's rows, put together and checked."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, compress, product
from typing import Any

import numpy as np

from twinlang.algebra.layouts import statistics_of
from twinlang.arrays import Floats
from twinlang.errors import DataError
from twinlang.observed.summary import GroupSummary, HigherMoments
from twinlang.summaries.statistic_rows import TIMES, SummaryRow

_SAME = 1e-6
"""Two cells for one number may differ by this share, which single precision can explain."""
_ROUNDED = 0.05
"""How far rounding may put a printed correlation from the one that printed covariances give."""
_SINGULAR = 1e-10
"""A correlation matrix with an eigenvalue below this has an inverse with fewer than six good digits."""
_HIGHEST_ORDER = 4


class SampleRows:
    """`where` opens each message, as in "table.csv, group MZ". `size` overrides the rows of type n."""

    def __init__(self, rows: Sequence[SummaryRow], headings: Sequence[str], where: str, size: float | None) -> None:
        self._present = np.zeros(len(headings), dtype=bool)
        for row in (row for row in rows if row.type != "n" and not np.isnan(row.numbers).all()):
            self._present |= ~np.isnan(row.numbers)
            self._present[list(row.name)] |= row.type in ("cov", "corr")
        self._rows = [self._narrowed(row) for row in rows if self._present[[*row.name, *row.partner]].all()]
        self._headings, self._where = list(compress(headings, self._present)), where
        if not self._of_type("cov") and not self._of_type("corr"):
            raise self._error("there are no rows of type cov or corr. Add the matrix.")
        self.size = self._count() if size is None else size
        if self.size != round(self.size) or self.size <= len(self._headings):
            raise self._error(
                f"n is {self.size:g}. It is the number of families: a whole number above {len(self._headings)}, the "
                "number of columns."
            )
        self.mean = self._vector("mean")
        self.covariance = self._covariance()
        """With divisor n - 1."""
        self.has_variances = bool((np.abs(self.covariance.diagonal() - 1) > _SAME).any() or self._of_type("acov"))
        """Variances of exactly 1 show that the columns were standardised, whatever the rows are called."""
        self.has_means = self.mean is not None and self.has_variances

    def summary(self) -> GroupSummary:
        mean = self.mean if self.mean is not None and self.has_means else np.zeros(len(self._headings))
        covariance = self.covariance * (self.size - 1) / self.size
        if self._present.all():
            return GroupSummary(self.size, mean, covariance, self._higher(mean, covariance))
        size = len(self._present)
        whole = GroupSummary(self.size, np.full(size, np.nan), np.full((size, size), np.nan))
        whole.mean[self._present] = mean
        whole.covariance[np.ix_(self._present, self._present)] = covariance
        return whole

    def _narrowed(self, row: SummaryRow) -> SummaryRow:
        """Without the columns that are empty in this sample."""
        place = np.cumsum(self._present) - 1
        name, partner = (tuple(place[list(each)].tolist()) for each in (row.name, row.partner))
        return replace(row, name=name, partner=partner, numbers=row.numbers[self._present])

    def _error(self, message: str) -> DataError:
        return DataError(f"{self._where}: {message}")

    def _of_type(self, kind: str) -> list[SummaryRow]:
        rows = [row for row in self._rows if row.type == kind and not np.isnan(row.numbers).all()]
        first: dict[object, SummaryRow] = {}
        for row in rows:
            earlier = first.setdefault((row.name, row.partner), row)
            if earlier is not row:
                raise self._error(
                    f"{earlier.place} and {row.place} are the same `{kind}` row twice. If they are of different "
                    "samples, give each its own group label, or choose one with --where."
                )
        return rows

    def _name(self, columns: Iterable[int]) -> str:
        return TIMES.join(self._headings[at] for at in columns)

    def _count(self) -> float:
        counts = sorted({float(n) for row in self._of_type("n") for n in row.numbers if not np.isnan(n)})
        if not counts:
            raise self._error("the number of families is missing. Add a row of type n, or give --families GROUP=N.")
        if len(counts) > 1:
            raise self._error(
                f"n runs from {counts[0]:g} to {counts[-1]:g}, so the moments are not those of one set of complete "
                "families. Use the matrix of the complete families, or say what n to take with --families GROUP=N."
            )
        return counts[0]

    def _vector(self, kind: str) -> Floats | None:
        rows = self._of_type(kind)
        if not rows:
            return None
        if len(rows) > 1 or np.isnan(rows[0].numbers).any():
            raise self._error(f"{rows[0].place} must be the only `{kind}` row, with a number for every column.")
        return rows[0].numbers

    def _entries(self, kind: str, cells: Iterable[tuple[Hashable, float, str]]) -> dict[Any, float]:
        """From each cell's subject, number and place. Cells with one subject must agree."""
        found: dict[Hashable, tuple[float, str]] = {}
        for subject, value, place in (cell for cell in cells if not np.isnan(cell[1])):
            earlier, its_place = found.setdefault(subject, (value, place))
            if abs(earlier - value) > _SAME * abs(value):
                raise self._error(
                    f"the `{kind}` rows are not symmetric: {its_place} has {earlier:.8g} where {place} has "
                    f"{value:.8g}. Correct one, or give only the lower triangle. Each group needs rows of its own."
                )
        return {subject: value for subject, (value, _) in found.items()}

    def _moments(self, kind: str) -> dict[tuple[int, ...], float]:
        rows = self._of_type(kind)
        cells = ((_with(row.name, at), value, row.place) for row in rows for at, value in enumerate(row.numbers))
        return self._entries(kind, cells)

    def _matrix(self, kind: str) -> Floats | None:
        entries, size = self._moments(kind), len(self._headings)
        if not entries:
            return None
        matrix = np.eye(size)
        for one, other in combinations_with_replacement(range(size), 2):
            if (one, other) in entries:
                matrix[one, other] = matrix[other, one] = entries[one, other]
            elif kind == "cov" or one != other:
                raise self._error(
                    f"the `{kind}` of {self._headings[one]} and {self._headings[other]} is missing. A summary needs "
                    "the whole matrix of every group, or its lower triangle."
                )
        return matrix

    def _covariance(self) -> Floats:
        covariance, correlation, deviations = self._matrix("cov"), self._matrix("corr"), self._vector("sd")
        if deviations is not None and deviations.min() <= 0:
            raise self._error(f"the sd of {self._headings[int(deviations.argmin())]} is not above 0. Correct it.")
        if correlation is not None and (np.abs(correlation.diagonal() - 1) > _SAME).any():
            raise self._error("the `corr` rows do not have 1 on the diagonal. Covariances have the type cov.")
        if covariance is None:
            assert correlation is not None
            covariance = correlation if deviations is None else correlation * np.outer(deviations, deviations)
        if covariance.diagonal().min() <= 0:
            heading = self._headings[int(covariance.diagonal().argmin())]
            raise self._error(f"the matrix is not positive definite: the variance of {heading} is not above 0.")
        standardised = _standardised(covariance)
        if correlation is not None and np.abs(standardised - correlation).max() > _ROUNDED:
            raise self._error("the `cov` and `corr` rows contradict each other. Keep the set that is right.")
        self._check_definite(standardised)
        return covariance

    def _check_definite(self, correlation: Floats) -> None:
        strengths, directions = np.linalg.eigh(correlation)
        if strengths[0] < _SINGULAR:
            weights = np.abs(directions[:, 0])
            names = ", ".join(self._headings[at] for at in np.flatnonzero(weights > 0.3 * weights.max()).tolist())
            raise self._error(
                f"the matrix is not positive definite, so no set of complete families has it. The fault lies among "
                f"{names}. Look for a typing error, too few decimals, or a variable that is a sum of others."
            )

    def _higher(self, mean: Floats, covariance: Floats) -> HigherMoments | None:
        moments, rows = self._moments("moment"), self._of_type("acov")
        if not rows:
            return None
        cells = (
            (frozenset([tuple(sorted(row.name)), _with(row.partner, at)]), value, row.place)
            for row in rows
            for at, value in enumerate(row.numbers)
        )
        entries = self._entries("acov", cells)
        order = max(len(statistic) for pair in entries for statistic in pair)
        if self.mean is None or not 2 <= order <= _HIGHEST_ORDER:
            raise self._error("`acov` rows need a `mean` row, and cover the moments up to order 2, 3 or 4.")
        statistics = tuple(statistics_of(len(mean), range(1, order + 1)))
        moments |= {each: (mean if len(each) == 1 else covariance)[each] for each in statistics if len(each) <= 2}
        for statistic in statistics:
            if statistic not in moments:
                raise self._error(f"the `moment` {self._name(statistic)} is missing. Add it.")
        spread = []
        for one, other in product(statistics, repeat=2):
            if frozenset([one, other]) not in entries:
                raise self._error(f"the `acov` of {self._name(one)} with {self._name(other)} is missing. Add it.")
            spread.append(entries[frozenset([one, other])])
        matrix = np.reshape(spread, (len(statistics), -1))
        # Few families for many moments leave it singular, which only some estimators mind.
        if matrix.diagonal().min() <= 0 or np.linalg.eigvalsh(_standardised(matrix))[0] < -_SAME:
            raise self._error("the `acov` rows are not positive definite. Copy them with all their digits.")
        return HigherMoments(statistics, np.array([moments[each] for each in statistics]), matrix)


def _with(columns: tuple[int, ...], column: int) -> tuple[int, ...]:
    return tuple(sorted((*columns, column)))


def _standardised(covariance: Floats) -> Floats:
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations)
