"""The parameters with which one model reproduces another's distribution, if there are any.

Two likelihood models agree when they give the same log-density to a few hundred varied families; two moment models,
when they give the same moments. The search for such parameters is a least-squares fit whose minimum is zero.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.estimators.interface import Implied
from twinlang.observed.raw import with_groups
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective
from twinlang.optimise.trust_region import minimise
from twinlang.search.problem import Problem

_TRIES = 10


class _Mismatch(Objective):
    noise = 1e-14

    def __init__(self, implied: Implied, wanted: Floats) -> None:
        self._implied, self._wanted = implied, wanted
        spread = np.abs(wanted - np.median(wanted))
        self._weights = 1 / (1 + spread / (4 * np.median(spread) + 1)) / np.sqrt(len(wanted))

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        """Scaled up, since the optimiser's tolerances suit a log-likelihood."""
        if (found := self._implied(theta, basis)) is None:
            return IMPOSSIBLE
        gaps, jacobian = 1e4 * self._weights * (found[0] - self._wanted), 1e4 * self._weights[:, None] * found[1]
        return Evaluation(float(gaps @ gaps), 2 * gaps @ jacobian, 2 * jacobian.T @ jacobian)


def _varied(problem: Problem, count: int) -> Families:
    """About `count` of the problem's families that differ, from every group."""
    families = problem.observed.families
    weights = np.random.default_rng(0).uniform(1, 2, (len(families.values), len(problem.model.spec.members)))
    keys = families.group + 0.0
    for weight, name in zip(weights, sorted(families.values), strict=True):
        standard = (families.values[name] - problem.estimator.units.centres[name]) / problem.estimator.units.scales[
            name
        ]
        keys += weight[: len(standard)] @ np.nan_to_num(standard, nan=np.pi)
    _, distinct = np.unique(np.sin(1e3 * keys), return_index=True)
    groups = families.group[distinct]
    share = count // len(np.unique(groups))
    return families.take(np.concatenate([distinct[groups == g][:share] for g in np.unique(groups)]))


class Matcher:
    """From the parameters of `source` to those of `target`. Both must hold the same families."""

    def __init__(self, source: Problem, target: Problem) -> None:
        self.source, self.target = source, target
        is_costly = source.estimator.budget.is_costly or target.estimator.budget.is_costly
        self._same = max(each.estimator.tolerances.match for each in (source, target))
        own, other = None, None
        if source.observed.has_families:
            own = _varied(source, 3 * len(target.model.names) + (40 if is_costly else 120))
            other = with_groups(own, source.model.spec.groups, target.model.spec.groups)
        self._own, self._other = source.estimator.implied(own), target.estimator.implied(other)

    def nearest(
        self, theta: Floats, starts: Iterable[Floats] = (), polish: bool = False, slack: float = 1
    ) -> tuple[Floats, bool] | None:
        """The closest parameters, and whether they match. None where the source model is all but undefined.

        `slack` loosens the match, for a point such as an estimate, which may be reached only in the limit.
        """
        wanted = self._own(theta, np.zeros((len(theta), 0)))
        if wanted is None or self.source.estimator.is_nearly_singular(wanted[0]):
            return None
        mismatch, start_values, space = _Mismatch(self._other, wanted[0]), self.target.start_values, self.target.space
        tries = chain(starts, islice(start_values.scattered(2, reach=0.1), 1), start_values.scattered(3))
        best, repeats = None, 0
        for start in islice(tries, _TRIES):
            found = minimise(
                mismatch, space, start, 1e-4 * self._same, 120, enough=lambda _, value, gain: gain < 1e-3 * value
            )
            if found.value < max(self._same, 1e-3 * slack):
                return minimise(mismatch, space, found.theta, 1e-15, 30).theta if polish else found.theta, True
            if best is None or found.value < 0.95 * best.value:
                best, repeats = found, 0
            elif found.value < 1.05 * best.value and (repeats := repeats + 1) == 2:
                break
        return None if best is None else (best.theta, False)
