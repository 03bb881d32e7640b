"""Which traits a pattern names, and their values a block at a time: from the table, or from a matrix beside it."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twinlang.arrays import Floats
from twinlang.data.column import Cells
from twinlang.data.extract import Extract, SourceTable
from twinlang.data.frames import parquet_table
from twinlang.data.libraries import reading
from twinlang.data.names import Names
from twinlang.data.numerals import number
from twinlang.data.options import DataOptions
from twinlang.data.wording import listing
from twinlang.errors import DataError

Matrix: TypeAlias = str | os.PathLike[str] | NDArray[Any]

_CELLS_AT_ONCE = 20_000_000
"""A text file is parsed from its start for each reading, so a reading takes this many cells, for several blocks."""
_LONG_OR_WIDE = "If there is one row a person, name the family identifier with --family."


class Trait(NamedTuple):
    name: str
    columns: tuple[str, ...]
    """One, or one for each member. Empty where they cannot be told."""
    positions: tuple[int, ...]
    fault: str = ""


@dataclass(frozen=True)
class TraitBlock:
    traits: Sequence[Trait]
    numbers: Floats
    """Columns by traits by rows, with NaN where missing."""
    cells: Mapping[int, Sequence[Cells]] = field(default_factory=dict)
    """By their place, the traits that hold words or labels, which only a full reading can judge."""

    def cells_of(self, at: int) -> Sequence[Cells]:
        columns = zip(self.traits[at].columns, self.numbers[:, at], strict=True)
        return self.cells[at] if at in self.cells else [Cells(name, values) for name, values in columns]


@dataclass(frozen=True)
class TraitSource:
    traits: Sequence[Trait]
    read: Callable[[Sequence[Trait]], TraitBlock]


def _matcher(pattern: str) -> Callable[[str], object]:
    """Patterns may be listed with commas. Case does not count, as in any column's name."""
    return re.compile("|".join(fnmatch.translate(part.strip()) for part in pattern.split(",")), re.I).match


def _by_stem(names: Names, matches: Callable[[str], object], members: Sequence[str]) -> list[Trait]:
    traits, further = [], []
    for stem in filter(matches, names.possible_stems(members[0])):
        try:
            if found := names.suffixed(stem, members):
                traits.append(Trait(stem, tuple(names.names[at] for at in found), found))
                further.append(names.further(stem, found))
        except DataError as error:
            traits.append(Trait(stem, (), tuple(names.numbered(stem)), str(error)))
    # Columns such as roi7_3 are a sibling's if every trait has them. Otherwise roi1, roi2, roi3 are themselves traits.
    unread = further if len(further) > 1 and len(set(map(len, further))) == 1 else []
    placed = {at for own in (*(trait.positions for trait in traits), *unread) for at in own}
    if stray := [name for at, name in enumerate(names.names) if name and at not in placed and matches(name)]:
        raise DataError(
            f"--each matches {listing(stray, 6)} in {names.source}, outside any set of columns for "
            f"{listing(members)}, such as roi7_1 and roi7_2. Narrow the pattern. {_LONG_OR_WIDE}"
        )
    return traits


def _with_codes_missing(numbers: Floats, codes: Sequence[str]) -> Floats:
    for code in map(number, codes):
        numbers[(numbers == code) | (numbers == float(np.float32(code)))] = np.nan
    return numbers


class _TableReader:
    def __init__(
        self, table: SourceTable, traits: Sequence[Trait], rows: int, options: DataOptions, codes: Sequence[str]
    ) -> None:
        self._table, self._rows, self._options, self._codes = table, rows, options, codes
        self._positions = [at for trait in traits for at in trait.positions]
        self._width = max(len(trait.columns) for trait in traits)
        self._extract = Extract({}, rows, str)

    def _cells(self, positions: Sequence[int]) -> Mapping[int, Cells]:
        if not self._extract.cells.keys() >= set(positions):
            start = self._positions.index(positions[0])
            ahead = self._positions[start : start + _CELLS_AT_ONCE // self._rows]
            self._extract = self._table.read(sorted({*positions, *ahead}))
            _require_rows(self._table.source, self._extract.rows, self._rows)
        return self._extract.cells

    def _numbers(self, cells: Cells) -> Floats | None:
        if isinstance(cells.values, np.ndarray) and cells.values.dtype.kind in "fiu" and not cells.value_labels:
            return cells.values
        column = cells.column(self._options.decimal)
        column = column.blanked(column.matches(self._codes))
        return None if column.value_labels or (column.word is not None and column.word.max() >= 0) else column.numbers

    def __call__(self, traits: Sequence[Trait]) -> TraitBlock:
        cells = self._cells([at for trait in traits for at in trait.positions])
        numbers, others = np.full((self._width, len(traits), self._rows), np.nan), {}
        for place, trait in enumerate(traits):
            for column, at in enumerate(trait.positions if trait.columns else ()):
                if (found := self._numbers(cells[at])) is None:
                    others[place] = [cells[each] for each in trait.positions]
                else:
                    numbers[column, place] = found
        return TraitBlock(traits, _with_codes_missing(numbers, self._codes), others)


def _require_rows(source: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise DataError(
            f"{source} has {found:,} rows, and the table has {wanted:,}. A matrix needs one row for each row of the "
            "table, in the same order, and the traits along its last axis."
        )


def _read_array(array: Callable[[], NDArray[Any]], codes: Sequence[str], traits: Sequence[Trait]) -> TraitBlock:
    """A file is mapped afresh for each block, so that what was read does not stay in memory."""
    places = [trait.positions[0] for trait in traits]
    is_a_run = places[-1] - places[0] == len(places) - 1
    chosen = array()[..., slice(places[0], places[-1] + 1) if is_a_run else places]
    numbers = np.array(chosen.reshape(len(chosen), -1, len(traits)).transpose(1, 2, 0), dtype=float, order="C")
    return TraitBlock(traits, _with_codes_missing(numbers, codes))


@dataclass(frozen=True)
class TraitSearch:
    """What is needed to find the traits and to read them."""

    pattern: str
    members: Sequence[str]
    is_long: bool
    """Whether a trait has one column."""
    rows: int
    options: DataOptions
    codes: Sequence[str]
    """The scanned variable's missing codes."""

    def _require_some(self, traits: Sequence[Trait], source: str, names: Sequence[str]) -> None:
        if not traits:
            raise DataError(
                f"--each: no trait in {source} matches {self.pattern}. Put the pattern in quotes, as in "
                f"--each 'P=roi*'. The names there are {listing(names, 20)}."
            )

    def in_table(self, table: SourceTable, taken: Collection[str] = ()) -> TraitSource:
        """`taken` are the columns that the model reads for something else."""
        matches, free = _matcher(self.pattern), tuple("" if name in taken else name for name in table.names)
        if self.is_long:
            traits = [Trait(name, (name,), (at,)) for at, name in enumerate(free) if name and matches(name)]
        else:
            traits = _by_stem(Names(replace(table, names=free)), matches, self.members)
        if twice := [name for name, count in Counter(trait.name for trait in traits).items() if count > 1]:
            raise DataError(f"{table.source} has two columns named {twice[0]}. Rename or remove one of them.")
        self._require_some(traits, table.source, table.names)
        return TraitSource(traits, _TableReader(table, traits, self.rows, self.options, self.codes))

    def _in_array(self, source: str, array: Callable[[], NDArray[Any]]) -> TraitSource:
        """The traits are named by their index."""
        with reading(source, "NumPy"):
            shape, kind = array().shape, array().dtype.kind
        if kind not in "fiub" or len(shape) not in (2, 3):
            raise DataError(f"{source} must hold numbers, as people by traits or as families by members by traits.")
        _require_rows(source, shape[0], self.rows)
        width = 1 if self.is_long else len(self.members)
        if (1 if len(shape) == 2 else shape[1]) != width:
            wanted = "people by traits" if self.is_long else f"families by {width} members by traits. {_LONG_OR_WIDE}"
            raise DataError(f"{source} has the shape {shape}. For this table it must be {wanted.rstrip('.')}.")
        matches, suffixes = _matcher(self.pattern), [f" of {member}" for member in self.members] if width > 1 else [""]
        traits = [
            Trait(str(at), tuple(f"trait {at}{suffix}" for suffix in suffixes), (at,))
            for at in range(shape[-1])
            if matches(str(at))
        ]
        self._require_some(traits, source, [str(at) for at in range(shape[-1])])
        return TraitSource(traits, partial(_read_array, array, self.codes))

    def in_matrix(self, matrix: Matrix) -> TraitSource:
        if isinstance(matrix, np.ndarray):
            return self._in_array("the matrix", partial(np.ma.filled, matrix, np.nan))
        if not isinstance(matrix, str | os.PathLike):
            raise DataError(f"`matrix` is a NumPy array or the path of a file, not a {type(matrix).__name__}.")
        source, path = os.fspath(matrix), os.path.expanduser(matrix)
        try:
            with open(path, "rb") as file:
                opening = file.read(6)
        except OSError as error:
            raise DataError(f"Cannot read {source}: {error.strerror}.") from None
        except ValueError:
            raise DataError(f"{source!r} cannot be the name of a file.") from None
        if opening == b"\x93NUMPY":
            return self._in_array(source, partial(np.load, path, mmap_mode="r"))
        if not opening.startswith(b"PAR1"):
            raise DataError(f"--matrix: {source} is neither a Parquet file nor a NumPy .npy file. Save it as one.")
        return self.in_table(parquet_table(source, path, DataOptions()))
