"""Charts of a fit and of a comparison. Each function gives its figures by name, and none where nothing applies."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from twinlang.inference.comparison import EQUIVOCAL, ComparisonResult
from twinlang.inference.fit_result import FitResult
from twinlang.report.agreement import Agreement
from twinlang.report.charts import interval_text, key, new_figure
from twinlang.report.colours import kind_colour, series_colour
from twinlang.report.figures import FAINT, INK, printable, styled
from twinlang.report.trait_names import given_words, trait_names

_HOPELESS = 5
"""A bar is cut short if it is this many times the runner-up's, and the equivocal range's."""
_ORDERS = {
    1: ("means", "s"),
    2: ("variances and covariances", "o"),
    3: ("third moments", "^"),
    4: ("fourth moments", "D"),
}


@styled()
def share_plots(fit: FitResult) -> dict[str, Figure]:
    if not len(shares := fit.shares):
        return {}
    variables, kinds = (shares.index.get_level_values(level) for level in (0, 1))
    names = {name: trait_names(fit)[name] + given_words(fit, name) for name in variables}
    ys = np.arange(len(shares)) + 0.6 * pd.factorize(variables)[0]
    figure = new_figure(6.5, 0.9 + 0.3 * (ys[-1] + 1))
    axes = figure.subplots()
    axes.barh(ys, shares.estimate, 0.72, color=[kind_colour(kind, fit.spec.factors.values()) for kind in kinds])
    axes.plot([shares.lower, shares.upper], [ys, ys], color=INK, lw=1, marker="|", ms=5)
    for y, row in zip(ys, shares[["estimate", "lower", "upper"]].to_numpy(), strict=True):
        axes.text(1.02, y, interval_text(*row), transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(ys, [f"{names[variable]}: {kind}" if len(names) > 1 else kind for variable, kind in shares.index])
    axes.axvline(0, color=FAINT, lw=0.8)
    left, right = axes.get_xlim()
    subject = "variance" if len(names) > 1 else f"the variance of {names[variables[0]]}"
    axes.set(xlim=(left, max(right, 1)), ylim=(ys[-1] + 0.7, -0.7), xlabel=f"Share of {subject}, with 95% CI")
    if fit.shares_vary:
        at_mean = ", with any continuous moderator at its mean" * bool(fit.estimated.problem.model.structure.moderated)
        axes.set_title(f"Averaged over people{at_mean}", loc="left", size=9)
    return {"shares": figure}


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

    figure = new_figure(6.4, 3.9)
    axes, marks = figure.subplots(), {}
    for at, group in enumerate(fit.spec.groups):
        for order, (words, marker) in _ORDERS.items():
            if (chosen := (table.group == group).to_numpy() & (orders == order)).any():
                label = f"{group}: {words}" if len(fit.spec.groups) > 1 else words
                (marks[label],) = axes.plot(
                    expected[chosen], observed[chosen], marker, color=series_colour(at), mfc="none"
                )
    axes.axline((0, 0), slope=1, color=FAINT, lw=0.7, zorder=0)
    axes.set(xlabel=f"{table.columns[-1].capitalize()}, in the data's standard units", ylabel="Observed")
    key(axes, marks, loc="upper left", bbox_to_anchor=(1, 1))
    return {"moments": figure}


@styled()
def criteria_plots(comparison: ComparisonResult) -> dict[str, Figure]:
    if not comparison.best:
        return {}
    gaps = comparison.table.bic_difference.astype(float).sort_values(kind="stable")
    is_cut = gaps > _HOPELESS * max(EQUIVOCAL, gaps.iloc[1])
    edge = 1.25 * max(gaps[~is_cut].max(), EQUIVOCAL)
    figure = new_figure(6.5, 0.9 + 0.3 * len(gaps))
    axes = figure.subplots()
    bars = axes.barh(range(len(gaps)), gaps.clip(upper=edge), 0.66, color=FAINT)
    axes.bar_label(bars, [f"{gap:,.1f}" for gap in gaps], padding=3)
    for y in np.flatnonzero(is_cut):
        axes.plot(edge * np.array([0.925, 0.945]), [y + 0.4, y - 0.4], color="white", lw=4, solid_capstyle="butt")
    axes.axvspan(0, EQUIVOCAL, color=FAINT, alpha=0.15, lw=0, zorder=0)
    axes.set_yticks(range(len(gaps)), [printable(name) for name in gaps.index])
    axes.set_xlim(0, 1.14 * edge if is_cut.any() else 0.92 * edge)
    axes.set_xticks([tick for tick in axes.get_xticks() if tick < 0.9 * edge])
    axes.set_xlabel(f"BIC above the lowest (shaded: under {EQUIVOCAL:.0f}, which is equivocal)")
    axes.invert_yaxis()
    return {"criteria": figure}
