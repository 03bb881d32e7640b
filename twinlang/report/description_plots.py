"""Charts of a first look at the data."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from twinlang.description.result import DescriptionResult
from twinlang.report.charts import interval_text, key, new_figure
from twinlang.report.colours import NEUTRAL, series_colour
from twinlang.report.figures import FAINT, INK, printable, styled

_PANELS_IN_A_ROW = 3
_MOST_PANELS = 12
_BACKING = {"fc": "white", "ec": "none", "pad": 1, "alpha": 0.8}
_MOST_POINTS = 2000
"""Of a panel. More would hide each other, and swell an SVG file."""


@styled()
def description_plots(result: DescriptionResult) -> dict[str, Figure]:
    figures = {"correlations": _correlations(result)}
    for trait in result.traits:
        if trait in result.levels:
            figures[f"distribution-{trait}"] = _categories(result, trait)
        else:
            figures[f"distribution-{trait}"] = _histogram(result, trait)
            figures |= {f"pairs-{trait}": _scatter(result, trait)} if len(result.groups) <= _MOST_PANELS else {}
    return figures


def _adjustment(result: DescriptionResult) -> str:
    return f", adjusted for {' and '.join(result.adjusted_for)}" if result.adjusted_for else ""


def _correlations(result: DescriptionResult) -> Figure:
    table = result.twin_correlations
    ys = np.arange(len(table)) + 0.6 * table.index.codes[0]  # type: ignore[attr-defined]
    figure = new_figure(6.5, 0.9 + 0.27 * (ys[-1] + 1))
    axes = figure.subplots()
    axes.hlines(ys, table.lower, table.upper, color=INK, lw=1)
    axes.plot(table.estimate, ys, "o", color=INK, ms=5)
    for y, row in zip(ys, table[["estimate", "lower", "upper"]].to_numpy(), strict=True):
        axes.text(1.02, y, interval_text(*row), transform=axes.get_yaxis_transform(), va="center")
    several = len(result.traits) > 1
    axes.set_yticks(ys, [printable(f"{trait}: {group}" if several else group) for trait, group in table.index])
    axes.axvline(0, color=FAINT, lw=0.8)
    subject = "Twin correlation" if several else f"Twin correlation of {printable(result.traits[0])}"
    axes.set(xlim=(min(axes.get_xlim()[0], 0), 1), ylim=(ys[-1] + 0.7, -0.7))
    axes.set_xlabel(f"{subject}{_adjustment(result)}, with 95% CI")
    return figure


def _scatter(result: DescriptionResult, trait: str) -> Figure:
    groups = result.adjusted_values[trait]
    columns = 2 if len(groups) == 4 else min(len(groups), _PANELS_IN_A_ROW)
    rows = -(-len(groups) // columns)
    figure = new_figure(max(2.2 * columns, 3.2), 2.3 * rows + 0.35)
    everyone = np.concatenate(list(groups.values()), axis=1)
    low, high = np.nanmin(everyone), np.nanmax(everyone)
    limits = low - (high - low) / 25, high + (high - low) / 25
    for place, (name, pairs) in enumerate(groups.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xlim=limits, ylim=limits, aspect="equal")
        complete = pairs[:, ~np.isnan(pairs).any(0)]
        shown = complete[:, :: 1 + complete.shape[1] // (_MOST_POINTS + 1)]
        axes.plot(*shown, "o", ms=2.2, mew=0, color=INK, alpha=0.35)
        axes.axline((low, low), slope=1, color=FAINT, lw=0.6, zorder=0)
        axes.locator_params(nbins=4)
        group = result.groups[name]
        first, second = group.sexes if group.is_opposite and group.sexes[0] else ("twin 1", "twin 2")
        axes.set(xlabel=printable(first), ylabel=printable(second))
        axes.set_title(printable(name), size=9)
        words = f"r = {interval_text(result.twin_correlations.estimate[trait, name])}, n = {complete.shape[1]:,}"
        words += f" ({shown.shape[1]:,} shown)" * (shown.shape != complete.shape)
        axes.text(0.03, 0.98, words, transform=axes.transAxes, va="top", size=7.5, bbox=_BACKING)
    figure.suptitle(printable(trait) + _adjustment(result), size=10)
    return figure


def _histogram(result: DescriptionResult, trait: str) -> Figure:
    by_sex: dict[str, list[np.ndarray]] = {}
    for name, pairs in result.values[trait].items():
        for sex, row in zip(result.groups[name].sexes, pairs, strict=True):
            by_sex.setdefault(sex or "sex not given", []).append(row[~np.isnan(row)])
    samples = {sex: np.concatenate(rows) for sex, rows in by_sex.items()}
    distinct = np.unique(np.concatenate(list(samples.values())))
    edges = np.histogram_bin_edges(distinct, 40)
    if (distinct == distinct.round()).all():  # bins of equally many whole numbers, so that none stands out
        width = np.ceil(np.ptp(distinct) / 40)
        edges = np.arange(distinct[0] - 0.5, distinct[-1] + width, width)
    figure = new_figure(5, 3)
    axes, marks = figure.subplots(), {}
    for place, (sex, sample) in enumerate(samples.items()):
        style = {"fill": True, "color": NEUTRAL} if len(samples) == 1 else {"color": series_colour(place)}
        marks[sex] = axes.stairs(np.histogram(sample, edges)[0], edges, lw=1.3, **style)
    axes.set(xlabel=printable(trait), ylabel="People")
    if len(marks) > 1:
        key(axes, marks)
    return figure


def _categories(result: DescriptionResult, trait: str) -> Figure:
    """Of two categories, only the higher is drawn."""
    labels, groups = result.levels[trait], list(result.groups)
    shown = labels[1:] if len(labels) == 2 else labels
    figure = new_figure(6.5, 1.1 + len(groups) * (0.15 + 0.14 * len(shown)))
    axes, marks, height = figure.subplots(), {}, 0.8 / len(shown)
    for place, label in enumerate(shown):
        shares = [result.prevalences.prevalence[trait, group, label] for group in groups]
        ys = np.arange(len(groups)) + (place + 0.5) * height - 0.4
        marks[label] = axes.barh(ys, shares, height, color=str(0.15 + 0.7 * (1 - (place + 1) / len(shown))))
    axes.set_yticks(range(len(groups)), [printable(group) for group in groups])
    axes.invert_yaxis()
    subject = f"with {trait} = {shown[0]}" if len(shown) == 1 else f"in each category of {trait}"
    axes.set_xlabel(printable(f"Proportion of people {subject}"))
    if len(marks) > 1:
        key(axes, marks, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
