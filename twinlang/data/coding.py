"""A variable's columns as numbers: measurements as they are, categories as 0, 1, ..."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import permutations

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.column import SourceColumn
from twinlang.data.families import label_key
from twinlang.data.numerals import is_number
from twinlang.data.options import DataOptions
from twinlang.data.outliers import stop_at_missing_codes
from twinlang.data.rows import Rows
from twinlang.data.wording import listing, printable, suggestion, typed
from twinlang.errors import DataError
from twinlang.language.spec import Covariate

MOST_CATEGORIES = 20
_MOST_LABELS_COMPARED = 50
_NO_ANSWER = re.compile(r"unk(nown)?|missing|refus(ed|al)|don['’]?tknow|donotknow|dk|noanswer|notapplicable|[?–—-]+")


@dataclass(frozen=True)
class Coded:
    values: Floats
    """Columns by rows."""
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variable:
    name: str
    columns: Sequence[SourceColumn]
    """In the rows that are used."""
    whole: Sequence[SourceColumn]
    """In all rows."""
    rows: Rows

    @property
    def title(self) -> str:
        columns = listing(dict.fromkeys(column.name for column in self.columns))
        return self.name if columns == self.name else f"{self.name} ({columns})"

    def error(self, message: str) -> DataError:
        return DataError(f"{self.rows.source}: {self.title} {message}")

    @property
    def has_words(self) -> bool:
        return any(column.word is not None and column.word.max() >= 0 for column in self.columns)

    @property
    def is_labelled(self) -> bool:
        """Whether every value has a value label, as the categories of an SPSS or Stata file do."""
        return any(column.value_labels for column in self.columns) and all(
            np.isin(column.numbers[~np.isnan(column.numbers)], list(column.value_labels)).all()
            for column in self.columns
        )


def code_continuous(variable: Variable, options: DataOptions) -> Coded:
    name = variable.name
    ordinal = f"add the line `ordinal {name}` to the model"
    if name in options.levels:
        raise DataError(f"--levels {name}: the model treats {name} as continuous. For categories, {ordinal}.")
    values = _numbers(variable, options, f"For ordered categories, {ordinal}, and give their order with --levels.")
    low, high = _range(variable, values)
    if not ((values > low) & (values < high)).any():
        raise variable.error(
            f"takes only the values {low:g} and {high:g}, and a continuous model would understate the resemblance "
            f"between relatives. For a liability-threshold model, {ordinal}."
        )
    return Coded(values)


def code_ordinal(variable: Variable, options: DataOptions) -> Coded:
    name = variable.name
    if name in options.levels:
        coded = _by_declared_levels(variable, options.levels[name])
        unseen = [label for k, label in enumerate(coded.levels) if not (coded.values == k).any()]
        if unseen:
            raise variable.error(
                f"is never {listing(unseen)} in the rows used, so a threshold cannot be estimated. "
                "Remove it from --levels, or join it to a neighbour with |, as in low|middle."
            )
    elif variable.has_words and all(np.isnan(column.numbers).all() for column in variable.columns):
        coded = _by_declared_levels(variable, _own_order(variable))
    else:
        coded = _by_number(variable, options)
    _range(variable, coded.values)
    if len(coded.levels) > MOST_CATEGORIES:
        raise variable.error(
            f"has {len(coded.levels):,} categories, and an ordinal trait may have {MOST_CATEGORIES}. Remove "
            f"`ordinal {name}` from the model, or join categories with |, as in --levels '{name}=0,1|2,3|4'."
        )
    return coded


def code_covariate(variable: Variable, covariate: Covariate, options: DataOptions) -> Coded:
    name, declared = variable.name, options.levels.get(variable.name)
    if covariate.numeric and covariate.levels:
        raise DataError(f'The model uses {name} as a number and compares it with "{covariate.levels[0]}". Do only one.')
    if covariate.closed:
        return _by_model_levels(variable, covariate.levels, declared or ())
    if declared:
        coded = _by_declared_levels(variable, declared)
    elif covariate.levels or ((variable.has_words or variable.is_labelled) and not covariate.numeric):
        coded = _by_label(variable, covariate.levels)
    else:
        cure = f'Compare it in the model, as in ({name} == "LABEL"), or score its labels 0, 1, ... with --levels.'
        return Coded(_numbers(variable, options, cure))
    return Coded(coded.values) if covariate.numeric else _with_model_levels(variable, coded, covariate.levels, declared)


def _numbers(variable: Variable, options: DataOptions, if_categories: str = "") -> Floats:
    values = np.array([variable.rows.numbers(column, if_categories) for column in variable.columns])
    stop_at_missing_codes(values, [column.name for column in variable.columns], variable.name, variable.rows, options)
    return values


def _range(variable: Variable, values: Floats) -> tuple[float, float]:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(low):
        raise variable.error("has no values in the rows used. Check --bind, --group, --where and --missing.")
    if low == high:
        raise variable.error("is constant: it has one value in all the rows used. Check --bind and --where.")
    return low, high


def distinct_labels(columns: Sequence[SourceColumn]) -> dict[str, str]:
    """Each distinct label by its key, with a spelling that does not depend on the order of rows."""
    labels = sorted({label for column in columns for label in column.categories()[1]})
    return dict(sorted({label_key(label): label for label in labels}.items()))


def _by_number(variable: Variable, options: DataOptions) -> Coded:
    values = _numbers(variable, options)
    seen = np.unique(values[~np.isnan(values)])
    labels = {value: label for column in variable.columns for value, label in column.value_labels.items()}
    levels = tuple(labels.get(value) or variable.columns[0].number_label(value) for value in seen.tolist())
    _stop_at_non_answers(variable, levels)
    return Coded(np.where(np.isnan(values), np.nan, np.searchsorted(seen, values)), levels)


def _own_order(variable: Variable) -> list[str]:
    """The order of an ordered Categorical."""
    seen, first = distinct_labels(variable.columns), variable.columns[0]
    if all(column.ordered and column.words == first.words for column in variable.columns):
        order = [word for word in first.words if label_key(word) in seen]
        _stop_at_non_answers(variable, order)
        return order
    raise variable.error(
        f"holds text, whose order cannot be guessed: {listing(seen.values())}. "
        f"List the categories from lowest to highest with --levels {variable.name}=LOWEST,...,HIGHEST."
    )


def _by_spellings(variable: Variable, spellings: Mapping[str, Sequence[str]], objection: Callable[[str], str]) -> Coded:
    """`spellings` are those of each level, in order. `objection` words the error for a label that is none of them."""
    values = np.full((len(variable.columns), len(variable.rows.index)), np.nan)
    for row, column in zip(values, variable.columns, strict=True):
        for k, (level, labels) in enumerate(spellings.items()):
            matched = column.matches(labels)
            if not np.isnan(row[matched]).all():
                raise DataError(f"--levels {variable.name} lists {level} twice.")
            np.putmask(row, matched, k)
        unlisted = np.flatnonzero(np.isnan(row) & column.filled())
        if unlisted.size:
            label = column.label(unlisted[0])
            raise variable.rows.error(
                unlisted[0],
                f'{column.name} is "{printable(label)}", {objection(label)} or declare it missing with '
                f"{typed('--missing', f'{variable.name}={label}')}.",
            )
    return Coded(values, tuple(spellings))


def _by_declared_levels(variable: Variable, levels: Sequence[str]) -> Coded:
    def objection(label: str) -> str:
        return f"which --levels {variable.name} does not list.{suggestion(label, levels)} Add it there,"

    for level in levels:
        if levels.count(level) > 1:
            raise DataError(f"--levels {variable.name} lists {level} twice.")
    return _by_spellings(variable, {level: [level, *level.split("|")] for level in levels}, objection)


def _by_model_levels(variable: Variable, levels: Sequence[str], joined: Sequence[str]) -> Coded:
    """In the model's order. `joined` comes from --levels, whose `male|M` gives a level its other spellings."""
    name = variable.name
    spellings = {label_key(level): [level] for level in levels}
    for entry in joined:
        meant = {label_key(part) for part in (entry, *entry.split("|"))} & spellings.keys()
        if len(meant) != 1:
            raise DataError(
                f"--levels {name}: {printable(entry)} must name one of the model's levels: {listing(levels)}. "
                f"Join each label in the data to its level, as in {typed('--levels', f'{name}={levels[0]}|LABEL,...')}."
            )
        spellings[meant.pop()] += entry.split("|")

    def objection(label: str) -> str:
        return (
            f"and the model's levels of {name} are {listing(levels)}.{suggestion(label, levels)} Say which level it "
            f"means with {typed('--levels', f'{name}=LEVEL|{label},...')}, add it to the model's `covariate` line,"
        )

    return _by_spellings(variable, dict(zip(levels, spellings.values(), strict=True)), objection)


def _by_label(variable: Variable, named: Sequence[str]) -> Coded:
    labels = distinct_labels(variable.columns)
    rank = {key: float(k) for k, key in enumerate(labels)}
    parts = [column.categories() for column in variable.columns]
    values = np.array([np.array([rank[label_key(text)] for text in own] + [np.nan])[index] for index, own in parts])
    coded = Coded(values, tuple(labels.values()))
    keys = set(map(label_key, named))
    _stop_at_non_answers(variable, [label for key, label in labels.items() if key not in keys])
    if 2 < len(labels) <= _MOST_LABELS_COMPARED:
        _stop_at_second_spellings(variable, coded, keys)
    return coded


def _with_model_levels(variable: Variable, coded: Coded, named: Sequence[str], declared: Sequence[str] | None) -> Coded:
    """A level that only unused rows show, as under --where, is no typing slip: it stays a level, with no values."""
    levels = list(coded.levels)
    rank = {label_key(part): k for k, level in enumerate(levels) for part in (level, *level.split("|"))}
    for level in named:
        k = rank.get(label_key(level))
        spellings = [level] if k is None else [level, *coded.levels[k].split("|")]
        if (k is None or declared) and not any(column.matches(spellings).any() for column in variable.whole):
            held = distinct_labels(variable.whole).values()
            raise variable.error(
                f'is never "{level}", which the model compares it with.{suggestion(level, held)} It holds '
                f"{listing(held) or 'nothing'}. Change the model, or say which label means the same with "
                f"--levels '{variable.name}={level}|LABEL,...'."
            )
        if k is None and any(column.matches([level]).any() for column in variable.columns):
            raise variable.error(f'has value labels: compare it with one of {listing(levels)}, not with "{level}".')
        if k is None:
            levels.append(level)
        else:
            levels[k] = level
    return Coded(coded.values, tuple(levels))


def _stop_at_non_answers(variable: Variable, labels: Sequence[str]) -> None:
    for label in labels:
        if _NO_ANSWER.fullmatch(label_key(label)):
            raise variable.error(
                f'has the category "{label}", which looks like a missing value. Declare it with '
                f"{typed('--missing', f'{variable.name}={label}')}, or keep it by listing every category in --levels."
            )


def _stop_at_second_spellings(variable: Variable, coded: Coded, named: set[str]) -> None:
    counts = np.bincount(coded.values[~np.isnan(coded.values)].astype(np.intp))
    for (odd, few), (usual, many) in permutations(zip(coded.levels, counts, strict=True), 2):
        if not named >= {label_key(odd), label_key(usual)} and _second_spelling(odd, usual, rare=10 * few <= many):
            name = variable.name
            raise variable.error(
                f'holds {listing(coded.levels)}, and "{odd}" looks like a slip or another code for one of the others. '
                f"Join labels that mean the same, as in --levels '{name}={usual}|{odd},...'; declare it missing with "
                f"{typed('--missing', f'{name}={odd}')}; or keep it by listing every category in --levels."
            )


def _second_spelling(odd: str, usual: str, rare: bool) -> bool:
    odd, usual = label_key(odd), label_key(usual)
    if is_number(odd):
        return usual.isalpha() and (rare or odd.startswith("-"))
    if any(character.isdigit() for character in odd + usual):
        return False
    if len(odd) == 1:
        return usual.startswith(odd) and len(usual) > 2
    similar = odd[0] == usual[0] and min(len(odd), len(usual)) > 2 and SequenceMatcher(None, odd, usual).ratio() >= 0.75
    return rare and similar and abs(len(odd) - len(usual)) <= 1
