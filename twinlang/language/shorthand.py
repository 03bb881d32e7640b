"""Writing out the statements that stand for plainer ones."""

from collections.abc import Mapping
from dataclasses import dataclass

from twinlang.language.adjustment import write_out_adjustments
from twinlang.language.conditions import write_out_printed_names
from twinlang.language.inherited_derives import outdated_derives
from twinlang.language.outcome_lines import write_out_thresholds
from twinlang.language.outcomes import Thresholds
from twinlang.language.outline import Outline
from twinlang.language.parameter_sets import find_sets, write_out_sets


@dataclass(frozen=True)
class Shorthand:
    """What the plainer statements no longer show. See `Spec`."""

    sets: Mapping[str, tuple[str, ...]]
    untyped: tuple[str, ...]
    outdated_derived: frozenset[str]
    thresholds: Mapping[str, Thresholds]


def write_out(outline: Outline) -> tuple[Outline, Shorthand]:
    adjusted = write_out_adjustments(outline)
    with_thresholds, thresholds = write_out_thresholds(adjusted.outline)
    sets = find_sets(with_thresholds)
    plain = write_out_sets(write_out_printed_names(with_thresholds), sets)
    names = {name: each.names for name, each in sets.items()}
    return plain, Shorthand(names, adjusted.untyped, outdated_derives(outline), thresholds)
