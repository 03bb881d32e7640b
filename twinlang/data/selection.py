"""Reading the columns that are needed, applying the missing codes, and choosing rows by `--where`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.data.binding import Binding
from twinlang.data.column import Cells, SourceColumn
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.rows import Rows
from twinlang.data.where import Condition, parse_condition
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


def select(
    table: SourceTable, names: Names, binding: Binding, required: Requirements, options: DataOptions
) -> Selection:
    condition = parse_condition(options.where) if options.where else None
    tested = {name: _tested_columns(name, names, binding, required) for name in (condition.names if condition else ())}
    measured = {k for columns in (*binding.variables.values(), *tested.values()) for k in columns}
    labelling = {*binding.groups, binding.member} - {None}
    wanted = {k for k in measured | labelling if k is not None}
    extract = table.read(sorted(wanted if binding.family is None else wanted | {binding.family}))
    rows = Rows(table.source, np.arange(extract.rows), extract.left_out, extract.place)
    rows.require_some()
    columns = {k: extract.cells[k].column(options.decimal) for k in wanted}
    codes = dict.fromkeys(measured - labelling - {binding.family}, options.missing)
    for name, own in options.missing_in.items():
        for k in _named_columns(name, names, binding, required):
            codes[k] = codes.get(k, ()) + own
    coded_missing = {k: columns[k].matches(codes[k]) for k in wanted if codes.get(k)}
    columns |= {k: columns[k].blanked(cells) for k, cells in coded_missing.items()}
    identity = None
    if binding.family is not None:
        identity = _identity(extract.cells[binding.family], codes.get(binding.family, ()), options)
    if condition is None:
        return Selection(extract, columns, coded_missing, identity, rows, None)
    passing = _passing(condition, {name: [columns[k] for k in own] for name, own in tested.items()}, rows)
    rows = rows.keep(np.logical_or.reduce(passing), FAILS_WHERE)
    rows.require_some()
    return Selection(extract, columns, coded_missing, identity, rows, ~passing if len(passing) > 1 else None)


def _identity(cells: Cells, own_codes: tuple[str, ...], options: DataOptions) -> Ints:
    """99 may well be a family, so of the general missing codes only the negative ones apply."""
    identity = cells.identities()
    codes = own_codes + tuple(code for code in options.missing if code.startswith("-"))
    return np.where(cells.column(".").matches(codes), -1, identity) if codes else identity


def _passing(condition: Condition, tested: Mapping[str, list[SourceColumn]], rows: Rows) -> Bools:
    """One row of answers, or one for each member if the condition names a stem."""
    condition.check_labels(tested)
    members = range(max(map(len, tested.values()), default=1))
    views = ({name: own[k % len(own)] for name, own in tested.items()} for k in members)
    return np.array([condition.holds(view, rows.numbers) for view in views])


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
