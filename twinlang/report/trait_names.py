"""The data's own names for a model's placeholders: `bmi` for P, where P reads bmi1 and bmi2."""

from __future__ import annotations

import re
from collections.abc import Sequence
from os.path import commonprefix

from twinlang.inference.fit_result import FitResult
from twinlang.report.figures import printable

_LONGEST_PLACEHOLDER = 2
"""A longer name in a model is its author's choice, and stays."""
_MEMBER_AFTER = re.compile(r"(?i:[_. ]+(t|tw|twin)?|twin)[_. ]*0*$|(?<=[a-z])T$")


def _stem(columns: Sequence[str]) -> str:
    if len(set(columns)) == 1:
        return columns[0]
    before = _MEMBER_AFTER.sub("", commonprefix(list(columns)))
    after = commonprefix([column[::-1] for column in columns])[::-1]
    return after.lstrip("_. ") if after[:1] in tuple("_. ") and len(after) > len(before) else before


def trait_names(fit: FitResult) -> dict[str, str]:
    """For every observed variable and covariate. No two get the same name."""
    spec = fit.spec
    names = {name: name for name in (*spec.observed, *spec.covariates)}
    for name in names:
        stem = printable(_stem(fit.data.columns.get(name) or [name]))
        if len(name) <= _LONGEST_PLACEHOLDER and stem and stem not in (*names.values(), *spec.factors):
            names[name] = stem
    return names


def given_words(fit: FitResult, variable: str) -> str:
    """What follows the name of a variance that is conditional on modelled moderators."""
    names = trait_names(fit)
    return f" given {' and '.join(names[name] for name in fit.given[variable])}" if variable in fit.given else ""
