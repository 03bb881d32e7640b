"""What a model must give up, or take on, to be fitted to a summary."""

import numpy as np

from twinlang.algebra.atoms import Column, Param, Score
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.quantities import covariance_of
from twinlang.algebra.structure import Structure
from twinlang.algebra.terms import split
from twinlang.errors import DataError
from twinlang.estimators.factory import Method
from twinlang.observed.summary import Summary


def require_only_moments(structure: Structure, method: Method, source: str) -> None:
    """Refuses a model of which one mean and one set of moments for each group do not say everything."""
    spec = structure.spec
    if spec.ordinal:
        reason = (
            f"{spec.ordinal[0]} is ordinal, and n alone does not say how precise a tetrachoric or polychoric "
            "correlation is"
        )
    elif spec.censoring or spec.ascertainment:
        reason = f"with `{spec.ascertainment or spec.censoring[0]}`, the sample's moments are not the population's"
    elif spec.pedigree_in_data:
        reason = "it reads a pedigree from the data"
    elif structure.covariates:
        reason = f"it needs each family's {structure.covariates[0]}. For a few levels, write a group for each"
    elif not method.compile(structure).layout.is_moment_list:
        reason = "its likelihood depends on more than means and covariances, as with a moderator or a product"
    else:
        return
    raise DataError(f"{spec.name} needs raw data, and cannot be fitted to {source}: {reason}.")


def require_supplied(structure: Structure, method: Method, summary: Summary) -> None:
    order = max([2, *method.fitted_orders(structure)])
    if not method.fits_summaries and summary.highest_order < order:
        raise DataError(
            f"{structure.spec.name} is fitted by {method.name}, which needs the moments up to order {order} and their "
            f"sampling covariance. {summary.account.source} lacks them in some group, or --group joins its samples. "
            f"Use the raw data, or the output of `twinlang describe DATA --summary FILE.csv --moments {order}`."
        )


def suiting_lines(structure: Structure, summary: Summary) -> list[str]:
    """The statements that leave the model with no parameter for what the summary lacks."""
    lines = [] if summary.has_means else _without_means(structure, summary.account.source)
    return lines if summary.has_variances else [*lines, *_unit_variances(structure)]


def _without_means(structure: Structure, source: str) -> list[str]:
    """The estimator then ignores the means, so it does not matter at what value their parameters are fixed."""
    spec, symbols = structure.spec, structure.symbols
    elsewhere = [value for part, value in Compiled.of(structure, True).elements.with_formulas() if part.role != "mean"]
    for value in (value for family in structure.families for value in family.solved.values()):
        elsewhere += [path for scores, path in split(value, symbols.find([value], Score).keys()).items() if scores]
    needed = {each.name for each in symbols.find([*elsewhere, *structure.constraints], Param).values()}
    idle = [each for name, each in spec.parameters.items() if name not in needed]
    for name, formula in structure.derived.items():
        for parameter in symbols.find([formula], Param).values():
            if parameter.name not in needed:
                raise DataError(
                    f"{name} is derived from {parameter.name}, which only means can determine, and there are none in "
                    f"{source}. Give the means and the standard deviations, or drop that `derive` line."
                )
    lines = [f"fix {each.name} = {np.clip(0, each.lower, each.upper):.17g}" for each in idle]
    return lines if 1 in spec.orders else [*lines, "moments 1, 2"]


def _unit_variances(structure: Structure) -> list[str]:
    """Each trait gets variance 1 in the first group and member, and in any other whose parameters are all its own.

    Other variances are free to differ, as a sibling interaction makes them. Standardising hid that from view, and is
    no evidence against it.
    """
    spec, lines = structure.spec, []
    for trait in spec.observed:
        variances = {
            (group, member): covariance_of(family, value, value, None)
            for group, family in enumerate(structure.families)
            for member in range(len(spec.members))
            for value in [family.solved[Column(trait, member)]]
        }
        taken: set[object] = set()
        for (group, member), variance in variances.items():
            if variance.free_symbols and taken.isdisjoint(variance.free_symbols):
                taken |= variance.free_symbols
                there = f"var({trait}[{spec.members[member]}])"
                if len(set(variances.values())) == 1:
                    there = f"var({trait})"
                elif len(spec.groups) > 1:
                    there = f"{{{spec.groups[group]}: {there}, else: 1}}"
                lines.append(f"fix {there} = 1")
    return lines
