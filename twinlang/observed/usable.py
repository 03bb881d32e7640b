"""Which observed values a model can use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twinlang.algebra.atoms import Datum
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import GroupLayout, GroupMoments, MomentLayout
from twinlang.arrays import Bools
from twinlang.data.families import Families
from twinlang.observed.outcome_checks import checked_outcomes, with_known_status
from twinlang.observed.probands import require_probands


def usable(model: Compiled, families: Families) -> Families:
    """The families without the values that depend on something missing, all of it accounted for."""
    groups: Sequence[GroupLayout | GroupMoments] = model.layout.groups
    traits = model.spec.observed
    require_probands(model.spec, families)
    families = with_known_status(model, families)
    if any(block.depends_on for group in groups for block in group.blocks):
        while (fewer := _drop_dependents(families, groups)) is not families:
            families = fewer
    seen = np.concatenate([~np.isnan(families.values[name]) for name in traits])
    families = families.keep(seen.sum(0) > 0, "every value depends on a missing covariate or moderator")
    if isinstance(model.layout, MomentLayout):
        complete = np.concatenate([np.isnan(families.values[name]) for name in traits]).sum(0) == 0
        families = families.keep(complete, "incomplete family (estimation from moments needs every value)")
    families = checked_outcomes(model, families).with_mean_weight_of_one()
    return _without_placeholders(model, families) if model.structure.covariates else families


def _without_placeholders(model: Compiled, families: Families) -> Families:
    """Blanks an absent member's covariates wherever no value depends on them, so that what was typed there is moot."""
    values = dict(families.values)
    used = np.any([~np.isnan(values[name]) for name in model.spec.observed], axis=0)
    if used.all():
        return families
    needed = {name: used.copy() for name in model.structure.covariates if not model.spec.covariates[name].per_family}
    groups: Sequence[GroupLayout | GroupMoments] = model.layout.groups
    for index, group in enumerate(groups):
        where = families.may_be_in(index).nonzero()[0]
        columns = [column for column in group.columns if column.name in values]
        seen = ~np.isnan([values[column.name][column.member][where] for column in columns])
        for pairs in (False, True):
            for datum, entries in _dependences(group, len(columns), pairs):
                if datum.name in needed:
                    needed[datum.name][datum.member, where] |= _dependent(seen, entries, pairs).any(0)
    return replace(
        families, values=values | {name: np.where(each, values[name], np.nan) for name, each in needed.items()}
    )


def _dependent(seen: Bools, entries: Bools, pairs: bool) -> Bools:
    """The values that are seen and have one of these entries, alone or with another that is seen."""
    return seen & (entries @ seen if pairs else entries[:, None])


def _drop_dependents(families: Families, groups: Sequence[GroupLayout | GroupMoments]) -> Families:
    """Drops what one missing input takes with it. Entries of a single value go first: they often settle the pairs."""
    for pairs in (False, True):
        for index, group in enumerate(groups):
            columns = [column for column in group.columns if column.name in families.values]
            for datum, entries in _dependences(group, len(columns), pairs):
                if datum.name not in families.values:
                    continue
                missing = np.isnan(families.values[datum.name][datum.member]) & families.may_be_in(index)
                where = missing.nonzero()[0]
                seen = ~np.isnan([families.values[c.name][c.member][where] for c in columns])
                lost = _dependent(seen, entries, pairs)
                if lost.any():
                    values = {name: array.copy() for name, array in families.values.items()}
                    for column, row in zip(columns, lost, strict=True):
                        values[column.name][column.member, where[row]] = np.nan
                    reason, counts = f"depends on a missing {datum.name}", dict(families.account.values_left_out)
                    counts[reason] = counts.get(reason, 0) + int(lost.sum())
                    return replace(families, values=values, account=replace(families.account, values_left_out=counts))
    return families


def _dependences(group: GroupLayout | GroupMoments, size: int, pairs: bool) -> list[tuple[Datum, Bools]]:
    found = [] if pairs else [(datum, entries[:size]) for datum, entries in group.mean.depends_on.items()]
    if isinstance(group, GroupMoments):
        return found
    for datum, entries in group.covariance.depends_on.items():
        found.append((datum, entries[:size, :size] if pairs else entries.diagonal()[:size]))
    for datum, entries in group.thresholds.depends_on.items() if group.thresholds and not pairs else ():
        found.append((datum, np.array([row in group.cuts and entries[group.cuts[row]].any() for row in range(size)])))
    integrated = {Datum(column.name, column.member) for column in group.stand_ins}
    return [(datum, entries) for datum, entries in found if datum not in integrated]
