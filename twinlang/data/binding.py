"""Which columns each variable reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from twinlang.data.names import GROUP_COLUMNS, Names
from twinlang.data.options import DataOptions
from twinlang.data.pedigrees import pedigree_columns
from twinlang.data.requirements import Requirements
from twinlang.data.sampling import sampling_columns
from twinlang.data.wording import listing, suggestion, typed
from twinlang.errors import DataError
from twinlang.language.spec import ONLY_GROUP


@dataclass(frozen=True)
class Binding:
    """Columns by position. A variable has one column, or one for each member."""

    variables: Mapping[str, tuple[int, ...]]
    long: bool
    groups: tuple[int, ...]
    """The columns that may hold the groups, the likeliest first."""
    family: int | None
    member: int | None
    warnings: tuple[str, ...]
    links: Mapping[str, tuple[int, ...]]
    """The columns that link people in a pedigree, by what the account calls them."""
    sampling: Mapping[str, tuple[int, ...]]
    """Those of weights, frequencies and group probabilities, likewise."""


def bind_columns(names: Names, required: Requirements, options: DataOptions) -> Binding:
    wanted = [*required.traits, *(covariate.name for covariate in required.covariates)]
    for flag, given in (("--bind", options.bind), ("--levels", options.levels)):
        for name in given:
            if name not in wanted and name not in required.unused:
                raise DataError(
                    f"{flag} {name}: the model reads no variable {name}.{suggestion(name, wanted)} "
                    f"It reads {listing(wanted)}."
                )
    family = None if options.family is None else names.require(options.family, "--family")
    member = None if options.member_column is None else names.require(options.member_column, "--member-column")
    asked = {name: options.bind.get(name, (name,)) for name in wanted}
    links = pedigree_columns(names, options) if options.pedigree else {}
    long = (
        bool(links)
        or family is not None
        and (
            member is not None
            or any(len(asked[t]) == 1 and names.find(asked[t][0]) is not None for t in required.traits)
        )
    )
    per_family = {covariate.name for covariate in required.covariates if covariate.per_family}
    variables, warnings = {}, []
    for name, columns in asked.items():
        if len(columns) > 1:
            variables[name] = _listed(names, required, name, columns, long)
            continue
        stem = columns[0]
        variables[name] = found = _by_stem(names, required, name, stem, long, name in per_family)
        if len(found) > 1 and name in required.traits and (further := names.further(stem, found)):
            read = ",".join(names.names[i] for i in found)
            warnings.append(
                f"{name} reads {read} as the members of a family, and not "
                f"{listing(names.names[i] for i in further)}. "
                f"If that is right, say so with {typed('--bind', f'{name}={read}')}."
            )
    groups, sampling = _group_columns(names, required, options), sampling_columns(names, required.groups, options)
    return Binding(variables, long, groups, family, member, tuple(warnings), links, sampling)


def default_group_columns(names: Names) -> tuple[int, ...]:
    """A column named `group` often holds something else, so it serves only where the others are absent."""
    found = tuple(i for name in GROUP_COLUMNS[:-1] if (i := names.find(name)) is not None)
    last = None if found else names.find(GROUP_COLUMNS[-1])
    return found if last is None else (last,)


def _group_columns(names: Names, required: Requirements, options: DataOptions) -> tuple[int, ...]:
    named = () if options.group_column is None else (names.require(options.group_column, "--group-column"),)
    if options.group_probability or (required.groups == (ONLY_GROUP,) and not options.groups):
        return ()
    found = named or default_group_columns(names)
    if not found:
        likely = [name for name in names.names if "zyg" in name.casefold()]
        raise DataError(
            f"{names.source} has no column named zyg, zygosity or group. Say which column tells "
            f"{' from '.join(required.groups[:2])} with --group-column. "
            + (f"Likely columns are {listing(likely)}." if likely else f"Its columns are {listing(names.names, 30)}.")
        )
    return found


def _listed(names: Names, required: Requirements, name: str, columns: tuple[str, ...], long: bool) -> tuple[int, ...]:
    option = f"--bind {name}={','.join(columns)}"
    if long:
        raise DataError(f"{option}: with --family there is one row a person, so {name} reads one column.")
    if len(columns) != len(required.members):
        raise DataError(f"{option} names {len(columns)} columns. Name one for each of {listing(required.members)}.")
    found = tuple(names.require(column, option) for column in columns)
    if name in required.traits and len(set(found)) < len(found):
        raise DataError(f"{option} gives two members the same column.")
    return found


def _by_stem(
    names: Names, required: Requirements, name: str, stem: str, long: bool, per_family: bool
) -> tuple[int, ...]:
    if not long and not (per_family and names.find(stem) is not None):
        suffixed = names.suffixed(stem, required.members)
        if suffixed:
            return suffixed
    single = names.find(stem)
    partial = [] if long else [names.names[i] for i in names.numbered(stem)]
    # A covariate's single column must not stand in for a set that only lacks the sibling.
    if single is not None and len(partial) < 2:
        if long or name not in required.traits or len(required.members) == 1:
            return (single,)
        raise DataError(
            f"{names.source} has one column {stem}, and {name} needs a value for each of {listing(required.members)}. "
            "If there is one row a person, name the family identifier with --family. "
            f"If there is one row a family, name a column for each member with --bind {name}=COLUMN,COLUMN."
        )
    if partial:
        raise DataError(
            f"{names.source} has {listing(partial)}, but {name} needs a column for each of "
            f"{listing(required.members)}. Name them in that order with "
            f"--bind {name}={','.join(['COLUMN'] * len(required.members))}."
        )
    stems = [] if long else names.stems()
    if not stems:
        raise DataError(f"{names.lacks(stem)} Say which column {name} reads with --bind {name}=COLUMN.")
    raise DataError(
        f"{names.source} has no columns for {stem}, such as {stem}1 and {stem}2.{suggestion(stem, stems)} "
        f"Say which columns {name} reads with --bind {name}=STEM. The stems here are {listing(stems, 30)}."
    )
