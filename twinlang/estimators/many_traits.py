"""The likelihood of one variance-components model for many traits of the same families, with a batch axis.

Given the variances, the regression is generalised least squares, so only they are searched for. Families with the same
group and the same members seen form a *pattern*, of which the likelihood needs only sums of squares and products. Where
a pattern's matrices K share their eigenvectors, its values are rotated to independent ones: a pair becomes a sum and a
difference. Otherwise, as for MZ twins with a sibling, they stay one block. Both are *strata*, and the same formulas
serve them.

In subscripts, a, b and c are values within a stratum, s strata, i and j columns of (X, y), v and w variances, n traits
and f families.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.sweep import LOG_2PI, SMALLEST_VARIANCE, hide_missing, sweep
from twinlang.optimise.many import Pull, Reached, Scored, descend

_DEPENDENT = 1e-6
"""A column with less than this share of its sum of squares left, given the earlier ones, is all but theirs."""
_IN_CACHE = 40_000
"""Traits times families, for work that goes family by family."""


def inverse_over(matrices: Floats, free: Bools) -> Floats:
    """Of each matrix's free rows and columns, with zeros elsewhere. NaN unless clearly positive definite."""
    both = 1.0 * (free[:, None] & free)
    swept = np.array(matrices, order="C")
    hide_missing(swept, np.ascontiguousarray(both))
    diagonal = np.einsum("iin->in", swept).copy()
    is_sound = (sweep(swept, range(len(swept))) > _DEPENDENT * np.abs(diagonal)).all(0)
    return swept * both * np.where(is_sound, -1.0, np.nan)


def _inverted(relatedness: Floats, variances: Floats, is_used: Bools) -> tuple[Floats, Floats]:
    """The strata's inverse covariances and their log-determinants, which are NaN unless they are positive."""
    size = len(relatedness)
    matrices = relatedness @ variances
    if not is_used.all():
        matrices = np.where(is_used, matrices, np.eye(size)[..., None, None])
    swept = matrices.reshape(size, size, -1)
    pivots = sweep(swept, range(size))
    logs = np.log(np.where(pivots > SMALLEST_VARIANCE, pivots, np.nan)).sum(0)
    return -swept.reshape(matrices.shape), logs.reshape(is_used.shape)


class _Pattern:
    """The families that have it for any trait. `present` says, as traits by families, for which."""

    def __init__(self, relatedness: Floats, design: Floats, values: Floats, present: Bools) -> None:
        size = len(design)
        axes = np.linalg.eigh(np.tensordot(np.sqrt(2.0 + np.arange(len(relatedness))), relatedness, 1))[1]
        rotated = axes.T @ relatedness @ axes
        if np.abs(rotated * (1 - np.eye(size))).max() < 1e-12:
            self.relatedness = rotated.diagonal(axis1=1, axis2=2).T.round(13)[None, None] + 0.0
            self.design, self.values = (np.tensordot(axes.T, each, 1)[:, None] for each in (design, values))
        else:
            self.relatedness = relatedness.transpose(1, 2, 0)[:, :, None]
            self.design, self.values = design[None], values[None]
        self.present, self.is_complete = present, bool(present.all())
        self.counts = present.sum(1)
        if not self.is_complete:
            self.values *= present

    def products(self) -> Floats:
        """Of the columns of (X, y), summed over families: a, b, i, j, s, n."""
        strata, size, columns, families = self.design.shape
        products = np.empty((size, size, columns + 1, columns + 1, strata, len(self.present)))
        squares = np.einsum("saif,sbjf->abijsf", self.design, self.design)
        if self.is_complete:
            products[:, :, :-1, :-1] = squares.sum(-1, keepdims=True)
        else:
            products[:, :, :-1, :-1] = np.tensordot(squares, 1.0 * self.present, (-1, -1))
        mixed = self.design[:, :, None] @ self.values[:, None].mT
        products[:, :, :-1, -1] = mixed.transpose(1, 2, 3, 0, 4)
        products[:, :, -1, :-1] = mixed.transpose(2, 1, 3, 0, 4)
        products[:, :, -1, -1] = np.einsum("sanf,sbnf->absn", self.values, self.values)
        return products

    def family_values(self, variances: Floats, means: Floats, which: Ints) -> Floats:
        is_used = np.broadcast_to(self.counts[which] > 0, (len(self.design), len(which)))
        inverse, logs = _inverted(self.relatedness, variances, is_used)
        residuals = self.values.take(which, axis=2)
        residuals -= np.einsum("in,saif->sanf", means, self.design) if len(means) == 1 else means.T @ self.design
        values = np.einsum("absn,sanf,sbnf->nf", inverse, residuals, residuals)
        values += logs.sum(0)[:, None]
        return values if self.is_complete else values * self.present[which]


class _Strata(NamedTuple):
    """All those of one size."""

    relatedness: Floats
    counts: Floats
    products: Floats


def _patterns(relatedness: Floats, group: Ints, design: Floats, values: Floats, seen: Bools) -> Iterator[_Pattern]:
    """A pattern's number has a bit for each member who is seen."""
    bits = 1 << np.arange(len(values), dtype=np.uint16)
    numbers = sum(bit * own for bit, own in zip(bits, seen, strict=True))
    for index, matrices in enumerate(relatedness):
        families = (group == index).nonzero()[0]
        own = np.take(numbers, families, axis=1)
        for number in np.setdiff1d(own[:1] if (own == own[:1]).all() else np.bincount(own.ravel()).nonzero()[0], [0]):
            members, present = (number & bits).nonzero()[0], own == number
            some = present.any(0).nonzero()[0]
            chosen = np.array([values[member].take(families[some], axis=1) for member in members])
            among = matrices[:, members[:, None], members]
            yield _Pattern(among, design[members][..., families[some]], chosen, present.take(some, axis=1))


def _pooled(patterns: list[_Pattern]) -> list[_Strata]:
    """Strata with the same matrices are added up, as those of all single twins are."""
    sums: dict[int, dict[bytes, _Strata]] = {}
    for pattern in patterns:
        products, same_size = pattern.products(), sums.setdefault(len(pattern.relatedness), {})
        for at in range(pattern.relatedness.shape[2]):
            own = _Strata(pattern.relatedness[:, :, at], 1.0 * pattern.counts, products[..., at, :])
            if (known := same_size.get(own.relatedness.tobytes())) is not None:
                own = _Strata(own.relatedness, own.counts + known.counts, own.products + known.products)
            same_size[own.relatedness.tobytes()] = own
    return [_Strata(*(np.stack(part, -2) for part in zip(*own.values(), strict=True))) for own in sums.values()]


class Means(NamedTuple):
    """The regression that is best for some variances."""

    coefficients: Floats
    covariance: Floats


class ManyTraits:
    """`values` are members by traits by families, with NaN where missing. Variances are in standard units."""

    MOST_MEMBERS = 8
    """Beyond this there are too many patterns for traits to share them."""

    def __init__(self, relatedness: Floats, is_bounded: bool, group: Ints, design: Floats, values: Floats) -> None:
        seen = values == values
        people = seen.sum((0, 2))
        standard = np.where(seen, values, 0.0)
        standard -= (standard.sum((0, 2)) / people)[:, None]
        standard *= seen
        squares = np.einsum("anf,anf->n", standard, standard) / people
        standard /= np.sqrt(squares)[:, None]
        self.is_bounded, self.components, self.count = is_bounded, relatedness.shape[1], values.shape[1]
        self.families = seen.any(0).sum(1)
        self.constant = people * (LOG_2PI + np.log(squares))
        """What -2LL has beyond the values that are given here."""
        self._patterns = list(_patterns(relatedness, group, design, standard, seen))
        self._strata = _pooled(self._patterns)

    def evaluate(self, variances: Floats, which: Ints) -> tuple[Scored, Means]:
        strata = self._strata
        if len(which) < self.count:
            strata = [
                _Strata(own.relatedness, own.counts.take(which, -1), own.products.take(which, -1)) for own in strata
            ]
        inverted = [_inverted(own.relatedness, variances, own.counts > 0) for own in strata]
        value, weighted = np.zeros(len(which)), np.zeros((*strata[0].products.shape[2:4], len(which)))
        for own, (inverse, logs) in zip(strata, inverted, strict=True):
            value += (own.counts * logs).sum(0)
            weighted += np.einsum("absn,abijsn->ijn", inverse, own.products)
        diagonal = np.einsum("iin->in", weighted)[:-1].copy()
        is_sound = (sweep(weighted, range(len(diagonal))) > _DEPENDENT * diagonal).all(0)
        means, value = weighted[:-1, -1], value + weighted[-1, -1]
        contrast = np.concatenate([-means, np.ones((1, len(which)))])
        gradient, information = np.zeros_like(variances), np.zeros((len(variances), *variances.shape))
        for own, (inverse, _) in zip(strata, inverted, strict=True):
            scatter = np.einsum("abijsn,ijn->absn", own.products, contrast[:, None] * contrast)
            scatter = np.einsum("acsn,cbsn->absn", np.einsum("acsn,cbsn->absn", inverse, scatter), inverse)
            gradient += np.tensordot(own.relatedness, own.counts * inverse - scatter, ((0, 1, 2), (0, 1, 2)))
            relative = np.einsum("absn,bcsv->vacsn", inverse, own.relatedness)
            information += np.einsum("vabsn,wbasn->vwn", relative * own.counts, relative)
        value = np.where(is_sound & (value == value), value, np.inf)
        return Scored(value, gradient, information), Means(means, -weighted[:-1, :-1])

    def _score(self, variances: Floats, which: Ints) -> Scored:
        return self.evaluate(variances, which)[0]

    def fit(self, which: Ints, free: Bools | None = None) -> Reached:
        """The variances that are not `free` are zero. The value is infinite where that is impossible."""
        free = np.ones(self.components, dtype=bool) if free is None else free
        start = np.repeat((free / free.sum())[:, None], len(which), axis=1)
        return descend(self._score, inverse_over, start, which, free, self.is_bounded)

    def limit(self, which: Ints, start: Floats, pull: Pull) -> Reached:
        free = np.ones(self.components, dtype=bool)
        return descend(self._score, inverse_over, start, which, free, self.is_bounded, pull)

    def family_values(self, variances: Floats, means: Floats, which: Ints) -> Floats:
        """Each family's part of the value, as traits by families. A family has a column in each of its patterns."""
        return np.concatenate([each.family_values(variances, means, which) for each in self._patterns], axis=1)

    def family_weights(self, which: Ints) -> Floats:
        """1 for the columns of `family_values` that count, and 0 for the others."""
        return np.concatenate([each.present[which] for each in self._patterns], axis=1, dtype=float)

    def chunks(self, count: int) -> Iterator[slice]:
        """Of so many traits, as many at a time as `family_values` should be given."""
        length = max(_IN_CACHE * len(self._patterns) // sum(each.present.shape[1] for each in self._patterns), 1)
        return (slice(start, start + length) for start in range(0, count, length))
