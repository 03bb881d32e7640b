"""Runs the blocks that a scan still lacks, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from twinlang.scan.job import Job
from twinlang.scan.parts import Parts
from twinlang.scan.single import Row
from twinlang.scan.traits import Trait, TraitBlock, TraitSource
from twinlang.workers import progress, run_all

_VALUES_IN_A_BLOCK = 2_000_000
_BATCHED = 1000
"""Traits in a block. With fewer, NumPy's cost for each call shows."""
_ONE_BY_ONE = 4
_PERMUTATIONS_IN_A_TASK = 10


class Piece(NamedTuple):
    """Some traits, as they are or under some permutations."""

    traits: Sequence[Trait]
    permutations: Sequence[int] = ()

    @property
    def rows(self) -> int:
        return len(self.permutations or self.traits)


class _Task(NamedTuple):
    number: int
    job: Job
    block: TraitBlock
    permutations: Sequence[int]


def _run_task(task: _Task) -> tuple[int, list[Row]]:
    job, block = task.job, task.block
    return task.number, job.largest_statistics(block, task.permutations) if task.permutations else job.rows(block)


class _Lazy(Sequence[_Task]):
    """Each task's block is read only when it is its turn."""

    def __init__(self, make: Callable[[int], _Task], numbers: Sequence[int]) -> None:
        self._make, self._numbers = make, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, at: Any) -> Any:
        return _Lazy(self._make, self._numbers[at]) if isinstance(at, slice) else self._make(self._numbers[at])

    def __iter__(self) -> Iterator[_Task]:
        return map(self._make, self._numbers)


@dataclass(frozen=True)
class Runner:
    job: Job
    source: TraitSource
    parts: Parts | None
    jobs: int | None
    scheduler: str | None

    def _blocks(self, traits: Sequence[Trait], is_batched: bool) -> list[Sequence[Trait]]:
        values = len(self.job.single.background.places) * max(len(trait.columns) for trait in traits)
        size = max(min(_BATCHED if is_batched else _ONE_BY_ONE, _VALUES_IN_A_BLOCK // max(values, 1)), 1)
        return [traits[start : start + size] for start in range(0, len(traits), size)]

    def _results(self, tasks: _Lazy, label: str) -> Iterator[tuple[int, list[Row]]]:
        if self.scheduler is None:
            return run_all(_run_task, tasks, self.jobs, label)
        from twinlang.studies.cluster import run_on_cluster

        return progress(run_on_cluster(_run_task, tasks, self.scheduler, are_large=True), len(tasks), label)

    def _run(self, pieces: Sequence[Piece], label: str) -> list[Row]:
        parts, done, names = self.parts, dict[int, list[Row]](), dict[int, str]()

        def make(number: int) -> _Task:
            block, permutations = self.source.read(pieces[number].traits), pieces[number].permutations
            if parts is not None and number not in names:
                names[number] = parts.name_of(block, permutations)
            return _Task(number, self.job, block, permutations)

        if parts is not None and not parts.is_empty:
            for task in progress(_Lazy(make, range(len(pieces))), len(pieces), "finding what is done"):
                if (rows := parts.read(names[task.number], pieces[task.number].rows)) is not None:
                    done[task.number] = rows
        tasks = _Lazy(make, [number for number in range(len(pieces)) if number not in done])
        for number, rows in self._results(tasks, label) if tasks else ():
            done[number] = rows
            if parts is not None:
                parts.write(names[number], rows)
        return [row for number in range(len(pieces)) for row in done[number]]

    def rows(self) -> list[Row]:
        """One for each trait, in order."""
        blocks = self._blocks(self.source.traits, self.job.batch is not None)
        return self._run([Piece(block) for block in blocks], f"blocks of {len(blocks[0]):,} traits")

    def permuted(self, traits: Sequence[Trait], count: int) -> list[Row]:
        """One row for each block and permutation."""
        pieces = [
            Piece(block, range(start, min(start + _PERMUTATIONS_IN_A_TASK, count)))
            for block in self._blocks(traits, self.job.tested is not None)
            for start in range(0, count, _PERMUTATIONS_IN_A_TASK)
        ]
        return self._run(pieces, "blocks of permutations")
