"""The columns of `--define`. They follow the table's own, so every option can name them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from twinlang.arrays import Bools, Floats
from twinlang.data.column import SourceColumn, column_cells
from twinlang.data.evaluation import RowEvaluation
from twinlang.data.extract import Definition, Extract, SourceTable
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.outliers import stop_at_missing_codes
from twinlang.data.row_expressions import RowExpression, parse_definition
from twinlang.data.rows import Rows


def with_definitions(table: SourceTable, options: DataOptions, members: Sequence[str]) -> SourceTable:
    """A definition that names a stem makes a column for each of `members`. Each may use those before it."""
    if table.definitions or not options.define:
        return table
    for text in options.define:
        name, expression = parse_definition(text)
        names = Names(table)
        inputs = {each: _input_columns(each, expression, names, options, members) for each in expression.names}
        count = max(map(len, inputs.values()), default=1)
        stem = f"{name}_" if name[-1].isdigit() else name
        new = (name,) if count == 1 else tuple(f"{stem}{k + 1}" for k in range(count))
        is_stem = options.family is None and names.suffixed(name, members)
        if is_stem or any(names.find(each) is not None for each in (name, *new)):
            raise expression.error(f"{table.source} already has {name}. Choose a new name, and read it with --bind.")
        positions = tuple(range(len(table.names), len(table.names) + count))
        definitions = {**table.definitions, **dict.fromkeys(positions, Definition(expression, inputs, positions))}
        table = replace(table, names=table.names + new, definitions=definitions)
    return replace(table, read=partial(_read, table, options))


def _input_columns(
    name: str, expression: RowExpression, names: Names, options: DataOptions, members: Sequence[str]
) -> tuple[int, ...]:
    """A name is a column or, failing that, a stem or a variable that --bind names."""
    for spelling in ((name,), options.bind.get(name, ())):
        if len(spelling) == 1 and (single := names.find(spelling[0])) is not None:
            return (single,)
        if len(spelling) == 1 and (found := names.suffixed(spelling[0], members)):
            return found
        if len(spelling) == len(members) > 1:
            return tuple(names.require(column, f"--bind {name}") for column in spelling)
    raise expression.error(f'{names.lacks(name)} If it is a label, put it in quotes: "{name}".')


def with_inputs(table: SourceTable, positions: set[int]) -> set[int]:
    """These columns, and all that they are computed from."""
    found = set(positions)
    for k in sorted(table.definitions, reverse=True):
        if k in found:
            found.update(*table.definitions[k].inputs.values())
    return found


@dataclass(frozen=True)
class Columns:
    """A table's columns by position. The defined ones are computed on request, since the rows in use matter to them."""

    table: SourceTable
    stored: Mapping[int, SourceColumn]
    """The table's own, with their missing codes blanked."""
    rows: Rows
    """All rows."""
    options: DataOptions
    codes: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The missing codes of each column. Those of the defined ones are applied here."""

    @property
    def every_row(self) -> Bools:
        return np.ones((1, len(self.rows.index)), dtype=bool)

    def unchecked(self, position: int) -> SourceColumn:
        """In all rows, and missing where its definition gives no value."""
        return self._computed([position], ~self.every_row, self.every_row, {})[0]

    def checked(self, positions: Sequence[int], used: Bools) -> list[SourceColumn]:
        """Where `used` (one row, or members by rows), each must have a value. Normal scores are ranked among those."""
        return self._computed(positions, used, used, {})

    def meeting(self, condition: RowExpression, inputs: Mapping[str, tuple[int, ...]]) -> Bools:
        """One row of answers, or one for each member if the condition names a stem."""
        known: dict[object, Sequence[SourceColumn]] = {}

        def lookup(name: str, needed: Bools) -> Sequence[SourceColumn]:
            return self._computed(inputs[name], needed, self.every_row, known)

        return RowEvaluation(condition, lookup, self.rows, self.every_row).holds(self.every_row)

    def _computed(
        self, positions: Sequence[int], needed: Bools, ranked: Bools, known: dict[object, Sequence[SourceColumn]]
    ) -> list[SourceColumn]:
        columns = []
        for k in positions:
            definition = self.table.definitions.get(k)
            if definition is None:
                columns.append(self.stored[k])
                continue
            key = (definition.positions, needed.tobytes())
            if key not in known:
                known[key] = self._evaluated(definition, needed, ranked, known)
            column = known[key][definition.positions.index(k)]
            columns.append(replace(column.blanked(column.matches(self.codes.get(k, ()))), name=self.table.names[k]))
        return columns

    def _evaluated(
        self, definition: Definition, needed: Bools, ranked: Bools, known: dict[object, Sequence[SourceColumn]]
    ) -> Sequence[SourceColumn]:
        def lookup(name: str, own_needed: Bools) -> Sequence[SourceColumn]:
            return self._computed(definition.inputs[name], own_needed, ranked, known)

        def screen(name: str, columns: Sequence[SourceColumn], values: Floats) -> None:
            """A logarithm or a rank would hide an undeclared 999 for good."""
            if definition.inputs[name][0] in self.stored:
                stop_at_missing_codes(values, [column.name for column in columns], name, self.rows, self.options)

        return RowEvaluation(definition.expression, lookup, self.rows, ranked, screen).columns(needed)


def _read(table: SourceTable, options: DataOptions, positions: Sequence[int]) -> Extract:
    """For a look at the table before any model's variables are bound."""
    own = sorted(with_inputs(table, set(positions)) - table.definitions.keys())
    extract = table.read(own or [0])
    if table.definitions.keys().isdisjoint(positions):
        return extract
    names, stored = Names(table), {}
    for k in own:
        named = [codes for name, codes in options.missing_in.items() if k in (names.find(name), *names.numbered(name))]
        column = extract.cells[k].column(options.decimal)
        stored[k] = column.blanked(column.matches(sum(named, options.missing)))
    columns = Columns(table, stored, Rows(table.source, np.arange(extract.rows), {}, extract.place), options)
    defined = {k: column_cells(columns.unchecked(k)) for k in positions if k in table.definitions}
    return replace(extract, cells={**extract.cells, **defined})
