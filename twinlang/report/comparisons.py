"""A comparison as a document, and as data for JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from twinlang.inference.comparison import EQUIVOCAL, ComparisonResult
from twinlang.inference.extended_result import ExtendedResult
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.fits import account_blocks, estimates_table, fit_data
from twinlang.report.journal_table import as_table, journal_frame, journal_note
from twinlang.report.numbers import fixed, probability


def _ranking(comparison: ComparisonResult) -> str:
    if not comparison.best:
        return "These fits have no true likelihood, and so no AIC or BIC. The models are not ranked."
    near = comparison.table.bic_difference[comparison.table.reading == "equivocal"]
    rivals = ", ".join(f"{name} (+{gap:.1f})" for name, gap in near.items())
    others = f"A difference under {EQUIVOCAL:.0f} is equivocal: {rivals}." if rivals else ""
    if not rivals and len(comparison.best) < len(comparison.table):
        others = f"The rest are higher by {EQUIVOCAL:.0f} or more, which is very strong evidence."
    return f"Lowest BIC: {', '.join(comparison.best)}. {others}".rstrip()


def _tests(comparison: ComparisonResult) -> Iterator[Block]:
    tests, titles = comparison.tests, {"p": "p", "p_bootstrap": "bootstrap p", "p_normal_scores": "p, normal scores"}
    shown = [name for name in titles if name in tests]
    yield Heading("Tests of nested models")
    if not len(tests):
        yield Paragraph("No model is nested in a larger one.")
        return
    rows = [
        [row["null"], row["alternative"], fixed(row["statistic"]), str(row["df"])]
        + [*(probability(row[name]) for name in shown), row["reference"]]
        for row in tests.to_dict("records")
    ]
    header = ["null", "alternative", "statistic", "df", *(titles[name] for name in shown), "reference"]
    yield Table(header, rows, f"llrr{'r' * len(shown)}l")
    if "p_normal_scores" in tests:
        yield Paragraph(
            "A skewed trait can mimic moderation, so the tests of moderated models are repeated on normal scores."
        )
    if tests.reference.str.startswith("boundary").any():
        yield Paragraph("A boundary test drops a variance that cannot be negative, so its p is from a mixture.")
    if comparison.is_scaled:
        yield Paragraph("The statistics are scaled to allow for non-normality, so they are not the plain differences.")
    if comparison.bootstrap:
        yield Paragraph(f"Each bootstrap p is from {comparison.bootstrap} samples drawn from the fitted null.")


def comparison_blocks(comparison: ComparisonResult, fits: Sequence[ExtendedResult]) -> Iterator[Block]:
    yield Heading(f"{len(fits)} models of the same {fits[0].n_families:,} families, by {fits[0].method.title}")
    frame = journal_frame(comparison, fits)
    yield as_table(frame)
    yield from map(Paragraph, filter(None, [journal_note(comparison, fits, frame), _ranking(comparison)]))
    for one, other in comparison.equivalent:
        yield Paragraph(f"{one} and {other} are equivalent: they describe the same distributions.")
    for one, other in comparison.restricted:
        yield Paragraph(f"{one} is {other} with limits on its parameters. They have as many, so no test applies.")
    for one, other in (pair for pair in comparison.ties if pair not in comparison.equivalent):
        yield Paragraph(f"{one} and {other} tie: these data cannot choose between them.")
    yield from _tests(comparison)
    for fit in (fit for fit in fits if fit.name in comparison.best):
        tables = [estimates_table(fit.broad_shares, proportions=True)] if len(fit.broad_shares) else []
        tables += [estimates_table(fit.derived)] if len(fit.derived) else []
        yield from [Heading(f"Derived quantities under {fit.name}")] if tables else []
        yield from tables
    yield from account_blocks(fits[0].data)


def comparison_data(comparison: ComparisonResult, fits: Sequence[ExtendedResult]) -> dict[str, Any]:
    readings = comparison.table[["akaike_weight", "bic_difference", "reading"]].to_dict("records")
    return {
        "models": [fit_data(fit) | reading for fit, reading in zip(fits, readings, strict=True)],
        "tests": comparison.tests.to_dict("records"),
        **{name: getattr(comparison, name) for name in ("best", "equivalent", "restricted", "ties", "warnings")},
    }
