"""A fit, as the user holds it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from twinlang.analysis.fitting import Estimated
from twinlang.analysis.intervals import Inference
from twinlang.analysis.result import FitResult
from twinlang.api.shown import Shown
from twinlang.report.document import Block
from twinlang.report.fits import fit_blocks, fit_data

if TYPE_CHECKING:
    from twinlang.api.diagram import Diagram


class Fit(FitResult, Shown):
    def __init__(
        self, estimated: Estimated, inference: Inference, options: Mapping[str, Any], name: str | None = None
    ) -> None:
        super().__init__(estimated, inference, name)
        self.options = options
        """The keywords that repeat this fit."""

    def blocks(self) -> Iterable[Block]:
        return fit_blocks(self)

    def _data(self) -> dict[str, Any]:
        return fit_data(self)

    def diagram(self) -> Diagram:
        """The path diagram, with the estimates."""
        from twinlang.api.diagram import Diagram

        return Diagram(self.estimated.problem.model.structure, self.estimates)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page."""
        from twinlang.report.page import write_fit_page

        write_fit_page(self, self.options, path)
