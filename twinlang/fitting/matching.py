"""The parameters with which one model reproduces another's distribution, if there are any.

Two likelihood models agree when they give the same log-density to every family. Two moment models, or two normal ones
without covariates, agree when they give the same moments. The search for such parameters is a least-squares fit whose
minimum is zero. For densities it runs on a few hundred varied families, and what it finds is confirmed on all.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.estimators.interface import Implied
from twinlang.observed.raw import with_groups
from twinlang.observed.representative import representative
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective
from twinlang.optimise.trust_region import minimise
from twinlang.search.problem import Problem

_TRIES = 10
_MAGNIFIED = 1e4
"""Gaps are multiplied by this, since the optimiser's tolerances suit a log-likelihood."""
_CLEARLY = 30
"""A family is a misfit if its gap is this many times the largest that rounding leaves among the chosen ones."""
_ADDED = 20


class _Mismatch(Objective):
    noise = 1e-14

    def __init__(self, implied: Implied, wanted: Floats) -> None:
        self._implied, self._wanted = implied, wanted
        spread = np.abs(wanted - np.median(wanted))
        self._weights = 1 / (1 + spread / (4 * np.median(spread) + 1)) / np.sqrt(len(wanted))

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        if (found := self._implied(theta, basis)) is None:
            return IMPOSSIBLE
        gaps, jacobian = (
            _MAGNIFIED * self._weights * (found[0] - self._wanted),
            _MAGNIFIED * self._weights[:, None] * found[1],
        )
        return Evaluation(float(gaps @ gaps), 2 * gaps @ jacobian, 2 * jacobian.T @ jacobian)


def namesake(source: Problem, target: Problem, theta: Floats) -> list[Floats]:
    """Where the source's parameters are among the target's, a start with their values and the others near 0.

    A random point can be too extreme to reach from elsewhere. The start only finds a match, which is then checked.
    """
    own, model = dict(zip(source.model.names, theta, strict=True)), target.model
    if not own.keys() <= set(model.names) or len(model.constraints):
        return []
    return [np.clip([own.get(name, 0.0) for name in model.names], model.lower, model.upper)]


class Matcher:
    """From the parameters of `source` to those of `target`. Both must hold the same families."""

    def __init__(self, source: Problem, target: Problem) -> None:
        self.source, self.target = source, target
        is_costly = source.estimator.budget.is_costly or target.estimator.budget.is_costly
        self._same = max(each.estimator.tolerances.match for each in (source, target))
        self._chosen: Ints | None = None
        own, other = source.estimator.implied_moments(), target.estimator.implied_moments()
        self._moments = (own, other) if own and other else None
        is_by_family = source.observed.has_families and not source.estimator.fitted_orders(source.model.structure)
        if is_by_family and not self._moments:
            count = 3 * len(target.model.names) + (40 if is_costly else 120)
            self._chosen = representative(source.observed.families, count)
        self._is_confirmed = self._chosen is None
        self._own, self._other = self._implied(self._chosen)

    def _implied(self, chosen: Ints | None) -> tuple[Implied, Implied]:
        """Of both models, on the chosen families or on everything."""
        source, target = self.source, self.target
        if chosen is None:
            return self._moments or (source.estimator.implied(), target.estimator.implied())
        own = source.observed.families.take(chosen)
        other = with_groups(own, source.model.spec.groups, target.model.spec.groups)
        return source.estimator.implied(own), target.estimator.implied(other)

    def _add_misfits(self, theta: Floats, matched: Floats) -> bool:
        """Tries a match on all the families. Those that it fails worst join the chosen ones. Whether there were any."""
        assert self._chosen is not None
        own, other = (
            each(point, np.zeros((len(point), 0)))
            for each, point in zip(self._implied(None), (theta, matched), strict=True)
        )
        if own is None or other is None:
            return False
        gaps = np.abs(own[0] - other[0]) / (1 + np.abs(own[0] - np.median(own[0])))
        allowed = max(_CLEARLY * gaps[self._chosen].max(), _CLEARLY * np.sqrt(self._same) / _MAGNIFIED)
        worst = np.argsort(-gaps)[:_ADDED]
        misfits = worst[gaps[worst] > allowed]
        if misfits.size:
            self._chosen = np.union1d(self._chosen, misfits)
            self._own, self._other = self._implied(self._chosen)
        return bool(misfits.size)

    def nearest(
        self, theta: Floats, starts: Sequence[Floats] = (), polish: bool = False, slack: float = 1
    ) -> tuple[Floats, bool] | None:
        """The closest parameters, and whether they match. None where the source model is all but undefined.

        `slack` loosens the match, for a point such as an estimate, which may be reached only in the limit. The first
        match is confirmed on all the families: at a random point, it shows any family that tells the models apart.
        """
        found = self._on_chosen(theta, starts, polish, slack)
        while found is not None and found[1] and not self._is_confirmed:
            if self._add_misfits(theta, found[0]):
                found = self._on_chosen(theta, [found[0]], polish, slack)
            else:
                self._is_confirmed = True
        return found

    def _is_all_but_undefined(self, theta: Floats, implied: Floats) -> bool:
        estimator = self.source.estimator
        return not estimator.objective.value(theta) < np.inf if self._moments else estimator.is_nearly_singular(implied)

    def _on_chosen(
        self, theta: Floats, starts: Sequence[Floats], polish: bool, slack: float
    ) -> tuple[Floats, bool] | None:
        wanted = self._own(theta, np.zeros((len(theta), 0)))
        if wanted is None or self._is_all_but_undefined(theta, wanted[0]):
            return None
        mismatch, start_values, space = _Mismatch(self._other, wanted[0]), self.target.start_values, self.target.space
        tries = chain(starts, islice(start_values.scattered(2, reach=0.1), 1), start_values.scattered(3))
        best, repeats = None, 0
        for start in (self.target.led_in(mismatch, each) for each in islice(tries, _TRIES)):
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
