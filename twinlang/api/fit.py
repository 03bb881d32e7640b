"""A fit, as the user holds it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinlang.api.reported import Reported
from twinlang.files import Place
from twinlang.fitting.estimate import Estimated
from twinlang.inference.fit_result import FitResult
from twinlang.inference.intervals import Inference
from twinlang.report.document import Block
from twinlang.report.fits import fit_blocks, fit_data
from twinlang.report.saving import model_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from twinlang.api.diagram import Diagram
    from twinlang.report.agreement import Agreement
    from twinlang.report.page import Exhibits

_NEGLIGIBLE = 1e-4


class Fit(FitResult, Reported):
    def __init__(
        self, estimated: Estimated, inference: Inference, options: Mapping[str, Any], name: str | None = None
    ) -> None:
        super().__init__(estimated, inference, name)
        self.options = options
        """The keywords that repeat this fit."""

    def __reduce__(self) -> tuple[object, ...]:
        """For sending between processes: the optimum goes along, and the tables are computed again."""
        return Fit, (self.estimated, self.inference, self.options, self.name)

    def blocks(self) -> Iterable[Block]:
        return fit_blocks(self)

    def _data(self) -> dict[str, Any]:
        return fit_data(self)

    def diagram(self) -> Diagram:
        """The path diagram, with the estimates."""
        from twinlang.api.diagram import Diagram

        diagram = Diagram(self.estimated.problem.model.structure.as_written, self._without_noise())
        diagram.inputs = self._inputs()
        return diagram

    @np.errstate(all="ignore")
    def _without_noise(self) -> dict[str, float]:
        """The estimates, with 0 for one that is negligible both beside its interval and in the fit's criterion."""
        theta, criterion = self.estimated.theta, self.estimated.problem.estimator.objective.value
        values, widths = self.estimates, (self.parameters.upper - self.parameters.lower).to_numpy()
        for at, name in enumerate(values):
            if abs(values[name]) < _NEGLIGIBLE * widths[at]:
                change = criterion(np.where(np.arange(len(theta)) == at, 0.0, theta)) - criterion(theta)
                values[name] = 0.0 if abs(change) < _NEGLIGIBLE else values[name]
        return values

    @cached_property
    def agreement(self) -> Agreement:
        """Observed against expected moments: `moments`, or else those of a simulation from the fit."""
        from twinlang.report.agreement import agreement

        return agreement(self)

    def plots(self) -> dict[str, Figure]:
        from twinlang.report.plots import moderation_plots, moment_plots, share_plots

        return share_plots(self) | moderation_plots(self) | moment_plots(self, self.agreement)

    def tables(self) -> dict[str, DataFrame]:
        from twinlang.report.export import fit_tables

        return fit_tables(self, self.agreement)

    def export(self, folder: Place) -> list[Path]:
        """Writes an OpenMx script of this fit, and the data as it reads them, and returns those two files."""
        from twinlang.export.folder import export_to

        return export_to(folder, self.estimated, self._inputs())

    def exhibits(self) -> Exhibits:
        """What a page shows of this fit."""
        from twinlang.api.check import Check
        from twinlang.report.page import Exhibits

        identification = list(Check(self.estimated.problem.model.structure.as_written).blocks())
        return Exhibits(self, self.diagram().figure, identification, self.agreement)

    def page(self) -> str:
        from twinlang.report.page import fit_page

        return fit_page(self.exhibits(), self.options)

    def _inputs(self) -> list[str]:
        return [self.data.source, *model_files(self.spec)]
