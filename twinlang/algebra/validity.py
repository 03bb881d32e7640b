"""Checks on a model that need its numbers: a relatedness, or a set of factor correlations, must be possible."""

from itertools import combinations

import numpy as np
from sympy import Expr, S

from twinlang.algebra.atoms import Score
from twinlang.algebra.factors import relatedness_line
from twinlang.algebra.family import Family
from twinlang.algebra.possible import PossibleFamilies

_SLACK = 1e-9


def _impossible(matrix: list[list[Expr]]) -> tuple[int, ...]:
    """Rows whose constant entries no covariance matrix could have, or none."""
    size = len(matrix)
    for rows in (*combinations(range(size), 1), *combinations(range(size), 2), tuple(range(size))):
        entries = [matrix[i][j] for i in rows for j in rows]
        if entries and all(entry.is_number for entry in entries):
            numbers = np.array([float(entry) for entry in entries]).reshape(len(rows), -1)
            if np.linalg.eigvalsh(numbers)[0] < -_SLACK:
                return rows
    return ()


def check_family(family: Family, possible: PossibleFamilies) -> None:
    spec, factors = family.spec, family.factors
    members = range(len(spec.members))
    where = f" in group {family.group}" if len(spec.groups) > 1 else ""
    for kind in dict.fromkeys(spec.factors.values()):
        matrix = [[factors.related(kind, i, j) for j in members] for i in members]
        for case in possible.cases([entry for row in matrix for entry in row], family):
            chosen = [[entry.xreplace(case) for entry in row] for row in matrix]
            rows = _impossible(chosen)
            if rows:
                names = " and ".join(spec.members[row] for row in rows)
                problem = (
                    f"is {chosen[rows[0]][rows[1]]}, but a correlation lies between -1 and 1"
                    if len(rows) == 2
                    else "is not a possible correlation matrix: the pairs contradict each other"
                )
                line = relatedness_line(spec, kind, rows[0], rows[1])
                raise line.span.error(f"relatedness {kind} of {names}{where} {problem}.")

    declared = [name for name in spec.factors if any(name in names for names in spec.covariances)]
    scores = [Score(name, 0) for name in declared]
    rows = _impossible([[S(factors.covariance(one, other)) for other in scores] for one in scores])
    if rows:
        chosen_names = {declared[row] for row in rows}
        culprit = [moment for names, moment in spec.covariances.items() if names <= chosen_names][-1]
        raise culprit.value.span.error(
            f"no factors {', '.join(sorted(chosen_names))} can have these variances and covariances{where}."
        )
    family.solved  # noqa: B018 (feedback without a solution is an error of the model, whatever is asked of it)
