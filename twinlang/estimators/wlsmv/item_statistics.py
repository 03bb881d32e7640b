"""What WLSMV fits in one group: thresholds, slopes, variances and correlations, with their sampling covariance.

`ItemDesign` says which statistics these data give, and how the model's coefficients make each. `item_statistics`
estimates them. An ordinal value's are in units of its liability's residual SD, which its categories cannot show.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.layouts import GroupLayout, TermBlock
from twinlang.arrays import Bools, Floats, Ints
from twinlang.estimators.wlsmv.margins import Margin, probit, regression
from twinlang.estimators.wlsmv.pair_correlations import FEWEST_PAIRS, direct_influences, pair_correlations
from twinlang.observed.group_data import GroupData
from twinlang.observed.sample_moments import orthonormal
from twinlang.observed.units import Units

_NUMBERS = 8_000_000
"""In the array of families' influences, which is made a part at a time."""


@dataclass(frozen=True)
class Item:
    """One column. Its regressors are orthonormal over the people who have it."""

    row: int
    seen: Bools
    own: Floats
    """The regressors with a coefficient for each threshold. The first is 1."""
    common: Floats
    categories: Ints | None
    """Those that occur, if it is ordinal."""

    @property
    def blocks(self) -> list[int]:
        """The sizes of the sets of estimates that another coding of the covariates would mix."""
        if self.categories is None:
            return [1, len(self.common), 1]
        return [1, len(self.own) - 1] * (len(self.categories) - 1) + [len(self.common)]


class ItemDesign:
    """Each column is regressed on the terms that it has in any of `peers`, so that all fit the same statistics."""

    def __init__(self, layout: GroupLayout, data: GroupData, units: Units, peers: Sequence[GroupLayout]) -> None:
        self.layout, self.data, self._units = layout, data, units
        self._terms: dict[int, Floats] = {}
        self.items = [item for row in range(len(layout.columns)) if (item := self._item(row, peers))]
        seen = 1.0 * np.array([item.seen for item in self.items]).reshape(-1, len(data))
        overlaps = seen @ seen.T
        self.pairs = [pair for pair in combinations(range(len(self.items)), 2) if overlaps[pair] >= FEWEST_PAIRS]
        self.sparse_pairs = int((np.triu(overlaps, 1) > 0).sum()) - len(self.pairs)

    def _terms_of(self, block: TermBlock) -> Floats:
        if id(block) not in self._terms:
            self._terms[id(block)] = self.data.fixed_terms(block, self._units)
        return self._terms[id(block)]

    def _item(self, row: int, peers: Sequence[GroupLayout]) -> Item | None:
        """None where too few people have the value, or it does not vary."""
        seen, column = self.data.seen[row], self.layout.columns[row]
        distinct = np.unique(self.data.values[row, seen])
        if seen.sum() < FEWEST_PAIRS or len(distinct) < 2:
            return None
        in_thresholds, in_mean = [np.ones((1, len(seen)))], []
        for peer in peers:
            place = peer.columns.index(column)
            in_mean.append(self._terms_of(peer.mean)[peer.mean.slots[place] != 0])
            if peer.thresholds and place in peer.cuts:
                in_thresholds.append(self._terms_of(peer.thresholds)[peer.thresholds.slots[peer.cuts[place]].any(0)])
        own = orthonormal(np.concatenate(in_thresholds)[:, seen])
        common = orthonormal(np.concatenate([*in_thresholds, *in_mean])[:, seen])
        if len(common) > len(own) > 1:
            beyond = np.linalg.svd(own @ common.T)[2][len(own) :]
            common = np.concatenate([own, beyond @ common])
        return Item(row, seen, own, common[len(own) :], distinct.astype(int) if row in self.layout.cuts else None)

    def numerators(self, item: Item, slots: int) -> tuple[Floats, Floats]:
        """The item's statistics are `matrix @ coefficients - origin`, over its SD if it is ordinal."""

        def projected(block: TermBlock, entry: int, regressors: Floats) -> Floats:
            matrix = np.zeros((slots, len(regressors)))
            np.add.at(matrix, block.slots[entry], self._terms_of(block)[:, item.seen] @ regressors.T / item.seen.sum())
            return matrix.T

        layout, row = self.layout, item.row
        on_own, on_common = (projected(layout.mean, row, each) for each in (item.own, item.common))
        if item.categories is None:
            centre, scale = (each.item() for each in self._units.of_columns([layout.columns[row]]))
            variance = np.arange(slots) == layout.covariance.slots[row, row, 0]
            matrix = np.vstack([on_own, on_common, variance / scale]) / scale
            return matrix, centre / scale * (np.arange(len(matrix)) == 0)
        assert layout.thresholds
        cuts = [projected(layout.thresholds, entry, item.own) for entry in layout.cuts[row]]
        # Where a category is absent, one statistic stands for the thresholds on both sides of it.
        merged = [
            np.mean(cuts[low:high], axis=0) for low, high in zip(item.categories, item.categories[1:], strict=False)
        ]
        matrix = np.vstack([*(cut - on_own for cut in merged), -on_common])
        return matrix, np.zeros(len(matrix))


class NoEstimateError(Exception):
    def __init__(self, column: Column) -> None:
        self.column = column


@dataclass(frozen=True)
class ItemStatistics:
    estimates: Floats
    """Each item's, and then each pair's correlation."""
    covariance: Floats
    variances: Floats
    """For the weights: the diagonal, averaged within each set of slopes, so that coding a covariate anew is moot."""
    empty_tables: int
    corrected: tuple[tuple[int, int], ...]
    """The pairs that were given half a family."""


def _margin(design: ItemDesign, item: Item) -> Margin:
    values, weights = design.data.values[item.row, item.seen], design.data.weights[item.seen]
    if item.categories is None:
        found = regression(values, item.seen, weights, np.concatenate([item.own, item.common]))
    else:
        found = probit(np.searchsorted(item.categories, values), item.seen, weights, item.own, item.common)
    if found is None:
        raise NoEstimateError(design.layout.columns[item.row])
    return found


def item_statistics(design: ItemDesign) -> ItemStatistics:
    weights = design.data.weights
    margins = [_margin(design, item) for item in design.items]
    paired = [(margins[one], margins[other]) for one, other in design.pairs]
    pairs = pair_correlations(paired, weights)
    estimates = np.concatenate([*(each.estimates for each in margins), [each.estimate for each in pairs]])

    covariance = np.diag([0.0] * (len(estimates) - len(pairs)) + [each.added_variance for each in pairs])
    length = max(_NUMBERS // len(estimates), 1)
    for which in (slice(start, start + length) for start in range(0, len(weights), length)):
        on_margins = [each.influence[:, each.kind[which]] * (each.kind[which] >= 0) for each in margins]
        on_pairs = direct_influences(paired, pairs, weights, which)
        for row, pair, (one, other) in zip(on_pairs, pairs, design.pairs, strict=True):
            row += pair.through_margins[0] @ on_margins[one] + pair.through_margins[1] @ on_margins[other]
        influence = np.concatenate([*on_margins, on_pairs])
        influence *= weights[which]
        covariance += influence @ influence.T

    sizes = np.array([size for item in design.items for size in item.blocks if size] + [1] * len(pairs))
    variances = (np.add.reduceat(covariance.diagonal(), sizes.cumsum() - sizes) / sizes).repeat(sizes)
    corrected = tuple(at for at, pair in zip(design.pairs, pairs, strict=True) if pair.added_variance)
    return ItemStatistics(estimates, covariance, variances, sum(pair.has_empty_cell for pair in pairs), corrected)
