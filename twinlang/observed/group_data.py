"""Families as the arrays that a model's formulas take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from twinlang.algebra.atoms import Centre, Column, Datum, Input, Match, data_behind
from twinlang.algebra.layouts import TermBlock
from twinlang.arrays import Bools, Floats, Ints
from twinlang.data.families import Families, label_key
from twinlang.errors import DataError


@dataclass(frozen=True)
class Units:
    """Each variable's mean and standard deviation, and the labels of those that are coded."""

    centres: Mapping[str, float]
    scales: Mapping[str, float]
    levels: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(cls, families: Families, ordinal: Iterable[str]) -> Units:
        centres, scales = {}, {}
        for name, values in families.values.items():
            known = values[values == values]
            centres[name] = float(known.sum() / max(known.size, 1))
            known = known - centres[name]
            scales[name] = float(np.sqrt(known @ known / max(known.size, 1))) or 1.0
        return cls(centres | dict.fromkeys(ordinal, 0.0), scales | dict.fromkeys(ordinal, 1.0), families.levels)

    def inputs(self, wanted: Iterable[Input], data: Mapping[Datum, Any]) -> dict[Input, Any]:
        return {each: self._input(each, data) for each in wanted}

    def _input(self, wanted: Input, data: Mapping[Datum, Any]) -> Any:
        match wanted:
            case Centre(name):
                return np.float64(self.centres[name])
            case Match(left, str(label)):
                return 1.0 * (data[left] == self._code(left.name, label))
            case Match(left, Fraction() as number):
                return 1.0 * (data[left] == float(number))
            case Match(left, Datum() as right):
                other = data[right]
                if right.name != left.name and right.name in self.levels:
                    codes = [self._code(left.name, label) for label in self.levels[right.name]]
                    other = np.array(codes)[np.asarray(other).astype(int)]
                return 1.0 * (data[left] == other)
        assert isinstance(wanted, Datum)
        return data[wanted]

    def _code(self, name: str, label: str) -> int:
        keys = [label_key(level) for level in self.levels.get(name, ())]
        return keys.index(label_key(label)) if label_key(label) in keys else -1

    def of_columns(self, columns: Iterable[Column]) -> tuple[Floats, Floats]:
        """Centres and scales, each as one column. A score is already standard."""
        pairs = np.array([(self.centres.get(c.name, 0.0), self.scales.get(c.name, 1.0)) for c in columns])
        return pairs[:, :1], pairs[:, 1:]


@dataclass(frozen=True)
class GroupData:
    """Some families of one group."""

    which: Ints
    values: Floats
    """Columns by families, in standard units, with 0 where missing."""
    seen: Bools
    data: Mapping[Datum, Floats]
    """In their own units, with the mean where missing."""

    @classmethod
    def of(
        cls, families: Families, which: Ints, columns: Iterable[Column], blocks: Iterable[TermBlock], units: Units
    ) -> GroupData:
        columns = [column for column in columns if column.name in families.values]
        centres, scales = units.of_columns(columns)
        values = (np.array([families.values[c.name][c.member][which] for c in columns]) - centres) / scales
        seen = values == values
        values[~seen] = 0.0
        data = {}
        for datum in (datum for block in blocks for datum in block.depends_on if datum.name in families.values):
            raw = families.values[datum.name][datum.member][which]
            data[datum] = np.where(raw == raw, raw, units.centres[datum.name])
        return cls(which, values, seen, data)

    def __len__(self) -> int:
        return len(self.which)

    def take(self, some: Ints | Bools | slice) -> GroupData:
        data = {datum: values[some] for datum, values in self.data.items()}
        return replace(self, which=self.which[some], values=self.values[:, some], seen=self.seen[:, some], data=data)

    def fixed_terms(self, block: TermBlock, units: Units) -> Floats:
        """The terms of a block that do not move with the parameters."""
        if len(block.terms) == 1:
            return np.ones((1, len(self)))
        terms = block.terms(np.zeros(0), units.inputs(block.terms.inputs, self.data), (len(self),))
        if not np.isfinite(terms).all():
            names = sorted({datum.name for given in block.terms.inputs for datum in data_behind(given)})
            raise DataError(
                "A log, root or division in the model is undefined for some families. "
                f"Look for zero or negative values of {' or '.join(names)}; recode them, or drop them with --where."
            )
        return terms


def runs(keys: Floats) -> tuple[Ints, Ints]:
    """An order that brings equal columns of `keys` together, and the place where each run of them starts."""
    order = np.lexsort(keys)
    ordered = keys[:, order]
    changes = np.ones(len(order), dtype=bool)
    changes[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(0)
    return order, changes.nonzero()[0]


def patterns(seen: Bools) -> Floats:
    """Rows that are equal for families with the same values missing."""
    return np.packbits(seen, axis=0)
