"""A cell's records as arrays, with a row for each replicate."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.inference.comparison import TIE
from twinlang.studies.design import Rule
from twinlang.studies.plan import Plan
from twinlang.studies.replicate import Record

_SHARE = re.compile(r"share\((\w+), \w+\)")


@dataclass(frozen=True)
class Fits:
    """One model's, or one rule's. NaN where the fit failed."""

    failures: Sequence[str | None]
    value: Floats
    bic: Floats
    estimates: Mapping[str, Floats]
    covered: Mapping[str, Floats]
    """1 where the interval holds the true value, 0 where it does not, NaN where either is unknown."""

    @property
    def succeeded(self) -> Bools:
        return np.array([each is None for each in self.failures], dtype=bool)


def with_absent_shares(known: Mapping[str, float | Floats], names: Sequence[str]) -> dict[str, Floats]:
    """These quantities. A kind of factor that a model lacks has a share of 0, and anything else unknown is NaN."""
    zeros = {match[1]: 0 * value for name, value in known.items() if (match := _SHARE.fullmatch(name))}
    absent = {name: zeros.get(match[1], np.nan) for name in names if (match := _SHARE.fullmatch(name))}
    return {name: np.asarray(known.get(name, absent.get(name, np.nan))) for name in names}


def _covered(lower: Floats, upper: Floats, truth: float) -> Floats:
    """A limit that only rounding keeps from the truth, as at a bound, covers it."""
    slack = 1e-7 * (abs(truth) + np.minimum(upper - lower, 1)) + 1e-12
    return np.where(np.isnan(lower + upper + truth), np.nan, (lower - slack <= truth) & (truth <= upper + slack))


class Outcomes:
    def __init__(self, plan: Plan, records: Sequence[Record]) -> None:
        self.plan, self.records = plan, records
        names = [name for each in (*plan.quantities.values(), plan.truth) for name in each]
        self._shares = [name for name in dict.fromkeys(names) if _SHARE.fullmatch(name)]
        self.truth = {name: float(value) for name, value in with_absent_shares(plan.truth, names).items()}
        self.fits = {model: self._fits(model) for model in plan.quantities}

    def _fits(self, model: str) -> Fits:
        names, fits = self.plan.quantities[model], [record["fits"][model] for record in self.records]
        good: list[Record] = [{} if "failure" in fit else fit for fit in fits]

        def table(key: str) -> dict[str, Floats]:
            rows = np.array([fit.get(key, [None] * len(names)) for fit in good], dtype=float)
            return dict(zip(names, rows.reshape(len(good), len(names)).T, strict=True))

        value, size, count = (
            np.array([fit.get(key) for fit in good], float) for key in ("value", "parameters", "families")
        )
        own, lower, upper = table("estimates"), table("lower"), table("upper")
        estimates = own | {name: each for name, each in with_absent_shares(own, self._shares).items() if each.ndim}
        if any("lower" in fit for fit in good):  # a share that the model lacks is 0, with no doubt about it
            lower, upper = estimates | lower, estimates | upper
        unknown = np.full(len(good), np.nan)
        covered = {n: _covered(lower.get(n, unknown), upper.get(n, unknown), self.truth[n]) for n in estimates}
        return Fits([fit.get("failure") for fit in fits], value, value + size * np.log(count), estimates, covered)

    def lowest(self, models: Sequence[str]) -> Bools:
        """Models by replicates: those with the lowest BIC among the fits that succeeded."""
        bics = np.array([self.fits[model].bic for model in models])
        return bics < np.fmin.reduce(bics, axis=0) + TIE

    def picks(self, rule: Rule) -> Bools:
        """Models by replicates, before ties are broken."""
        if not rule.groups:
            return self.lowest(rule.models)
        first, second = (
            np.array([record["correlations"].get(rule.trait, {}).get(group) for record in self.records], dtype=float)
            for group in rule.groups
        )
        return np.array([first < rule.factor * second, first >= rule.factor * second])

    def by_rule(self, rule: Rule) -> Fits:
        """The estimates of whichever model the rule picks, for the quantities that all its models have."""
        fits, picked = [self.fits[model] for model in rule.models], self.picks(rule)
        picked &= np.array([each.succeeded for each in fits])
        if rule.ties == "first":
            picked &= picked.cumsum(0) == 1

        def mixed(rows: Sequence[Floats]) -> Floats:
            return np.where(picked, rows, 0.0).sum(0) / picked.sum(0)

        names = [name for name in fits[0].estimates if all(name in each.estimates for each in fits)]
        return Fits(
            [None if found else "the rule found no converged fit" for found in picked.sum(0)],
            mixed([each.value for each in fits]),
            mixed([each.bic for each in fits]),
            {name: mixed([each.estimates[name] for each in fits]) for name in names},
            {name: mixed([each.covered[name] for each in fits]) for name in names},
        )
