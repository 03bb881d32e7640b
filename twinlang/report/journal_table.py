"""A comparison as the one table that a paper prints: each model's fit, its test, and its shares with intervals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from twinlang.inference.comparison import ComparisonResult
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.standardised import level_words
from twinlang.report.document import Table
from twinlang.report.numbers import fixed, with_limits
from twinlang.report.trait_names import given_words, trait_names

_LETTERS = {"additive": "A", "shared": "C", "dominance": "D", "unique": "E"}
_TEXT = ("Model", "Compared with", "Trait", "Level")
_CI = " [95% CI]"
_ROUGH = "*"


def _p(value: float) -> str:
    return (
        "-"
        if pd.isna(value)
        else "<.001"
        if value < 0.001
        else ">.999"
        if value > 0.9995
        else f"{value:.3f}".lstrip("0")
    )


def _fit_entries(comparison: ComparisonResult, fit: ExtendedResult) -> dict[str, str]:
    entries = {"Model": fit.name + ("" if fit.converged else " (NOT converged)"), "Parameters": str(fit.n_parameters)}
    if fit.minus2ll is None:
        entries |= {"χ²": fixed(fit.chi2, 2), "df": str(fit.df)}
    else:
        entries["−2LL"] = fixed(fit.minus2ll, 2)
    if fit.aic is not None:
        weight = comparison.table.akaike_weight[fit.name]
        entries |= {"AIC": fixed(fit.aic, 2), "Akaike weight": fixed(weight, 2), "BIC": fixed(fit.bic, 2)}
    entries |= dict.fromkeys(("Compared with", "Δχ²", "Δdf", "p"), "")
    tests = comparison.tests[comparison.tests.null == fit.name]
    if len(tests):
        test = tests.iloc[int(tests.df.argmin())]
        entries |= {"Compared with": test.alternative, "Δχ²": fixed(test.statistic, 2), "Δdf": str(test.df)}
        entries["p"] = _p(test.get("p_bootstrap", test.p))
        entries["p"] += _ROUGH * (test.reference.startswith("none") and not comparison.bootstrap)
    return entries


def _where(row: Any, is_only_covariate: bool) -> str:
    words = [each for each in (row.group, row.member) if pd.notna(each)]
    if pd.notna(row.moderator):
        is_plain = is_only_covariate and isinstance(row.value, str)
        words.append(row.value if is_plain else level_words({row.moderator: row.value}))
    return ", ".join(words)


def _share_entries(fit: ExtendedResult) -> Iterator[dict[str, str]]:
    """A row for each trait, or for each of its levels where the shares differ by level, group or member."""
    if fit.shares.empty:
        return
    by_level = fit.shares_over(2) if fit.shares_vary else None
    for variable in dict.fromkeys(fit.shares.index.get_level_values(0)):
        rows = fit.shares.loc[variable].reset_index().assign(where="")
        own = None if by_level is None else by_level[by_level.variable == variable]
        if own is not None and len(own) and all(map(fit.has_levels, own.moderator.dropna())):
            own = own.assign(where=[_where(row, own.moderator.nunique() == 1) for row in own.itertuples()])
            is_equal = (own.groupby("kind").estimate.std(ddof=0) < 1e-9).all()  # as under scalar sex limitation
            rows = rows if is_equal else own
        for where, some in rows.groupby("where", sort=False):
            shown = some[(some.estimate != 0) | (some.interval != "fixed")]
            shares = {
                _LETTERS.get(kind, kind) + _CI: with_limits(estimate, lower, upper, 2)
                for kind, estimate, lower, upper in shown[["kind", "estimate", "lower", "upper"]].to_numpy()
            }
            yield {"Trait": trait_names(fit)[variable] + given_words(fit, variable), "Level": str(where), **shares}


def journal_frame(comparison: ComparisonResult, fits: Sequence[ExtendedResult]) -> pd.DataFrame:
    """As text, rounded for print. A column that says nothing is left out."""
    rows = []
    for fit in fits:
        first, *others = list(_share_entries(fit)) or [{}]
        rows += [_fit_entries(comparison, fit) | first, *others]
    frame = pd.DataFrame(rows).fillna("")
    shares = sorted((name for name in frame if str(name).endswith(_CI)), key=lambda name: (name == "E" + _CI, name))
    frame = frame[[*(name for name in frame if name not in shares), *shares]]
    empty = [name for name in frame if not any(frame[name]) or (name == "Trait" and frame[name].nunique() == 1)]
    return frame.drop(columns=empty)


def as_table(frame: pd.DataFrame) -> Table:
    sides = "".join("l" if name in _TEXT else "r" for name in frame)
    return Table(list(frame.columns), frame.to_numpy().tolist(), sides)


def journal_note(comparison: ComparisonResult, fits: Sequence[ExtendedResult], frame: pd.DataFrame) -> str:
    kinds = [f"{letter} {kind}" for kind, letter in _LETTERS.items() if letter + _CI in frame]
    subject = "each trait" if "Trait" in frame else ", ".join(trait_names(fits[0])[n] for n in fits[0].spec.observed)
    note = f"Shares of the variance of {subject}: {', '.join(kinds)}. " if kinds else ""
    if any(fit.estimated.problem.model.structure.moderated for fit in fits):
        note += "A continuous moderator is at its mean. "
    if "p" in frame:
        scaled = ", by a scaled statistic" if comparison.is_scaled else ""
        note += f"Each model is tested against the nearest that it is nested in{scaled}. "
        note += "The p-values are from the bootstrap. " * bool(comparison.bootstrap)
        if frame.p.str.endswith(_ROUGH).any():
            note += f"{_ROUGH} From the plain chi-square, which is not known to hold here."
    return note.strip()
