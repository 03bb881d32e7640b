"""A study's tidy tables. Each figure comes with its Monte Carlo standard error, `mcse`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import combinations, compress
from math import nan, sqrt
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from twinlang.arrays import Floats
from twinlang.inference.nesting import Nesting
from twinlang.studies.cell_results import Fits, Outcomes
from twinlang.studies.design import Rule, Scoring
from twinlang.studies.noncentral import critical_value, families_for, noncentrality_from

TableRows: TypeAlias = Iterator[tuple[Any, ...]]

OVERALL = "lowest BIC"
_CLEAR = 3.0
"""How many standard errors from 0 a noncentrality must be, for a sample size to follow from it."""


def mean_and_error(values: Floats) -> tuple[float, float]:
    count = len(values)
    return (float(values.mean()) if count else nan, float(values.std(ddof=1)) / sqrt(count) if count > 1 else nan)


def rate_and_error(hits: float, count: int) -> tuple[float, float]:
    return (hits / count, sqrt(hits * (count - hits) / count**3)) if count else (nan, nan)


def _root_and_error(squares: Floats) -> tuple[float, float]:
    """The root of a mean square. Its error does not take the estimates to be normal."""
    mean, error = mean_and_error(squares)
    return sqrt(mean), error / (2 * sqrt(mean)) if mean else 0.0


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _rules(cell: Outcomes, scoring: Scoring) -> list[Rule]:
    return [rule for rule in scoring.rules if set(rule.models) <= cell.fits.keys()]


def _estimators(cell: Outcomes, scoring: Scoring) -> dict[str, Fits]:
    return cell.fits | {rule.name: cell.by_rule(rule) for rule in _rules(cell, scoring)}


def _estimates(cell: Outcomes, scoring: Scoring) -> TableRows:
    for model, fits in _estimators(cell, scoring).items():
        for name, every in fits.estimates.items():
            if any(fnmatchcase(name, pattern) for pattern in scoring.quantities or ["*"]):
                values, truth, covered = _known(every), cell.truth[name], _known(fits.covered[name])
                count, (mean, error) = len(values), mean_and_error(values)
                spread = _root_and_error((values - mean) ** 2 * count / (count - 1)) if count > 1 else (nan, nan)
                yield (
                    *(model, name, count, len(every) - count, truth, mean, mean - truth, error, *spread),
                    *(
                        *_root_and_error((values - truth) ** 2),
                        len(covered),
                        *rate_and_error(covered.sum(), len(covered)),
                    ),
                )


def statistics(cell: Outcomes) -> Iterator[tuple[str, str, Nesting, Floats]]:
    """Each nested pair's test statistics, in the replicates where both fits succeeded."""
    for (null, larger), nesting in cell.plan.nestings.items():
        if nesting.df:
            yield null, larger, nesting, _known(cell.fits[null].value - cell.fits[larger].value).clip(0)


def _tests(cell: Outcomes, scoring: Scoring) -> TableRows:
    for null, larger, nesting, values in statistics(cell):
        for alpha in scoring.alpha:
            rate = rate_and_error((values > critical_value(nesting, alpha)).sum(), len(values))
            counts = len(values), len(cell.records) - len(values)
            yield null, larger, nesting.df, nesting.reference, *counts, *mean_and_error(values), alpha, *rate


def noncentrality(nesting: Nesting, values: Floats) -> tuple[float, float]:
    """Estimated from the statistics' mean, with its standard error. NaN unless it is clearly above 0."""
    mean, error = mean_and_error(values)
    if not (error == error and noncentrality_from(nesting, mean - _CLEAR * error) > 0):
        return nan, nan
    low, found, high = (noncentrality_from(nesting, mean + side * error) for side in (-1, 0, 1))
    return found, (high - low) / 2


def _sample_sizes(cell: Outcomes, scoring: Scoring) -> TableRows:
    for null, larger, nesting, values in statistics(cell):
        found, error = noncentrality(nesting, values)
        for power in scoring.power if found > 0 else ():
            needed = families_for(nesting, scoring.power_alpha, power, found / cell.plan.families)
            yield null, larger, found, error, scoring.power_alpha, power, needed, needed * error / found


def _bic_pairs(cell: Outcomes, scoring: Scoring) -> TableRows:
    for first, second in (pair for models in cell.plan.comparable for pair in combinations(models, 2)):
        gaps = _known(cell.fits[second].bic - cell.fits[first].bic)
        counts = (
            (gaps > scoring.equivocal).sum(),
            (np.abs(gaps) <= scoring.equivocal).sum(),
            (gaps < -scoring.equivocal).sum(),
        )
        rates = (number for count in counts for number in rate_and_error(count, len(gaps)))
        yield first, second, len(gaps), len(cell.records) - len(gaps), *rates


def _choices(cell: Outcomes, scoring: Scoring) -> TableRows:
    """A tie is a choice of its own. `incomplete` counts the replicates in which one of the models failed."""
    sets = cell.plan.comparable
    overall = [Rule(OVERALL if len(sets) == 1 else f"{OVERALL} of {', '.join(each)}", tuple(each)) for each in sets]
    for rule in overall + _rules(cell, scoring):
        chosen = Counter(dict.fromkeys(rule.models, 0))
        chosen.update(" = ".join(compress(rule.models, picked)) for picked in cell.picks(rule).T if picked.any())
        incomplete = int((~np.all([cell.fits[model].succeeded for model in rule.models], axis=0)).sum())
        for choice, count in chosen.items():
            yield rule.name, choice, chosen.total(), incomplete, *rate_and_error(count, chosen.total())


def _failures(cell: Outcomes, scoring: Scoring) -> TableRows:
    for model, fits in _estimators(cell, scoring).items():
        reasons = Counter(re.sub(r"(?<!\w)\d[\d.,]*\b", "#", each) for each in fits.failures if each is not None)
        rate = rate_and_error(reasons.total(), len(fits.failures))
        why = "; ".join(f"{count} x {reason}" for reason, count in reasons.most_common())
        yield model, len(fits.failures), reasons.total(), *rate, why


_TABLES: dict[str, tuple[Callable[[Outcomes, Scoring], TableRows], str]] = {
    "estimates": (
        _estimates,
        "model quantity n failed truth mean bias bias_mcse sd sd_mcse rmse rmse_mcse intervals coverage coverage_mcse",
    ),
    "tests": (_tests, "null alternative df reference n failed statistic statistic_mcse alpha rejected rejected_mcse"),
    "sample_sizes": (_sample_sizes, "null alternative noncentrality noncentrality_mcse alpha power needed needed_mcse"),
    "bic_pairs": (
        _bic_pairs,
        "first second n failed first_wins first_wins_mcse equivocal equivocal_mcse second_wins second_wins_mcse",
    ),
    "choices": (_choices, "rule choice n incomplete chosen chosen_mcse"),
    "failures": (_failures, "model replicates failed rate rate_mcse reasons"),
}


@np.errstate(all="ignore")
def summarise(cells: Sequence[Outcomes], scoring: Scoring) -> dict[str, pd.DataFrame]:
    return {
        name: pd.DataFrame(
            [
                (each.plan.name, each.plan.size, each.plan.families, *row)
                for each in cells
                for row in rows(each, scoring)
            ],
            columns=["cell", "size", "families", *columns.split()],
        )
        for name, (rows, columns) in _TABLES.items()
    }
