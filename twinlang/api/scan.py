"""One model over many traits."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twinlang import __version__
from twinlang.api.adjustment import with_levels_from
from twinlang.api.extendable import Fittable
from twinlang.api.flags import command_line, for_caller
from twinlang.api.options import Fixes, fix_lines, split_options
from twinlang.api.public import public
from twinlang.api.shown import Shown, warn
from twinlang.data.extract import SourceTable
from twinlang.data.options import GENUINE, DataOptions
from twinlang.data.sources import Data, open_table
from twinlang.data.summary_layout import require_families
from twinlang.data.wording import counted, listing, suggestion
from twinlang.errors import DataError, TwinlangError
from twinlang.estimators.factory import choose_method
from twinlang.files import Place, check_file, save_file
from twinlang.fitting.data_request import requirements_of
from twinlang.fitting.estimate import require_identified
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import MAX_REPLICATES
from twinlang.report.document import Block
from twinlang.report.formats import PICTURE_FORMATS, format_of
from twinlang.report.saving import model_files
from twinlang.report.scans import scan_blocks, scan_figure
from twinlang.scan.background import StandIn, has_one_row_a_person, seated
from twinlang.scan.parts import Parts, digest
from twinlang.scan.planning import plan, require_permutable
from twinlang.scan.running import Runner
from twinlang.scan.single import Row, Single
from twinlang.scan.table import familywise_p, scan_table
from twinlang.scan.traits import Matrix, TraitSearch
from twinlang.spreadsheet import table_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Scan(Shown):
    """`table` has a row for each trait."""

    def __init__(
        self, model: Fittable, table: pd.DataFrame, test: str | None, notes: Iterable[str], inputs: Sequence[Place]
    ) -> None:
        self.model, self.table, self._test, self._inputs = model, table, test, inputs
        self.warnings = list(notes)
        if failures := int((table.reason != "").sum()):
            self.warnings.append(f"No fit or no test for {counted(failures, 'trait')}. The column `reason` says why.")
        if len(warned := table.warnings[table.warnings != ""]):
            self.warnings.append(
                f"The column `warnings` has something to say of {counted(len(warned), 'trait')}, "
                f"such as {warned.index[0]}: {warned.iloc[0]}"
            )

    def blocks(self) -> Iterable[Block]:
        return scan_blocks(self.table, self.model.name, list(self.model.structure.derived), self._test)

    def _data(self) -> dict[str, Any]:
        table = self.table.astype(object).where(self.table.notna(), None).reset_index()
        return {"model": self.model.name, "traits": table.to_dict("records"), "warnings": self.warnings}

    def plot(self) -> Figure:
        """A histogram of each quantity's estimates, and the p-values against their expectation under the null."""
        return scan_figure(self.table, list(dict.fromkeys(self.model.spec.factors.values())))

    @public
    def save_plot(self, path: Place) -> None:
        """Writes the plot.

        path: A .png, .svg or .pdf file.
        """
        from twinlang.report.figures import picture

        form = format_of(path, PICTURE_FORMATS)
        save_file(path, picture(self.plot(), form), form, self._inputs)

    @public
    def save(self, path: Place) -> None:
        """Writes the table.

        path: A .csv file.
        """
        save_file(path, table_csv(self.table.reset_index()), "csv", self._inputs)


def _scanned(model: Fittable, each: object, reading: DataOptions) -> tuple[str, str]:
    """The variable and its pattern."""
    observed = model.spec.observed
    if not isinstance(each, Mapping) or len(each) != 1 or not all(isinstance(own, str) for own in each.values()):
        raise TwinlangError(f"--each gives one variable a pattern of names, as in --each '{observed[-1]}=roi*'.")
    [(variable, pattern)] = each.items()
    if variable not in observed:
        raise TwinlangError(
            f"--each {variable}: the model has no trait {variable}.{suggestion(str(variable), observed)} "
            f"It has {listing(observed)}."
        )
    if variable in reading.bind:
        raise TwinlangError(f"--each and --bind both say what {variable} reads. Leave out that --bind.")
    if any(re.search(rf"(?<!\w){re.escape(variable)}(?!\w)", text) for text in (reading.where or "", *reading.define)):
        raise TwinlangError(
            f"In a scan, --where and --define hold for all traits, so they cannot name {variable}. Leave out values "
            f"with --missing {variable}=CODES, and transform the traits beforehand."
        )
    return variable, pattern


def _for_stand_in(reading: DataOptions, variable: str, stand_in: StandIn) -> DataOptions:
    return replace(
        reading,
        bind={**reading.bind, variable: stand_in.names},
        levels={name: own for name, own in reading.levels.items() if name != variable},
        double_entry=None if reading.pedigree else GENUINE,  # only a real trait can show it
    )


def _fit(model: Fittable, keywords: dict[str, Any], table: SourceTable, bind: Mapping[str, Sequence[str]]) -> FitResult:
    """Its messages have the same words in any process."""
    own: dict[str, Any] = keywords | {"bind": bind}
    with command_line():
        return model.fit(table, **own)


def _test_words(null_fix: Fixes, rows: Sequence[Row]) -> str:
    null = ", ".join(line.removeprefix("fix ") for line in fix_lines(null_fix))
    references = Counter(row["reference"] for row in rows if "reference" in row)
    if len(references) > 1:
        return f"The null is {null}. Each trait has its own reference, such as {references.most_common(1)[0][0]}."
    return f"The null is {null}." + "".join(f" The reference is {each}." for each in references)


def _add_familywise(table: pd.DataFrame, runner: Runner, permutations: int) -> list[str]:
    """Gives any warning."""
    tested = [trait for trait, has_test in zip(runner.source.traits, table.p.notna(), strict=True) if has_test]
    permuted = runner.permuted(tested, permutations) if tested else []
    values = familywise_p(table.statistic.to_numpy(), permuted) if tested else np.nan
    table.insert(list(table).index("q") + 1, "p_familywise", values)
    failures = sum(row["failures"] for row in permuted)
    note = f"{failures:,} of {permutations * len(tested):,} fits to permuted samples failed, and are in no maximum."
    return [note] if failures else []


def scan(
    model: Fittable,
    data: Data,
    each: Mapping[str, str],
    matrix: Matrix | None,
    fix: Fixes,
    null_fix: Fixes,
    permutations: int,
    estimator: str | None,
    scheduler: str | None,
    output: Place | None,
    options: dict[str, Any],
) -> Scan:
    """See `Model.scan`."""
    reading, inference = split_options(options)
    variable, pattern = _scanned(model, each, reading)
    if not 0 <= permutations <= MAX_REPLICATES:
        raise TwinlangError(f"--permutations is a number of samples up to {MAX_REPLICATES:,}, such as 999.")
    inputs = [*(own for own in (data, matrix) if isinstance(own, str | os.PathLike)), *model_files(model.spec)]
    target = None if output is None else check_file(output, "csv", inputs)

    table = open_table(data, reading)
    if not table.names:
        raise DataError(f"{table.source} has no columns.")
    require_families(table)
    members = model.spec.members
    is_long = has_one_row_a_person(table, members, reading)
    stand_in = StandIn(table, 1 if is_long else len(members), variable in model.spec.ordinal)
    as_stand_in = _for_stand_in(reading, variable, stand_in)
    model = with_levels_from(stand_in.table, [model], as_stand_in)[0][0].fix(fix)
    null = model.fix(null_fix).structure if fix_lines(null_fix) else None
    method = choose_method(model.structure, estimator)
    for structure in filter(None, () if model.spec.ordinal else (model.structure, null)):
        require_identified(method.compile(structure), "the null model" if structure is null else "")
    if permutations:
        require_permutable(null, method, variable, reading)

    required = requirements_of([model.structure])
    families = seated(stand_in.table, variable, required, as_stand_in)
    taken = {name for columns in families.account.columns.values() for name in columns}
    codes = reading.missing + reading.missing_in.get(variable, ())
    search = TraitSearch(pattern, members, is_long, stand_in.rows, reading, codes)
    source = search.in_table(table, taken) if matrix is None else search.in_matrix(matrix)
    background = stand_in.background({at for trait in source.traits for at in trait.positions if matrix is None})
    if shared := taken.intersection(name for trait in source.traits for name in trait.columns):
        raise TwinlangError(f"The table and the matrix both have a column {min(shared)}. Narrow --each, or rename it.")
    common = [text for text in families.warnings if not any(name in text for name in stand_in.names)]

    fit = partial(_fit, model, options | {"jobs": 1, "estimator": estimator})
    single = Single(fit, variable, background, required, reading, inference, null, frozenset(common))
    job = plan(single, model.structure, method, families)
    parts = None
    if target is not None and (target.is_file() or not target.exists()):
        settings = (
            __version__,
            model.spec,
            fix_lines(null_fix),
            estimator,
            variable,
            reading,
            replace(inference, jobs=1),
        )
        parts = Parts(target, digest(settings, background.cells.values()))
    runner = Runner(job, source, parts, inference.jobs, scheduler)
    rows = runner.rows()
    found = scan_table([trait.name for trait in source.traits], rows, null is not None)
    for name in ("reason", "warnings"):
        found[name] = [text and for_caller(text) for text in found[name]]
    notes = [*common, *(_add_familywise(found, runner, permutations) if permutations else ())]
    result = Scan(model, found, None if null is None else _test_words(null_fix, rows), notes, inputs)
    if target is not None:
        result.save(target)
    if parts is not None:
        parts.remove()
    warn(result.warnings)
    return result
