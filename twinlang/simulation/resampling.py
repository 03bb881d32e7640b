"""Real families' covariates, read from a table with one row a family."""

from dataclasses import replace

import numpy as np

from twinlang.data.binding import bind_columns
from twinlang.data.coding import Variable, code_covariate
from twinlang.data.definitions import with_definitions
from twinlang.data.families import Account, Families
from twinlang.data.grouping import assign_groups
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.selection import select
from twinlang.data.sources import Data, open_table
from twinlang.errors import DataError


def read_pool(data: Data, required: Requirements, options: DataOptions) -> Families:
    """The families that have every covariate. The table needs no traits."""
    required = replace(required, traits=(), ordinal=())
    table = with_definitions(open_table(data, options), options, required.members)
    names = Names(table)
    binding = bind_columns(names, required, options)
    selection = select(table, names, binding, required, options)
    candidates = [selection.columns[at] for at in binding.groups]
    group = assign_groups(candidates, selection.rows, selection.extract.rows, required, options).index
    rows = selection.rows.keep(group[selection.rows.index] >= 0, "in no group")
    rows.require_some()
    values = {}
    levels: dict[str, tuple[str, ...]] = {}
    for covariate in required.covariates:
        name, whole = covariate.name, [selection.columns[at] for at in binding.variables[covariate.name]]
        variable = Variable(name, selection.in_use(binding.variables[name], rows), whole, rows)
        coded = code_covariate(variable, covariate, options)
        if covariate.per_family and (np.ptp(coded.values, axis=0) > 0).any():
            raise DataError(f"{rows.source}: members differ in {name}, which the model has `per family`.")
        values[name] = np.resize(coded.values, (1 if covariate.per_family else len(required.members), len(rows.index)))
        levels |= {name: coded.levels} if coded.levels else {}
    pool = Families(group[rows.index], values, levels, np.ones_like(rows.index), Account(rows.source))
    return pool.take(~np.isnan(np.concatenate(list(values.values()))).any(0))
