"""The distinct equations of a model whose data are a list of moments, each with a name and a formula."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, S, Symbol

from twinlang.algebra.atoms import Centre
from twinlang.algebra.coefficients import Coefficients
from twinlang.algebra.compiled import Compiled
from twinlang.identification.counts import Counts, Statistic
from twinlang.teaching.expectations import column_name, over_one_denominator


@dataclass(frozen=True)
class Equation:
    name: Symbol
    """Such as `var(P[1])`, or `cov_MZ(P[1], P[2])` for one that holds in some groups only."""
    formula: Expr
    statistics: tuple[Statistic, ...]


def slot_formulas(model: Compiled, coefficients: Coefficients, slots: Iterable[int]) -> dict[int, Expr]:
    """With every covariate measured from zero."""
    paths, table = coefficients.paths.expressions, coefficients.values
    origin = dict.fromkeys(model.structure.symbols.find(paths, Centre), S.Zero)
    factors, terms = [*(path.xreplace(origin) for path in paths), S.One], defaultdict(list)
    for slot, number, product in zip(table.places[0].tolist(), table.exact, table.paths.T.tolist(), strict=True):
        terms[slot].append([number, *(factors[index] for index in product)])
    return {slot: sympy.Add(*(sympy.Mul(*term) for term in terms[slot])) for slot in slots}


def _name(model: Compiled, statistics: Sequence[Statistic]) -> Symbol:
    first = statistics[0]
    order = len(first.columns)
    columns = first.columns[:1] if order == 2 and first.columns[0] == first.columns[1] else first.columns
    function = "mean" if order == 1 else f"m{order}" if order > 2 else "var" if len(columns) == 1 else "cov"
    everywhere = sum(each.columns == first.columns for each in statistics) == len(model.spec.groups)
    values = (column_name(each) if len(model.spec.members) > 1 else each.name for each in columns)
    return Symbol(f"{function}{'' if everywhere else f'_{first.group}'}({', '.join(values)})")


def distinct_equations(model: Compiled, counts: Counts) -> list[Equation]:
    formulas = slot_formulas(model, model.moments.coefficients, [each[0].slot for each in counts.equations])
    ordered = sorted(counts.equations, key=lambda each: len(each[0].columns))
    return [Equation(_name(model, each), over_one_denominator(formulas[each[0].slot]), each) for each in ordered]
