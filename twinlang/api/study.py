"""A simulation study: run, resumed or reopened."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from twinlang.api.public import public
from twinlang.api.shown import Shown, warn
from twinlang.errors import TwinlangError
from twinlang.files import save_folder
from twinlang.report.document import Block
from twinlang.report.studies import study_blocks
from twinlang.simulation.settings import whole_number
from twinlang.spreadsheet import table_csv
from twinlang.studies.cell_results import Outcomes
from twinlang.studies.design import Scoring
from twinlang.studies.file import read_design
from twinlang.studies.running import run_study
from twinlang.studies.store import Store, refuse_other_files
from twinlang.studies.tables import summarise


class Study(Shown):
    """Each table is a tidy DataFrame, in `tables` and as an attribute."""

    def __init__(self, store: Store, scoring: Scoring, asked: Mapping[str, int], notes: Iterable[str] = ()) -> None:
        self.folder, self._scoring = store.folder, scoring
        self._cells = [
            Outcomes(store.plans[mark], records)
            for mark, count in asked.items()
            if mark in store.plans and (records := [r for at, r in sorted(store.records[mark].items()) if at < count])
        ]
        if not self._cells:
            raise TwinlangError(f"{store.folder} holds no replicates yet. Run its study file.")
        self.replicates = sum(len(cell.records) for cell in self._cells)
        self.tables = summarise(self._cells, scoring)
        self.estimates, self.tests, self.sample_sizes, self.bic_pairs, self.choices, self.failures = (
            self.tables.values()
        )
        self.warnings = list(dict.fromkeys(notes))
        if self.replicates < sum(asked.values()):
            self.warnings.append(f"Only {self.replicates:,} of {sum(asked.values()):,} replicates have run.")
        fits = [fit for cell in self._cells for fit in cell.fits.values()]
        if failed := sum(int((~fit.succeeded).sum()) for fit in fits):
            total = sum(len(fit.failures) for fit in fits)
            self.warnings.append(f"{failed:,} of {total:,} fits failed. Each figure rests on the fits that succeeded.")
        if len(store.versions) > 1:
            self.warnings.append(f"The replicates come from twinlang {' and '.join(sorted(store.versions))}.")
        if self.estimates.empty and scoring.quantities:
            self.warnings.append(f"No quantity matches {', '.join(scoring.quantities)}.")

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row for every single fit, with a column for each quantity. `value` is -2LL, or the ADF chi-square."""
        frames = [
            pd.DataFrame(
                {"cell": cell.plan.name, "size": cell.plan.size, "replicate": [r["replicate"] for r in cell.records]}
                | {"model": model, "failure": fits.failures, "value": fits.value, "bic": fits.bic}
                | {f"estimate {name}": values for name, values in fits.estimates.items()}
            )
            for cell in self._cells
            for model, fits in cell.fits.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def blocks(self) -> Iterable[Block]:
        opening = f"Cells: {len(self._cells):,}. Replicates in all: {self.replicates:,}."
        return study_blocks(self.tables, self._scoring, opening)

    def _data(self) -> dict[str, Any]:
        tables = {name: table.to_dict("records") for name, table in self.tables.items()}
        return {"title": self._scoring.title, "replicates": self.replicates, **tables, "warnings": self.warnings}

    def plots(self) -> dict[str, Any]:
        """Matplotlib figures, by name."""
        from twinlang.report.study_plots import study_figures

        return study_figures(self.tables)

    @public
    def write(self, folder: str | os.PathLike[str], plots: bool = True) -> None:
        """Writes CSV tables and PNG plots into the study's own folder, or into one that holds nothing else."""
        target = Path(os.path.expanduser(folder))
        own = os.path.isdir(target) and target.samefile(self.folder)
        contents: dict[str, str | bytes] = {f"{name}.csv": table_csv(table) for name, table in self.tables.items()}
        if not own:
            refuse_other_files(target, [*contents, *(f"{name}.png" for name in self.plots())])
        if plots:
            from twinlang.report.figures import picture

            contents |= {f"{name}.png": picture(figure, "png") for name, figure in self.plots().items()}
        save_folder(target, contents, own=own)


@public
def study(
    path: str | os.PathLike[str],
    replicates: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    output: str | os.PathLike[str] | None = None,
    plots: bool = True,
) -> Study:
    """Runs what a study file's folder of results still lacks. Given such a folder, sums up what it holds.

    path: The study file, or a folder of results.
    replicates: For each cell, in place of the file's number.
    jobs: The processes to use (default: every core).
    scheduler: The address of a Dask cluster to run on.
    output: The folder of results (default: the file's name with .results).
    plots: Whether to write the plots beside the tables.
    """
    path = Path(os.path.expanduser(path))
    jobs = None if jobs is None else whole_number("The number of jobs", jobs, 1)
    if os.path.isdir(path):
        if (replicates, scheduler) != (None, None):
            raise TwinlangError(f"{path} is a folder of results, which is only read. To run more, name the study file.")
        store = Store(path)
        result = Study(store, *store.last_asked())
        if output is not None:
            result.write(output, plots)
    else:
        design = read_design(path, replicates)
        store = Store(path.with_suffix(".results") if output is None else Path(os.path.expanduser(output)))
        run_study(design, store, jobs, scheduler)
        notes = (note for cell in design.cells for note in cell.population.covariates.warnings)
        result = Study(store, design.scoring, {cell.fingerprint: cell.replicates for cell in design.cells}, notes)
        result.write(store.folder, plots)
    warn(result.warnings)
    return result
