"""Several models fitted to exactly the same observations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.estimators.least_squares import LeastSquares
from twinlang.fitting.data_request import choose_estimator
from twinlang.fitting.estimate import Estimated, compile_for
from twinlang.fitting.matching import Matcher, with_groups
from twinlang.observed.usable import usable
from twinlang.search.multistart import search


def common_estimator(structures: Sequence[Structure], names: Sequence[str], asked: str | None) -> str:
    """Refuses models whose fits could not be ranked."""
    first, estimators = structures[0].spec, [choose_estimator(structure, asked) for structure in structures]
    for structure, name, estimator in zip(structures, names, estimators, strict=True):
        spec, pair = structure.spec, f"{names[0]} and {name} cannot be ranked"
        for what, one, other in (
            ("variables", sorted(first.observed), sorted(spec.observed)),
            ("ordinal variables", sorted(first.ordinal), sorted(spec.ordinal)),
            ("members", first.members, spec.members),
            ("groups", sorted(first.groups), sorted(spec.groups)),
        ):
            if one != other:
                raise ModelError(
                    f"{pair}: they model different {what} ({', '.join(one) or 'none'} against "
                    f"{', '.join(other) or 'none'}). Give both the same {what}, or fit each alone."
                )
        if estimator != estimators[0]:
            raise ModelError(
                f"{pair}: one is fitted by {estimators[0]}, the other by {estimator}. List the same moments in both, "
                "and choose one --estimator."
            )
        if estimator != "ml" and set(spec.orders) != set(first.orders):
            raise ModelError(f"{pair}: they are fitted to different moments. Give both the same moments line.")
    return estimators[0]


def common_families(structures: Sequence[Structure], families: Families, estimator: str) -> tuple[Families, list[int]]:
    """What every model can use, and the places of the models that alone could have used more."""
    groups = structures[0].spec.groups

    def for_model(structure: Structure, some: Families) -> Families:
        own = usable(compile_for(structure, some, estimator), with_groups(some, groups, structure.spec.groups))
        return with_groups(own, structure.spec.groups, groups)

    def size(some: Families) -> int:
        return sum(int((~np.isnan(some.values[name])).sum()) for name in structures[0].spec.observed)

    alone, before = [size(for_model(structure, families)) for structure in structures], -1
    while before != (before := size(families)):
        for structure in structures:
            families = for_model(structure, families)
    return families, [index for index, count in enumerate(alone) if count > before]


def check_same_statistics(estimated: Sequence[Estimated], names: Sequence[str]) -> None:
    objectives = [each.problem.objective for each in estimated]
    observed = [
        np.concatenate([sample.observed for sample in objective.statistics.values()])
        for objective in objectives
        if isinstance(objective, LeastSquares)
    ]
    for name, each in zip(names, observed, strict=False):
        if each.shape != observed[0].shape or not np.allclose(np.abs(each), np.abs(observed[0])):
            raise ModelError(
                f"{names[0]} and {name} cannot be ranked: they are fitted to different moments. List their variables "
                "and groups in the same order."
            )


def never_worse(estimated: Sequence[Estimated], pairs: Iterable[tuple[int, int]]) -> list[Estimated]:
    """Starts a larger model again from a nested one's solution, where it ended worse. Pairs are (null, larger)."""
    result, ordered = list(estimated), sorted(pairs, key=lambda pair: estimated[pair[0]].n_parameters)
    for small, large in ordered:
        null, larger = result[small], result[large]
        if larger.value > null.value + (0.01 if larger.problem.integrates else 1e-5):
            found = Matcher(null.problem, larger.problem).nearest(null.theta, polish=True)
            again = search(larger.problem, [found[0]] if found else [])
            if again.solution.optimum.value < larger.value:
                result[large] = replace(larger, search=again)
    return result
