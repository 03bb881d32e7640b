"""Pairs of twins from a table, where no model says which traits, groups and categories to expect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from twinlang.data.arrange import read_families
from twinlang.data.coding import Coded, Variable, code_continuous, code_ordinal, distinct_labels
from twinlang.data.definitions import with_definitions
from twinlang.data.extract import SourceTable
from twinlang.data.families import Families, label_key
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.sources import Data, open_table
from twinlang.data.survey import PAIR, group_labels, variables
from twinlang.data.wording import listing, suggestion
from twinlang.errors import DataError
from twinlang.language.spec import ONLY_GROUP

MOST_FOUND = 8
MOST_TRAITS = 32
MOST_GROUPS = 64
MOST_VALUES_OF_ORDINAL = 5

_CLOSENESS = {"mz": 1.0, "dz": 0.5}
_TOO_MANY = f"unless traits are named, only the first {MOST_FOUND} are described."
_FEWEST_IDENTIFIERS = 100


@dataclass(frozen=True)
class Traits:
    """What the user says of the traits."""

    named: tuple[str, ...] = ()
    ordinal: tuple[str, ...] = ()
    continuous: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pairs:
    families: Families
    groups: tuple[str, ...]
    ordered: bool
    """Whether the data say who is twin 1."""
    passed_over: Mapping[str, str]
    """Why each other variable that was found is not described."""


def read_pairs(data: Data, traits: Traits, options: DataOptions) -> Pairs:
    table = with_definitions(open_table(data, options), options, PAIR)
    named = tuple(dict.fromkeys((*traits.named, *options.bind)))
    if len(named) > MOST_TRAITS:
        raise DataError(f"{len(named)} traits are named, and the limit is {MOST_TRAITS}. Describe them in parts.")
    coder = _Coder(traits, forgiving=not named)
    if not named:
        options = replace(options, bind=_found(table, options, coder))
    wanted = named or tuple(options.bind)
    _check_scales(traits, wanted)
    groups, options, warnings = _groups(table, options)
    closeness = {group: (_CLOSENESS[label_key(group)],) for group in groups if label_key(group) in _CLOSENESS}
    try:
        families = read_families(table, Requirements(PAIR, groups, wanted, (), (), (0, 0), closeness), options, coder)
    except DataError:
        coder.require_some(table.source, wanted)
        raise
    coder.require_some(table.source, wanted)
    columns = {name: own for name, own in families.account.columns.items() if name not in coder.passed_over}
    values = {name: own for name, own in families.values.items() if name not in coder.passed_over}
    account = replace(families.account, columns=columns)
    ordered = options.member_column is not None or len(columns[next(iter(values))]) > 1
    families = replace(families, values=values, account=account, warnings=warnings + families.warnings)
    return Pairs(families, groups, ordered, coder.passed_over)


@dataclass
class _Coder:
    """Tells ordinal from continuous by the values in use. If `forgiving`, it notes a trait's fault and goes on."""

    traits: Traits
    forgiving: bool
    passed_over: dict[str, str] = field(default_factory=dict)
    accepted: int = 0

    def __call__(self, variable: Variable, options: DataOptions) -> Coded:
        if not self.forgiving:
            return self._code(variable, options)
        reason = _TOO_MANY
        if self.accepted < MOST_FOUND:
            try:
                _refuse_identifier(variable)
                coded = self._code(variable, options)
                self.accepted += 1
                return coded
            except DataError as error:
                reason = str(error)
        self.passed_over[variable.name] = reason
        return Coded(np.full((len(variable.columns), len(variable.rows.index)), np.nan))

    def _code(self, variable: Variable, options: DataOptions) -> Coded:
        name, columns = variable.name, variable.columns
        if name in self.traits.continuous:
            return code_continuous(variable, options)
        numbers = pd.unique(np.concatenate([column.numbers for column in columns]))
        count = np.count_nonzero(~np.isnan(numbers))
        if not count and name not in options.levels and not columns[0].ordered:
            labels = tuple(distinct_labels(columns).values())
            if len(labels) == 2:  # either order gives the same twin correlations and tests
                options = replace(options, levels={name: labels})
        ordinal = count <= MOST_VALUES_OF_ORDINAL or name in options.levels or name in self.traits.ordinal
        return (code_ordinal if ordinal else code_continuous)(variable, options)

    def require_some(self, source: str, wanted: Sequence[str]) -> None:
        if all(name in self.passed_over for name in wanted):
            reasons = "\n".join(f"  {name}: {self.passed_over[name]}" for name in wanted[:MOST_FOUND])
            raise DataError(f"No variable in {source} can be described.\n{reasons}") from None


def _refuse_identifier(variable: Variable) -> None:
    """Whole numbers that no more than two people share, though they lie so close that measurements would."""
    numbers = np.concatenate([column.numbers for column in variable.columns])
    numbers = numbers[~np.isnan(numbers)]
    if (numbers == numbers.round()).all():
        distinct, counts = np.unique(numbers, return_counts=True)
        if len(distinct) >= _FEWEST_IDENTIFIERS and counts.max() <= 2 and np.median(np.diff(distinct)) == 1:
            raise DataError("it looks like an identifier. Name it to have it described.")


def _found(table: SourceTable, options: DataOptions, coder: _Coder) -> dict[str, tuple[str, ...]]:
    names, found = Names(table), dict[str, tuple[str, ...]]()
    for name, bound in variables(table, options).items():
        try:
            if len(found) == MOST_TRAITS:
                raise DataError(_TOO_MANY)
            if names.find(name) is None:
                names.suffixed(name, PAIR)
            found[name] = bound
        except DataError as error:
            coder.passed_over[name] = str(error)
    if not found:
        raise DataError(
            next(iter(coder.passed_over.values()), "")
            or f"{table.source} has no pair of columns such as bmi1 and bmi2. If there is one row a person, name the "
            "family identifier with --family. Otherwise name each twin's column with --bind NAME=COLUMN,COLUMN. "
            f"Its columns are {listing(table.names, 30)}."
        )
    return found


def _check_scales(traits: Traits, wanted: Sequence[str]) -> None:
    for flag, names in (("--ordinal", traits.ordinal), ("--continuous", traits.continuous)):
        for name in names:
            if name not in wanted:
                raise DataError(f"{flag} {name}: the traits are {listing(wanted)}.{suggestion(name, wanted)}")
            if name in traits.ordinal and name in traits.continuous:
                raise DataError(f"Both --ordinal and --continuous name {name}. Choose one.")


def _groups(table: SourceTable, options: DataOptions) -> tuple[tuple[str, ...], DataOptions, tuple[str, ...]]:
    """The groups, the options that read them, and any warning."""
    if options.groups:
        return tuple(options.groups), options, ()
    column, labels = group_labels(table, options) or (None, [])
    if not labels:
        likely = [name for name in table.names if "zyg" in name.casefold() and name != column]
        cause = f"{column} is empty" if column else f"{table.source} has no column named zyg, zygosity or group"
        warning = f"{cause}, so all pairs are taken together. Name the column with --group-column."
        return (ONLY_GROUP,), options, (warning + (f" Likely columns are {listing(likely)}." if likely else ""),)
    if len(labels) > MOST_GROUPS:
        raise DataError(
            f"{table.source}: {column} holds {len(labels):,} labels, and the limit is {MOST_GROUPS} groups. "
            "Name another column with --group-column, or choose labels with --group."
        )
    labels.sort(key=lambda label: -_CLOSENESS.get(label_key(label), 0))
    return tuple(labels), replace(options, group_column=column), ()
