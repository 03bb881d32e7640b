"""A comparison as the one table that a paper prints: each model's fit, its test, and its shares with intervals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pandas as pd

from twinlang.inference.comparison import ComparisonResult
from twinlang.inference.fit_result import FitResult
from twinlang.report.document import Table
from twinlang.report.numbers import fixed, with_limits
from twinlang.report.trait_names import given_words, trait_names

_LETTERS = {"additive": "A", "shared": "C", "dominance": "D", "unique": "E"}
_TEXT = ("Model", "Compared with", "Trait", "Level")
_CI = " [95% CI]"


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


def _fit_entries(comparison: ComparisonResult, fit: FitResult) -> dict[str, str]:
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
    return entries


def _share_entries(fit: FitResult) -> Iterator[dict[str, str]]:
    """A row for each trait, or for each of its levels where the shares differ by level, group or member."""
    if fit.shares.empty:
        return
    by_level = fit.shares_over(2) if fit.shares_vary else None
    for variable in dict.fromkeys(fit.shares.index.get_level_values(0)):
        rows = fit.shares.loc[variable].reset_index().assign(where="")
        own = None if by_level is None else by_level[by_level.variable == variable]
        if own is not None and len(own) and all(pd.isna(value) or isinstance(value, str) for value in own.value):
            places = own[["group", "member", "value"]].itertuples(index=False)
            own = own.assign(where=[", ".join(filter(pd.notna, place)) for place in places])
            is_equal = (own.groupby("kind").estimate.std(ddof=0) < 1e-9).all()  # as under scalar sex limitation
            rows = rows if is_equal else own
        for where, some in rows.groupby("where", sort=False):
            shown = some[(some.estimate != 0) | (some.interval != "fixed")]
            shares = {
                _LETTERS.get(kind, kind) + _CI: with_limits(estimate, lower, upper, 2)
                for kind, estimate, lower, upper in shown[["kind", "estimate", "lower", "upper"]].to_numpy()
            }
            yield {"Trait": trait_names(fit)[variable] + given_words(fit, variable), "Level": str(where), **shares}


def journal_frame(comparison: ComparisonResult, fits: Sequence[FitResult]) -> pd.DataFrame:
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


def journal_note(comparison: ComparisonResult, fits: Sequence[FitResult], frame: pd.DataFrame) -> str:
    kinds = [f"{letter} {kind}" for kind, letter in _LETTERS.items() if letter + _CI in frame]
    subject = "each trait" if "Trait" in frame else ", ".join(trait_names(fits[0])[n] for n in fits[0].spec.observed)
    note = f"Shares of the variance of {subject}: {', '.join(kinds)}. " if kinds else ""
    if any(fit.shares_vary for fit in fits):
        note += "A share with no level is averaged over people, with any continuous moderator at its mean. "
    if "p" in frame:
        scaled = ", by a scaled statistic" if comparison.is_scaled else ""
        note += f"Each model is tested against the nearest that it is nested in{scaled}."
    return note.strip()
