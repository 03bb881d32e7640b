"""How far a null model lies from the truth: the noncentrality that each family adds to the test statistic.

For a likelihood that is twice the least Kullback-Leibler divergence. Where one mean and covariance a group say
everything, it comes exactly from a sample made to have the population's moments. Otherwise it is an integral over
simulated families. For ADF the moments are exact, and the weights come from simulated families.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import gcd

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import NotConvergedError
from twinlang.fitting.common_sample import never_worse
from twinlang.fitting.estimate import Estimated, estimate
from twinlang.optimise.objective import IMPOSSIBLE, Curvature, Evaluation, Objective
from twinlang.optimise.trust_region import minimise
from twinlang.search.problem import Fingerprint, Problem
from twinlang.simulation.draw import redraw
from twinlang.studies.design import Candidate
from twinlang.studies.plan import scaled, shared_families
from twinlang.studies.population import Population
from twinlang.studies.tables import mean_and_error

BATCHES = 10

_Loss = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""From each entry of a fingerprint: its part of the objective, and that part's first and second derivatives."""


@dataclass(frozen=True)
class Divergence:
    per_family: float
    error: float = 0.0
    """The Monte Carlo standard error."""
    drawn: int = 0
    """How many families were simulated for it. 0 if it is exact."""


class _Separable(Objective):
    def __init__(self, fingerprint: Fingerprint, loss: _Loss) -> None:
        self._fingerprint, self._loss = fingerprint, loss

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        if (found := self._fingerprint(theta, basis)) is None:
            return IMPOSSIBLE
        (parts, slopes, bends), jacobian = self._loss(found[0]), found[1]
        total = float(parts.sum())
        return Evaluation(total, slopes @ jacobian, (jacobian.T * bends) @ jacobian) if total < np.inf else IMPOSSIBLE


class _Sum(Objective):
    """One optimum serves all batches: each batch's own would lie too low."""

    def __init__(self, parts: Sequence[Objective]) -> None:
        self._parts = parts

    def evaluate(self, theta: Floats, basis: Floats, curvature: Curvature = "none") -> Evaluation:
        found = [each.evaluate(theta, basis, curvature) for each in self._parts]
        if not (total := sum(each.value for each in found)) < np.inf:
            return IMPOSSIBLE
        return Evaluation(total, np.sum([f.gradient for f in found], 0), np.sum([f.curvature for f in found], 0))


def divergence(source: Population, counts: Sequence[int], pair: Sequence[Candidate], seed: int) -> Divergence:
    """`pair` is the null and then the true model. `counts` give the groups' proportions."""
    rng, by_likelihood = np.random.default_rng(seed), pair[0].estimator == "ml"
    models = [each.structure.compiled(by_likelihood, source.model.categories) for each in pair]
    if by_likelihood and not source.missing and all(each.likelihood.is_moment_list for each in models):
        families = _exact_sample(source, counts, rng)
        null, true = _fit(pair, families)
        return Divergence(max(null.value - true.value, 0.0) / len(families))
    costly = by_likelihood and any(each.likelihood.integrates for each in models)
    size = 100_000 if not by_likelihood else 500 if costly else 4000
    sizes = scaled(counts, size, 1)
    first = source.draw([count * (5 if by_likelihood and not costly else 1) for count in sizes], rng)
    null, true = _fit(pair, shared_families(pair, first))
    truth = true.problem.model.from_declared(source.theta[: len(true.theta)])
    starts = [null.theta, *_by_name(source, null.problem)]
    samples = (shared_families(pair, source.draw(sizes, rng)) for _ in range(BATCHES))
    batches = [
        _densities(null, true, truth, s, rng) if by_likelihood else _moments(null, true, truth, s) for s in samples
    ]
    space = null.problem.space
    start = min((minimise(batches[0], space, each, 1e-4, 60) for each in starts), key=lambda each: each.value)
    best = minimise(_Sum(batches), space, start.theta, 1e-5 * start.value + 1e-9, 60).theta
    found = np.array([each.value(best) / sum(sizes) for each in batches])
    if not np.isfinite(found).all():
        raise NotConvergedError(f"{pair[0].name} could not be fitted to the population. Use --simulate.")
    return Divergence(*mean_and_error(found), BATCHES * sum(sizes))


def _fit(pair: Sequence[Candidate], families: Families) -> list[Estimated]:
    return never_worse([estimate(each.structure, families, each.estimator) for each in pair], [(0, 1)])


def _by_name(source: Population, null: Problem) -> list[Floats]:
    """The null's parameters at their true values, which is often near its best."""
    values = dict(zip(source.model.names, source.theta, strict=True))
    usual = zip(null.model.names, null.model.declared(null.start_values.neutral, {}), strict=True)
    start = null.space.restore(null.model.from_declared(np.array([values.get(name, value) for name, value in usual])))
    return [] if start is None else [start]


def _exact_sample(source: Population, counts: Sequence[int], rng: np.random.Generator) -> Families:
    """Families whose means and covariances, with divisor n, are the population's."""
    smallest = [count // gcd(*counts) for count in counts]
    times = -(-5000 // min(count for count in smallest if count))
    sizes = [count * times for count in smallest]
    if sum(sizes) > 1_000_000:
        sizes = scaled(counts, 1_000_000, 100)
    families, layout = source.draw(sizes, rng), source.model.likelihood
    coefficients = layout.coefficients.at(source.theta, {}, np.zeros((len(source.theta), 0))).values
    for index, group in enumerate(layout.groups):
        if size := sizes[index]:
            mean, covariance = (coefficients[block.slots[..., 0]] for block in (group.mean, group.covariance))
            strengths, axes = np.linalg.eigh(covariance)
            noise, _ = np.linalg.qr(np.column_stack([np.ones(size), rng.standard_normal((size, len(mean)))]))
            values = mean[:, None] + axes * np.sqrt(size * strengths.clip(0)) @ noise[:, 1:].T
            for column, row in zip(group.columns, values, strict=True):
                families.values[column.name][column.member, families.group == index] = row
    return families


def _entries(fingerprint: Fingerprint, theta: Floats) -> Floats:
    if (found := fingerprint(theta, np.zeros((len(theta), 0)))) is None:
        raise NotConvergedError("The likelihood is undefined at these values. Is a variance zero?")
    return found[0]


def _moments(null: Estimated, true: Estimated, truth: Floats, families: Families) -> Objective:
    """The null's chi-square against the true moments. The sample's own moments cancel, and leave only its weights."""
    own, other = (Problem(each.problem.model, families, "adf").fingerprint() for each in (null, true))
    target = _entries(other, truth)
    return _Separable(own, lambda found: ((found - target) ** 2, 2 * (found - target), np.full(len(found), 2.0)))


def _densities(
    null: Estimated, true: Estimated, truth: Floats, families: Families, rng: np.random.Generator
) -> Objective:
    """With r the null's density over the true one, the divergence is the true mean of r - 1 - log r.

    Unlike -log r alone, that has no noise of the first order, so a weak effect is found as precisely as a strong one.
    Half of the families are drawn from near the null and reweighted, which keeps r from having a long tail.
    """
    others = redraw(null.problem.model, null.theta, families, rng)
    from_null = rng.random(len(families)) < 0.5
    families = replace(
        families, values={k: np.where(from_null, others.values[k], v) for k, v in families.values.items()}
    )
    own, other = (each.problem.familywise(families, level=2).by_family for each in (null, true))
    target = _entries(other, truth)
    log_weights = np.log(2) - np.logaddexp(0, (target - _entries(own, null.theta)) / 2)
    return _Separable(own, partial(_density_loss, target, log_weights))


def _density_loss(target: Floats, log_weights: Floats, found: Floats) -> tuple[Floats, Floats, Floats]:
    log_ratios, weights = (target - found) / 2, np.exp(log_weights)
    weighted = np.exp(log_weights + log_ratios)
    return 2 * (weighted - weights * (1 + log_ratios)), weights - weighted, weighted / 2
