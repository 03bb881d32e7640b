"""Columns that say how the families were sampled: weights, frequencies, and each family's chance of a group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Floats, Ints
from twinlang.data.column import SourceColumn
from twinlang.data.families import Families
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.rows import Rows
from twinlang.data.wording import listing, model_name
from twinlang.errors import DataError

MOST_FAMILIES = 5_000_000
"""That frequencies may add up to, since each becomes a family of its own."""
_ROUNDING = 0.011
"""By which chances that were written to two decimals may miss a total of 1."""
WEIGHT, FREQUENCY = "weight", "frequency"


def _chance_of(group: str) -> str:
    return f"probability of {group}"


def sampling_columns(names: Names, groups: tuple[str, ...], options: DataOptions) -> dict[str, tuple[int, ...]]:
    """By what the account calls them."""
    asked = {role: name for role, name in ((WEIGHT, options.weight), (FREQUENCY, options.frequency)) if name}
    found: dict[str, tuple[int, ...]] = {role: (names.require(name, f"--{role}"),) for role, name in asked.items()}
    for group, columns in options.group_probability.items():
        role = _chance_of(model_name("--group-probability", group, groups, "group"))
        if len(columns) > 1 or role in found:
            raise DataError(f"--group-probability takes one column for {group}.")
        found[role] = (names.require(columns[0], "--group-probability"),)
    rest = [group for group in groups if _chance_of(group) not in found]
    if options.group_probability and len(rest) > 1:
        raise DataError(
            f"--group-probability leaves out {listing(rest)}, and only one group can take the rest. Give a column for "
            "each of the others; --define can make them."
        )
    return found


@dataclass(frozen=True)
class Sampling:
    """`columns` are in all rows of the table."""

    columns: Mapping[str, SourceColumn]
    groups: tuple[str, ...]

    def without_zeros(self, rows: Rows, identity: Ints | None) -> Rows:
        """Families that count for nothing go first, so that they supply no category or level either."""
        for role in (role for role in (WEIGHT, FREQUENCY) if role in self.columns):
            counts = self.columns[role].numbers[rows.index] != 0
            if identity is not None:
                counts = np.isin(identity[rows.index], identity[rows.index][counts])
            rows = rows.keep(counts, f"{self.columns[role].name} is 0")
        return rows

    def applied(self, families: Families, rows: Rows, seats: Ints) -> Families:
        """`seats` are members by families: an index into `rows`, or -1."""
        found = {role: self._by_family(role, rows, seats) for role in self.columns}
        if WEIGHT in found:
            families = replace(families, weights=found[WEIGHT]).with_mean_weight_of_one()
        if any(_chance_of(group) in found for group in self.groups):
            chances = self._chances(found, rows, seats)
            families = replace(families, group=chances.argmax(0), group_chances=chances)
        return _repeated(families, found[FREQUENCY]) if FREQUENCY in found else families

    def _by_family(self, role: str, rows: Rows, seats: Ints) -> Floats:
        column = self.columns[role].take(rows.index)
        numbers, present = rows.numbers(column), seats >= 0
        values = np.where(present, numbers[seats], np.nan)
        faults = [
            (np.isnan(values), "is missing", "Fill it in, or leave such rows out with --where."),
            (values < 0, "is negative", "Correct it, or leave such rows out with --where."),
            (
                values > np.fmin.reduce(values),
                "differs within this family",
                "Give all its rows the same.",
            ),
        ]
        if role == FREQUENCY:
            faults.append((values % 1 != 0, "is not a whole number", "For sampling weights, use --weight."))
        elif role != WEIGHT:
            faults.append((values > 1, "is above 1", "Write 0.9, not 90; --define can divide it."))
        for wrong, fault, cure in faults:
            if (wrong & present).any():
                raise rows.error(int(seats[wrong & present].min()), f"{column.name}, the {role}, {fault}. {cure}")
        return np.fmax.reduce(values)

    def _chances(self, found: Mapping[str, Floats], rows: Rows, seats: Ints) -> Floats:
        total = np.sum([found[role] for role in map(_chance_of, self.groups) if role in found], axis=0)
        rest = np.where(total < 1 - 1e-9, 1 - total, 0.0)
        chances = np.array([found.get(_chance_of(group), rest) for group in self.groups])
        if (wrong := np.abs(chances.sum(0) - 1) > _ROUNDING).any():
            message = f"the groups' probabilities add up to {total[wrong][0]:g}, and must add up to 1. Correct them."
            raise rows.error(int(seats[:, wrong.argmax()].max()), message)
        return chances / chances.sum(0)


def _repeated(families: Families, frequencies: Floats) -> Families:
    """Each family as often as it occurs. So every method treats the table exactly as it would the full data."""
    if frequencies.sum() > MOST_FAMILIES:
        raise DataError(
            f"The frequencies add up to {frequencies.sum():,.0f} families, and the limit is {MOST_FAMILIES:,}. Check "
            "that the column holds counts."
        )
    copies = np.repeat(np.arange(len(families)), frequencies.astype(int))
    repeated = families.take(copies)
    return replace(repeated, input_rows=repeated.input_rows * (np.diff(copies, prepend=-1) > 0))
