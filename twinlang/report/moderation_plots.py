"""Paths, variances and shares where they vary: curves over a moderator, or points for its levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinlang.inference.fit_result import FitResult
from twinlang.report.charts import key, new_figure
from twinlang.report.colours import NEUTRAL, kind_colour
from twinlang.report.figures import FAINT, printable, styled
from twinlang.report.trait_names import given_words, trait_names

_POINTS = 41
_PLACE = ["variable", "group", "member", "level", "moderator"]
_ESTIMATE, _VARIANCE = ["estimate", "lower", "upper"], ["variance", "variance_lower", "variance_upper"]


class _Measure(NamedTuple):
    title: str
    rows: pd.DataFrame
    """With a `kind`, and a `series` that is the kind or a factor."""
    numbers: list[str]


def _by_place(table: pd.DataFrame) -> dict[tuple[str, ...], pd.DataFrame]:
    """The rows of each figure. Where no moderator acts, groups and members lie along the axis instead."""
    table = table.astype(object)
    table[_PLACE] = table[_PLACE].where(table[_PLACE].notna(), "")
    plain = table.moderator == ""
    table.loc[plain, "value"] = (table.group[plain] + " " + table.member[plain]).str.strip()
    table.loc[plain, ["group", "member"]] = ""
    return {tuple(map(str, place)): rows for place, rows in table.groupby(_PLACE, sort=False)}


@styled()
def moderation_plots(fit: FitResult) -> dict[str, Figure]:
    shares, paths = _by_place(fit.shares_over(_POINTS)), _by_place(fit.paths_over(_POINTS))
    return {
        "-".join(["moderation", *filter(None, place)]): _moderation(fit, place, shares.get(place), paths.get(place))
        for place in {**shares, **paths}
    }


def _moderation(
    fit: FitResult, place: Sequence[str], shares: pd.DataFrame | None, paths: pd.DataFrame | None
) -> Figure:
    variable, group, member, level, moderator = place
    names, given, measures = trait_names(fit), given_words(fit, variable), []
    if paths is not None:
        rows = paths.assign(series=paths.factor, kind=paths.factor.map(fit.spec.factors))
        measures.append(_Measure("Path", rows, _ESTIMATE))
    if shares is not None:
        rows = shares.assign(series=shares.kind)
        measures += [_Measure(f"Variance{given}", rows, _VARIANCE), _Measure(f"Share{given}", rows, _ESTIMATE)]
    values = list(dict.fromkeys(measures[0].rows.value))
    is_smooth = len(values) == _POINTS and not isinstance(values[0], str)
    figure = _curves(fit, measures, moderator) if is_smooth else _points(fit, measures, values)
    subject = ", ".join(filter(None, (names[variable], group, member, level)))
    figure.suptitle(f"{subject} by {names.get(moderator, 'group and member')}, with 95% CI", size=10)
    return figure


def _curves(fit: FitResult, measures: Sequence[_Measure], moderator: str) -> Figure:
    """Each kind has a column, so that no band hides another kind's. A row shares its scale."""
    kinds = list(dict.fromkeys(kind for measure in measures[::-1] for kind in measure.rows.kind))
    figure = new_figure(min(2.1 * len(kinds) + 0.6, 7.0), 1.6 * len(measures) + 1.3)
    heights = [*[4] * len(measures), 1]
    grid = figure.subplots(len(heights), len(kinds), sharex=True, sharey="row", squeeze=False, height_ratios=heights)
    seen = fit.estimated.problem.observed.families.values[moderator]
    for kind, column in zip(kinds, grid.T, strict=True):
        colour = kind_colour(kind, fit.spec.factors.values())
        for axes, measure in zip(column, measures, strict=False):
            _bands(axes, measure.rows[measure.rows.kind == kind], measure.numbers, colour)
        column[0].set_title(kind, size=9)
        column[-1].hist(seen[~np.isnan(seen)], 30, color=NEUTRAL)
        column[-1].set(yticks=[], xlabel=trait_names(fit)[moderator])
    for axes, title in zip(grid[:, 0], [*(measure.title for measure in measures), "Data"], strict=True):
        axes.set_ylabel(title)
    figure.align_ylabels()
    return figure


def _bands(axes: Axes, rows: pd.DataFrame, numbers: list[str], colour: str) -> None:
    """Factors of one kind differ in their lines and in the hatching of their bands."""
    marks = {}
    for at, (name, some) in enumerate(rows.groupby("series", sort=False)):
        xs, (estimate, lower, upper) = some.value.to_numpy(float), some[numbers].to_numpy(float).T
        hatch = ("", "////", "\\\\\\\\", "....")[at % 4]
        fill = {"fc": "none", "ec": (colour, 0.45), "hatch": hatch} if hatch else {"fc": (colour, 0.22)}
        axes.fill_between(xs, lower, upper, lw=0, **fill)
        (marks[str(name)],) = axes.plot(xs, estimate, ("-", "--", ":", "-.")[at % 4], color=colour)
    axes.axhline(0, color=FAINT, lw=0.6)
    if len(marks) > 1:
        key(axes, marks, ncols=2, columnspacing=0.9, handlelength=1.8)


def _points(fit: FitResult, measures: Sequence[_Measure], values: Sequence[object]) -> Figure:
    figure = new_figure(min(2.6 * len(measures), 7.0), 3.1)
    labels = [printable(value) if isinstance(value, str) else f"{value:g}" for value in values]
    marks: dict[str, Artist] = {}
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        kinds, count, own = [], measure.rows.series.nunique(), {}
        for at, (name, some) in enumerate(measure.rows.groupby("series", sort=False)):
            kinds.append(some.kind.iloc[0])
            colour, marker = kind_colour(kinds[-1], fit.spec.factors.values()), "os^D"[(kinds.count(kinds[-1]) - 1) % 4]
            estimate, lower, upper = some[measure.numbers].to_numpy(float).T
            xs = np.array([values.index(value) for value in some.value]) + 0.6 * ((at + 0.5) / count - 0.5)
            axes.vlines(xs, lower, upper, color=colour)
            (own[str(name)],) = axes.plot(xs, estimate, marker, color=colour, ms=5)
        marks |= own if len(set(kinds)) < len(kinds) else dict(zip(kinds, own.values(), strict=True))
        axes.axhline(0, color=FAINT, lw=0.6)
        axes.set_xticks(range(len(values)), labels, rotation=90 * (len("".join(labels)) > 24))
        axes.set(xlim=(-0.5, len(values) - 0.5), ylabel=measure.title)
    figure.legend(marks.values(), marks.keys(), loc="outside lower center", ncols=min(len(marks), 5), fontsize=8)
    return figure
