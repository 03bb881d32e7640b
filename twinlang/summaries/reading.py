"""A summary from a table, or from twin correlations alone."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.arrays import Floats
from twinlang.data.cautions import swapped_correlation_warnings
from twinlang.data.extract import SourceTable
from twinlang.data.families import Account
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.wording import listing, model_name
from twinlang.errors import DataError
from twinlang.observed.summary import GroupSummary, Summary
from twinlang.summaries.sample import SampleRows
from twinlang.summaries.statistic_rows import read_rows

TYPED = "the twin correlations"
"""The source of a summary that came from no table."""

_TABLE_OPTIONS = ("bind", "group_column", "groups", "where", "columns", "sheet", "decimal")


def read_summary(table: SourceTable, required: Requirements, options: DataOptions, families: Any = None) -> Summary:
    """`families` overrides the table's n, by group."""
    _refuse_other_options(options, _TABLE_OPTIONS, f"{table.source} is a summary")
    rows, sizes = read_rows(table, required, options), _by_group("families", families, required)
    samples: dict[int, list[SampleRows]] = {}
    for (group, label), own in rows.by_sample.items():
        if group in samples and group in sizes:
            raise DataError(f"--families: {required.groups[group]} joins several samples. Give each a row of type n.")
        where = f"{table.source}, group {label}" if label else table.source
        samples.setdefault(group, []).append(SampleRows(own, rows.headings, where, sizes.get(group)))
    for group in sizes.keys() - samples.keys():
        raise DataError(f"--families names {required.groups[group]}, and {table.source} has no rows for it.")

    everything = [sample for own in samples.values() for sample in own]
    has_variances, has_means = {each.has_variances for each in everything}, {each.has_means for each in everything}
    for what, found in (("variances", has_variances), ("means", has_means)):
        if len(found) > 1:
            raise DataError(f"{table.source} gives the {what} of only some groups. Give them for all, or for none.")
    groups = {group: _pooled([each.summary() for each in samples[group]]) for group in sorted(samples)}
    present = np.array([~np.isnan(each.mean) for each in groups.values()])
    for trait, seen in zip(required.traits, np.split(present, len(required.traits), axis=1), strict=True):
        if not seen.any():
            raise DataError(
                f"{table.source} has no numbers for {trait}. Check its columns, or name others with --bind."
            )
    if not all(has_variances):
        groups = {group: _of_unit_variances(each.size, each.covariance) for group, each in groups.items()}
    warnings = (*rows.warnings, *_swapped_labels(groups, required))
    return Summary(_columns(required), groups, rows.account, warnings, all(has_means), all(has_variances))


def twin_correlations(correlations: Any, families: Any, required: Requirements, options: DataOptions) -> Summary:
    """Both are by group."""
    _refuse_other_options(options, (), "--correlations reads no table")
    if len(required.traits) != 1 or len(required.members) != 2:
        raise DataError(
            f"--correlations serves a model of one trait in pairs, and this one has {listing(required.traits)} in "
            f"{listing(required.members)}. Put the whole matrices in a summary table."
        )
    given, sizes = _by_group("correlations", correlations, required), _by_group("families", families, required)
    if not given or given.keys() != sizes.keys():
        example = ",".join(f"{required.groups[group]}=100" for group in given or range(len(required.groups)))
        raise DataError(f"--correlations and --families must name the same groups, as in --families {example}.")
    groups = {}
    for group, correlation in sorted(given.items()):
        name, size = required.groups[group], sizes[group]
        if not abs(correlation) < 1:
            raise DataError(f"--correlations {name}={correlation:g}: give a number between -1 and 1, such as 0.8.")
        if size != round(size) or size < 3:
            raise DataError(f"--families {name}={size:g}: give the number of pairs, a whole number of at least 3.")
        groups[group] = _of_unit_variances(size, np.array([[1, correlation], [correlation, 1]]))
    warnings = _swapped_labels(groups, required)
    account = Account(TYPED)
    return Summary(_columns(required), groups, account, warnings, has_means=False, has_variances=False)


def _of_unit_variances(size: float, matrix: Floats) -> GroupSummary:
    """From a multiple of a correlation matrix. The variances are 1 with divisor n - 1."""
    return GroupSummary(size, 0 * matrix.diagonal(), matrix / np.nanmax(matrix.diagonal()) * (size - 1) / size)


def _columns(required: Requirements) -> list[Column]:
    return [Column(trait, member) for trait in required.traits for member in range(len(required.members))]


def _refuse_other_options(options: DataOptions, allowed: Sequence[str], cause: str) -> None:
    defaults = DataOptions()
    for name in (field.name for field in fields(options) if field.name not in allowed):
        if getattr(options, name) != getattr(defaults, name):
            flag = {"groups": "group", "members": "member", "missing_in": "missing"}.get(name, name.replace("_", "-"))
            raise DataError(f"{cause}, so --{flag} has nothing to act on. Leave it out.")


def _by_group(keyword: str, given: Any, required: Requirements) -> dict[int, float]:
    if given is None:
        return {}
    numbers = dict(given.items()) if hasattr(given, "items") else None
    if numbers is None or not all(isinstance(each, Real) and np.isfinite(float(each)) for each in numbers.values()):
        raise DataError(f'`{keyword}` takes a number for each group, as in {{"{required.groups[0]}": ...}}.')
    names = [model_name(f"--{keyword}", str(name), required.groups, "group") for name in numbers]
    if len(set(names)) < len(names):
        raise DataError(f"--{keyword} gives a group twice.")
    return {required.groups.index(name): float(each) for name, each in zip(names, numbers.values(), strict=True)}


def _pooled(samples: Sequence[GroupSummary]) -> GroupSummary:
    """The moments of the samples' families taken as one set. Higher moments cannot be carried along."""
    if len(samples) == 1:
        return samples[0]
    if len({np.isnan(each.mean).tobytes() for each in samples}) > 1:
        raise DataError("--group joins samples that have different columns. Give each a group of its own in the model.")
    sizes = [each.size for each in samples]
    mean = np.average([each.mean for each in samples], axis=0, weights=sizes)
    scatters = [each.covariance + np.outer(each.mean - mean, each.mean - mean) for each in samples]
    return GroupSummary(sum(sizes), mean, np.average(scatters, axis=0, weights=sizes))


def _swapped_labels(groups: Mapping[int, GroupSummary], required: Requirements) -> tuple[str, ...]:
    def correlation(trait: str, group: int) -> tuple[float, int]:
        if group not in groups:
            return np.nan, 0
        first = _columns(required).index(Column(trait, 0))
        pair = groups[group].covariance[first : first + 2, first : first + 2]
        return pair[0, 1] / np.sqrt(pair[0, 0] * pair[1, 1]), round(groups[group].size)

    return tuple(swapped_correlation_warnings(correlation, required))
