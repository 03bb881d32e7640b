"""What the page shows of one model, apart from how it is laid out."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from twinlang.api.check import Check, CheckAtValues
from twinlang.api.model import Model
from twinlang.errors import TwinlangWarning
from twinlang.language.load import draft_spec
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.numbers import fixed
from twinlang.teaching.at_values import completed


class Slider(NamedTuple):
    lowest: float
    highest: float
    value: float


class Workbench:
    def __init__(self, text: str, name: str, folder: Path) -> None:
        self.model = Model(draft_spec(text, name, folder, confined=True))
        self.check = Check(self.model.structure)

    def sliders(self, wanted: Mapping[str, float]) -> dict[str, Slider]:
        """For each parameter that no constraint sets. It starts at its `wanted` value, if its bounds allow that."""
        compiled = self.check.model
        if not compiled.names:
            return {}
        theta, _ = completed(self.check.surface, {})
        solved, result = self.check.surface.set_by_constraints(theta), {}
        for index, name in enumerate(compiled.names):
            if index not in solved and not name.startswith("mean("):
                lower, upper = float(compiled.lower[index]), float(compiled.upper[index])
                value = wanted[name] if lower <= wanted.get(name, math.nan) <= upper else float(theta[index])
                reach = max(2, math.ceil(abs(value)))
                result[name] = Slider(max(lower, -reach), min(upper, reach), value)
        return result

    def at(self, values: Mapping[str, float], families: int | None = None) -> CheckAtValues:
        return CheckAtValues(self.check, values, families)

    def moments(self, values: Mapping[str, float]) -> list[Block]:
        everything = self.at(values).values
        return list(self.model.explain({name: everything[name] for name in self.model.parameters}).blocks())

    def simulate_and_fit(self, values: Mapping[str, float], families: int, seed: int) -> list[Block]:
        truth = self.at(values).values
        with warnings.catch_warnings(action="ignore", category=TwinlangWarning):  # the fit's own are shown below
            fit = self.model.fit(self.model.simulate(truth, families, seed), jobs=1)
        rows = [
            [name, *map(fixed, (truth[name], row.estimate, row.lower, row.upper))]
            for name, row in fit.parameters.iterrows()
            if name in truth
        ]
        return [
            Heading(f"Sample {seed}, of {families:,} families"),
            Table(["", "truth", "estimate", "95% from", "to"], rows, "lrrrr"),
            *(Paragraph(f"Warning: {text}") for text in fit.warnings),
            Heading("The whole fit"),
            *fit.blocks(),
        ]
