"""A fit, as the user holds it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinlang.api.public import public
from twinlang.api.reported import Reported
from twinlang.errors import TwinlangError
from twinlang.files import Place, save_file
from twinlang.fitting.estimate import Estimated
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.intervals import Inference
from twinlang.report.document import Block
from twinlang.report.fits import fit_blocks, fit_data
from twinlang.report.saving import model_files
from twinlang.spreadsheet import table_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from twinlang.api.diagram import Diagram
    from twinlang.report.agreement import Agreement
    from twinlang.report.page import Exhibits


class Fit(ExtendedResult, Reported):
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

    @public
    def diagram(
        self,
        *,
        standardised: bool = False,
        intervals: bool = False,
        one_twin: bool | None = None,
        means: bool | None = None,
    ) -> Diagram:
        """The path diagram, with the estimates: `standardised` or as written, and with 95% `intervals` or without.

        `one_twin` draws one member for all, and `means` draws intercepts and covariates. By default the picture has as
        much as fits a page, and a standardised one has no means.
        """
        from twinlang.api.diagram import Diagram
        from twinlang.api.fit_diagram import numbers_of
        from twinlang.report.diagram.page_fit import View

        if standardised and means:
            raise TwinlangError("A standardised diagram has no means. Leave out --means or --standardised.")
        structure, view = (
            self.estimated.problem.model.structure.as_written,
            View(one_twin, False if standardised else means),
        )
        diagram = Diagram(structure, numbers_of(self, standardised, intervals), view)
        diagram.inputs = self._inputs()
        return diagram

    @public
    def save_scores(self, path: Place) -> None:
        """Writes `factor_scores()` as a CSV file."""
        save_file(path, table_csv(self.factor_scores()), "csv", self._inputs())

    @cached_property
    def agreement(self) -> Agreement:
        """Observed against expected moments: `moments`, or else those of a simulation from the fit."""
        from twinlang.report.agreement import agreement

        return agreement(self)

    def plots(self) -> dict[str, Figure]:
        from twinlang.report.moderation_plots import moderation_plots
        from twinlang.report.plots import moment_plots, share_plots

        return share_plots(self) | moderation_plots(self) | moment_plots(self, self.agreement)

    def tables(self) -> dict[str, DataFrame]:
        from twinlang.report.result_tables import fit_tables

        return fit_tables(self, self.agreement)

    @public
    def export(self, folder: Place) -> list[Path]:
        """Writes an OpenMx script of this fit, and the data as it reads them, and returns those two files."""
        from twinlang.export.folder import export_to

        return export_to(folder, self.estimated, self._inputs())

    def exhibits(self) -> Exhibits:
        """What a page shows of this fit."""
        from twinlang.api.check import Check
        from twinlang.report.page import Exhibits

        identification = list(Check(self.estimated.problem.model.structure.as_written, details=True).blocks())

        def draw(standardised: bool) -> Figure:
            return self.diagram(standardised=standardised, intervals=standardised).figure()

        return Exhibits(self, draw, identification, self.agreement)

    def page(self) -> str:
        from twinlang.report.page import fit_page

        return fit_page(self.exhibits(), self.options)

    def _inputs(self) -> list[str]:
        return [self.data.source, *model_files(self.spec)]
