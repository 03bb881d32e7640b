"""The difference test on simulated samples, for an estimator whose objective is chi-square only once it is scaled."""

import numpy as np

from twinlang.errors import TwinlangError
from twinlang.fitting.common_sample import never_worse
from twinlang.inference.difference import difference_statistic
from twinlang.studies.design import Cell
from twinlang.studies.plan import fitted_alike, shared_families
from twinlang.studies.replicate import sample_of


@np.errstate(all="ignore")
def scaled_statistic(cell: Cell, df: int, replicate: int) -> float:
    """The cell's candidates are the null and then the larger model. NaN where a fit fails."""
    try:
        fits = never_worse(
            fitted_alike(cell.candidates, shared_families(cell.candidates, sample_of(cell, replicate))), [(0, 1)]
        )
    except TwinlangError:
        return np.nan
    converged = all(each.search.solution.optimum.converged for each in fits)
    return difference_statistic(fits[0], fits[1], df, None) if converged else np.nan
