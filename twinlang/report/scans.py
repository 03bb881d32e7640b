"""A scan in a few lines, and its summary plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from twinlang.data.wording import counted
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import fixed, probability

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LISTED = 10
_LEVEL = 0.05
_TESTS = {"p": "p", "q": "q (false-discovery rate)", "p_familywise": "family-wise p"}
_MOST_PANELS = 12


def quantities_in(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if f"{name}_lower" in table and f"{name}_upper" in table]


def _listed(fitted: pd.DataFrame, shown: Sequence[str]) -> Table:
    tests = [name for name in _TESTS if name in fitted]
    rows = [
        [
            str(trait),
            *(f"{fixed(row[name])} [{fixed(row[name + '_lower'])}, {fixed(row[name + '_upper'])}]" for name in shown),
            *(probability(row[name]) for name in tests),
        ]
        for trait, row in fitted.iterrows()
    ]
    return Table(["trait", *shown, *tests], rows, "l" + "r" * (len(shown) + len(tests)))


def scan_blocks(table: pd.DataFrame, model: str, derived: Sequence[str], test: str | None) -> Iterator[Block]:
    """`test` says what was tested, if anything."""
    fitted, names = table[table.converged], quantities_in(table)
    yield Paragraph(f"{model}: {counted(len(table), 'trait')}, of which {len(fitted):,} were fitted.")
    if names:
        yield Heading("Estimates over the traits")
        spread = fitted[names].quantile([0.05, 0.5, 0.95])
        yield Table(["", "5%", "median", "95%"], [[name, *map(fixed, spread[name])] for name in names], "lrrr")
    if test is not None:
        yield Heading("Tests")
        counts = ", ".join(
            f"{(table[name] < _LEVEL).sum():,} by {words}" for name, words in _TESTS.items() if name in table
        )
        yield Paragraph(f"{test} Traits below {_LEVEL}: {counts}.")
        fitted = fitted.sort_values("p", kind="stable")
    if len(fitted):
        chosen = "The first traits" if test is None else "The smallest p-values"
        yield Heading(f"{chosen if len(fitted) > _LISTED else 'Traits'}, with 95% intervals")
        yield _listed(fitted.head(_LISTED), ([name for name in names if name in derived] or names)[:2])
    if len(failures := table[table.reason != ""]):
        yield Heading(f"{counted(len(failures), 'trait')} with no fit or no test")
        yield from (Paragraph(f"{trait}: {reason}") for trait, reason in failures.reason.head(3).items())


def _draw_p_values(axes: Axes, table: pd.DataFrame) -> None:
    from twinlang.report.charts import key
    from twinlang.report.colours import series_colour
    from twinlang.report.figures import FAINT

    tested = table.dropna(subset="p").sort_values("p")
    expected = -np.log10(np.arange(1, len(tested) + 1) / (len(tested) + 1))
    observed, is_found = -np.log10(tested.p.clip(lower=1e-300).to_numpy()), (tested.q < _LEVEL).to_numpy()
    axes.axline((0, 0), slope=1, color=FAINT, lw=0.8)
    marks = {
        words: axes.scatter(expected[own], observed[own], 6, series_colour(place), linewidths=0, rasterized=True)
        for place, (words, own) in enumerate({f"q ≥ {_LEVEL}": ~is_found, f"q < {_LEVEL}": is_found}.items())
    }
    key(axes, marks)
    axes.set(xlabel="−log10 p, expected under the null", ylabel="−log10 p, observed")


def scan_figure(table: pd.DataFrame, kinds: Sequence[str]) -> Figure:
    """A histogram of each quantity's estimates, and the p-values against their expectation."""
    from twinlang.report.charts import new_figure
    from twinlang.report.colours import kind_colour
    from twinlang.report.figures import printable, styled

    names = [name for name in quantities_in(table) if np.isfinite(table[name]).any()][-_MOST_PANELS:]
    is_tested = "p" in table and bool(table.p.notna().any())
    count = max(len(names) + is_tested, 1)
    columns = count if count < 4 else 2 if count == 4 else 3
    with styled():
        figure = new_figure(3.0 * columns, 2.4 * -(-count // columns))
        panels = [figure.add_subplot(-(-count // columns), columns, place + 1) for place in range(count)]
        for axes, name in zip(panels, names, strict=False):
            values = table[name][np.isfinite(table[name])].round(9)
            kind = next((kind for kind in kinds if name == kind or name.endswith(f"_{kind}")), name)
            axes.hist(values, min(int(np.sqrt(len(values))) + 5, 50), color=kind_colour(kind, kinds))
            axes.set(xlabel=printable(name), ylabel="Traits")
        if is_tested:
            _draw_p_values(panels[-1], table)
    return figure
