"""One replicate: a sample is drawn, every model is fitted to it, and the results become a record."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any, TypeAlias

import numpy as np

from twinlang.data.families import Families
from twinlang.errors import TwinlangError
from twinlang.fitting.common_sample import never_worse
from twinlang.fitting.estimate import Estimated, estimate
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import Inference
from twinlang.studies.design import Candidate, Cell
from twinlang.studies.plan import Plan, scored, share_name, shared_families

Record: TypeAlias = dict[str, Any]
"""As it is stored. docs/simulation.md lists the keys."""

NOT_CONVERGED = "did not converge"

_FAILURES = (TwinlangError, ArithmeticError, ValueError)


@dataclass(frozen=True)
class Task:
    cell: Cell
    plan: Plan
    replicate: int


def sample_of(cell: Cell, replicate: int) -> Families:
    seed = np.random.SeedSequence(cell.seed, spawn_key=(cell.stream, replicate))
    return cell.population.draw(cell.counts, np.random.default_rng(seed))


def run_replicate(task: Task) -> Record:
    cell, plan = task.cell, task.plan
    record: Record = {"cell": plan.fingerprint, "replicate": task.replicate, "correlations": {}}
    try:
        families = sample_of(cell, task.replicate)
    except TwinlangError as error:
        return record | {"fits": {each.name: _failure(error) for each in cell.candidates}}
    compared = [[each for each in cell.candidates if each.name in names] for names in plan.comparable]
    alone = [[each] for each in cell.candidates if not any(each.name in names for names in plan.comparable)]
    fits = {name: fit for some in compared + alone for name, fit in _fit_all(task, some, families).items()}
    return record | {"correlations": _correlations(cell, families), "fits": fits}


def _fit_all(task: Task, candidates: Sequence[Candidate], families: Families) -> dict[str, Record]:
    if task.cell.population.missing and len(candidates) > 1:
        families = shared_families(candidates, families)
    found, records = {}, {}
    for each in candidates:
        try:
            found[each.name] = estimate(each.structure, families, each.method)
        except _FAILURES as error:
            records[each.name] = _failure(error)
    names = list(found)
    pairs = [
        (names.index(null), names.index(larger)) for null, larger in task.plan.nestings if {null, larger} <= set(names)
    ]
    try:
        best = never_worse(list(found.values()), pairs)
    except _FAILURES as error:
        return records | dict.fromkeys(names, _failure(error))
    return records | {name: _record(task, name, each) for name, each in zip(names, best, strict=True)}


def _failure(error: Exception) -> Record:
    return {"failure": str(error) if isinstance(error, TwinlangError) else f"{type(error).__name__}: {error}"}


def _record(task: Task, name: str, estimated: Estimated) -> Record:
    names, formulas = scored(estimated.problem.model)
    order = task.plan.quantities[name]
    values = dict(zip(names, formulas(estimated.theta, {}).tolist(), strict=True))
    record: Record = {
        "value": round(estimated.value, 6) if isfinite(estimated.value) else None,
        "parameters": estimated.n_parameters,
        "families": len(estimated.problem.observed.families),
        "estimates": _rounded(values.get(each, np.nan) for each in order),
    }
    if not estimated.search.solution.optimum.converged:
        return record | {"failure": NOT_CONVERGED}
    if task.cell.intervals:
        limits = _limits(estimated, task.cell.intervals)
        for side, key in enumerate(("lower", "upper")):
            record[key] = _rounded(limits[each][side] if each in limits else np.nan for each in order)
    return record


def _limits(estimated: Estimated, method: str) -> dict[str, tuple[float, float]]:
    """Empty if they cannot be computed. The tables count the fits that have none."""
    fit = FitResult(estimated, Inference(method))
    try:
        tables = fit.parameters, fit.derived, fit.shares
    except _FAILURES:
        return {}
    return {
        key if isinstance(key, str) else share_name(*key): (lower, upper)
        for table in tables
        for key, lower, upper in zip(table.index, table.lower, table.upper, strict=True)
    }


def _rounded(values: Iterable[float]) -> list[float | None]:
    """Ten digits are more than a fit has. An infinite limit is stored as a huge one, since JSON has no infinity."""
    return [float(f"{min(max(value, -1e300), 1e300):.10g}") if value == value else None for value in values]


def _correlations(cell: Cell, families: Families) -> dict[str, dict[str, float | None]]:
    """Pearson's, between the first two members, by trait and group."""
    spec, found = cell.population.model.spec, {}
    for trait in (name for name in spec.observed if name not in spec.ordinal and len(spec.members) > 1):
        pair = families.values[trait][:2]
        whole = ~np.isnan(pair).any(0)
        groups = [pair[:, whole & (families.group == index)] for index in range(len(spec.groups))]
        values = _rounded(float(np.corrcoef(each).flat[1]) if each.shape[1] > 2 else np.nan for each in groups)
        found[trait] = dict(zip(spec.groups, values, strict=True))
    return found
