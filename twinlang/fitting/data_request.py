"""What models ask of the data, and which estimator they get."""

from collections.abc import Sequence

from twinlang.algebra.structure import Structure
from twinlang.data.requirements import Requirements
from twinlang.errors import ModelError, TwinlangError
from twinlang.search.problem import ESTIMATORS


def choose_estimator(structure: Structure, asked: str | None) -> str:
    estimator = structure.default_estimator if asked is None else str(asked).lower()
    if estimator not in ESTIMATORS:
        raise TwinlangError(f"The estimator is one of {', '.join(ESTIMATORS)}, not {asked}.")
    if estimator == "ml" and structure.skewed:
        raise ModelError(
            f"Maximum likelihood needs normal factors, and {structure.skewed[0]} is not normal. "
            "Use --estimator adf, or drop the skew and kurt lines."
        )
    if estimator != "ml" and structure.spec.ordinal:
        raise ModelError("An ordinal trait is fitted by maximum likelihood only. Leave out --estimator.")
    return estimator


def requirements_of(structures: Sequence[Structure]) -> Requirements:
    """What serves all of these models, which must have the same members, groups and traits."""
    first = structures[0].spec
    covariates = {name: each.spec.covariates[name] for each in structures for name in each.covariates}
    for name, covariate in covariates.items():
        uses = [each.spec.covariates[name] for each in structures if name in each.covariates]
        if len({use.per_family for use in uses}) > 1 or (any(u.numeric for u in uses) and any(u.levels for u in uses)):
            raise ModelError(f"The models use the covariate {name} in different ways. Declare and use it alike in all.")
        levels = tuple(dict.fromkeys(level for use in uses for level in use.levels))
        covariates[name] = type(covariate)(name, covariate.per_family, any(use.numeric for use in uses), levels)
    labels = list(zip(*(each.alike for each in structures), strict=True))
    return Requirements(
        first.members,
        first.groups,
        first.observed,
        first.ordinal,
        tuple(covariates.values()),
        tuple(labels.index(label) for label in labels),
        structures[0].closeness,
        tuple(dict.fromkeys(name for each in structures for name in each.moderated)),
        unused=tuple({name for each in structures for name in each.spec.covariates} - covariates.keys()),
    )
