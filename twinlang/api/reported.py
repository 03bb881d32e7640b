"""What a fit and a comparison can both save: a page, plots and tables."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from twinlang.api.public import public
from twinlang.api.shown import Shown
from twinlang.files import Place, save_file, save_folder
from twinlang.report.figures import picture
from twinlang.report.formats import PICTURE_FORMATS, TABLE_ENDINGS, checked_format
from twinlang.report.saving import by_file_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Reported(Shown):
    @abstractmethod
    def plots(self) -> dict[str, Figure]:
        """New matplotlib figures, by name."""

    @abstractmethod
    def tables(self) -> dict[str, DataFrame]:
        """Every table that has rows, by name."""

    @abstractmethod
    def page(self) -> str:
        """The report's HTML."""

    @abstractmethod
    def _inputs(self) -> list[str]:
        """The files that the result came from, which no output may replace."""

    @public
    def report(self, path: Place) -> None:
        """Writes one self-contained HTML page."""
        save_file(path, self.page(), "html", self._inputs())

    @public
    def save_plots(self, folder: Place, format: str = "png") -> list[Path]:
        """Writes each plot as png, svg or pdf, and returns the files."""
        checked_format(format, PICTURE_FORMATS)
        contents = {name: picture(figure, format) for name, figure in self.plots().items()}
        return save_folder(folder, by_file_name(contents, format), self._inputs())

    @public
    def save_tables(self, folder: Place, format: str = "csv") -> list[Path]:
        """Writes each table as csv, markdown or latex, and returns the files."""
        from twinlang.report.result_tables import table_text

        ending = TABLE_ENDINGS[checked_format(format, TABLE_ENDINGS)]
        contents = {name: table_text(table, format) for name, table in self.tables().items()}
        return save_folder(folder, by_file_name(contents, ending), self._inputs())
