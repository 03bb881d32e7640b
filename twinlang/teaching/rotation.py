"""Factors that can be mixed with each other without changing anything observable: the rotation of factor analysis.

Turning two factors F and G through a small angle changes F's paths in proportion to G's, and G's in proportion to
minus F's. They can be rotated if some blind direction makes exactly that change.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations

import numpy as np
from sympy import Expr, S

from twinlang.teaching.surface import Surface


def paths_by_factor(surface: Surface) -> dict[str, dict[str, Expr]]:
    """The first member's paths from each factor, by variable. A factor whose paths vary with the data is left out."""
    model = surface.model
    paths: dict[str, dict[str, Expr]] = defaultdict(dict)
    for (variable, factor), path in model.structure.loadings[0, 0].items():
        paths[factor][variable] = path
    parameters = set(model.theta)
    return {factor: own for factor, own in paths.items() if all(p.free_symbols <= parameters for p in own.values())}


def rotations(surface: Surface) -> list[list[str]]:
    """Sets of factors that can be rotated into each other."""
    if not surface.lacking or not surface.points:
        return []
    kinds = surface.model.spec.factors
    common = {factor: own for factor, own in paths_by_factor(surface).items() if len(own) > 1}
    sets: dict[str, list[str]] = {}
    for first, second in combinations(common, 2):
        alike = kinds[first] == kinds[second] and common[first].keys() == common[second].keys()
        is_new = not any(second in each or first in each[1:] for each in sets.values())
        if alike and is_new and _can_rotate(surface, common[first], common[second]):
            sets.setdefault(first, [first]).append(second)
    return list(sets.values())


def _can_rotate(surface: Surface, first: dict[str, Expr], second: dict[str, Expr]) -> bool:
    theta, blind = surface.points[0]
    paths = [*first.values(), *(second[variable] for variable in first)]
    of_first, of_second = np.split(surface.model.formulas([S(path) for path in paths])(theta, {}), 2)
    wanted = np.concatenate([of_second, -of_first])
    possible = surface.gradients(paths)[0] @ blind
    missed = wanted - possible @ np.linalg.lstsq(possible, wanted, rcond=surface.tolerance)[0]
    return bool(np.linalg.norm(missed) < 100 * surface.tolerance * np.linalg.norm(wanted))
