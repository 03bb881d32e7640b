"""Charts of a fit and of a comparison. Each function gives its figures by name, and none where nothing applies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinlang.inference.comparison import EQUIVOCAL, ComparisonResult
from twinlang.inference.fit_result import FitResult
from twinlang.report.agreement import Agreement
from twinlang.report.figures import FAINT, INK, printable, styled

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#555555", "#8c6d31")
"""Distinct to readers who are colour-blind."""
_POINTS = 41
_PLACE = ["variable", "group", "member", "level", "moderator"]
_ESTIMATE, _VARIANCE = ["estimate", "lower", "upper"], ["variance", "variance_lower", "variance_upper"]
_ORDERS = {
    1: ("means", "s"),
    2: ("variances and covariances", "o"),
    3: ("third moments", "^"),
    4: ("fourth moments", "D"),
}


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _kind_colour(fit: FitResult, kind: str) -> str:
    return _colour(list(dict.fromkeys(fit.spec.factors.values())).index(kind) if kind in fit.spec.relatedness else -2)


def _given(fit: FitResult, variable: str) -> str:
    return f" given {' and '.join(fit.given[variable])}" if variable in fit.given else ""


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def _key(axes: Axes, marks: dict[str, Any], **where: Any) -> None:
    axes.legend(list(marks.values()), [printable(name) for name in marks], fontsize=8, **where)


@styled()
def share_plots(fit: FitResult) -> dict[str, Figure]:
    if not len(shares := fit.shares):
        return {}
    variables, kinds = (shares.index.get_level_values(level) for level in (0, 1))
    ys = np.arange(len(shares)) + 0.6 * pd.factorize(variables)[0]
    figure = _figure(7, 0.9 + 0.3 * (ys[-1] + 1))
    axes = figure.subplots()
    axes.barh(ys, shares.estimate, 0.72, color=[_kind_colour(fit, kind) for kind in kinds])
    axes.plot([shares.lower, shares.upper], [ys, ys], color=INK, lw=1, marker="|", ms=5)
    for y, (estimate, lower, upper) in zip(ys, shares[_ESTIMATE].to_numpy(), strict=True):
        words = f"{estimate:z.2f}" + f" [{lower:z.2f}, {upper:z.2f}]" * bool(np.isfinite(upper - lower))
        axes.text(1.02, y, words, transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(ys, [f"{variable}{_given(fit, variable)}: {kind}" for variable, kind in shares.index])
    axes.axvline(0, color=FAINT, lw=0.8)
    left, right = axes.get_xlim()
    axes.set(xlim=(left, max(right, 1)), ylim=(ys[-1] + 0.7, -0.7), xlabel="share of variance, with 95% interval")
    if fit.shares_vary:
        axes.set_title(f"{fit.spec.groups[0]}, {fit.spec.members[0]}, with any moderator at its mean", loc="left")
    return {"shares": figure}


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
    given = _given(fit, variable)
    panels = [("paths, as written", paths, "factor", _ESTIMATE)] if paths is not None else []
    if shares is not None:
        panels += [(f"variance{given}", shares, "kind", _VARIANCE), (f"share{given}", shares, "kind", _ESTIMATE)]
    values = list(dict.fromkeys(panels[0][1].value))
    smooth = len(values) == _POINTS and not isinstance(values[0], str)
    figure = _figure(3.2 * len(panels) + 0.3, 4.1)
    heights = [5, 1][: 1 + smooth]
    grid = figure.subplots(len(heights), len(panels), sharex=True, squeeze=False, height_ratios=heights)
    for column, (title, rows, series, numbers) in zip(grid.T, panels, strict=True):
        _curves(column[0], fit, rows, series, numbers, smooth)
        column[0].set_ylabel(title)
        column[-1].set_xlabel(moderator)
        if smooth:
            seen = fit.estimated.problem.observed.families.values[moderator]
            column[1].hist(seen[~np.isnan(seen)], 30, color="#b8bec4")
            column[1].set(yticks=[], ylabel="data")
        else:
            labels = [printable(value) if isinstance(value, str) else f"{value:g}" for value in values]
            column[0].set_xticks(range(len(values)), labels, rotation=90 * (len("".join(labels)) > 24))
            column[0].set_xlim(-0.5, len(values) - 0.5)
    subject = ", ".join(filter(None, (variable, group, member, level)))
    figure.suptitle(f"{subject} by {moderator or 'group and member'}, with 95% intervals", size=10)
    return figure


def _curves(axes: Axes, fit: FitResult, rows: pd.DataFrame, series: str, numbers: list[str], smooth: bool) -> None:
    """A factor has its kind's colour, and a line of its own among the factors of that kind."""
    marks, kinds, values, count = {}, [], list(dict.fromkeys(rows.value)), rows[series].nunique()
    for at, (name, some) in enumerate(rows.groupby(series, sort=False)):
        kinds.append(fit.spec.factors[str(name)] if series == "factor" else str(name))
        colour, variant = _kind_colour(fit, kinds[-1]), (kinds.count(kinds[-1]) - 1) % 4
        estimate, lower, upper = some[numbers].to_numpy(float).T
        if smooth:
            xs, style = some.value.to_numpy(float), ("-", "--", ":", "-.")[variant]
            axes.fill_between(xs, lower, upper, color=colour, alpha=0.16, lw=0)
        else:
            xs, style = (
                np.array([values.index(v) for v in some.value]) + 0.5 * ((at + 0.5) / count - 0.5),
                "os^D"[variant],
            )
            axes.vlines(xs, lower, upper, color=colour)
        (marks[str(name)],) = axes.plot(xs, estimate, style, color=colour)
    axes.axhline(0, color=FAINT, lw=0.6)
    columns = 3 if max(map(len, marks)) <= 8 else 2
    _key(axes, marks, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, columnspacing=0.9, handlelength=1.6)


@styled()
def moment_plots(fit: FitResult, agreement: Agreement) -> dict[str, Figure]:
    """Moments of any order and units share the axes, because each variable is standardised."""
    if not len(table := agreement.table):
        return {}
    units = fit.estimated.problem.observed.units(ordinal=())
    centres, scales = units.centres, units.scales
    names = [[column.partition("[")[0] for column in moment.split()] for moment in table.moment]
    origins = np.array([centres[each[0]] if len(each) == 1 else 0.0 for each in names])
    sizes, orders = np.array([np.prod([scales[name] for name in each]) for each in names]), np.array([*map(len, names)])
    observed, expected = (table.iloc[:, 2:].to_numpy(float).T - origins) / sizes

    figure = _figure(6.4, 3.9)
    axes, marks = figure.subplots(), {}
    for at, group in enumerate(fit.spec.groups):
        for order, (words, marker) in _ORDERS.items():
            if (chosen := (table.group == group).to_numpy() & (orders == order)).any():
                label = f"{group}: {words}" if len(fit.spec.groups) > 1 else words
                (marks[label],) = axes.plot(expected[chosen], observed[chosen], marker, color=_colour(at), mfc="none")
    axes.axline((0, 0), slope=1, color=FAINT, lw=0.7, zorder=0)
    axes.set(xlabel=f"{table.columns[-1]}, in the data's standard units", ylabel="observed")
    _key(axes, marks, loc="upper left", bbox_to_anchor=(1, 1))
    return {"moments": figure}


@styled()
def criteria_plots(comparison: ComparisonResult) -> dict[str, Figure]:
    if not comparison.best:
        return {}
    gaps = comparison.table.bic_difference.astype(float).sort_values(kind="stable")
    figure = _figure(7, 0.9 + 0.32 * len(gaps))
    axes = figure.subplots()
    bars = axes.barh(range(len(gaps)), gaps, 0.7, color=_colour(0))
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvspan(0, EQUIVOCAL, color=FAINT, alpha=0.15, lw=0, zorder=0)
    axes.set_yticks(range(len(gaps)), [printable(name) for name in gaps.index])
    axes.set(
        xlim=(0, 1.15 * max(gaps.max(), EQUIVOCAL)), xlabel=f"BIC above the lowest (under {EQUIVOCAL:.0f} is equivocal)"
    )
    axes.invert_yaxis()
    return {"criteria": figure}
