"""Whether a model has a stable equilibrium at some values of its parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from sympy import Expr, Float, S

from twinlang.algebra.atoms import Param
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.family import Family
from twinlang.arrays import Floats
from twinlang.errors import ModelError


def _witnesses(families: Sequence[Family]) -> list[tuple[Family, Expr]]:
    """For each group that has an equilibrium, a quantity that is NaN where it does not exist."""
    equilibria = [(family, family.factors.population.equilibrium) for family in families if family.factors.population]
    return [(family, each.program.export(next(iter(each.unknowns.values())))) for family, each in equilibria]


def has_equilibrium(model: Compiled, theta: Floats) -> bool:
    """True also of a model that needs none."""
    formulas = model.once(
        _witnesses, lambda: model.formulas([each for _, each in _witnesses(model.structure.families)])
    )
    return not len(formulas) or bool(np.isfinite(formulas(theta, {})).all())


def require_equilibrium(families: Sequence[Family], values: Mapping[str, float]) -> None:
    """Stops if the values hold all the parameters that an equilibrium depends on, and it does not exist."""
    for family, witness in _witnesses(families):
        point = {family.symbols[Param(name)]: Float(values[name]) for name in family.spec.parameters if name in values}
        if witness.xreplace(point) is S.NaN:
            raise no_equilibrium(family)


def no_equilibrium(family: Family) -> ModelError:
    where = f" in group {family.group}" if len(family.spec.groups) > 1 else ""
    return ModelError(
        f"At these values {family.spec.name} has no stable equilibrium{where}: a variance grows without end from one "
        "generation to the next, or no couples can correlate as `assort` says. Weaken the paths from the parents, or "
        "the assortment."
    )
