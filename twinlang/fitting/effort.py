"""How long a fit will take, said at its start."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twinlang.errors import ModelError
from twinlang.search.multistart import has_one_optimum
from twinlang.search.problem import Problem

_WORTH_SAYING = 10.0
MAX_HOURS = 24


@contextmanager
def forecast(problem: Problem, seconds_an_evaluation: float) -> Iterator[Callable[[], object]]:
    """Refuses a hopeless fit, and announces a long one. Gives a function to call after each start."""
    evaluations = 8 if has_one_optimum(problem) else 600 if problem.estimator.budget.is_costly else 100
    seconds = seconds_an_evaluation * (
        evaluations + (not problem.estimator.objective.has_quick_hessian) * 2 * len(problem.model.names)
    )
    if seconds > 3600 * MAX_HOURS:
        raise ModelError(
            f"This fit would take about {seconds / 3600:.0f} hours, and the limit is {MAX_HOURS}. Use fewer variables, "
            "members or families, or round the covariates so that more families are alike."
        )
    if seconds < _WORTH_SAYING:
        yield lambda: None
        return
    from tqdm import tqdm

    amount = f"{seconds:.0f} seconds" if seconds < 100 else f"{seconds / 60:.0f} minutes"
    print(f"Fitting {problem.model.spec.name} will take roughly {amount}.", file=sys.stderr)
    with tqdm(desc="starts tried", bar_format="{desc}: {n} [{elapsed}]", leave=False) as bar:
        yield bar.update
