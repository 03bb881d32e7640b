"""The location and scale of each variable, and the values that a model's formulas take from the data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from twinlang.algebra.atoms import Centre, Column, Datum, Input, Match
from twinlang.arrays import Floats
from twinlang.data.families import Families, label_key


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
