"""The answer to whether a model is identified."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from twinlang.algebra.compiled import Structure
from twinlang.api.shown import Shown
from twinlang.identification.counts import checked_form, count
from twinlang.identification.rank import verdict
from twinlang.report.document import Block, Paragraph


class Check(Shown):
    @np.errstate(all="ignore")
    def __init__(self, structure: Structure) -> None:
        model = checked_form(structure)
        found, counts = verdict(model), count(model)
        self.identified, self.parameters, self.rank = found.identified, found.parameters, found.rank
        self.unidentified = list(found.unidentified)
        self.statistics = counts and len(counts.statistics)
        self.equations = counts and len(counts.equations)
        self.df = counts and len(counts.equations) - found.parameters
        self.fit_df = counts and len(counts.statistics) - found.parameters
        self.fit_df_standardized = counts and counts.standardised - found.parameters

    def blocks(self) -> Iterable[Block]:
        return [Paragraph(f"{name}: {value}") for name, value in vars(self).items()]

    def _data(self) -> dict[str, Any]:
        return vars(self)
