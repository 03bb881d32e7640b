"""The numbers that a fit gives its path diagram. They are those of its tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from sympy import Expr

from twinlang.algebra.atoms import FAMILY
from twinlang.algebra.paths import PathVariable
from twinlang.algebra.possible import Level, Unnamed
from twinlang.data.families import label_key
from twinlang.errors import TwinlangError
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.standardised import StandardisedPath, level_words, name_of
from twinlang.report.diagram.labels import IntervalLimits, Numbers
from twinlang.report.diagram.panels import Panel
from twinlang.report.trait_names import trait_names

_NEGLIGIBLE = 1e-4


def numbers_of(fit: ExtendedResult, standardised: bool, intervals: bool) -> Numbers:
    notes = ["Paths are standardised."] * standardised + ["Brackets hold 95% confidence intervals."] * intervals
    if standardised and fit.estimated.problem.model.structure.moderated:
        notes.append("A continuous moderator is at its mean.")
    return Numbers(
        _without_noise(fit),
        trait_names(fit),
        partial(_interval, fit) if intervals else None,
        partial(_standardised, fit, intervals) if standardised else None,
        tuple(notes),
    )


@np.errstate(all="ignore")
def _without_noise(fit: ExtendedResult) -> dict[str, float]:
    """The estimates, with 0 for one that is negligible both beside its interval and in the fit's criterion."""
    theta, criterion = fit.estimated.theta, fit.estimated.problem.estimator.objective.value
    values, widths = fit.estimates, (fit.parameters.upper - fit.parameters.lower).to_numpy()
    for at, name in enumerate(values):
        if abs(values[name]) < _NEGLIGIBLE * widths[at]:
            change = criterion(np.where(np.arange(len(theta)) == at, 0.0, theta)) - criterion(theta)
            values[name] = 0.0 if abs(change) < _NEGLIGIBLE else values[name]
    return values


def _interval(fit: ExtendedResult, formula: Expr) -> IntervalLimits | None:
    found = fit.estimate_of(formula)
    return (found.lower, found.upper) if found.lower < found.upper else None


def _standardised(
    fit: ExtendedResult, intervals: bool, source: PathVariable, target: PathVariable, panel: Panel
) -> dict[str, Sequence[float]]:
    """A member whom the model treats like an earlier one has that one's rows."""
    spec, structure = fit.spec, fit.estimated.problem.model.structure
    first = structure.alike[target.member]
    traded = {first: target.member, target.member: first}.get(source.member, source.member)
    wanted = name_of(source), None if traded == first else traded, name_of(target)
    own = {datum.name: level for datum, level in panel.levels.items() if datum.member in (FAMILY, target.member)}
    rows = [(row, estimate) for row, estimate in fit.standardised_paths if row.arrow[1:] == wanted]
    if not rows:
        raise TwinlangError(
            f"The paths to {name_of(target)} cannot be standardised: it is not linear in the factors, or differs "
            "between too many levels. Leave out --standardised."
        )
    found: dict[str, Sequence[float]] = {}
    for row, estimate in rows:
        is_here = row.whom.group in (None, *panel.groups) and row.whom.member in (None, first)
        if is_here and _has_levels(row, own, structure.possible.levels):
            words = [] if row.whom.group is None else [spec.groups[row.whom.group]]
            words += [level_words({name: label for name, label in row.levels.items() if name not in own})]
            limits = [estimate.lower, estimate.upper] if intervals and estimate.lower < estimate.upper else []
            found.setdefault(", ".join(filter(None, words)), [estimate.estimate, *limits])
    return found or {"": [np.nan]}


def _has_levels(row: StandardisedPath, own: Mapping[str, Level], levels: Mapping[str, Sequence[Level]]) -> bool:
    def is_level(label: str | float, level: Level) -> bool:
        if isinstance(level, str):
            return label_key(str(label)) == label_key(level)
        return not isinstance(level, Unnamed) and label == float(level)

    return all(
        not any(is_level(label, level) for level in levels[name])
        if isinstance(own[name], Unnamed)
        else is_level(label, own[name])
        for name, label in row.levels.items()
        if name in own
    )
