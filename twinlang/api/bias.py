"""What a wrong model estimates, as the user holds it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.api.shown import Shown
from twinlang.report.biases import bias_blocks, bias_data
from twinlang.report.document import Block
from twinlang.teaching.bias import bias


class Bias(Shown):
    """Each limit is a SymPy expression: a formula in the true parameters or, given their `values`, a number."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        structure: Structure,
        truth: Structure,
        values: Mapping[str, float] | None = None,
        *,
        families: Mapping[str, float] | float | None = None,
        covariates: Mapping[str, object] | None = None,
    ) -> None:
        self._biased = bias(structure, truth, values, families, covariates)
        limits = self._biased.numbers or self._biased.formulas
        assert limits is not None
        self.variances, self.parameters, self.derived = limits.variances, limits.parameters, limits.derived
        self.valid_when = list(self._biased.valid_when)
        self.errors = self._biased.fit and self._biased.fit.errors
        """The parameters' standard errors, where their limits come from a simulation."""

    def blocks(self) -> Iterable[Block]:
        return bias_blocks(self._biased)

    def _data(self) -> dict[str, Any]:
        return bias_data(self._biased)
