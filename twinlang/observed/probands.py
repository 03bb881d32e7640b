"""Samples that were selected through a proband."""

import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.data.families import Families
from twinlang.errors import DataError
from twinlang.language.spec import Spec

_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def _eligible(spec: Spec) -> Bools:
    assert spec.ascertainment
    return np.isin(spec.members, spec.ascertainment.members)[:, None]


def has_proband(spec: Spec, families: Families) -> Bools:
    rule = spec.ascertainment
    if rule is None:
        return np.ones(len(families), dtype=bool)
    return (_RELATIONS[rule.relation](families.values[rule.trait], rule.value) & _eligible(spec)).any(0)


def require_probands(spec: Spec, families: Families) -> None:
    lacking = ~has_proband(spec, families)
    if spec.ascertainment and lacking.any():
        trait = spec.ascertainment.trait
        shown = ", ".join("missing" if np.isnan(x) else f"{x:g}" for x in families.values[trait][:, lacking.argmax()])
        counting = " Categories count from 0, whatever their labels." * (trait in spec.ordinal)
        raise DataError(
            f"{lacking.sum():,} of {len(families):,} families break the rule `{spec.ascertainment}`, such as one with "
            f"{trait} = {shown}.{counting} Correct the rule, or leave those families out with --where."
        )


def selection_warnings(spec: Spec, families: Families) -> Iterator[str]:
    """A rule that is looser than the true one breaks no family, so it shows only in a category that nobody came by."""
    rule = spec.ascertainment
    if rule is None or rule.trait not in spec.ordinal:
        return
    values = np.where(_eligible(spec), families.values[rule.trait], np.nan)
    furthest = np.fmax.reduce(values) if rule.is_above else np.fmin.reduce(values)
    mildest = rule.threshold - (not rule.is_above)
    if not (furthest == mildest).any():
        yield (
            f"`{rule}` admits a proband whose {rule.trait} is {families.levels[rule.trait][mildest]}, and no family "
            "came in that way. Check the rule: its categories count from 0, whatever their labels."
        )


def selection_event(spec: Spec, families: Families) -> tuple[Families, dict[str, Ints]]:
    """The same families with nothing known but the rule, as limits and their sides.

    For one named member that is "they are a proband". For several it is "none is", whose complement is wanted. Only
    those who were observed could have been probands.
    """
    rule = spec.ascertainment
    assert rule
    is_above = rule.is_above == (len(rule.members) == 1)
    limit = rule.threshold - (not is_above) if rule.trait in spec.ordinal else rule.value
    could_be = _eligible(spec) & ~np.isnan(families.values[rule.trait])
    values = {name: np.full(could_be.shape, np.nan) for name in spec.observed}
    values[rule.trait][could_be] = limit
    sides = {rule.trait: could_be * (1 if is_above else -1)}
    return replace(families, values={**families.values, **values}), sides
