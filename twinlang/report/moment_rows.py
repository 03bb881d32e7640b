"""A moment's lines in a list of formulas: one, or one for each combination of levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sympy import Expr

from twinlang.report.formulas import Label
from twinlang.teaching.by_level import AtLevels
from twinlang.teaching.expectations import Moment, column_name

ByLevel = Mapping[Expr, list[AtLevels]]


def moment_rows(
    moment: Moment, formula: Expr, levels: ByLevel, given: str = "", members: Sequence[str] = ()
) -> list[tuple[Label, Expr]]:
    """`given` names the moderators. With `members`, people go by name and not by number."""
    names = [f"{each.name}[{members[each.member]}]" if members else column_name(each) for each in moment]
    function, arguments = {1: "mean", 2: "cov"}.get(len(names), f"m{len(names)}"), names
    if len(names) == 2 and names[0] == names[1]:
        function, arguments = "var", names[:1]
    rows = []
    for each in levels.get(formula) or [AtLevels("", formula)]:
        conditions = ", ".join(filter(None, [given, each.levels]))
        plain = " ".join(names) + (each.levels and f" at {each.levels}")
        rows.append(
            (Label(plain, f"{function}({', '.join(arguments)}{conditions and f' | {conditions}'})"), each.formula)
        )
    return rows
