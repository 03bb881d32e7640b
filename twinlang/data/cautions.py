"""Warnings about data that can be fitted, but would mislead."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.data.requirements import Requirements

_FALSE_ALARM_RATE = 0.005
_FEWEST_PAIRS = 10
_SMALLEST_PILE = 5


def swapped_label_warnings(families: Families, required: Requirements) -> Iterator[str]:
    def correlation(trait: str, group: int) -> tuple[float, int]:
        first, second = families.values[trait][:2]
        complete = (families.group == group) & ~np.isnan(first + second)
        return _correlation(first[complete], second[complete])

    return swapped_correlation_warnings(correlation, required)


def swapped_correlation_warnings(
    correlation: Callable[[str, int], tuple[float, int]], required: Requirements
) -> Iterator[str]:
    """A one-sided test of Fisher's z for each trait and pair of groups, with Bonferroni's correction.

    `correlation` gives that of the first two members, and the number of pairs, for a trait and a group.
    """
    closeness = required.closeness
    ordered = [
        (close, far)
        for close, far in permutations([group for group in required.groups if group in closeness], 2)
        if closeness[close] != closeness[far] and all(map(operator.ge, closeness[close], closeness[far]))
    ]
    if not ordered or len(required.members) < 2:
        return
    for trait in required.traits:
        found = {name: correlation(trait, k) for k, name in enumerate(required.groups)}
        for close, far in ordered:
            (r_close, n_close), (r_far, n_far) = found[close], found[far]
            if min(n_close, n_far) < _FEWEST_PAIRS or not r_far > r_close:
                continue
            z = (math.atanh(r_far) - math.atanh(r_close)) / math.sqrt(1 / (n_far - 3) + 1 / (n_close - 3))
            if math.erfc(z / math.sqrt(2)) / 2 * len(ordered) * len(required.traits) < _FALSE_ALARM_RATE:
                yield (
                    f"{far} pairs are clearly more alike in {trait} (r = {r_far:.2f}, {n_far:,} pairs) than the more "
                    f"closely related {close} pairs (r = {r_close:.2f}, {n_close:,} pairs). "
                    "The labels may be swapped: check the group column and --group."
                )
                return


def floor_warnings(families: Families, required: Requirements) -> Iterator[str]:
    for trait in (name for name in required.traits if name not in (*families.levels, *required.censored)):
        values = families.values[trait]
        ends = np.fmin.reduce(values, axis=None, initial=np.inf), np.fmax.reduce(values, axis=None, initial=-np.inf)
        if all(np.count_nonzero(values == end) < _SMALLEST_PILE for end in ends):
            continue
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        limits = (("floor", "below", 0, 1), ("ceiling", "above", -1, -2)) if len(distinct) > 1 else ()
        for limit, side, end, inner in limits:
            share = counts[end] / counts.sum()
            # A pile is clearly higher than its neighbour, by three Poisson standard errors, and is no lone outlier.
            excess = counts[end] - 1.5 * counts[inner]
            is_pile = share >= 0.02 and excess > 3 * math.sqrt(counts[end] + 2.25 * counts[inner])
            adjoins = abs(distinct[end] - distinct[inner]) < np.nanstd(values) or len(distinct) == 2
            could_mimic = trait in required.moderated and counts[end] >= _SMALLEST_PILE and share >= 0.1
            if (is_pile and adjoins) or could_mimic:
                harm = "which mimics moderation" if trait in required.moderated else "and biases the shares"
                yield (
                    f"{share:.0%} of the values of {trait} lie at a {limit} of {distinct[end]:g}. That shrinks the "
                    f"variance wherever the mean comes near it, {harm}. If the trait goes on beyond what is measured, "
                    f"add `censored {trait} {side} {distinct[end]:g}`; if it has a few categories, `ordinal {trait}`."
                )


def _correlation(first: Floats, second: Floats) -> tuple[float, int]:
    count = len(first)
    if count < _FEWEST_PAIRS:
        return math.nan, count
    first, second = first - first.sum() / count, second - second.sum() / count
    spread = math.sqrt(first @ first) * math.sqrt(second @ second)
    return (max(min(first @ second / spread, 0.999999), -0.999999) if spread else math.nan), count
