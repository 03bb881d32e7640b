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
from twinlang.data.numerals import is_number
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.sources import Data, open_table
from twinlang.data.survey import PAIR, group_labels, variables
from twinlang.data.wording import listing, suggestion
from twinlang.description.sexes import Grouped, TwinGroup, by_labels, by_sex
from twinlang.errors import DataError
from twinlang.language.spec import ONLY_GROUP, Covariate

MOST_FOUND = 8
MOST_TRAITS = 32
MOST_GROUPS = 64
MOST_VALUES_OF_ORDINAL = 5

_CLOSENESS = {"mz": 1.0, "dz": 0.5}
_TOO_MANY = f"unless traits are named, only the first {MOST_FOUND} are described."
_FEWEST_IDENTIFIERS = 100
_NAMES_OF_SEX = ("sex", "gender")


@dataclass(frozen=True)
class Traits:
    """What the user says of the traits."""

    named: tuple[str, ...] = ()
    ordinal: tuple[str, ...] = ()
    continuous: tuple[str, ...] = ()
    adjust: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The covariates, each with its levels where those are given."""
    by_sex: bool = True


@dataclass(frozen=True)
class Pairs:
    families: Families
    """Its values are the traits' and the covariates'."""
    traits: tuple[str, ...]
    covariates: tuple[str, ...]
    groups: tuple[TwinGroup, ...]
    as_labelled: Families
    labels: tuple[str, ...]
    """The families and their groups before sex divided them."""
    notes: tuple[str, ...]
    is_sex_adjusted: bool
    ordered: bool
    """Whether the data say who is twin 1."""
    passed_over: Mapping[str, str]
    """Why each other variable that was found is not described."""


def read_pairs(data: Data, traits: Traits, options: DataOptions) -> Pairs:
    table = with_definitions(open_table(data, options), options, PAIR)
    if both := [name for name in traits.named if name in traits.adjust]:
        raise DataError(f"{both[0]} is named both as a trait and in --adjust. Choose one.")
    sex = _sex_variable(table, traits, options)
    try:
        return _read(table, traits, options, sex)
    except DataError as error:
        if sex is None or sex in (*traits.adjust, *options.bind, *options.levels):
            raise
        pairs = _read(table, traits, options, None)  # a column that nobody asked for stops nothing
        return replace(pairs, notes=(*pairs.notes, f"The groups are not divided by {sex}. {error}"))


def _sex_variable(table: SourceTable, traits: Traits, options: DataOptions) -> str | None:
    names = Names(table)
    asked = [name for name in (*traits.adjust, *options.bind) if label_key(name) in _NAMES_OF_SEX]
    found = [name for name in _NAMES_OF_SEX if names.find(name) is not None or names.numbered(name)]
    named = set(map(label_key, traits.named))
    return next((name for name in (*asked, *found) if traits.by_sex and label_key(name) not in named), None)


def _read(table: SourceTable, traits: Traits, options: DataOptions, sex: str | None) -> Pairs:
    levels = ({sex: ()} if sex else {}) | {name: tuple(own) for name, own in traits.adjust.items()}
    covariates = tuple(Covariate(name, False, False, own, closed=bool(own)) for name, own in levels.items())
    named = tuple(name for name in dict.fromkeys((*traits.named, *options.bind)) if name not in levels)
    if len(named) > MOST_TRAITS:
        raise DataError(f"{len(named)} traits are named, and the limit is {MOST_TRAITS}. Describe them in parts.")
    if options.weight or options.group_probability:
        raise DataError(
            "`describe` takes no --weight or --group-probability. For correlations that allow for them, fit the "
            "library model `saturated`."
        )
    coder = _Coder(traits, forgiving=not named)
    if not named:
        taken = {label_key(column) for name in levels for column in (name, *options.bind.get(name, ()))}
        options = replace(options, bind={**options.bind, **_found(table, options, coder, taken)})
    wanted = named or tuple(name for name in options.bind if name not in levels)
    _check_scales(traits, wanted)
    groups, options, warnings = _groups(table, options)
    closeness = {group: (_CLOSENESS[label_key(group)],) for group in groups if label_key(group) in _CLOSENESS}
    required = Requirements(PAIR, groups, wanted, (), covariates, (0, 0), closeness)
    try:
        families = read_families(table, required, options, coder)
    except DataError:
        coder.require_some(table.source, wanted)
        raise
    coder.require_some(table.source, wanted)
    columns = {name: own for name, own in families.account.columns.items() if name not in coder.passed_over}
    values = {name: own for name, own in families.values.items() if name not in coder.passed_over}
    described = tuple(name for name in wanted if name in values)
    account = replace(families.account, columns=columns)
    families = replace(families, values=values, account=account, warnings=warnings + families.warnings)
    grouped = _grouped(_with_covariates(families, described, tuple(traits.adjust)), groups, sex)
    return Pairs(
        grouped.families,
        described,
        tuple(traits.adjust),
        grouped.groups,
        families,
        groups,
        grouped.notes,
        is_sex_adjusted=any(label_key(name) in _NAMES_OF_SEX for name in traits.adjust),
        ordered=options.member_column is not None or len(columns[described[0]]) > 1,
        passed_over=coder.passed_over,
    )


def _with_covariates(families: Families, traits: Sequence[str], covariates: Sequence[str]) -> Families:
    """Without the values of those who lack a covariate, as in a fit."""
    for name in covariates:
        if name in families.levels and 2 * sum(map(is_number, families.levels[name])) > len(families.levels[name]) > 2:
            words = [label for label in families.levels[name] if not is_number(label)]
            if words:
                raise DataError(f"{name} holds numbers, and also {listing(words)}. Correct it, or use --missing.")
        lacking, reason = np.isnan(families.values[name]), f"{name} is missing"
        lost = sum((lacking & ~np.isnan(families.values[trait])).sum(0) for trait in traits) + np.zeros(len(families))
        values = {trait: np.where(lacking, np.nan, families.values[trait]) for trait in traits}
        kept = np.any([~np.isnan(own) for own in values.values()], axis=(0, 1))
        if not kept.any():
            raise DataError(f"Nobody with a trait has a value of {name}. Leave it out of --adjust.")
        left_out = {reason: int(lost[kept].sum())} if lost[kept].any() else {}
        account = replace(families.account, values_left_out={**families.account.values_left_out, **left_out})
        families = replace(families, values={**families.values, **values}, account=account).keep(kept, reason)
    return families


def _grouped(families: Families, labels: Sequence[str], sex: str | None) -> Grouped:
    if sex is None:
        return by_labels(families, labels)
    values = families.values[sex]
    codes = np.unique(values[~np.isnan(values)])
    names = [families.levels[sex][int(code)] if sex in families.levels else f"{sex} {code:g}" for code in codes]
    if len(codes) == 2:
        return by_sex(families, labels, np.where(np.isnan(values), np.nan, values == codes[1]), names)
    grouped = by_labels(families, labels)
    note = f"The groups are not divided by {sex}, which has more than two values: {listing(names)}."
    return replace(grouped, notes=grouped.notes + (note,) * (len(codes) > 2))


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


def _found(table: SourceTable, options: DataOptions, coder: _Coder, taken: set[str]) -> dict[str, tuple[str, ...]]:
    """The variables that may be traits. Those `taken` are covariates."""
    names, found = Names(table), dict[str, tuple[str, ...]]()
    for name, bound in variables(table, options).items():
        if label_key(name) in taken:
            continue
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
    labels.sort(key=lambda label: -_CLOSENESS.get(label_key(label)[:2], 0))
    return tuple(labels), replace(options, group_column=column), ()
