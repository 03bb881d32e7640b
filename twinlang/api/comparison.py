"""Several models of the same data, side by side."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from twinlang.api.adjustment import Adjustments
from twinlang.api.fit import Fit
from twinlang.api.keywords import FitKeywords
from twinlang.api.model import Model, ModelLike, as_model, for_sets
from twinlang.api.observed import ByGroup, for_summary, is_summary, open_data, refuse_resampling
from twinlang.api.options import Fixes, fix_lines, split_options
from twinlang.api.public import public_like
from twinlang.api.reported import Reported
from twinlang.api.shown import warn
from twinlang.api.submodels import with_submodels
from twinlang.data.arrange import read_families
from twinlang.data.sources import Data
from twinlang.errors import TwinlangError
from twinlang.fitting.common_sample import check_same_statistics, common_families, common_method, never_worse
from twinlang.fitting.data_request import requirements_of
from twinlang.fitting.estimate import estimate
from twinlang.inference.comparison import ComparisonResult
from twinlang.inference.intervals import MAX_REPLICATES
from twinlang.inference.nesting import Nesting, find_nestings
from twinlang.language.spec import Spec
from twinlang.observed.factory import as_observed
from twinlang.observed.interface import Observed
from twinlang.report.comparisons import comparison_blocks, comparison_data
from twinlang.report.document import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Comparison(ComparisonResult, Reported):
    def __init__(
        self,
        fits: list[Fit],
        nestings: Mapping[tuple[int, int], Nesting],
        notes: Sequence[str],
        bootstrap: int,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(fits, nestings, notes, bootstrap)
        self.fits = self.models = fits
        self.options = options
        """The keywords that repeat this comparison."""

    def blocks(self) -> Iterable[Block]:
        return comparison_blocks(self, self.fits)

    def _data(self) -> dict[str, Any]:
        return comparison_data(self, self.fits)

    def plots(self) -> dict[str, Figure]:
        from twinlang.report.plots import criteria_plots

        own = {f"{fit.name}-{name}": figure for fit in self.fits for name, figure in fit.plots().items()}
        return criteria_plots(self) | own

    def tables(self) -> dict[str, DataFrame]:
        from twinlang.report.result_tables import comparison_tables

        return comparison_tables(self, {fit.name: fit.tables() for fit in self.fits})

    def page(self) -> str:
        from twinlang.report.page import comparison_page

        return comparison_page(self, [fit.exhibits() for fit in self.fits], self.options)

    def _inputs(self) -> list[str]:
        return [path for fit in self.fits for path in fit._inputs()]


def _named(models: Sequence[ModelLike] | Mapping[str, ModelLike] | ModelLike) -> dict[str, Model]:
    """A name that is taken gets a number."""
    if isinstance(models, Mapping):
        return {str(name): as_model(model) for name, model in models.items()}
    result: dict[str, Model] = {}
    for model in map(as_model, [models] if isinstance(models, str | os.PathLike | Model) else models):
        names = (model.name if number == 1 else f"{model.name} ({number})" for number in range(1, len(result) + 2))
        result[next(name for name in names if name not in result)] = model
    return result


def _free_names(model: Model) -> set[str]:
    """The free parameters, and the sets that hold one."""
    free = set(model.spec.parameters)
    return free | {name for name, names in model.spec.sets.items() if free.intersection(names)}


def _fixed(models: list[Model], fixes: Fixes) -> list[Model]:
    """A fix goes to the models in which its parameters are free, and an equality constraint to all."""
    for line in fix_lines(fixes):
        named = set(re.findall(r"\w+", line.removeprefix("fix").partition("=")[0]))
        takers = [index for index, model in enumerate(models) if named & _free_names(model)]
        if not takers and (
            fixed := [name for model in models for name in named & {*model.spec.fixed, *model.spec.sets}]
        ):
            raise TwinlangError(f"--fix names {fixed[0]}, which is a free parameter of none of the models.")
        for index in takers or range(len(models)):
            models[index] = models[index].extend(line)
    return models


def _own_start(spec: Spec, start: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in for_sets(spec, start).items() if name in spec.parameters}


@public_like(Model.fit)
def compare(
    models: Sequence[ModelLike] | Mapping[str, ModelLike] | ModelLike,
    data: Data | None = None,
    *,
    correlations: ByGroup = None,
    families: ByGroup = None,
    fix: Fixes = None,
    adjust: Adjustments = None,
    submodels: bool = False,
    start: Mapping[str, float] | None = None,
    estimator: str | None = None,
    bootstrap: int = 0,
    **options: Unpack[FitKeywords],
) -> Comparison:
    """Fits the models to the same observations, and tests those that are nested.

    Its other keywords are those of `Model.fit`. A fix or a start value goes to each model that has the parameter.

    models: Each is a Model, a .twin file or a library model's name. A dict gives them names of your own.
    submodels: Add the models that leave out kinds of factor, such as AE, CE and E.
    bootstrap: Take the p-values from this many samples of each fitted null.

    >>> result = twinlang.compare(["ace", "ae"], "examples/bmi.csv", bind={"P": "bmi"})
    >>> [fit.name for fit in result.fits]
    ['ace', 'ae']
    """
    named = _named(models)
    if len(named) < (1 if submodels else 2):
        raise TwinlangError("compare needs at least two models, then the data. For one, use fit, or add --submodels.")
    if not 0 <= bootstrap <= MAX_REPLICATES:
        raise TwinlangError(f"--bootstrap is a number of samples up to {MAX_REPLICATES:,}, such as 999.")
    reading, inference = split_options(options)
    adjusted, table = open_data([model.adjust(adjust) for model in named.values()], data, correlations, reading)
    if unknown := [name for name in start or () if all(name not in _free_names(model) for model in adjusted)]:
        raise TwinlangError(f"--start names {unknown[0]}, which is a free parameter of none of the models.")
    named = dict(zip(named, _fixed(adjusted, fix), strict=True))
    named, notes = with_submodels(named, estimator) if submodels else (named, [])
    if len(named) < 2:
        raise TwinlangError(" ".join(["--submodels: the model has no submodel to compare it with.", *notes]))
    names, structures = list(named), [model.structure for model in named.values()]
    chosen = common_method(structures, names, estimator)
    observed: Observed
    if table is None or is_summary(table, families):
        refuse_resampling(inference, bootstrap)
        suited, observed = for_summary(list(named.values()), chosen, table, reading, correlations, families)
        structures, losers = [model.structure for model in suited], list[int]()
    else:
        shared, losers = common_families(structures, read_families(table, requirements_of(structures), reading), chosen)
        observed = as_observed(shared)
    estimated = [
        estimate(
            structure,
            observed.regrouped(structures[0].spec.groups, structure.spec.groups),
            chosen,
            _own_start(structure.spec, start or {}),
            structures,
            real=True,
        )
        for structure in structures
    ]
    check_same_statistics(estimated, names)
    nestings = find_nestings(estimated)
    notes += [
        f"All models use the same observations, so {', '.join(names[index] for index in losers)} lost values that "
        f"another model cannot use ({'; '.join(observed.account.values_left_out)})."
    ] * bool(losers)
    given = {"start": start, "estimator": estimator, "bootstrap": bootstrap}
    given |= {"correlations": correlations, "families": families}
    repeating = {**options, **{name: value for name, value in given.items() if value}}
    fits = [
        Fit(each, inference, repeating, name)
        for each, name in zip(never_worse(estimated, nestings), names, strict=True)
    ]
    comparison = Comparison(fits, nestings, notes, bootstrap, repeating)
    warn(comparison.first_warnings)
    return comparison
