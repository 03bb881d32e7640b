"""Whether a model is identified, and why. The verdict comes at once, and each reason when it is first asked for."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from sympy import Expr

from twinlang.algebra.generations.program import written_out
from twinlang.algebra.structure import Structure
from twinlang.identification.counts import Counts, checked_form, count
from twinlang.identification.rank import verdict
from twinlang.identification.slips import likely_slips
from twinlang.lazy import lazy
from twinlang.teaching.cures import Cures, cures
from twinlang.teaching.equations import Equation, distinct_equations
from twinlang.teaching.estimable import estimable
from twinlang.teaching.rivals import Directions, Rivals, along_the_ridge, directions
from twinlang.teaching.rotation import rotations
from twinlang.teaching.solution import SolvedParameters, solution
from twinlang.teaching.special import Specials, special_values
from twinlang.teaching.surface import Surface


class Diagnosis:
    """Formulas are SymPy expressions in the model's own names."""

    @np.errstate(all="ignore")
    def __init__(self, structure: Structure) -> None:
        self.model = checked_form(structure)
        self.verdict = found = verdict(self.model)
        self.identified, self.parameters, self.rank = found.identified, found.parameters, found.rank
        self.unidentified = list(found.unidentified)

    @lazy
    def counts(self) -> Counts | None:
        """None where the data determine more than a list of moments. Then so are the five numbers below."""
        return count(self.model)

    @property
    def statistics(self) -> int | None:
        return len(self.counts.statistics) if self.counts else None

    @property
    def equations(self) -> int | None:
        return len(self.counts.equations) if self.counts else None

    @property
    def df(self) -> int | None:
        return len(self.counts.equations) - self.parameters if self.counts else None

    @property
    def fit_df(self) -> int | None:
        return len(self.counts.statistics) - self.parameters if self.counts else None

    @property
    def fit_df_standardized(self) -> int | None:
        return self.counts.standardised - self.parameters if self.counts else None

    @lazy
    def surface(self) -> Surface:
        return Surface(self.model)

    @lazy
    def _equations(self) -> list[Equation]:
        return distinct_equations(self.model, self.counts) if self.counts else []

    def _readable(self, expression: Expr) -> Expr:
        symbols = self.model.structure.symbols
        own = expression.free_symbols & set(self.model.theta)
        return written_out(expression).xreplace({symbol: symbols.readable(symbol, 1) for symbol in own})

    @lazy
    def distinct_equations(self) -> list[Equation]:
        return [replace(each, formula=self._readable(each.formula)) for each in self._equations]

    @lazy
    def estimable(self) -> list[Expr]:
        """Independent formulas that the data determine, as many as the rank unless the search gave up."""
        return [self._readable(each) for each in estimable(self.surface)] if self.model.names else []

    @lazy
    def derived_estimable(self) -> dict[str, bool | None]:
        """Whether the data determine each `derive` quantity."""
        derived = self.model.structure.derived
        if self.identified or not derived or not self.surface.points:
            return dict.fromkeys(derived, self.identified or None)
        return dict(zip(derived, self.surface.sees(self.surface.gradients(list(derived.values()))), strict=True))

    @lazy
    def rivals(self) -> Rivals | None:
        """Two sets of values, differing by more than signs, that give the same data."""
        if self.identified:
            return self.solution.rivals if self.solution else None
        return along_the_ridge(self.surface)

    @lazy
    def directions(self) -> Directions | None:
        return None if self.identified else directions(self.surface, self.rivals.first if self.rivals else None)

    @lazy
    def rotations(self) -> list[list[str]]:
        """Sets of factors that can be rotated into each other."""
        return [] if self.identified else rotations(self.surface)

    @lazy
    def warnings(self) -> list[str]:
        return likely_slips(self.model.structure)

    @lazy
    def cures(self) -> Cures:
        return Cures((), False) if self.identified else cures(self.surface)

    @property
    def sign_symmetries(self) -> list[list[str]]:
        """Sets of parameters whose signs can all change together."""
        return [[self.model.names[index] for index in flips] for flips in self.model.sign_symmetries]

    @lazy
    def special_values(self) -> Specials:
        if not self.identified or not self.model.names:
            return Specials((), ())
        result = special_values(self.surface, self._equations)
        return replace(result, found=tuple(replace(each, zero=self._readable(each.zero)) for each in result.found))

    @lazy
    def solution(self) -> SolvedParameters | None:
        if not self.identified or not self.model.names:
            return None
        result, put = solution(self.surface, self._equations), self._readable
        return replace(result, steps=tuple(replace(s, symbol=put(s.symbol), value=put(s.value)) for s in result.steps))
