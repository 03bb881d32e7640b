"""Whether a variable has an intercept, however it is written: `mu`, `{MZ: m1, DZ: m2}`, or one for each sex."""

from collections.abc import Sequence
from random import Random

import numpy as np
from sympy import Expr, Float, S

from twinlang.algebra.atoms import Column, Datum, Param, Score
from twinlang.algebra.possible import PossibleFamilies


def has_intercept(
    possible: PossibleFamilies, name: str, constraints: Sequence[Expr] = (), paths_may_move: bool = True
) -> bool:
    """Whether some change of the parameters that keeps the constraints adds a constant to this mean, and to no other.

    That is a linear question about derivatives, and is asked at random values.
    """
    families = possible.families
    symbols, random = families[0].symbols, Random(0)
    equations = [(column.name == name, value) for family in families for column, value in family.equations.items()]
    no_scores = dict.fromkeys(symbols.find([value for _, value in equations], Score), S.Zero)
    in_mean = [value.xreplace(no_scores) for is_own, value in equations if is_own]
    candidates = list(symbols.find([*in_mean, *constraints], Param))
    if paths_may_move:
        equations = [(is_own, value.xreplace(no_scores)) for is_own, value in equations]
    equations += [(False, constraint) for constraint in constraints]
    point = {s: Float(random.uniform(0.2, 0.6)) for s in symbols.find([value for _, value in equations], Param)}
    rows, wanted = [], []
    for is_own, value in dict.fromkeys(equations) if candidates else ():
        if not is_own and value.free_symbols.isdisjoint(candidates):
            continue  # a row of zeros, of which many traits would make thousands
        slopes = [value.diff(candidate).xreplace(point) for candidate in candidates]
        inputs = symbols.find(slopes, Datum, Column, Score)
        for case in possible.cases([value], families[-1]):
            for _ in range(len(candidates) + 1 if inputs else 1):
                data = {symbol: Float(random.uniform(0.2, 0.9)) for symbol in inputs}
                rows.append([complex(slope.xreplace(case | data)).real for slope in slopes])
                wanted.append(float(is_own))
    return bool(rows) and np.allclose(np.array(rows) @ np.linalg.lstsq(rows, wanted, rcond=1e-10)[0], wanted)
