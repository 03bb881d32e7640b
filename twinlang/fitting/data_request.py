"""What models ask of the data."""

from collections.abc import Sequence
from dataclasses import replace

from twinlang.algebra.structure import Structure
from twinlang.data.requirements import Requirements
from twinlang.errors import ModelError


def _read_by(structure: Structure) -> list[str]:
    """The covariates of the formulas, and those that say who is censored."""
    return [*structure.covariates, *(rule.covariate for rule in structure.spec.censoring if rule.covariate)]


def requirements_of(structures: Sequence[Structure]) -> Requirements:
    """What serves all of these models, which must have the same members, groups and traits."""
    first = structures[0].spec
    if any(each.spec.pedigree_in_data != first.pedigree_in_data for each in structures):
        raise ModelError("Only some of the models take their pedigree from the data. Write `use families` in all.")
    covariates = {name: each.spec.covariates[name] for each in structures for name in _read_by(each)}
    for name, covariate in covariates.items():
        uses = [each.spec.covariates[name] for each in structures if name in _read_by(each)]
        if len({use.per_family for use in uses}) > 1 or (any(u.numeric for u in uses) and any(u.levels for u in uses)):
            raise ModelError(f"The models use the covariate {name} in different ways. Declare and use it alike in all.")
        if len({use.levels for use in uses if use.closed}) > 1:
            raise ModelError(f"The models declare different levels of {name}. List the same ones, in the same order.")
        covariate = next((use for use in uses if use.closed), covariate)
        levels = tuple(dict.fromkeys(level for use in (covariate, *uses) for level in use.levels))
        covariates[name] = replace(covariate, numeric=any(use.numeric for use in uses), levels=levels)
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
        censored=tuple(rule.trait for rule in first.censoring),
        unused=tuple({name for each in structures for name in each.spec.covariates} - covariates.keys()),
        has_pedigree_in_data=first.pedigree_in_data,
    )
