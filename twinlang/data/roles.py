"""In data with one row a person: which members of the model each row may be."""

from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.data.column import SourceColumn
from twinlang.data.families import label_key
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.rows import Rows
from twinlang.data.wording import listing, model_name
from twinlang.errors import DataError


@dataclass(frozen=True)
class Roles:
    """A role is a set of members whom the model treats alike, and whom the data do not tell apart."""

    members: tuple[tuple[int, ...], ...]
    """The members of each role."""
    role: Ints
    """For every row of the table, its role or -1."""
    named: Bools
    """For every row of the table, whether its code names a member."""
    column: SourceColumn | None = None


def assign_roles(
    column: SourceColumn | None, rows: Rows, size: int, required: Requirements, options: DataOptions
) -> Roles:
    """Rows that no --member names go to the members that no --member names. Only the codes of `rows` count."""
    role = np.full(size, -1)
    everyone = tuple(range(len(required.members)))
    if column is None:
        _require_alike(everyone, required)
        return Roles((everyone,), role + 1, role >= 0)
    roles = _named_roles(column, role, rows, required, options)
    named = role >= 0
    rest = tuple(k for k in everyone if not any(k in members for members in roles))
    if not rest:
        return Roles(tuple(roles), role, named, column)
    _require_alike(rest, required)
    others = rows.index[~named[rows.index]]
    index, labels = column.take(others).categories()
    codes = sorted(set(map(label_key, labels)), key=lambda key: (len(key), key))
    if len(codes) > len(rest) and roles:
        raise DataError(
            f"{rows.source}: {column.name} also holds {listing(labels)}, which are too many codes for "
            f"{listing(required.members[k] for k in rest)}. Give every member's codes with --member; "
            "other rows are then left out."
        )
    if len(codes) == len(rest):
        role[others] = np.array([len(roles) + codes.index(label_key(label)) for label in labels] + [-1])[index]
        roles += [(k,) for k in rest]
    else:
        role[others] = np.where(index >= 0, len(roles), -1)
        roles.append(rest)
    return Roles(tuple(roles), role, named, column)


def _named_roles(
    column: SourceColumn, role: Ints, rows: Rows, required: Requirements, options: DataOptions
) -> list[tuple[int, ...]]:
    """Fills in `role`. A code that is a member's own name needs no --member."""
    given = {model_name("--member", name, required.members, "member"): codes for name, codes in options.members.items()}
    roles: list[tuple[int, ...]] = []
    for k, member in enumerate(required.members):
        cells = column.matches(given.get(member, [member]))
        if not cells.any():
            if member in given:
                raise DataError(
                    f"--member {member}: {column.name} in {rows.source} is never {listing(given[member])}. "
                    f"It holds {listing(column.categories()[1])}."
                )
            continue
        shared = int(role[cells].max())
        if shared < 0:
            role[cells] = len(roles)
            roles.append((k,))
        elif np.array_equal(cells, role == shared):
            roles[shared] += (k,)
            _require_alike(roles[shared], required)
        else:
            raise DataError(f"--member gives {required.members[roles[shared][0]]} and {member} some of the same codes.")
    return roles


def _require_alike(members: tuple[int, ...], required: Requirements) -> None:
    different = [k for k in members if required.alike[k] != required.alike[members[0]]]
    if different:
        first, other = required.members[members[0]], required.members[different[0]]
        raise DataError(
            f"The model treats {first} and {other} differently, so the data must say which row is which. "
            f"Name the column with --member-column, and give {other} its own codes with --member {other}=CODES."
        )
