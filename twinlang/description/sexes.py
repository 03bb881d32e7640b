"""The five groups of a twin study: MZ and DZ pairs of each sex, and pairs of opposite sex.

Who is twin 1 is arbitrary in a same-sex pair, but not in an opposite-sex one. In arbitrary order, a difference between
the sexes lowers such pairs' correlation; in order of sex, it looks like a difference between first and second twins.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import Families, label_key
from twinlang.data.wording import counted

_SAME_SEX_LABEL = re.compile(r"[md]z[-_]?(?P<sex>f|m)((?P=sex)|emale|ale)?")
_OPPOSITE_SEX_LABEL = re.compile(r"(dz[-_]?)?(os|fm|mf)|dos|dzo|osdz|opposite[-_]?sex")
_OPPOSITE, _UNKNOWN = 2, 3
"""Compositions of a pair, after 0 and 1 for two twins of the first or of the second sex."""


class TwinGroup(NamedTuple):
    name: str
    sexes: tuple[str | None, str | None] = (None, None)
    """Each twin's, where it is known."""
    is_opposite: bool = False


@dataclass(frozen=True)
class Grouped:
    families: Families
    groups: tuple[TwinGroup, ...]
    notes: tuple[str, ...] = ()


def by_labels(families: Families, labels: Sequence[str]) -> Grouped:
    """With no column for sex, labels such as MZFF and DZOS still say something of it."""
    groups = []
    for label in labels:
        same = _SAME_SEX_LABEL.fullmatch(label_key(label))
        sex = {"f": "female", "m": "male"}[same["sex"]] if same else None
        groups.append(TwinGroup(label, (sex, sex), _says_opposite(label)))
    return Grouped(families, tuple(groups), tuple(_unordered(group.name) for group in groups if group.is_opposite))


def by_sex(families: Families, labels: Sequence[str], sex: Floats, names: Sequence[str]) -> Grouped:
    """`sex` has a row for each twin, and holds 0 or 1 for the two `names`, or NaN."""
    groups: list[TwinGroup] = []
    notes = []
    index, is_reversed = np.zeros_like(families.group), np.zeros(len(families), dtype=bool)
    has_both_orders = {"dzfm", "dzmf"} <= set(map(label_key, labels))
    for place, label in enumerate(labels):
        rows = np.flatnonzero(families.group == place)
        first, second = sex[:, rows]
        if _says_opposite(label) and len(rows) and not (first + second == 1).any():
            index[rows] = len(groups)  # one column for the whole pair cannot say who is who
            groups.append(TwinGroup(label, is_opposite=True))
            notes.append(_unordered(label))
            continue
        composition = _compositions(first, second)
        is_reversed[rows] = (composition == _OPPOSITE) & ((first == 1) | (second == 0))
        found = np.unique(composition)
        for each in found:
            group = _group(label, each, names, is_whole=len(found) == 1)
            if has_both_orders and label_key(group.name) in ("dzfm", "dzmf"):
                group = group._replace(name="DZOS")
            groups += [group] * (group not in groups)
            index[rows[composition == each]] = groups.index(group)
        if _OPPOSITE in found and found[0] < _OPPOSITE and (single := np.isnan(first) != np.isnan(second)).any():
            families_counted = counted(int(single.sum()), "family", "families")
            notes.append(f"{label} has {families_counted} with one twin's sex unknown, counted as same-sex.")
    if any(group.is_opposite and group.sexes[0] for group in groups):
        notes.append(f"In opposite-sex pairs, twin 1 is {names[0]} and twin 2 is {names[1]}.")
    values = {name: np.where(is_reversed, own[::-1], own) for name, own in families.values.items()}
    return Grouped(replace(families, group=index, values=values), tuple(groups), tuple(notes))


def _says_opposite(label: str) -> bool:
    return bool(_OPPOSITE_SEX_LABEL.fullmatch(label_key(label)))


def _unordered(label: str) -> str:
    return (
        f"The data do not say which twin is of which sex in {label}, so its twins are not tested for equality. Unless "
        "they are in order of sex, its correlation is too low. To give each twin's sex, --define sex1 and sex2."
    )


def _compositions(first: Floats, second: Floats) -> np.ndarray:
    """Of the pairs under one label. A single twin is of opposite sex only where all the complete pairs are."""
    is_opposite, known = first + second == 1, np.fmax(first, second)
    if is_opposite.any() and not (first == second).any():
        return np.full(len(first), _OPPOSITE)
    return np.where(is_opposite, _OPPOSITE, np.nan_to_num(known, nan=_UNKNOWN)).astype(int)


def _group(label: str, composition: int, names: Sequence[str], is_whole: bool) -> TwinGroup:
    if composition == _OPPOSITE:
        name = label if is_whole else f"{label} opposite-sex"
        return TwinGroup(name, (names[0], names[1]), is_opposite=True)
    if composition == _UNKNOWN:
        return TwinGroup(label if is_whole else f"{label} sex unknown")
    sex = names[composition]
    return TwinGroup(label if is_whole else f"{label} {sex}", (sex, sex))
