"""Which group each row belongs to. No number is guessed, and no part of a label is matched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Ints
from twinlang.data.column import SourceColumn
from twinlang.data.numerals import is_number
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.rows import Rows
from twinlang.data.wording import counted, listing, model_name, suggestion
from twinlang.errors import DataError
from twinlang.language.spec import ONLY_GROUP

BLANK = -1
OTHER = -2


@dataclass(frozen=True)
class Grouping:
    """For every row of the table, an index into the model's groups, `BLANK` or `OTHER`."""

    index: Ints
    column: SourceColumn | None = None
    warnings: tuple[str, ...] = ()

    @property
    def reasons(self) -> dict[int, str]:
        name = self.column.name if self.column else "group"
        return {OTHER: f"{name} is in no --group", BLANK: f"{name} is missing"}


def assign_groups(
    candidates: Sequence[SourceColumn], rows: Rows, size: int, required: Requirements, options: DataOptions
) -> Grouping:
    """Uses the first column whose labels fit. Only `rows` need have known labels."""
    errors = []
    for column in candidates:
        try:
            return _by_column(column, rows, required, options)
        except DataError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return Grouping(np.zeros(size, dtype=np.intp))


def _given_codes(required: Requirements, options: DataOptions) -> dict[str, tuple[str, ...]]:
    given: dict[str, tuple[str, ...]] = {}
    for name, codes in options.groups.items():
        group = (
            ONLY_GROUP if required.groups == (ONLY_GROUP,) else model_name("--group", name, required.groups, "group")
        )
        given[group] = given.get(group, ()) + codes
    return given


def _by_column(column: SourceColumn, rows: Rows, required: Requirements, options: DataOptions) -> Grouping:
    given = _given_codes(required, options)
    filled = column.filled() & ~column.matches(options.missing) if options.missing else column.filled()
    index = np.where(filled, OTHER, BLANK)
    warnings = []
    for k, group in sorted(enumerate(required.groups), key=lambda item: item[1] not in given):
        found = {code: column.matches([code]) for code in given.get(group, (group,))}
        absent = [code for code, cells in found.items() if not cells.any()]
        if group in given and absent:
            labels = column.categories()[1]
            message = (
                f"--group {group}: {column.name} in {rows.source} is never {listing(absent)}."
                f"{suggestion(absent[0], labels)} It holds {listing(labels)}."
            )
            if len(absent) == len(found):
                raise DataError(message)
            warnings.append(message)
        for code, cells in found.items():
            taken = cells & (index >= 0) & (index != k)
            if group in given and taken.any():
                raise DataError(f"--group puts {code} in both {required.groups[index[taken][0]]} and {group}.")
            np.putmask(index, cells ^ taken, k)
    unnamed = [group for k, group in enumerate(required.groups) if group not in given and not (index == k).any()]
    if (not given or unnamed) and (unknown := np.flatnonzero(index[rows.index] == OTHER)).size:
        raise _unknown_labels(column.take(rows.index[unknown]), rows, unknown, unnamed or required.groups)
    return Grouping(index, column, tuple(warnings))


def _unknown_labels(column: SourceColumn, rows: Rows, unknown: Ints, groups: Sequence[str]) -> DataError:
    index, labels = column.categories()
    held = listing(f"{label} ({counted(n, 'row')})" for label, n in zip(labels, np.bincount(index), strict=True))
    example = " ".join(f"--group {group}=CODES" for group in groups)
    if all(map(is_number, labels)):
        return DataError(
            f"{rows.source}: {column.name} holds numbers: {held}. Registries number their groups differently, "
            f"so say which codes make each group: {example}. Rows with other codes are then left out."
        )
    return rows.error(
        unknown[0],
        f"{column.name} holds labels that name no group of the model: {held}. "
        f"Say which labels make each group: {example}. Rows with other labels are then left out.",
    )
