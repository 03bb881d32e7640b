"""A fit as a document, and as data for JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from twinlang.data.families import Account
from twinlang.diagnostics import Code
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.fit_result import FitResult
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import fixed, probability, to_precision
from twinlang.report.standard_results import index_rows, standard_blocks

_METHODS = {
    "wald": "wald, the estimate plus or minus 1.96 standard errors",
    "profile": "profile, the values that a likelihood-ratio or chi-square test does not reject",
    "delta": "delta, Wald's with a standard error that does not vanish where a variance does",
    "bootstrap": "bootstrap, percentiles of families resampled within groups",
}
_SHOWN_POINTS = 5


def estimates_table(frame: pd.DataFrame, proportions: bool = False) -> Table:
    rows = []
    for key, row in zip(frame.index, frame.itertuples(index=False), strict=True):
        values: Any = row[:4]
        width = (values[3] - values[2]) / 4
        precision = width if 0 < width < np.inf else abs(values[0]) / 10 * (abs(values[0]) > 1e-9)
        numbers = [fixed(value) for value in values] if proportions else to_precision(values, precision)
        rows.append([*(key if isinstance(key, tuple) else [key]), *numbers, row[4]])
    names = [str(name) for name in frame.index.names]
    return Table([*names, "estimate", "se", "2.5%", "97.5%", "interval"], rows, "l" * len(names) + "rrrrl")


def shares_table(fit: FitResult) -> Table:
    return estimates_table(pd.concat([fit.shares, fit.broad_shares]) if len(fit.broad_shares) else fit.shares, True)


def _with_interval(estimate: float, lower: float, upper: float, *, precision: float = 0.1) -> str:
    return "{} [{}, {}]".format(*to_precision((estimate, lower, upper), precision))


def _place_columns(frame: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """The columns that say where a row applies, without those that never do."""
    names = [
        name
        for name in ("variable", "first", "second", "group", "member", "level")
        if name in frame and frame[name].notna().any()
    ]
    rows = [[cell if isinstance(cell, str) else "" for cell in row] for row in frame[names].itertuples(index=False)]
    if frame.moderator.notna().any():
        names.append("at")
        for row, name, value in zip(rows, frame.moderator, frame.value, strict=True):
            row.append("" if pd.isna(name) else f"{name} = {value if isinstance(value, str) else format(value, '.5g')}")
    return names, rows


def _wide(frame: pd.DataFrame, across: str, cells: Sequence[str]) -> Table:
    names, places = _place_columns(frame)
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for place, column, cell in zip(places, frame[across], cells, strict=True):
        rows.setdefault(tuple(place), {})[column] = cell
    columns = list(dict.fromkeys(frame[across]))
    body = [[*place, *(row.get(column, "") for column in columns)] for place, row in rows.items()]
    return Table([*names, *columns], body, "l" * len(names) + "r" * len(columns))


def _curve_cells(frame: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    precision = float(np.nanmax(np.abs(frame[columns[0]].to_numpy(float)), initial=0)) / 10
    return [_with_interval(*row, precision=precision) for row in frame[list(columns)].itertuples(index=False)]


def moderation_blocks(fit: FitResult) -> Iterator[Block]:
    paths, shares = fit.paths_over(_SHOWN_POINTS), fit.shares_over(_SHOWN_POINTS)
    for _, some in paths.groupby("variable", sort=False):
        factors = list(dict.fromkeys(some.factor))
        for start in range(0, len(factors), 3):
            part = some[some.factor.isin(factors[start : start + 3])]
            yield from [Heading("Paths from each factor, as the model writes them, with 95% intervals")] * (start == 0)
            yield _wide(part, "factor", _curve_cells(part, ("estimate", "lower", "upper")))
    if len(shares):
        yield Heading("Variances where they vary, with 95% intervals")
        yield _wide(shares, "kind", _curve_cells(shares, ("variance", "variance_lower", "variance_upper")))
        yield Heading("Variance shares where they vary, with 95% intervals")
        yield _wide(shares, "kind", [_with_interval(*row) for row in shares[["estimate", "lower", "upper"]].to_numpy()])


def _share_blocks(fit: FitResult) -> Iterator[Block]:
    if len(fit.shares):
        yield Heading("Variance shares")
        yield shares_table(fit)
        if fit.shares_vary:
            yield Paragraph(
                "They vary. These divide the variances averaged over the people in the fit, with any continuous "
                "moderator at its mean."
            )
    for variable, moderators in fit.given.items():
        names = " and ".join(moderators)
        yield Paragraph(
            f"The variances of {variable} are conditional on {names}: they divide what is left of {variable} once "
            f"{names} is known. They are not the squared paths, which also count what {names} explains."
        )
    if missing := [name for name in fit.spec.observed if name not in fit.shares.index.get_level_values(0)]:
        yield Paragraph(
            f"The variance of {', '.join(missing)} has no formula by kind of factor, so no shares are given."
        )
    if len(fit.correlations):
        yield Heading("Correlations by kind of factor")
        yield estimates_table(fit.correlations, proportions=True)
    if len(varying := fit.correlations_by):
        yield Heading("Correlations where they vary, with 95% intervals")
        yield _wide(
            varying, "kind", [_with_interval(*row) for row in varying[["estimate", "lower", "upper"]].to_numpy()]
        )
        yield Paragraph("The overall correlations are from covariances averaged over the people in the fit.")
    yield from moderation_blocks(fit)
    if len(fit.moderation_tests):
        yield Heading(
            f"Test that no path is moderated, on two scales, since {' and '.join(fit.skewed_traits)} is skewed"
        )
        rows = [
            [scale, fixed(value), str(df), probability(p)] for scale, value, df, p in fit.moderation_tests.to_numpy()
        ]
        yield Table(["scale", "statistic", "df", "p"], rows, "lrrr")


def summary_blocks(fit: ExtendedResult) -> Iterator[Block]:
    groups = ", ".join(f"{name} {count:,}" for name, count in fit.families_by_group.items())
    rows = [
        ["converged", "yes" if fit.converged else "NO"],
        ["families", f"{fit.n_families:,}" + (f" ({groups})" if len(fit.spec.groups) > 1 else "")],
        ["free parameters", str(fit.n_parameters)],
    ]
    rows += [
        [name, fixed(v)] for name, v in (("-2LL", fit.minus2ll), ("AIC", fit.aic), ("BIC", fit.bic)) if v is not None
    ]
    if fit.chi2 is not None:
        label = "scaled chi-square" if fit.test_of_fit.is_scaled else "chi-square"
        rows.append([label, f"{fit.chi2:.3f} on {fit.df} df, p = {probability(fit.p)} (against the saturated model)"])
        rows += index_rows(fit)
    elif fit.test_of_fit.reason:
        rows.append(["chi-square", f"none: {fit.test_of_fit.reason}"])
    if fit.starts > 1:
        rivals = (
            f"; other optima are worse by {', '.join(f'{gap:.2f}' for gap in fit.rivals[:4])}" if fit.rivals else ""
        )
        rows.append(["starts", f"{fit.starts_agreed} of {fit.starts} reached this optimum{rivals}"])
    if fit.quadrature_error is not None:
        rows.append(["quadrature error", f"below {max(fit.quadrature_error, 1e-4):.4f} in -2LL"])
    yield Heading(f"{fit.name}, by {fit.method.title}")
    yield Table(["", ""], rows, "ll")


def estimate_blocks(fit: ExtendedResult) -> Iterator[Block]:
    for title, frame in (("Parameters", fit.parameters), ("Derived quantities", fit.derived)):
        if len(frame):
            yield Heading(title)
            yield estimates_table(frame)
    yield from _share_blocks(fit)
    yield from standard_blocks(fit)
    frames = fit.parameters, fit.derived, fit.shares, fit.correlations, fit.standardised, *fit.in_brief
    used = {method for frame in frames for method in frame.interval}
    if used:
        methods = "; ".join(text for name, text in _METHODS.items() if name in used)
        yield Paragraph(f"Intervals: {methods}. {_about_normality(fit)}".rstrip())


def _about_normality(fit: FitResult) -> str:
    if fit.is_robust and (fit.spec.censoring or fit.spec.ascertainment):
        return "Standard errors are a sandwich, but the estimates rest on normality beyond the limit."
    if fit.estimated.problem.observed.is_weighted:
        return "Standard errors (sandwich), intervals and tests allow for the sampling weights."
    if fit.minus2ll is None and fit.spec.ordinal:
        return "Standard errors are a sandwich, and tests are scaled to match. The liabilities are taken to be normal."
    if fit.is_robust:
        return "Standard errors (sandwich), intervals and tests allow for non-normality."
    if fit.minus2ll is None:
        return "Standard errors, intervals and tests do not assume normality."
    return f"Standard errors, intervals and tests assume normal {'liabilities' if fit.spec.ordinal else 'traits'}."


def moment_blocks(fit: FitResult) -> Iterator[Block]:
    if len(fit.moments):
        rows = [
            [g, m, f"{observed:.5g}", f"{expected:.5g}", f"{z:.1f}"]
            for g, m, observed, expected, z in fit.moments.to_numpy()
        ]
        yield Heading(f"Observed and expected {'correlations' if fit.test_of_fit.are_correlations else 'moments'}")
        yield Table(["group", "moment", "observed", "expected", "z"], rows, "llrrr")


def account_blocks(account: Account) -> Iterator[Block]:
    if not account.rows:  # no table was read
        yield from (Heading("Data"), Paragraph(f"Only {account.source} and the numbers of families were given."))
        return
    source = account.source if account.sheet is None else f"{account.source}, sheet {account.sheet}"
    rows = [[f"{account.rows:,}", f"rows in {source}"], [f"{account.rows_used:,}", "used"]]
    rows += [[f"{count:,}", f"left out: {reason}"] for reason, count in account.left_out.items()]
    rows += [[f"{count:,}", f"single values left out: {reason}"] for reason, count in account.values_left_out.items()]
    yield Heading("Data")
    yield Table(["", ""], rows, "rl")
    yield Paragraph(
        "Columns: " + "; ".join(f"{name} = {', '.join(each)}" for name, each in account.columns.items()) + "."
    )
    if account.pairs:
        rows = [[f"{count:,}", kind] for kind, count in account.pairs.items() if count]
        rows += [[f"{account.inbred:,}", "people who are inbred"]] if account.inbred else []
        yield Heading("Pairs of relatives in the fit")
        yield Table(["", ""], rows, "rl") if rows else Paragraph("None.")


def fit_blocks(fit: ExtendedResult) -> Iterator[Block]:
    yield from summary_blocks(fit)
    if weak := [each.message for each in fit.diagnostics if each.code is Code.WEAK_IDENTIFICATION]:
        yield Paragraph(weak[0])
    yield from estimate_blocks(fit)
    if fit.method.shows_moments:
        yield from moment_blocks(fit)
    yield from account_blocks(fit.data)


def _nested(frame: pd.DataFrame) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, row in zip(frame.index, frame.to_dict("records"), strict=True):
        *outer, last = key if isinstance(key, tuple) else (key,)
        place = result
        for name in outer:
            place = place.setdefault(name, {})
        place[last] = row
    return result


def account_data(account: Account) -> dict[str, Any]:
    return {"rows_used": account.rows_used, **vars(account)}


def fit_data(fit: ExtendedResult) -> dict[str, Any]:
    scalars = ("name", "estimator", "converged", "n_families", "families_by_group", "n_parameters", "minus2ll", "chi2")
    more = ("df", "p", "aic", "bic", "starts", "starts_agreed", "rivals", "quadrature_error", "given", "warnings")
    return {
        **{name: getattr(fit, name) for name in (*scalars, *more)},
        **fit.fit_indices._asdict(),
        **{
            name: _nested(getattr(fit, name))
            for name in (
                "parameters",
                "derived",
                "shares",
                "broad_shares",
                "correlations",
                "phenotypic_correlations",
                "common_and_specific",
            )
        },
        **{
            name: getattr(fit, name).to_dict("records")
            for name in ("shares_by", "correlations_by", "paths_by", "standardised", "moments", "moderation_tests")
        },
        "robust": fit.is_robust,
        "chi2_unscaled": fit.test_of_fit.unscaled,
        "no_chi2_because": fit.test_of_fit.reason,
        "warning_codes": [each.code.value for each in fit.diagnostics],
        "data": account_data(fit.data),
    }
