"""How far a null model lies from the truth: the noncentrality that each family adds to the test statistic.

For a likelihood that is twice the least Kullback-Leibler divergence. Where one mean and covariance a group say
everything, it comes exactly from a summary that holds the population's moments. Otherwise it is an integral over
simulated families. For least squares the moments are exact, and the weights come from simulated families.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import NotConvergedError
from twinlang.fitting.common_sample import never_worse
from twinlang.fitting.estimate import Estimated
from twinlang.observed.interface import Observed
from twinlang.optimise.sums import SumOfObjectives
from twinlang.optimise.trust_region import minimise
from twinlang.search.problem import Problem
from twinlang.simulation.draw import redraw
from twinlang.simulation.exact import population_summary
from twinlang.studies.design import Candidate
from twinlang.studies.plan import fitted_alike, scaled, shared_families
from twinlang.studies.population import Population
from twinlang.studies.tables import mean_and_error

BATCHES = 10

_LARGE_DIFFERENCE = 1e9
"""Beside this a scaled statistic's shift is nothing, which leaves the factor that its noncentrality is scaled by."""

_EXACT_SIZE = 10_000
"""The families that a summary stands for. Any number gives the same; this one suits the optimiser's tolerances."""


@dataclass(frozen=True)
class Divergence:
    per_family: float
    error: float = 0.0
    """The Monte Carlo standard error."""
    drawn: int = 0
    """How many families were simulated for it. 0 if it is exact."""


def divergence(source: Population, counts: Sequence[int], pair: Sequence[Candidate], seed: int) -> Divergence:
    """`pair` is the null and then the true model. `counts` give the groups' proportions."""
    rng, method = np.random.default_rng(seed), pair[0].method
    models = [method.compile(each.structure, source.model.categories) for each in pair]
    if method.fits_summaries and not source.missing and all(each.layout.is_moment_list for each in models):
        families = source.model.structure.families
        columns, shares = list(families[0].equations), np.array(counts) / sum(counts)
        summary = population_summary(source.model, source.theta, families, list(_EXACT_SIZE * shares), columns, columns)
        null, true = _fit(pair, summary)
        return Divergence(max(null.value - true.value, 0.0) / _EXACT_SIZE)
    budget = min((method.budget_for(each) for each in models), key=lambda each: each.population)
    sizes = scaled(counts, budget.population, 1)
    first = source.draw([count * (budget.pilot // budget.population) for count in sizes], rng)
    null, true = _fit(pair, shared_families(pair, first))
    truth = true.problem.model.from_declared(source.theta[: len(true.theta)])
    starts = [null.theta, *_by_name(source, null.problem)]
    samples = (shared_families(pair, source.draw(sizes, rng)) for _ in range(BATCHES))
    estimator = null.problem.estimator
    batches = [
        estimator.divergence(true.problem.estimator, truth, null.theta, each, partial(_half_redrawn, null, each, rng))
        for each in samples
    ]
    space = null.problem.space
    ends = (minimise(batches[0], space, null.problem.led_in(batches[0], each), 1e-4, 60) for each in starts)
    start = min(ends, key=lambda each: each.value)
    # One optimum serves all batches: each batch's own would lie too low.
    best = minimise(SumOfObjectives(batches), space, start.theta, 1e-5 * start.value + 1e-9, 60).theta
    found = np.array([each.value(best) / sum(sizes) for each in batches])
    if not np.isfinite(found).all():
        raise NotConvergedError(f"{pair[0].name} could not be fitted to the population. Use --simulate.")
    if not method.is_efficient and found.mean() > 0:
        df = true.n_parameters - null.n_parameters
        found /= true.problem.estimator.difference_scale(truth, estimator, best, _LARGE_DIFFERENCE, df)
    return Divergence(*mean_and_error(found), BATCHES * sum(sizes))


def _fit(pair: Sequence[Candidate], families: Families | Observed) -> list[Estimated]:
    return never_worse(fitted_alike(pair, families), [(0, 1)])


def _by_name(source: Population, null: Problem) -> list[Floats]:
    """The null's parameters at their true values, which is often near its best."""
    values = dict(zip(source.model.names, source.theta, strict=True))
    usual = zip(null.model.names, null.model.declared(null.start_values.neutral, {}), strict=True)
    start = null.space.restore(null.model.from_declared(np.array([values.get(name, value) for name, value in usual])))
    return [] if start is None else [start]


def _half_redrawn(null: Estimated, families: Families, rng: np.random.Generator) -> Families:
    others = redraw(null.problem.model, null.theta, families, rng)
    from_null = rng.random(len(families)) < 0.5
    values = {name: np.where(from_null, others.values[name], own) for name, own in families.values.items()}
    return replace(families, values=values)
