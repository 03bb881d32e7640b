"""One column, in which each cell is a number, a word or missing."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.dates import date_text
from twinlang.data.families import label_key
from twinlang.data.numerals import BLANKS, column_numbers, may_mark_thousands, number
from twinlang.data.options import code_text

_TRUTH = {"false": 0.0, "true": 1.0}
TRUTH_LABELS = {0.0: "False", 1.0: "True"}


@dataclass(frozen=True)
class SourceColumn:
    name: str
    numbers: Floats
    """NaN where the cell is a word or missing."""
    words: tuple[str, ...] = ()
    word: Ints | None = None
    """For each cell, an index into `words`, or -1. None if there are no words."""
    ordered: bool = False
    """Whether `words` are in an order that means something."""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    """In a text column with value labels, another name for each word: the code of a label, or the label of a code."""

    def take(self, rows: Ints) -> SourceColumn:
        word = None if self.word is None else self.word[rows]
        return replace(self, numbers=self.numbers[rows], word=word)

    def spelled_as(self, names: Collection[str]) -> SourceColumn:
        """With its codes for words, if `names` hold some of the codes and none of their labels."""
        keys = set(map(label_key, names))
        if keys.isdisjoint(map(label_key, self.words)) and not keys.isdisjoint(map(label_key, self.aliases)):
            return replace(self, words=self.aliases, aliases=self.words)
        return self

    def blanked(self, cells: Bools) -> SourceColumn:
        word = None if self.word is None else np.where(cells, -1, self.word)
        return replace(self, numbers=np.where(cells, np.nan, self.numbers), word=word)

    def unordered(self) -> SourceColumn:
        """An ordered column holds even its numerals as words; this turns them back into numbers."""
        if self.word is None or not self.ordered:
            return self
        numbers = np.array([*map(number, self.words), np.nan])[self.word]
        return SourceColumn(self.name, numbers, self.words, np.where(np.isnan(numbers), self.word, -1))

    def filled(self) -> Bools:
        numeric = ~np.isnan(self.numbers)
        return numeric if self.word is None else numeric | (self.word >= 0)

    def matches(self, codes: Iterable[str]) -> Bools:
        """The cells that are one of `codes`: as a number, as a word or by their value label."""
        found = np.zeros(len(self.numbers), dtype=bool)
        for code in codes:
            key = label_key(code)
            labelled = [value for value, label in self.value_labels.items() if label_key(label) == key]
            # A label may itself be a numeral; the coded number comes first.
            value = number(code)
            for wanted in [value] if value in self.value_labels else labelled or [value]:
                found |= self.numbers == wanted
            if self.word is not None:
                for spellings in filter(None, (self.words, self.aliases)):
                    found |= np.array([label_key(word) == key for word in spellings] + [False])[self.word]
        return found

    def number_label(self, value: float) -> str:
        return self.value_labels.get(value) or code_text(value)

    def label(self, row: int) -> str:
        if self.word is not None and self.word[row] >= 0:
            return self.words[self.word[row]]
        return self.number_label(self.numbers[row])

    def categories(self) -> tuple[Ints, list[str]]:
        """The labels that occur, numbers first and in order, and each cell's index among them (-1 if missing)."""
        index, labels = np.full(len(self.numbers), -1), []
        if not np.isnan(self.numbers).all():
            index, values = pd.factorize(self.numbers, sort=True)
            labels = [self.number_label(value) for value in values.tolist()]
        if self.word is not None:
            seen = np.flatnonzero(np.bincount(self.word + 1, minlength=len(self.words) + 1)[1:])
            position = np.full(len(self.words) + 1, -1)
            position[seen] = len(labels) + np.arange(len(seen))
            index = np.maximum(index, position[self.word])
            labels += [self.words[i] for i in seen]
        return index, labels


@dataclass(frozen=True)
class Cells:
    """A column as its source holds it."""

    name: str
    values: NDArray[Any] | pd.Categorical
    value_labels: Mapping[float, str] = field(default_factory=dict)
    usual_mark: str = "."
    """The decimal mark to expect in such a source."""
    word_labels: Mapping[str, str] = field(default_factory=dict)
    """The value labels of a text column, by code."""

    def column(self, decimal: str | None) -> SourceColumn:
        column = self._as_stored(decimal)
        if (typed := _as_typed(column.numbers)) is not column.numbers:
            column = replace(column, numbers=typed)
        if self.word_labels and column.words:
            labels = tuple(self.word_labels.get(word) or word for word in column.words)
            return replace(column, words=labels, aliases=column.words)
        return column

    def _as_stored(self, decimal: str | None) -> SourceColumn:
        values = self.values
        if isinstance(values, np.ndarray):
            if values.dtype.kind in "fiub":
                labels = TRUTH_LABELS if values.dtype.kind == "b" else self.value_labels
                return SourceColumn(self.name, values.astype(float), value_labels=labels)
            if values.dtype.kind == "T" and (decimal or self.usual_mark) == ".":
                with suppress(ValueError):
                    numbers = _plain_numbers(values)
                    if not may_mark_thousands(numbers):
                        return SourceColumn(self.name, numbers)
        index, texts = self._distinct()
        keys = [label_key(text) for text in texts]
        if set() < set(keys) - BLANKS <= _TRUTH.keys():
            truths = np.array([_TRUTH.get(key, np.nan) for key in keys] + [np.nan])
            return SourceColumn(self.name, truths[index], value_labels=TRUTH_LABELS)
        numbers = np.array(column_numbers(texts, decimal, self.usual_mark) + [np.nan])
        wordy = [i for i in np.flatnonzero(np.isnan(numbers[:-1])).tolist() if keys[i] not in BLANKS]
        if not wordy:
            return SourceColumn(self.name, numbers[index], value_labels=self.value_labels)
        ordered = isinstance(values, pd.Categorical) and bool(values.ordered)
        if ordered:
            numbers[:] = np.nan
            wordy = [i for i, key in enumerate(keys) if key not in BLANKS]
        position = np.full(len(numbers), -1)
        position[wordy] = np.arange(len(wordy))
        words = tuple(texts[i] for i in wordy)
        return SourceColumn(self.name, numbers[index], words, position[index], ordered, self.value_labels)

    def identities(self) -> Ints:
        """Each cell's rank among the distinct identifiers, or -1. No digit is lost, however long the identifier."""
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype.kind == "T":
            with suppress(ValueError, OverflowError):
                values = _without_underscores(values).astype(np.int64)
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
            return pd.factorize(values, sort=True)[0]
        index, texts = self._distinct()
        keys = [label_key(text) for text in texts]
        keys = [(whole.lstrip("0") or "0") if (whole := key.removesuffix(".0")).isdigit() else key for key in keys]
        # Shorter first, so that whole numbers rank the same as text and as numbers.
        rank = {key: i for i, key in enumerate(sorted(sorted(set(keys) - BLANKS), key=len))}
        return np.array([rank.get(key, -1) for key in keys] + [-1])[index]

    def text(self, row: int) -> str:
        return code_text(self.values[row])

    def _distinct(self) -> tuple[Ints, list[str]]:
        distinct: Iterable[Any]
        if isinstance(self.values, pd.Categorical):
            index, distinct = self.values.codes.astype(np.intp), self.values.categories
        else:
            index, distinct = pd.factorize(self.values.astype(object, copy=False))
        return index, [cell_text(value) for value in distinct]


def constant_column(text: str, size: int) -> SourceColumn:
    return Cells("", np.array([text], dtype=object)).column(".").take(np.zeros(size, dtype=np.intp))


def either_column(in_first: Bools, first: SourceColumn, in_second: Bools, second: SourceColumn) -> SourceColumn:
    """Each cell from the column that is chosen for it, or missing if neither is."""
    numbers = np.where(in_first, first.numbers, np.where(in_second, second.numbers, np.nan))
    words = tuple(dict.fromkeys(first.words + second.words))
    position = {word: k for k, word in enumerate(words)}
    word = np.full(len(numbers), -1)
    for chosen, column in ((in_first, first), (in_second, second)):
        if column.word is not None:
            word[chosen] = np.array([*map(position.get, column.words), -1])[column.word[chosen]]
    sides = [column for column in (first, second) if column.filled().any()] or [first]
    ordered = all(column.ordered and column.words == words for column in sides)
    labels = sides[0].value_labels if sides[0].value_labels == sides[-1].value_labels else {}
    return SourceColumn("", numbers, words, word if words else None, ordered, labels)


def column_cells(column: SourceColumn) -> Cells:
    """The cells from which this column would be read."""
    if column.word is None:
        return Cells(column.name, column.numbers, column.value_labels)
    index, labels = column.categories()
    return Cells(column.name, np.array([*labels, None], dtype=object)[index])


def cell_text(value: Any) -> str:
    """A cell as text. A float's 1.234 gains a zero, so that no neighbour can make thousands of it."""
    text = date_text(value) if isinstance(value, date) else code_text(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and text[-3:].isdigit() else text


def _as_typed(numbers: Floats) -> Floats:
    """Single precision, which is Stata's default, keeps 2.3 as 2.2999999523. This gives back the 2.3.

    It goes by the values and not their type, because a file that came from Stata keeps the error in double precision.
    """
    with np.errstate(all="ignore"):
        single = numbers.astype(np.float32)
        # Halves, quarters and the like are exact in any precision.
        if (np.abs(single - numbers) > 0).any() or not (np.floor(64 * numbers) < 64 * numbers).any():
            return numbers
        fractional = numbers % 1 > 0
    index, distinct = pd.factorize(single[fractional])
    restored = numbers.copy()
    restored[fractional] = distinct.astype(str).astype(float)[index]
    return restored


def _without_underscores(texts: NDArray[Any]) -> NDArray[Any]:
    """NumPy, like Python, would read 1_2 as twelve."""
    if (np.strings.find(texts, "_") >= 0).any():
        raise ValueError
    return texts


def _plain_numbers(texts: NDArray[Any]) -> Floats:
    """The quick way for the usual column; ValueError for any other."""
    filled = (texts != "") & (texts != "NA") & (texts != ".")
    numbers = np.full(len(texts), math.nan)
    numbers[filled] = _without_underscores(texts if filled.all() else texts[filled]).astype(float)
    return numbers
