"""A stop for an ordinal trait whose scale would be set far from the data.

A liability has variance 1 where the covariates are 0. Under `exp(b*year)` its scale among the people observed is then
exp(1980 b), which puts the thresholds near 1e-7 or 1e7 for any ordinary b. No optimiser or interval copes with that.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from sympy import exp

from twinlang.algebra.atoms import Datum, Param
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.errors import DataError

_MOST_SDS_FROM_ZERO = 50
"""Calendar years lie beyond this, and ages and heights within it. Fits still converge there."""


def check_liability_origin(structure: Structure, values: Mapping[str, Floats]) -> None:
    for trait, name in dict.fromkeys(_in_exponents(structure)):
        centre, spread = np.nanmean(values[name]), np.nanstd(values[name])
        if abs(centre) > _MOST_SDS_FROM_ZERO * spread > 0:
            raise DataError(
                f"The liability of {trait} is scaled where {name} is 0, but {name} lies near {centre:.4g}, and exp() "
                f"cannot be carried that far. Centre it in the data, and not in the model: "
                f"--define 'centred = {name} - {centre:.4g}' --bind {name}=centred. "
                f"In the definition, {name} is the name of its column or stem."
            )


def _in_exponents(structure: Structure) -> Iterator[tuple[str, str]]:
    """Each ordinal trait, with each covariate that stands beside a parameter under an exp in its equation."""
    symbols = structure.symbols
    for family in structure.families:
        for column, equation in family.solved.items():
            if column.name in structure.spec.ordinal:
                powers = [power for power in equation.atoms(exp) if symbols.find([power], Param)]
                names = {datum.name for datum in symbols.find(powers, Datum).values()}
                yield from ((column.name, name) for name in sorted(names) if name in structure.spec.covariates)
