"""What `thresholds`, `censored` and `selected` ask of the data."""

from dataclasses import replace
from itertools import product

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Bools
from twinlang.data.families import Families, label_key
from twinlang.errors import DataError
from twinlang.language.outcomes import Thresholds
from twinlang.language.traversal import names_in
from twinlang.observed.censoring import censoring_warnings
from twinlang.observed.probands import has_proband, selection_warnings


def with_known_status(model: Compiled, families: Families) -> Families:
    """Without the values of which it is unknown whether they are censored."""
    for rule in model.spec.censoring:
        if rule.covariate is not None:
            values = families.values[rule.trait]
            lost = np.isnan(families.values[rule.covariate]) & ~np.isnan(values)
            if lost.any():
                reason, counts = f"depends on a missing {rule.covariate}", dict(families.account.values_left_out)
                counts[reason] = counts.get(reason, 0) + int(lost.sum())
                kept = {**families.values, rule.trait: np.where(lost, np.nan, values)}
                families = replace(families, values=kept, account=replace(families.account, values_left_out=counts))
    return families


def checked_outcomes(model: Compiled, families: Families) -> Families:
    """Once all that is unusable has gone. A family that has lost its proband goes too, which narrows the rule."""
    spec = model.spec
    families = families.keep(has_proband(spec, families), "the proband's value depends on a missing covariate")
    if not len(families):
        return families
    for thresholds in spec.thresholds.values():
        _require_every_category(model, thresholds, families)
    warnings = (*families.warnings, *censoring_warnings(spec.censoring, families), *selection_warnings(spec, families))
    return replace(families, warnings=tuple(dict.fromkeys(warnings)))


def _require_every_category(model: Compiled, thresholds: Thresholds, families: Families) -> None:
    """Where people have free thresholds of their own, an empty category would push one to infinity or onto the next."""
    trait, count = thresholds.trait, model.categories[thresholds.trait]
    if not thresholds.by or any(by not in families.values for by in thresholds.by_levels):
        return
    for index, place in enumerate(product(*thresholds.by.values())):
        chosen = ~np.isnan(families.values[trait])
        for by, value in zip(thresholds.by, place, strict=True):
            chosen = chosen & _people_at(model, families, thresholds, by, value)
        sizes = np.bincount(families.values[trait][chosen].astype(int), minlength=count)
        for category in (sizes == 0).nonzero()[0] if chosen.any() else ():
            beside = [thresholds.names(number)[index] for number in (category, category + 1) if 0 < number < count]
            if all(name in model.names and not _is_tied(model, name) for name in beside):
                raise DataError(
                    f"{trait} is never {families.levels[trait][category]} for {' and '.join(place)}, so {beside[0]} "
                    "cannot be estimated. Join that category to a neighbour with --levels, fix the threshold, or put "
                    "the difference in the mean instead."
                )


def _is_tied(model: Compiled, name: str) -> bool:
    return any(name in names_in(value) for _, value in model.spec.fixed.values())


def _people_at(model: Compiled, families: Families, thresholds: Thresholds, by: str, value: str) -> Bools:
    if by in thresholds.by_levels:
        return families.values[by] == list(map(label_key, families.levels[by])).index(label_key(value))
    if by == "group":
        return families.group == model.spec.groups.index(value)
    return (np.array(model.spec.members) == value)[:, None]
