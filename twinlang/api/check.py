"""The answer to whether a model is identified: in general, and at chosen values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.api.public import public
from twinlang.api.shown import Shown
from twinlang.errors import TwinlangError
from twinlang.report.check_at_values import at_values_blocks, at_values_data, precision_blocks
from twinlang.report.check_data import check_data
from twinlang.report.checks import detailed_blocks
from twinlang.report.document import Block, Heading
from twinlang.report.short_check import pointer_to_details, short_blocks
from twinlang.teaching.at_values import at_values, surface_for
from twinlang.teaching.diagnosis import Diagnosis

if TYPE_CHECKING:
    from twinlang.api.ridge import Ridge
    from twinlang.studies.precision import Precision

FamilyCounts = Mapping[str, float] | float | None


class Check(Diagnosis, Shown):
    def __init__(self, structure: Structure, details: bool = False) -> None:
        super().__init__(structure)
        self._details = details

    @public
    def ridge(self, along: str | None = None, families: FamilyCounts = None) -> Ridge:
        """The picture of the ridge at ordinary values. `along` is the parameter to vary: by default the weakest.

        `families` is the size of the sample whose chi-square is drawn.
        """
        return CheckAtValues(self, {}).ridge(along, families)

    def blocks(self) -> Iterable[Block]:
        return detailed_blocks(self) if self._details else [*short_blocks(self), pointer_to_details(self)]

    def _data(self) -> dict[str, Any]:
        return check_data(self)


class CheckAtValues(Shown):
    """`identified`, `rank` and `unidentified` hold at `values`. `general` is the check for almost all values.

    `precision` has the standard errors to expect, if numbers of families were given.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, general: Check, values: Mapping[str, float], families: FamilyCounts = None, **options: Any
    ) -> None:
        self.general, self._families, self._options = general, families, options
        self._found = at_values(surface_for(general, values), values)
        self.values, self.rank, self.parameters = self._found.values, self._found.rank, general.parameters
        self.unidentified = list(self._found.unidentified)
        self.identified, self.warnings = not self.unidentified, list(general.warnings)
        self.precision = None if families is None else self._precision(families)

    def _precision(self, families: Mapping[str, float] | float) -> Precision:
        from twinlang.simulation.settings import family_counts
        from twinlang.studies.population import population
        from twinlang.studies.precision import precision

        if not self.values:
            raise TwinlangError(f"{self.general.model.spec.name} has no free parameter, so nothing is estimated.")
        source = population(self.general.model.structure, self.values, **self._options)
        self.warnings += source.covariates.warnings
        return precision(source, family_counts(source.model.spec, families))

    @public
    def ridge(self, along: str | None = None, families: FamilyCounts = None) -> Ridge:
        """The picture of the ridge at these values. `along` is the parameter to vary: by default the weakest.

        `families` is the size of the sample whose chi-square is drawn.
        """
        from twinlang.api.ridge import Ridge

        return Ridge(
            self.general, self.values, self._families if families is None else families, along, **self._options
        )

    def blocks(self) -> Iterable[Block]:
        yield from at_values_blocks(self.general, self._found)
        if self.precision:
            yield from precision_blocks(self.precision)
        if self.general._details:
            yield Heading("At almost all values")
            yield from self.general.blocks()

    def _data(self) -> dict[str, Any]:
        return check_data(self.general) | at_values_data(self.general, self._found, self.precision)
