"""A study's tables as dot plots: a row for each cell, a panel for each thing measured, and 95% Monte Carlo limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinlang.report.figures import styled

MOST_PANELS = 24
MOST_CELLS = 60
"""With more cells than this, a panel shows each series as a box over the cells."""

_ACROSS = 4


@dataclass(frozen=True)
class _Plot:
    table: str
    column: str
    label: str
    panel: tuple[str, ...]
    series: str
    line: float | None = None


_PLOTS = {
    "bias": _Plot("estimates", "bias", "bias", ("quantity",), "model", 0.0),
    "sd": _Plot("estimates", "sd", "standard deviation", ("quantity",), "model"),
    "coverage": _Plot("estimates", "coverage", "coverage of 95% intervals", ("quantity",), "model", 0.95),
    "tests": _Plot("tests", "rejected", "share rejected, by alpha", ("alternative", "null"), "alpha"),
    "choices": _Plot("choices", "chosen", "share chosen", ("rule",), "choice"),
}


def study_figures(tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    known = {name: tables[plot.table].dropna(subset=plot.column) for name, plot in _PLOTS.items()}
    with styled(), rc_context({"font.size": 8}):
        return {name: _figure(table, _PLOTS[name]) for name, table in known.items() if len(table)}


def _figure(table: pd.DataFrame, plot: _Plot) -> Figure:
    table = table.assign(place=table["cell"] + ", " + table["size"], series=table[plot.series].astype(str))
    places, series = list(dict.fromkeys(table.place)), list(dict.fromkeys(table.series))
    every = list(table.groupby(list(plot.panel), sort=False))
    panels, labels = every[:MOST_PANELS], series if len(places) > MOST_CELLS else places
    across = min(len(panels), _ACROSS)
    down = -(-len(panels) // across)
    margin = min(0.07 * max(map(len, labels)), 5)
    figure = Figure(figsize=(margin + 2.6 * across + 1.5, 0.6 + down * (0.8 + 0.2 * len(labels))), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False).ravel()
    for at, (axes, (key, own)) in enumerate(zip(grid, panels, strict=False)):
        (_boxes if len(places) > MOST_CELLS else _dots)(axes, own, plot.column, places, series)
        axes.set_yticks(*((range(len(labels)), labels) if at % across == 0 else ([],)))
        axes.set(title=" against ".join(map(str, key)), ylim=(len(labels) - 0.5, -0.5))
        if plot.line is not None:
            axes.axvline(plot.line, color="0.6", linewidth=0.8, zorder=0)
    for axes in grid[len(panels) :]:
        axes.remove()
    if marks := {
        label: mark for axes in figure.axes for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }:
        figure.legend(marks.values(), marks.keys(), loc="outside right upper", frameon=False)
    figure.supxlabel(plot.label + (f" (the first {len(panels)} of {len(every)} panels)" if every[MOST_PANELS:] else ""))
    return figure


def _dots(axes: Axes, table: pd.DataFrame, column: str, places: list[str], series: list[str]) -> None:
    for name, own in table.groupby("series", sort=False):
        at = series.index(str(name))
        heights = [places.index(place) + 0.6 * ((at + 0.5) / len(series) - 0.5) for place in own.place]
        limits = 1.96 * own[f"{column}_mcse"].fillna(0)
        style = {"color": f"C{at}", "markersize": 3, "linewidth": 0.8, "label": f" {name}"}
        axes.errorbar(own[column], heights, xerr=limits, fmt="osD^v"[at % 5], **style)  # type: ignore[arg-type]


def _boxes(axes: Axes, table: pd.DataFrame, column: str, places: list[str], series: list[str]) -> None:
    for name, own in table.groupby("series", sort=False):
        low, first, middle, third, high = own[column].quantile([0, 0.25, 0.5, 0.75, 1])
        at = series.index(str(name))
        axes.hlines([at, at], [low, first], [high, third], color=f"C{at}", linewidth=[0.8, 6])
        axes.plot(middle, at, "|", color="black")
