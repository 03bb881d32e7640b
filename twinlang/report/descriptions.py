"""A description of data as a document, and as data for JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from twinlang.data.wording import counted, listing
from twinlang.description.result import ACROSS, TABLES, WITHIN, DescriptionResult
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.fits import account_blocks, account_data
from twinlang.report.numbers import fixed, probability, to_precision


def _section(title: str, frame: pd.DataFrame, header: Sequence[str], cells: Callable[[Any], list[str]]) -> list[Block]:
    rows = [[*map(str, key), *cells(row)] for key, row in zip(frame.index, frame.itertuples(), strict=True)]
    keys = list(map(str, frame.index.names))
    return [Heading(title), Table([*keys, *header], rows, "l" * len(keys) + "r" * len(header))] if rows else []


def _interval(estimate: float, lower: float, upper: float) -> str:
    return fixed(estimate) + ("" if pd.isna(lower) else f" [{fixed(lower)}, {fixed(upper)}]")


def _distribution_cells(row: Any) -> list[str]:
    mean, sd, low, high = to_precision((row.mean, row.sd, row.minimum, row.maximum), row.sd / 3)
    return [f"{row.n:,}", mean, sd, fixed(row.skewness, 2), fixed(row.kurtosis, 2), low, high]


def _test_cells(row: Any) -> list[str]:
    test = ["", "", ""] if pd.isna(row.df) else [fixed(row.statistic), str(row.df), probability(row.p)]
    return [fixed(row.minus2ll), str(row.parameters), *test]


def _summary_blocks(result: DescriptionResult) -> Iterator[Block]:
    yield from _section(
        "Pairs and twin correlations, with 95% intervals",
        result.counts.join(result.twin_correlations),
        ["complete", "incomplete", "correlation", "method"],
        lambda r: [f"{r.complete:,}", f"{r.incomplete:,}", _interval(r.estimate, r.lower, r.upper), r.method],
    )
    header = ["n", "mean", "sd", "skewness", "kurtosis", "min", "max"]
    yield from _section("Distributions", result.distributions, header, _distribution_cells)
    yield from _section(
        "Categories from lowest to highest, and probandwise concordances with 95% intervals",
        result.prevalences.join(result.concordances),
        ["n", "prevalence", "both", "one", "concordance"],
        lambda r: [
            f"{r.n:,}",
            fixed(r.prevalence, 4),
            f"{r.concordant:,}",
            f"{r.discordant:,}",
            _interval(r.probandwise, r.lower, r.upper),
        ],
    )


def _cross_trait_blocks(frame: pd.DataFrame) -> list[Block]:
    if frame.empty:
        return []
    texts = pd.Series([_interval(*row) for row in frame[["estimate", "lower", "upper"]].to_numpy()], frame.index)
    kinds = {kind: texts.xs(kind, level="kind") for kind in (WITHIN, ACROSS)}
    table = pd.DataFrame(kinds).assign(method=frame["method"].xs(WITHIN, level="kind"))
    return _section(
        "Cross-trait correlations, with 95% intervals", table, list(table.columns), lambda row: list(row[1:])
    )


def description_blocks(result: DescriptionResult) -> Iterator[Block]:
    groups = ", ".join(f"{name} ({count:,})" for name, count in result.families_by_group.items())
    yield Paragraph(f"{counted(result.n_families, 'family', 'families')}: {groups}.")
    if result.adjusted_for:
        names = " and ".join(result.adjusted_for)
        yield Paragraph(f"Correlations and tests are adjusted for {names}. Distributions are as observed.")
    yield from _summary_blocks(result)
    title = "Slopes on the covariates" + ", for an ordinal trait on its liability" * bool(result.levels)
    yield from _section(title, result.slopes, ["slope"], lambda row: [f"{row.slope:.4g}"])
    yield from _cross_trait_blocks(result.cross_trait)
    title = "Likelihood-ratio tests: each hypothesis adds to the one above, and is tested against it"
    yield from _section(title, result.tests, ["-2LL", "parameters", "chi-square", "df", "p"], _test_cells)
    if "all of these" in result.tests.index.get_level_values("hypothesis"):
        yield Paragraph('"all of these" is tested against the saturated model.')
    yield from map(Paragraph, result.notes)
    by_reason: dict[str, list[str]] = {}
    for name, reason in result.passed_over.items():
        by_reason.setdefault(reason, []).append(name)
    yield from [Heading("Not described")] * bool(by_reason)
    yield from (Paragraph(f"{listing(names)}: {reason}") for reason, names in by_reason.items())
    yield from account_blocks(result.data)


def description_data(result: DescriptionResult) -> dict[str, Any]:
    return {
        **{name: getattr(result, name) for name in ("n_families", "families_by_group", "traits", "levels")},
        **{name: getattr(result, name).reset_index().to_dict("records") for name in TABLES},
        **{name: getattr(result, name) for name in ("adjusted_for", "notes", "passed_over", "warnings")},
        "data": account_data(result.data),
    }
