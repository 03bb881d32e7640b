"""Likelihood-ratio tests that a trait is distributed alike in both twins, in all groups and in both sexes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.data.wording import listing
from twinlang.description.correlations import pearson
from twinlang.description.sexes import TwinGroup
from twinlang.description.submodel import (
    Joint,
    Submodel,
    cell_numbers,
    contingency,
    continuous_part,
    ordinal_part,
    ordinal_part_with_offsets,
)
from twinlang.probability import chi_square_tail

FEWEST_PAIRS = 5
_ALMOST_ONE = 0.9999

_TWINS, _GROUPS, _ZYGOSITY, _SEXES = "twins", "groups", "zygosity", "sexes"
_MEANS, _VARIANCES, _THRESHOLDS = "means", "variances", "thresholds"


class Test(NamedTuple):
    hypothesis: str
    minus2ll: float
    parameters: int
    statistic: float = np.nan
    df: int | None = None
    p: float = np.nan


@dataclass(frozen=True)
class Tested:
    tests: tuple[Test, ...]
    notes: tuple[str, ...]


def continuous_tests(groups: Mapping[TwinGroup, Floats], is_sex_adjusted: bool = False) -> Tested:
    """`groups` hold each twin's values, in two rows. Means that are adjusted for sex are not tested across it."""
    everyone = np.concatenate(list(groups.values()), axis=1)
    centre, scale = np.nanmean(everyone), np.nanstd(everyone)
    parts, values = {}, 0
    for name, pairs in groups.items():
        found = pearson([pairs])
        if found.n >= FEWEST_PAIRS and abs(found.estimate) < _ALMOST_ONE:
            seen = ~np.isnan(pairs)
            parts[name] = continuous_part((pairs[:, seen.any(0)] - centre) / scale, found.estimate)
            values += int(seen.sum())
    return _sequence(parts, groups, (_MEANS, _VARIANCES), is_sex_adjusted, 2 * values * float(np.log(scale)))


def ordinal_tests(
    groups: Mapping[TwinGroup, Floats],
    categories: int,
    offsets: Mapping[TwinGroup, Floats] | None = None,
    is_sex_adjusted: bool = False,
) -> Tested:
    sizes, tables = (categories, categories), {}
    for name, pairs in groups.items():
        table = contingency(cell_numbers(pairs, sizes), sizes)
        table[-1, -1], complete = 0, table[:-1, :-1]
        varies = min(complete.any(0).sum(), complete.any(1).sum()) > 1
        if varies and complete.sum() >= FEWEST_PAIRS and 0 < complete.trace() < complete.sum():
            tables[name] = table
    if not tables:
        return _sequence({}, groups, (), is_sex_adjusted)
    starts = _shared_categories(np.array([table.sum(axis)[:-1] for table in tables.values() for axis in (0, 1)]))
    if len(starts) < 2:
        return Tested((), ("no tests, because the twins or groups have too few categories in common.",))
    edges = [*starts, categories]
    parts = {
        name: ordinal_part(np.add.reduceat(np.add.reduceat(table, edges, 0), edges, 1))
        if offsets is None
        else _joined_with_offsets(groups[name], offsets[name], starts)
        for name, table in tables.items()
    }
    tested = _sequence(parts, groups, (_THRESHOLDS,), is_sex_adjusted)
    joined = (
        f"the tests join its {categories} categories into {len(starts)}, so that each twin in each group shows all."
    )
    return Tested(tested.tests, tested.notes + (joined,) * (len(starts) < categories))


def _joined_with_offsets(pairs: Floats, offsets: Floats, starts: list[int]) -> Submodel:
    joined = np.where(np.isnan(pairs), np.nan, np.searchsorted(starts, pairs, side="right") - 1)
    seen = ~np.isnan(pairs).all(0)
    return ordinal_part_with_offsets(joined[:, seen], offsets[:, seen])


def _shared_categories(margins: Ints) -> list[int]:
    """Where each run of neighbouring categories starts, so that no run is empty in any margin."""
    starts = [0]
    for k in range(1, margins.shape[1]):
        if margins[:, starts[-1] : k].any(1).all() and margins[:, k:].any(1).all():
            starts.append(k)
    return starts


def _rename(groups: list[TwinGroup], equal: list[tuple[str, str]], place: int, name: str) -> Hashable:
    """Parameters that the hypotheses make equal get the same name."""
    if name == "r":
        return place
    twin, what = name.split("_")
    kind, group = {"mean": _MEANS, "variance": _VARIANCES}.get(what, _THRESHOLDS), groups[place]
    sex = group.sexes["XY".index(twin)]
    if (kind, _GROUPS) in equal or (kind, _SEXES) in equal:
        return what
    if (kind, _ZYGOSITY) in equal and sex:
        return what, sex
    return what, place, None if (kind, _TWINS) in equal and not group.is_opposite else twin


def _hypotheses(groups: list[TwinGroup], kinds: tuple[str, ...], is_sex_adjusted: bool) -> list[tuple[str, str]]:
    """In the usual order, without those that would add no constraint."""
    sexes = [sex for group in groups for sex in set(group.sexes) if sex]
    has_sexes = len(set(sexes)) > 1
    applies = {
        _TWINS: not all(group.is_opposite for group in groups),
        _ZYGOSITY: has_sexes and len(sexes) > len(set(sexes)),
        _SEXES: has_sexes,
        _GROUPS: not has_sexes and len(groups) > 1,
    }
    steps = [(kind, over) for over in applies if applies[over] for kind in kinds]
    return [(kind, over) for kind, over in steps if not (is_sex_adjusted and over == _SEXES and kind != _VARIANCES)]


def _sequence(
    parts: Mapping[TwinGroup, Submodel],
    groups: Mapping[TwinGroup, Floats],
    kinds: tuple[str, ...],
    is_sex_adjusted: bool,
    constant: float = 0.0,
) -> Tested:
    """Each hypothesis keeps those before it and is tested against the last. `constant` restores the data's units."""
    notes: tuple[str, ...] = ()
    if unfit := [group.name for group in groups if group not in parts]:
        notes = (
            f"{f'the tests leave out {listing(unfit)}' if parts else 'no tests'}. A group needs {FEWEST_PAIRS} "
            "complete pairs, in which each twin varies and neither determines the other.",
        )
    if not parts:
        return Tested((), notes)
    steps = _hypotheses(list(parts), kinds, is_sex_adjusted)
    tests: list[Test] = []
    for count, title in enumerate(["saturated", *(f"equal {kind} across {over}" for kind, over in steps)]):
        joint = Joint(list(parts.values()), partial(_rename, list(parts), steps[:count]))
        found = joint.fit()
        if not found.converged:
            return Tested((), (*notes, f'no tests, because the model "{title}" did not converge.'))
        fitted = Test(title, found.value + constant, len(joint.names))
        tests.append(_against(fitted, tests[-1]) if tests else fitted)
    if len(steps) > 1:
        tests.append(_against(tests[-1]._replace(hypothesis="all of these"), tests[0]))
    return Tested(tuple(tests), notes)


def _against(null: Test, alternative: Test) -> Test:
    statistic, df = max(null.minus2ll - alternative.minus2ll, 0.0), alternative.parameters - null.parameters
    return null._replace(statistic=statistic, df=df, p=chi_square_tail(statistic, df))
