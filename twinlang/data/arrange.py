"""From a table to the families that a model needs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.binding import Binding, bind_columns
from twinlang.data.cautions import floor_warnings, swapped_label_warnings
from twinlang.data.coding import Coded, Variable, code_continuous, code_covariate, code_ordinal
from twinlang.data.definitions import with_definitions, with_inputs
from twinlang.data.double_entry import one_row_a_family, single_entries
from twinlang.data.families import Account, Families
from twinlang.data.grouping import Grouping, assign_groups
from twinlang.data.names import Names
from twinlang.data.options import KEEP_ONE, DataOptions
from twinlang.data.outliers import outlier_warnings
from twinlang.data.pedigree_people import PedigreePeople
from twinlang.data.pedigrees import for_pedigree, read_lineage
from twinlang.data.people import gather_people
from twinlang.data.requirements import Requirements
from twinlang.data.roles import assign_roles
from twinlang.data.rows import Rows
from twinlang.data.sampling import Sampling
from twinlang.data.selection import FAILS_WHERE, Selection, select
from twinlang.data.sources import Data, open_table
from twinlang.data.summary_layout import require_families
from twinlang.errors import DataError
from twinlang.pedigree.lineage import Sampled

NOTHING_OBSERVED = "no trait observed in the family"
ONLY_LINKS = "no trait observed; the row still links its relatives"
SECOND_ENTRY = "second entry of a double-entered pair"
MISSING_CODE = "declared with --missing"


Coder = Callable[[Variable, DataOptions], Coded]


def read_families(data: Data, required: Requirements, options: DataOptions, coder: Coder | None = None) -> Families:
    """`data` is a DataFrame, a path, "-" for standard input, or a table from `open_table`.

    `coder` codes the traits where no model says which of them are ordinal.
    """
    required = for_pedigree(required, options)
    stored = open_table(data, options)
    require_families(stored)
    table = with_definitions(stored, options, required.members)
    names = Names(table)
    binding = bind_columns(names, required, options)
    selection = select(table, names, binding, required, options)
    sampling = Sampling({role: selection.columns[k] for role, (k,) in binding.sampling.items()}, required.groups)
    selection = replace(selection, rows=sampling.without_zeros(selection.rows, selection.identity))
    candidates = [selection.columns[k] for k in binding.groups]
    grouping = assign_groups(candidates, selection.rows, selection.extract.rows, required, options)
    arranger = _Arranger(table.names, binding, selection, grouping, sampling, required, options, coder)
    families = arranger.in_pedigrees() if binding.links else arranger.long() if binding.long else arranger.wide()
    cautions = (*swapped_label_warnings(families, required), *floor_warnings(families, required))
    earlier = (*selection.warnings, *binding.warnings, *grouping.warnings)
    account = replace(families.account, sheet=table.sheet)
    return replace(families, account=account, warnings=earlier + families.warnings + cautions)


@dataclass(frozen=True)
class _Arranger:
    names: tuple[str, ...]
    binding: Binding
    selection: Selection
    grouping: Grouping
    sampling: Sampling
    required: Requirements
    options: DataOptions
    coder: Coder | None

    @property
    def per_family(self) -> list[str]:
        return [covariate.name for covariate in self.required.covariates if covariate.per_family]

    def wide(self) -> Families:
        rows, label = self.selection.rows, self.grouping.index
        for code, reason in self.grouping.reasons.items():
            rows = rows.keep(label[rows.index] != code, reason)
        coded = self._coded(rows)
        values = {}
        for name, variable in coded.items():
            if name in self.per_family:
                values[name] = _shared(name, variable.values, rows, np.arange(len(rows.index))[None])
            else:
                values[name] = np.repeat(variable.values, len(self.required.members) // len(variable.values), axis=0)
                if self.selection.failing is not None:
                    values[name][self.selection.failing[:, rows.index]] = np.nan
        families = self._families(rows, label[rows.index], np.ones(len(rows.index), dtype=np.intp), values, coded)
        families = replace(
            families, source_rows=np.broadcast_to(rows.index, (len(self.required.members), len(families)))
        )
        observed = self._observed(families)
        families = self.sampling.applied(families.keep(observed, NOTHING_OBSERVED), rows, observed.nonzero()[0][None])
        if self.options.frequency is None:  # a table lists both orders of a discordant pair, and is no double entry
            families = self._single_entries(families, rows.keep(observed, NOTHING_OBSERVED))
        return replace(families, warnings=families.warnings + tuple(self._outliers(rows, coded)))

    def long(self) -> Families:
        selection, binding = self.selection, self.binding
        assert binding.family is not None and selection.identity is not None
        member = None if binding.member is None else selection.columns[binding.member]
        roles = assign_roles(member, selection.rows, selection.extract.rows, self.required, self.options)
        identifiers = selection.extract.cells[binding.family]
        people = gather_people(selection.rows, selection.identity, identifiers, self.grouping, roles)
        rows = people.rows
        coded = self._coded(rows)
        seats = people.seats([variable.values[0] for variable in coded.values()], self.required)
        values = {name: np.append(variable.values[0], np.nan)[seats] for name, variable in coded.items()}
        values |= {name: _shared(name, values[name], rows, seats) for name in self.per_family}
        families = self._families(rows, people.group, (seats >= 0).sum(axis=0), values, coded)
        families = replace(families, source_rows=np.append(rows.index, -1)[seats])
        observed = self._observed(families)
        families = self.sampling.applied(families.keep(observed, NOTHING_OBSERVED), rows, seats[:, observed])
        return replace(families, warnings=people.warnings + tuple(self._outliers(rows, coded)))

    def in_pedigrees(self) -> Families:
        rows = self.selection.rows
        lineage = read_lineage(self.selection.extract, rows.source, self.binding.links, self.options)
        coded, count = self._coded(rows), len(rows.index)
        values = {name: variable.values for name, variable in coded.items()}
        people = self._families(rows, np.zeros(count, dtype=np.intp), np.ones(count, dtype=np.intp), values, coded)
        people = replace(people, warnings=tuple(self._outliers(rows, coded)))
        return PedigreePeople.of(people, Sampled(lineage, rows.index)).keep(self._observed(people), ONLY_LINKS)

    def _variable(self, name: str, rows: Rows) -> Variable:
        whole = [self.selection.columns[k] for k in self.binding.variables[name]]
        return Variable(name, self.selection.in_use(self.binding.variables[name], rows), whole, rows)

    def _coded(self, rows: Rows) -> dict[str, Coded]:
        rows.require_some()
        coded = {}
        for name in self.required.traits:
            code = self.coder or (code_ordinal if name in self.required.ordinal else code_continuous)
            coded[name] = code(self._variable(name, rows), self.options)
        for covariate in self.required.covariates:
            coded[covariate.name] = code_covariate(self._variable(covariate.name, rows), covariate, self.options)
        return coded

    def _families(
        self, rows: Rows, group: Ints, input_rows: Ints, values: Mapping[str, Floats], coded: Mapping[str, Coded]
    ) -> Families:
        binding = self.binding
        read = {**binding.sampling, **binding.variables, **binding.links}
        columns = {name: tuple(self.names[k] for k in own) for name, own in read.items()}
        if self.grouping.column is not None:
            columns.setdefault("group", (self.grouping.column.name,))
        for role, k in (("family", binding.family), ("member", binding.member)):
            if k is not None:
                columns.setdefault(role, (self.names[k],))
        total = len(rows.index) + sum(rows.left_out.values())
        account = Account(rows.source, total, rows.left_out, columns, self._values_left_out(rows))
        levels = {name: variable.levels for name, variable in coded.items() if variable.levels}
        return Families(group, values, levels, input_rows, account)

    def _values_left_out(self, rows: Rows) -> dict[str, int]:
        selection, variables = self.selection, self.binding.variables
        read = with_inputs(selection.source.table, {k for columns in variables.values() for k in columns})
        dropped = {MISSING_CODE: [cells for k, cells in selection.coded_missing.items() if k in read]}
        if selection.failing is not None:
            dropped[f"the member {FAILS_WHERE}"] = [
                failing & selection.columns[k].filled()
                for trait in self.required.traits
                for k, failing in zip(variables[trait], selection.failing, strict=True)
            ]
        counts = {reason: sum(int(cells[rows.index].sum()) for cells in own) for reason, own in dropped.items()}
        return {reason: count for reason, count in counts.items() if count}

    def _observed(self, families: Families) -> Bools:
        return ~np.logical_and.reduce([np.isnan(families.values[name]).all(axis=0) for name in self.required.traits])

    def _single_entries(self, families: Families, rows: Rows) -> Families:
        choice, kept = self.options.double_entry, None
        traits = [families.values[name] for name in self.required.traits]
        if self.binding.family is not None and self.selection.identity is not None:
            identifiers = self.selection.extract.cells[self.binding.family]
            family = self.selection.identity[rows.index]
            kept = one_row_a_family(family, identifiers, families.group, traits, rows, choice)
        if kept is None and len(self.required.members) > 1:
            covariates = [families.values[covariate.name] for covariate in self.required.covariates]
            kept = single_entries(families.group, traits, covariates, rows, choice)
        if kept is not None:
            return families.keep(kept, SECOND_ENTRY)
        if choice == KEEP_ONE:
            note = f"--double-entry {KEEP_ONE}: {rows.source} shows no sign of double entry, so every row is kept."
            return replace(families, warnings=(note,))
        return families

    def _outliers(self, rows: Rows, coded: Mapping[str, Coded]) -> Iterator[str]:
        for name, variable in coded.items():
            if not variable.levels:
                columns = [self.names[k] for k in self.binding.variables[name]]
                yield from outlier_warnings(variable.values, columns, rows, self.options)


def _shared(name: str, values: Floats, rows: Rows, seats: Ints) -> Floats:
    """The one value that a family's members have of a per-family covariate."""
    high = np.fmax.reduce(values, axis=0)
    differing = high > np.fmin.reduce(values, axis=0)
    if differing.any():
        place = rows.place(seats[:, differing.argmax()].max())
        raise DataError(
            f"{rows.source}, {place}: the members of this family differ in {name}, which the model has `per family`. "
            f"Correct it, choose another column with --bind, or declare it as `covariate {name}`."
        )
    return high[None]
