"""Runs the replicates that a folder still lacks, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from twinlang.studies.design import Design
from twinlang.studies.plan import Planner
from twinlang.studies.replicate import Record, Task, run_replicate
from twinlang.studies.sections import within
from twinlang.studies.store import Store
from twinlang.workers import progress, run_all


def run_study(design: Design, store: Store, jobs: int | None, scheduler: str | None) -> None:
    store.refuse_changed(design.cells)
    planner, plans = Planner(), []
    for cell in design.cells:
        with within(f"cell {cell.name}"):
            plans.append(store.plans.get(cell.fingerprint) or planner.plan(cell))
    store.begin(design)
    # The cells take turns, so that the time left is right and a stopped run has some of each.
    tasks = [
        Task(cell, plan, replicate)
        for replicate in range(max(cell.replicates for cell in design.cells))
        for cell, plan in zip(design.cells, plans, strict=True)
        if replicate < cell.replicates and replicate not in store.records[cell.fingerprint]
    ]
    if tasks or any(plan.fingerprint not in store.plans for plan in plans):
        store.append(plans, run_tasks(tasks, jobs, scheduler))


def run_tasks(tasks: Sequence[Task], jobs: int | None, scheduler: str | None) -> Iterator[Record]:
    if scheduler is None:
        return run_all(run_replicate, tasks, jobs, "replicates")
    from twinlang.studies.cluster import run_on_cluster

    return progress(run_on_cluster(run_replicate, tasks, scheduler), len(tasks), "replicates")
