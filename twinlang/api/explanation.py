"""A model's expected moments, as the user holds them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Expr

from twinlang.algebra.structure import Structure
from twinlang.api.shown import Shown, warn
from twinlang.report.document import Block
from twinlang.report.explanations import explanation_blocks, explanation_data
from twinlang.teaching.expectations import Moment, moment_name
from twinlang.teaching.explanation import explain


def _named(moments: Mapping[Moment, Expr]) -> dict[str, Expr]:
    return {moment_name(moment): value for moment, value in moments.items()}


class Explanation(Shown):
    def __init__(
        self, structure: Structure, values: Mapping[str, float] | None = None, moment: str | None = None
    ) -> None:
        self._explained = explain(structure, values, moment)
        self.warnings = self._explained.warnings
        warn(self.warnings)

    @property
    def moments(self) -> dict[str, dict[str, Expr]]:
        """SymPy expressions, by group and then by a name such as `P[1] P[2]`."""
        return {group: _named(moments) for group, moments in self._explained.moments.items()}

    @property
    def by_level(self) -> dict[str, dict[str, dict[str, Expr]]]:
        """The moments that differ by level: by group, by name, and by levels such as `sex[1] == "male"`."""
        return {
            group: {name: dict(levels[value]) for name, value in self.moments[group].items() if levels.get(value)}
            for group, levels in self._explained.by_level.items()
            if levels
        }

    @property
    def given(self) -> dict[str, dict[str, dict[str, Expr]]]:
        """Means and covariances given modelled moderators: by group, by the moderators, and by name."""
        return {
            group: {moment_name(each.given): _named(each.in_full()) for each in conditionals}
            for group, conditionals in self._explained.conditionals.items()
            if conditionals
        }

    @property
    def equilibrium(self) -> dict[str, dict[str, Expr]]:
        """Under assortment or transmission: by group, what each quantity such as `cov(A, P)` equals."""
        return {group: dict(equations) for group, equations in self._explained.equilibrium.items()}

    def blocks(self) -> Iterable[Block]:
        return explanation_blocks(self._explained)

    def _data(self) -> dict[str, Any]:
        return explanation_data(self._explained)
