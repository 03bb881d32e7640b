"""Reading the columns that are needed, applying the missing codes, and choosing rows by `--where`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.data.binding import Binding
from twinlang.data.column import Cells, SourceColumn, column_cells
from twinlang.data.definitions import Columns, with_inputs
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.families import label_key
from twinlang.data.names import Names
from twinlang.data.numerals import BLANKS
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.row_expressions import parse_condition
from twinlang.data.rows import Rows
from twinlang.data.wording import listing, typed
from twinlang.errors import DataError

FAILS_WHERE = "does not meet --where"


@dataclass(frozen=True)
class Selection:
    extract: Extract
    columns: Mapping[int, SourceColumn]
    """In all rows, with the missing codes blanked."""
    coded_missing: Mapping[int, Bools]
    """The cells that held a missing code."""
    identity: Ints | None
    """For all rows, the rank of the family's identifier, or -1."""
    rows: Rows
    failing: Bools | None
    """Members by all rows: those who fail a condition on a stem."""
    warnings: tuple[str, ...]
    source: Columns

    def in_use(self, positions: Sequence[int], rows: Rows) -> list[SourceColumn]:
        """A variable's columns in these rows, blank for each member who fails the condition."""
        used = np.zeros((1, self.extract.rows), dtype=bool)
        used[:, rows.index] = True
        if self.failing is None or len(positions) == 1:
            return [column.take(rows.index) for column in self.source.checked(positions, used)]
        columns = zip(self.source.checked(positions, used & ~self.failing), self.failing, strict=True)
        return [column.blanked(failing).take(rows.index) for column, failing in columns]


def select(
    table: SourceTable, names: Names, binding: Binding, required: Requirements, options: DataOptions
) -> Selection:
    condition = parse_condition(options.where) if options.where else None
    tested = {name: _tested_columns(name, names, binding, required) for name in (condition.names if condition else ())}
    valued = (*binding.variables.values(), *binding.sampling.values(), *tested.values())
    measured = {k for columns in valued for k in columns}
    labelling = {*binding.groups, binding.member} - {None}
    identifying = {binding.family, *(k for columns in binding.links.values() for k in columns)}
    asked = {k for k in measured | labelling | identifying if k is not None}
    inputs = {k for own in with_inputs(table, asked) & table.definitions.keys() for k in _inputs(table, own)}
    stored = sorted((asked | inputs) - table.definitions.keys())
    extract = table.read(stored or [0])
    rows = Rows(table.source, np.arange(extract.rows), extract.left_out, extract.place)
    rows.require_some()

    model_labels = [*required.groups, *(level for covariate in required.covariates for level in covariate.levels)]
    only_identifies = identifying - measured - labelling - inputs  # turning long texts into numbers is slow
    as_columns = [k for k in stored if options.missing or k not in only_identifies]
    columns = {k: extract.cells[k].column(options.decimal).spelled_as(model_labels) for k in as_columns}
    general = (measured | inputs) - labelling - identifying - table.definitions.keys()
    codes = dict.fromkeys(general, options.missing)
    named = {name: _named_columns(name, names, binding, required) for name in options.missing_in}
    for name, own in options.missing_in.items():
        codes |= {k: codes.get(k, ()) + own for k in named[name]}
    warnings = (*extract.warnings, *_idle_code_warnings(columns, named, options))
    coded_missing = {k: columns[k].matches(codes[k]) for k in columns if codes.get(k)}
    columns |= {k: columns[k].blanked(cells) for k, cells in coded_missing.items()}

    source = Columns(table, dict(columns), rows, options, codes)
    defined = {k: source.unchecked(k) for k in asked & table.definitions.keys()}
    columns |= defined
    extract = replace(
        extract, cells={**extract.cells, **{k: column_cells(defined[k]) for k in defined if k in identifying}}
    )
    identity = None
    if binding.family is not None:
        identity = _identity(extract.cells[binding.family], codes.get(binding.family, ()), options)
    failing = None
    if condition is not None:
        passing = source.meeting(condition, tested)
        rows = rows.keep(np.logical_or.reduce(passing), FAILS_WHERE)
        rows.require_some()
        failing = ~passing if len(passing) > 1 else None
    return Selection(extract, columns, coded_missing, identity, rows, failing, warnings, source)


def _inputs(table: SourceTable, position: int) -> set[int]:
    return {k for columns in table.definitions[position].inputs.values() for k in columns}


def _idle_code_warnings(
    columns: Mapping[int, SourceColumn], named: Mapping[str, tuple[int, ...]], options: DataOptions
) -> Iterator[str]:
    """A code that matches nothing may be mistyped, or meant for another column. Then the real one is taken as data."""
    declared = [("", options.missing, list(columns))]
    declared += [(f"{name}=", codes, list(named[name])) for name, codes in options.missing_in.items()]
    for prefix, codes, positions in declared:
        if not positions or not columns.keys() >= set(positions):
            continue
        own = [columns[k] for k in positions]
        idle = [code for code in codes if not any(column.matches([code]).any() for column in own)]
        idle = [code for code in idle if label_key(code) not in BLANKS]
        if idle:
            yield (
                f"{typed('--missing', prefix + ','.join(idle))} matches no value in "
                f"{listing(column.name for column in own)}. If there are missing codes, check how they are written."
            )


def _identity(cells: Cells, own_codes: tuple[str, ...], options: DataOptions) -> Ints:
    """99 may well be a family, so of the general missing codes only the negative ones apply."""
    identity = cells.identities()
    codes = own_codes + tuple(code for code in options.missing if code.startswith("-"))
    return np.where(cells.column(".").matches(codes), -1, identity) if codes else identity


def _tested_columns(name: str, names: Names, binding: Binding, required: Requirements) -> tuple[int, ...]:
    single = names.find(name)
    if single is not None:
        return (single,)
    found = binding.variables.get(name) or (None if binding.long else names.suffixed(name, required.members))
    if not found:
        raise DataError(f'--where: {names.lacks(name)} If it is a label, put it in quotes: "{name}".')
    return found


def _named_columns(name: str, names: Names, binding: Binding, required: Requirements) -> tuple[int, ...]:
    """The columns that `--missing NAME=...` means: a variable's, or a column and those that have it as their stem."""
    if name in binding.variables or name in required.unused:
        return binding.variables.get(name, ())
    single = names.find(name)
    found = [] if single is None else [single]
    if not binding.long:
        found += [*names.numbered(name), *names.named(name, required.members)]
    if not found:
        raise DataError(f"--missing {name}: {names.lacks(name)}")
    return tuple(dict.fromkeys(found))
