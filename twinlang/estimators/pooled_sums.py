"""The sums over families from which `pooled` takes the likelihood and its derivatives, in its notation."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.gaps import Downdated, Gathered, Inverted
from twinlang.estimators.pooled_places import Places
from twinlang.estimators.sweep import SMALLEST_VARIANCE, hide_missing, sweep
from twinlang.observed.sufficient import SufficientStatistics
from twinlang.optimise.objective import Curvature

_SINGLE_RANGE = 1e8
"""Terms within this factor of 1 can be multiplied in pairs in single precision, far from overflow or underflow."""
_SINGLE_NARROWEST = 1e-3
"""For a covariance matrix that is closer to singular, seven digits are too few even for a rough Hessian."""
_MANY_PATTERNS = 100
"""With fewer, converting to single precision costs more than it saves."""


class Sums(NamedTuple):
    """Over families. Below, x is a term of the mean and z one of the covariance; only upper triangles are kept."""

    value: float
    by_mean: Floats
    """u x, as columns by terms."""
    by_covariance: Floats
    """(nW - U) z, as entries by terms."""
    mean_mean: Any = 0.0
    """x x W, as pairs of terms by entries."""
    covariance_covariance: Any = 0.0
    """z W times z (2U - nW), each side as terms and entries."""
    mean_covariance: Any = 0.0
    """z W times x u."""
    by_mean_along: Any = 0.0
    by_covariance_along: Any = 0.0
    """In place of those three: how `by_mean` and `by_covariance` change along each of some directions."""


class MomentCoefficients(NamedTuple):
    """A group's coefficients in standard units, as entries by terms. Their changes have directions on a first axis."""

    mean: Floats
    covariance: Floats


def _outer(left: Floats, right: Floats) -> Floats:
    """Every product of a row of each, in the precision of `left`."""
    return (left[:, None] * right.astype(left.dtype, copy=False)).reshape(-1, right.shape[-1])


class Chunk:
    """As many patterns as stay in the processor's cache, with their rows."""

    def __init__(
        self,
        statistics: SufficientStatistics,
        patterns: slice,
        rows: slice,
        shortcut: type[Gathered | Downdated] | None,
    ) -> None:
        self.mean_terms = statistics.mean_terms[:, rows].copy()
        self.values = statistics.values[:, rows].copy()
        self.covariance_terms = statistics.covariance_terms[:, patterns].copy()
        self.counts = statistics.counts[patterns]
        self.counts_once = bool((self.counts == 1).all())
        seen, lengths = 1.0 * statistics.seen[:, patterns], statistics.lengths[patterns]
        self.both_seen = None if seen.all() else seen[:, None] * seen
        has_several_rows = len(lengths) < self.values.shape[1]
        self._pattern_of: Ints | None = np.arange(len(lengths)).repeat(lengths) if has_several_rows else None
        self._starts: Ints | None = lengths.cumsum() - lengths if has_several_rows else None
        self._shortcut = shortcut(statistics.seen[:, patterns], lengths) if shortcut else None

    @cached_property
    def _short_terms(self) -> Floats:
        """The covariance's, in single precision where that is safe and saves time."""
        terms, sizes = self.covariance_terms, np.abs(self.covariance_terms).max(1)
        is_safe = sizes.min() > 1 / _SINGLE_RANGE and sizes.max() < _SINGLE_RANGE
        return terms.astype(np.float32) if is_safe and len(self.counts) > _MANY_PATTERNS else terms

    @cached_property
    def _mean_squares(self) -> Floats:
        return self._by_pattern(_outer(self.mean_terms, self.mean_terms))

    def _by_row(self, patterns: Floats) -> Floats:
        return patterns if self._pattern_of is None else patterns.take(self._pattern_of, axis=-1)

    def _by_pattern(self, rows: Floats) -> Floats:
        return rows if self._starts is None else np.add.reduceat(rows, self._starts, axis=-1)

    def _times(self, terms: Floats, entries: Floats) -> Floats:
        """Patterns with a shortcut have only the term 1."""
        return entries.astype(terms.dtype, copy=False) if self._shortcut else _outer(terms, entries)

    def swept(self, covariance: Floats) -> tuple[Floats, Floats]:
        """Minus each pattern's inverse covariance, and the pivots."""
        size = len(self.values)
        matrix = (covariance @ self.covariance_terms).reshape(size, size, -1)
        hide_missing(matrix, self.both_seen)
        return matrix, sweep(matrix, range(size))

    def _invert(self, covariance: Floats, residuals: Floats, places: Places) -> Inverted | None:
        if self._shortcut:
            inverted = self._shortcut.invert(covariance, residuals)
            if inverted is not None or isinstance(self._shortcut, Gathered):
                return inverted
        inverse, pivots = self.swept(covariance)
        narrowest = pivots.min()
        if not narrowest > SMALLEST_VARIANCE:
            return None
        inverse *= -1.0 if self.both_seen is None else -self.both_seen
        u = np.einsum("abn,bn->an", self._by_row(inverse), residuals)

        def scatter() -> Floats:
            return self._by_pattern(u[places.upper[0]] * u[places.upper[1]])

        return Inverted(np.log(pivots).sum(0), narrowest, u, inverse[places.upper], scatter)

    def sums(
        self,
        at: MomentCoefficients,
        places: Places,
        curvature: Curvature,
        rough: bool,
        moves: MomentCoefficients | None,
    ) -> Sums | None:
        """None where some covariance matrix is not positive definite. With `moves` the curvature is along those."""
        residuals = self.values - at.mean @ self.mean_terms
        inverted = self._invert(at.covariance, residuals, places)
        if inverted is None:
            return None
        log_determinants, narrowest, u, w, _ = inverted
        scatter = inverted.scatter()
        expected_scatter = w if self.counts_once else w * self.counts
        value = log_determinants @ self.counts + np.vdot(u, residuals)
        by_mean = u @ self.mean_terms.T
        by_covariance = (expected_scatter - scatter) @ self.covariance_terms.T
        if curvature == "none":
            return Sums(value, by_mean, by_covariance)
        if moves is not None:
            changes = self._changes(moves, places, w[places.entry], u if curvature == "observed" else None)
            return Sums(value, by_mean, by_covariance, by_mean_along=changes[0], by_covariance_along=changes[1])

        terms = self._short_terms if rough and narrowest > _SINGLE_NARROWEST else self.covariance_terms
        middle = expected_scatter if curvature == "expected" else 2 * scatter - expected_scatter
        weighted = self._times(terms, w)
        covariance_covariance = weighted @ (weighted if middle is w else self._times(terms, middle)).T
        mean_covariance: Any = 0.0  # its expectation
        if curvature == "observed":
            mean_covariance = weighted @ self._by_pattern(_outer(self.mean_terms, u)).T.astype(terms.dtype, copy=False)
        return Sums(value, by_mean, by_covariance, self._mean_squares @ w.T, covariance_covariance, mean_covariance)

    def by_family(self, at: MomentCoefficients, places: Places, jacobian: Floats) -> tuple[Floats, Floats] | None:
        """Where each row is a family: its -2LL without the constant, and its gradient by way of the `jacobian`."""
        residuals = self.values - at.mean @ self.mean_terms
        inverted = self._invert(at.covariance, residuals, places)
        if inverted is None:
            return None
        u, (column, mean_term), (a, b, term) = inverted.u, places.mean, places.covariance
        values = self._by_row(inverted.log_determinants) + np.einsum("an,an->n", u, residuals)
        if not jacobian.shape[1]:
            return values, np.zeros((len(values), 0))
        of_mean, of_covariance = jacobian[: len(column)].T, jacobian[len(column) :].T
        expected, products = inverted.w[places.entry[a, b]], u[a] * u[b]
        if len(self.covariance_terms) > 1:
            expected *= self.covariance_terms[term]
            products *= self._by_row(self.covariance_terms)[term]
        scores = self._by_row(of_covariance @ expected) - of_covariance @ products
        scores -= 2 * of_mean @ (u[column] * self.mean_terms[mean_term])
        return values, scores.T

    def _changes(
        self, moves: MomentCoefficients, places: Places, inverse: Floats, u: Floats | None
    ) -> tuple[Floats, Floats]:
        """Of `by_mean` and `by_covariance` along each move, or without `u` their expectations.

        They follow from du = -W (dm + dS u) and d(nW - U) = -n W dS W - du u' - u du'.
        """
        count, size = len(moves.mean), len(inverse)
        first, second = places.upper
        d_mean = _each_times(moves.mean, self.mean_terms)
        d_covariance = _each_times(moves.covariance, self.covariance_terms).reshape(count, size, size, -1)
        half = np.einsum("abn,pbcn->pacn", inverse, d_covariance)
        of_inverse = np.einsum("pacn,cdn->padn", half, inverse * self.counts)[:, first, second]
        d_u = -np.einsum("abn,pbn->pan", self._by_row(inverse), d_mean)
        if u is not None:
            d_u -= np.einsum("pabn,bn->pan", self._by_row(half), u)
            of_inverse = -of_inverse - self._by_pattern(d_u[:, first] * u[second] + d_u[:, second] * u[first])
        return _each_times(d_u, self.mean_terms.T), _each_times(of_inverse, self.covariance_terms.T)


def _each_times(matrices: Floats, right: Floats) -> Floats:
    """As one matrix product, which is several times as fast as one for each."""
    return (matrices.reshape(-1, len(right)) @ right).reshape(*matrices.shape[:-1], -1)
