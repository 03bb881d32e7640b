"""A study's tables and a power analysis, as documents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import fixed, to_precision
from twinlang.studies.design import Scoring

MOST_ROWS = 400

_PLACE = ["cell", "size"]


def with_error(value: float, error: float) -> str:
    if pd.isna(value):
        return "-"
    shown = to_precision([value, error], 10 * error)
    return f"{shown[0]} ({shown[1]})"


def percent(value: float, error: float) -> str:
    return "-" if pd.isna(value) else f"{fixed(100 * value, 1)} ({fixed(100 * error, 1)})"


def _shown(row: Any, column: str, style: Any = with_error) -> str:
    return style(getattr(row, column), getattr(row, f"{column}_mcse"))


def _section(
    name: str, heading: str, header: Sequence[str], rows: Sequence[Sequence[Any]], labels: int
) -> Iterator[Block]:
    """`labels` is how many columns hold words."""
    if rows:
        yield Heading(heading)
        if len(rows) > MOST_ROWS:
            yield Paragraph(f"{len(rows):,} rows: see {name}.csv, or use --json.")
        else:
            cells = [list(map(str, row)) for row in rows]
            yield Table(header, cells, "l" * labels + "r" * (len(header) - labels))


def _estimates(table: pd.DataFrame) -> Iterator[Block]:
    header = [*_PLACE, "model", "quantity", "n", "truth", "mean", "bias", "SD", "coverage %"]
    rows = [
        (
            *(row.cell, row.size, row.model, row.quantity, row.n),
            *to_precision([row.truth, row.mean], 10 * row.bias_mcse),
            *(_shown(row, "bias"), _shown(row, "sd"), _shown(row, "coverage", percent)),
        )
        for row in _rows(table)
    ]
    width = len(header) - int(table.coverage.isna().all())
    yield from _section("estimates", "Estimates", header[:width], [row[:width] for row in rows], 4)
    if len(rows) > MOST_ROWS:
        averages = []
        for key, own in table.dropna(subset="bias").groupby(["size", "model", "quantity"], sort=False):
            means = (with_error(own[c].mean(), (own[f"{c}_mcse"] ** 2).sum() ** 0.5 / len(own)) for c in ("bias", "sd"))
            averages.append((*key, len(own), *means))
        header = ["size", "model", "quantity", "cells", "bias", "SD"]
        yield from _section("estimates", "Estimates, averaged over cells", header, averages, 3)


def _rows(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples(index=False))


def _spread_out(table: pd.DataFrame, keys: list[str], column: str, style: Any) -> list[tuple[Any, ...]]:
    """One row for each set of `keys`, with its values of `column` side by side."""
    found: dict[tuple[Any, ...], list[str]] = {}
    for row in _rows(table):
        found.setdefault(tuple(getattr(row, key) for key in keys), []).append(_shown(row, column, style))
    return [(*key, *values) for key, values in found.items()]


def study_blocks(tables: Mapping[str, pd.DataFrame], scoring: Scoring, opening: str) -> Iterator[Block]:
    yield Heading(scoring.title)
    yield Paragraph(f"{opening} Monte Carlo standard errors are in brackets; n counts the replicates behind a figure.")
    yield from _estimates(tables["estimates"])

    pair = [*_PLACE, "null", "alternative"]
    rows = _spread_out(tables["tests"], [*pair, "reference", "n"], "rejected", percent)
    header = [*pair, "reference", "n", *(f"at {alpha:g}" for alpha in scoring.alpha)]
    yield from _section("tests", "Tests: % rejected", header, rows, 5)

    rows = _spread_out(tables["sample_sizes"], pair, "needed", lambda value, error: f"{value:.0f} ({error:.0f})")
    header = [*pair, *(f"{100 * power:g}% power" for power in scoring.power)]
    yield from _section("sample_sizes", f"Families needed at alpha = {scoring.power_alpha:g}", header, rows, 4)

    sides = ("first_wins", "equivocal", "second_wins")
    rows = [
        (row.cell, row.size, row.first, row.second, row.n, *(_shown(row, side, percent) for side in sides))
        for row in _rows(tables["bic_pairs"])
    ]
    header = [*_PLACE, "first", "second", "n", "first wins", "equivocal", "second wins"]
    yield from _section("bic_pairs", f"BIC in pairs: % by more than {scoring.equivocal:g}", header, rows, 4)

    rows = _spread_out(tables["choices"].query("chosen > 0"), [*_PLACE, "rule", "choice", "n"], "chosen", percent)
    yield from _section("choices", "Models chosen", [*_PLACE, "rule", "choice", "n", "%"], rows, 4)

    rows = _spread_out(tables["failures"].query("failed > 0"), [*_PLACE, "model", "reasons", "failed"], "rate", percent)
    yield from _section("failures", "Failed fits", [*_PLACE, "model", "reasons", "failed", "%"], rows, 4)
    if not rows:
        yield Paragraph("No fit failed.")


def power_blocks(data: Mapping[str, Any]) -> Iterator[Block]:
    def estimated(text: str, exact: str) -> str:
        return text if data["drawn"] else exact

    def by_group(counts: Mapping[str, float]) -> str:
        return ", ".join(f"{group} {count:,.0f}" for group, count in counts.items())

    yield Heading(f"Power to reject {data['null']} where {data['model']} is true")
    ncp, power = data["noncentrality"], data["power"]
    rows = [
        ("test", f"{data['estimator']}, alpha = {data['alpha']:g}, {data['reference']}"),
        ("families", by_group(data["families"])),
        ("noncentrality", estimated(with_error(ncp, data["noncentrality_mcse"]), fixed(ncp))),
        ("power %", estimated(percent(power, data["power_mcse"]), fixed(100 * power, 1))),
    ]
    if run := data["simulated"]:
        counts = f"{run['replicates']:,} replicates, of which {run['failed']:,} failed"
        rows.append(("simulated power %", f"{percent(run['power'], run['mcse'])} in {counts}"))
    yield Table(("", ""), rows, "ll")
    if ncp:
        needed = [
            (
                f"{100 * row['power']:g}",
                f"{row['families']:,.0f}" + estimated(f" ({row['mcse']:,.0f})", ""),
                by_group(row["by_group"]),
            )
            for row in data["needed"]
        ]
        yield Heading("Families needed")
        yield Table(("power %", "families", "by group"), needed, "rrl")
    source = f"comes from {data['drawn']:,} simulated families" if data["drawn"] else "is exact"
    brackets = " Monte Carlo standard errors are in brackets." if data["drawn"] or run else ""
    yield Paragraph(f"The noncentrality {source}.{brackets}")
