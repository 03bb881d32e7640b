"""Standardised paths, phenotypic correlations, and common and specific variance, as compact tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pandas as pd

from twinlang.inference.covariation import TOTAL
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.standardised import CORRELATION, PATH
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import fixed, with_limits


def _texts(frame: pd.DataFrame) -> list[str]:
    return [with_limits(*row) for row in frame[["estimate", "lower", "upper"]].to_numpy(float)]


def _across(frame: pd.DataFrame, keys: Sequence[str], across: str, texts: Sequence[str]) -> Table:
    """A column for each value of `across`. A key that is never filled is left out."""
    keys = [key for key in keys if frame[key].notna().any()]
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for place, column, text in zip(frame[keys].fillna("").itertuples(index=False), frame[across], texts, strict=True):
        rows.setdefault(tuple(place), {})[column] = text
    columns = list(dict.fromkeys(frame[across]))
    body = [[*place, *(row.get(column, "") for column in columns)] for place, row in rows.items()]
    return Table([*keys, *columns], body, "l" * len(keys) + "r" * len(columns))


def _path_blocks(fit: ExtendedResult) -> Iterator[Block]:
    """Paths from factors of different kinds share a row, in the order in which the model writes them."""
    table, where = fit.standardised, ["group", "member", "level"]
    paths = table[table.relation == PATH]
    if (paths.interval != "fixed").any():
        kinds = paths.source.map(lambda source: fit.spec.factors.get(source.partition("[")[0], "other"))
        paths = paths.assign(kind=kinds, to=paths.target)
        paths["place"] = paths.groupby([*where, "to", "kind"], dropna=False).cumcount()
        texts = [f"{source} {text}" for source, text in zip(paths.source, _texts(paths), strict=True)]
        wide = _across(paths, ["to", *where, "place"], "kind", texts)
        at = list(wide.header).index("place")
        header, *rows = ([*row[:at], *row[at + 1 :]] for row in (wide.header, *wide.rows))
        yield Heading("Standardised paths, with 95% intervals")
        yield Table(header, rows, wide.align[:at] + wide.align[at + 1 :])
    correlations = table[table.relation == CORRELATION].rename(columns={"source": "first", "target": "second"})
    if len(correlations) and fit.correlations.empty:
        yield Heading("Correlations of factors, with 95% intervals")
        yield _across(correlations, ["first", "second", *where], "relation", _texts(correlations))


def standard_blocks(fit: ExtendedResult) -> Iterator[Block]:
    yield from _path_blocks(fit)
    parts, shares = (table.reset_index() for table in fit.in_brief)
    if len(shares):
        yield Heading("Common and specific shares of variance")
        yield _across(shares, ["variable", "part"], "kind", _texts(shares))
    if len(parts):
        parts = parts if len(set(fit.spec.factors.values())) > 1 else parts[parts.kind == TOTAL]
        totals = parts.groupby(["first", "second"])[["estimate", "lower", "upper"]].transform("first")
        has_percentage = (parts.kind != TOTAL) & (totals.lower * totals.upper > 0)
        percentages = [
            f" {fixed(100 * each, 0):>3}%" for each in parts.estimate / totals.estimate.where(has_percentage)
        ]
        texts = [
            text + own * shown for text, own, shown in zip(_texts(parts), percentages, has_percentage, strict=True)
        ]
        yield Heading("Phenotypic correlations, and the part due to each kind")
        yield _across(parts, ["first", "second"], "kind", texts)
    if "" in (*parts.interval, *shares.interval):
        yield Paragraph("--tables and --json give an interval for each part too.")


def index_rows(fit: ExtendedResult) -> list[list[str]]:
    """For the summary."""
    found = fit.fit_indices
    if found.rmsea is None:
        return []
    rmsea = f"RMSEA {fixed(found.rmsea)} (90% interval {fixed(found.rmsea_lower)} to {fixed(found.rmsea_upper)})"
    return [["fit indices", rmsea if found.cfi is None else f"CFI {fixed(found.cfi)}, TLI {fixed(found.tli)}, {rmsea}"]]
