"""The power of a test between two nested models, and the families that it needs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twinlang.algebra.structure import Structure
from twinlang.api.shown import Shown, warn
from twinlang.errors import ModelError, TwinlangError
from twinlang.estimators.factory import default_method
from twinlang.fitting.common_sample import common_method
from twinlang.inference.nesting import Nesting
from twinlang.report.document import Block
from twinlang.report.studies import power_blocks
from twinlang.simulation.settings import family_counts, probability, whole_number
from twinlang.studies import noncentral
from twinlang.studies.cell_results import Outcomes
from twinlang.studies.design import Candidate, Cell
from twinlang.studies.file import MAX_REPLICATES
from twinlang.studies.noncentrality import divergence
from twinlang.studies.plan import Plan, Planner
from twinlang.studies.population import population
from twinlang.studies.replicate import Task
from twinlang.studies.running import run_tasks
from twinlang.studies.scaled_tests import scaled_statistic
from twinlang.studies.tables import rate_and_error
from twinlang.workers import run_all

_NONE = 1e-9
"""A noncentrality per family below this is rounding."""


class Power(Shown):
    """`power` is at `families`. `needed` has a row for each power that was asked for."""

    def __init__(self, cell: Cell, nesting: Nesting, alpha: float, powers: Sequence[float]) -> None:
        null, model = cell.candidates
        self.null, self.model, self.estimator = null.name, model.name, model.method.name
        self.alpha, self.df, self.reference = alpha, nesting.df, nesting.reference
        self.families = dict(zip(model.structure.spec.groups, cell.counts, strict=True))
        found, total = divergence(cell.population, cell.counts, cell.candidates, cell.seed), sum(cell.counts)
        each, self.drawn = found.per_family * (found.per_family > _NONE), found.drawn
        self.noncentrality, self.noncentrality_mcse = each * total, found.error * total
        low, self.power, high = (
            noncentral.power_at(nesting, alpha, max(each + side * found.error, 0) * total) for side in (-1, 0, 1)
        )
        self.power_mcse = (high - low) / 2
        rows = []
        for wanted in powers:
            needed = noncentral.families_for(nesting, alpha, wanted, each)
            by_group = {group: np.ceil(needed * count / total) for group, count in self.families.items() if count}
            rows.append((wanted, sum(by_group.values()), needed * found.error / each if each else math.nan, by_group))
        self.needed = pd.DataFrame(rows, columns=["power", "families", "mcse", "by_group"]).set_index("power")
        self.simulated: dict[str, Any] | None = None
        self.warnings = [
            *cell.population.covariates.warnings,
            *self._cautions(nesting, len(cell.population.theta) * model.method.families_per_parameter),
        ]

    def _cautions(self, nesting: Nesting, enough_families: int) -> Iterable[str]:
        check = "Check it with --simulate."
        if not self.noncentrality:
            yield f"{self.null} is true at these values, so no number of families gives more power than alpha."
        if nesting.weights is None:
            yield f"The statistic's null distribution is not known here, and chi-square stands in for it. {check}"
        elif nesting.df > 1 and nesting.weights[-1] < 1:
            yield f"At a boundary with several degrees of freedom, the power is only approximate. {check}"
        if min(sum(self.families.values()), self.needed.families.min()) < enough_families:
            yield f"These are large-sample figures, and some of these samples are small for {self.estimator}. {check}"

    def _simulate(self, cell: Cell, plan: Plan, jobs: int | None) -> None:
        if plan.comparable:
            records = list(run_tasks([Task(cell, plan, at) for at in range(cell.replicates)], jobs, None))
            fits = Outcomes(plan, records).fits
            gaps = fits[self.null].value - fits[self.model].value
        else:
            work = partial(scaled_statistic, cell, self.df)
            gaps = np.array(list(run_all(work, range(cell.replicates), jobs, "replicates")))
        done = int((~np.isnan(gaps)).sum())
        critical = noncentral.critical_value(plan.nestings[self.null, self.model], self.alpha)
        rate, error = rate_and_error(int((gaps > critical).sum()), done)
        self.simulated = {"power": rate, "mcse": error, "replicates": len(gaps), "failed": len(gaps) - done}

    def blocks(self) -> Iterable[Block]:
        return power_blocks(self._data())

    def _data(self) -> dict[str, Any]:
        return vars(self) | {"needed": self.needed.reset_index().to_dict("records")}


def find_power(
    model: Structure,
    null: Structure,
    values: Mapping[str, float],
    families: Mapping[str, float] | float,
    *,
    alpha: float = 0.05,
    power: float | Sequence[float] = (0.7, 0.8, 0.9),
    estimator: str | None = None,
    simulate: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Power:
    """The keywords are described in `PowerKeywords`."""
    alpha = probability("alpha", alpha)
    powers = [probability("The power", each) for each in np.ravel(power).tolist()]
    if not powers or min(powers) <= alpha:
        raise TwinlangError(f"Ask for a power above alpha, which is {alpha:g}.")
    replicates = 0 if simulate is None else whole_number("The number of replicates", simulate, 1)
    if replicates > MAX_REPLICATES:
        raise TwinlangError(f"Simulate {MAX_REPLICATES:,} replicates at most.")
    jobs = None if jobs is None else whole_number("The number of jobs", jobs, 1)
    pair = _pair(null, model, estimator)
    source = population(pair[1].structure, values, [pair[0].structure], **options)
    counts, seed = family_counts(source.model.spec, families), whole_number("The seed", seed, 0)
    cell = Cell(
        pair[1].name, source, counts, pair, seed, intervals=None, tests=True, replicates=replicates, fingerprint=""
    )
    planner = Planner()
    plan = planner.plan(cell)
    if not pair[0].method.is_efficient:
        plan = replace(plan, nestings=planner.nested(cell, [each.name for each in pair]))
    result = Power(cell, _nesting(plan, pair[0].name, pair[1].name), alpha, powers)
    if replicates:
        result._simulate(cell, plan, jobs)
    warn(result.warnings)
    return result


def _pair(null: Structure, model: Structure, estimator: str | None) -> tuple[Candidate, Candidate]:
    names = [null.spec.name + " (null)" * (null.spec.name == model.spec.name), model.spec.name]
    chosen = common_method([null, model], names, estimator or default_method(model).name)
    if not (chosen.is_efficient or chosen.has_power):
        raise TwinlangError(
            f"{chosen.name} has no power analysis here. That is for ml, adf, and dwls with ordinal traits."
        )
    return Candidate(names[0], null, chosen), Candidate(names[1], model, chosen)


def _nesting(plan: Plan, null: str, model: str) -> Nesting:
    if (found := plan.nestings.get((null, model))) is not None and found.df:
        return found
    if found is not None:
        raise ModelError(f"{null} has as many parameters as {model}, so there is no test. Give a null with fewer.")
    if (model, null) in plan.nestings:
        raise ModelError(f"{model} is nested in {null}. The null must be the smaller model: swap them.")
    raise ModelError(f"{null} is not nested in {model}, so there is no test. `twinlang study` can compare them by BIC.")
