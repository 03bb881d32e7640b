"""A model, and everything that can be asked of it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from twinlang.algebra.structure import Structure
from twinlang.api.adjustment import Adjustments, adjustment_lines, with_stated_levels
from twinlang.api.flags import flag_of
from twinlang.api.keywords import (
    CovariateKeywords,
    FitKeywords,
    PopulationKeywords,
    PowerKeywords,
    SimulateKeywords,
)
from twinlang.api.options import Fixes, fix_lines, split_options
from twinlang.api.public import public, public_like
from twinlang.errors import ModelError, TwinlangError
from twinlang.language.load import extend_spec, load_spec, parse_spec
from twinlang.language.spec import Spec

if TYPE_CHECKING:
    from pandas import DataFrame

    from twinlang.api.bias import Bias
    from twinlang.api.check import Check, CheckAtValues
    from twinlang.api.diagram import Diagram
    from twinlang.api.explanation import Explanation
    from twinlang.api.fit import Fit
    from twinlang.api.power import Power
    from twinlang.api.scan import Scan
    from twinlang.data.families import Families
    from twinlang.data.sources import Data
    from twinlang.observed.interface import Observed
    from twinlang.scan.traits import Matrix


class Model:
    """Compiles as much as each question needs, and keeps it: a second fit starts at once."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.structure = spec, Structure(spec)
        self._extended: dict[tuple[str, ...], Model] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Model, (self.spec,)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def text(self) -> str:
        return self.spec.text

    @property
    def parameters(self) -> list[str]:
        """The names of the declared parameters that are free."""
        return list(self.spec.parameters)

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        from twinlang.report.highlight import highlighted

        return f"<b>{escape(self.name)}</b>{highlighted(self.text)}"

    @public
    def extend(self, *statements: str) -> Model:
        """This model with further lines, as if in a file that uses it."""
        if statements and statements not in self._extended:
            self._extended[statements] = Model(extend_spec(self.spec, statements))
        return self._extended[statements] if statements else self

    @public
    def fix(self, fixes: Fixes) -> Model:
        return self.extend(*fix_lines(fixes))

    @public
    def adjust(self, covariates: Adjustments) -> Model:
        """This model with covariates in every mean: `adjust(["age", "sex"])`.

        A fit learns from the data which of them have levels. Without data, give the levels: `"sex=female,male"`.
        """
        return self.extend(*adjustment_lines(self.spec, covariates))

    @overload
    def check(self, *, details: bool = False) -> Check: ...

    @overload
    def check(
        self,
        values: Mapping[str, float] | None,
        families: Mapping[str, float] | float | None = None,
        *,
        details: bool = False,
        **options: Unpack[PopulationKeywords],
    ) -> Check | CheckAtValues: ...

    @public
    def check(
        self,
        values: Mapping[str, float] | None = None,
        families: Mapping[str, float] | float | None = None,
        *,
        details: bool = False,
        **options: Unpack[PopulationKeywords],
    ) -> Check | CheckAtValues:
        """Whether the model is identified, and why. `check().ridge()` draws the values that fit equally well.

        values: Give the verdict at these values.
        families: Also give the standard errors to expect from so many, by group or in all.
        details: Print every equation, count and cure.

        >>> twinlang.load("ace").check().identified
        True
        """
        from twinlang.api.check import Check, CheckAtValues

        if families is not None and values is None:
            raise TwinlangError("Precision depends on the true values. Give them with --set, as in --set a=0.7 e=0.7.")
        if options and values is None:
            raise TwinlangError(f"{flag_of(next(iter(options)))} describes a sample. Give its true values with --set.")
        model = with_stated_levels(self, options.get("covariates"))
        general = Check(model.structure, details)
        if values is None:
            return general
        return CheckAtValues(general, for_sets(model.spec, values), families, **options)

    @public
    def explain(self, values: Mapping[str, float] | None = None, moment: str | None = None) -> Explanation:
        """The expected moments: as numbers given `values`, and derived term by term for one `moment`."""
        from twinlang.api.explanation import Explanation

        return Explanation(self.structure, for_sets(self.spec, values), moment)

    @public
    def bias(
        self,
        truth: ModelLike,
        values: Mapping[str, float] | None = None,
        *,
        families: Mapping[str, float] | float | None = None,
        **options: Unpack[CovariateKeywords],
    ) -> Bias:
        """What this model estimates in large samples when another made the data.

        truth: The model that makes the data.
        values: Its parameters' values, for limits as numbers in place of formulas.
        families: The groups' sizes, in proportion (default: equal).
        """
        from twinlang.api.bias import Bias

        model, truth = (with_stated_levels(each, options.get("covariates")) for each in (self, as_model(truth)))
        return Bias(model.structure, truth.structure, for_sets(truth.spec, values), families=families, **options)

    @public
    def diagram(
        self, values: Mapping[str, float] | None = None, *, one_twin: bool | None = None, means: bool | None = None
    ) -> Diagram:
        """The path diagram, with numbers for the parameters that have `values`, and unidentified paths marked.

        `one_twin` draws one member for all, and `means` draws intercepts and covariates. By default the picture has as
        much as fits a page.
        """
        from twinlang.api.diagram import Diagram
        from twinlang.report.diagram.labels import Numbers
        from twinlang.report.diagram.page_fit import View

        numbers = Numbers(for_sets(self.spec, values) or {}, unidentified=self._unidentified())
        return Diagram(self.structure, numbers, View(one_twin, means))

    def _unidentified(self) -> tuple[str, ...]:
        from twinlang.identification.counts import checked_form
        from twinlang.identification.rank import verdict

        try:
            return verdict(checked_form(self.structure)).unidentified
        except ModelError:  # a model that has no likelihood can still be drawn, which may show why
            return ()

    @public
    def simulate(
        self,
        values: Mapping[str, float],
        families: Mapping[str, float] | float = 1000,
        seed: int | None = None,
        **options: Unpack[SimulateKeywords],
    ) -> DataFrame:
        """A wide table of families drawn from this model, which `fit` reads with no options.

        values: The true value of each parameter. Thresholds are P_t1, P_t2 and so on.
        families: How many, by group, or a total to divide equally.
        seed: The same seed gives the same data (default: a new one).

        >>> values = {"mu": 0, "a": 0.7, "c": 0.4, "e": 0.6}
        >>> twinlang.load("ace").simulate(values, {"MZ": 200, "DZ": 300}, seed=1).shape
        (500, 3)
        """
        from twinlang.api.simulate import simulate

        model = with_stated_levels(self, options.get("covariates"))
        return simulate(model.structure, for_sets(model.spec, values), families, seed, **options)

    @public
    def power(
        self,
        null: ModelLike,
        values: Mapping[str, float],
        families: Mapping[str, float] | float = 1000,
        **options: Unpack[PowerKeywords],
    ) -> Power:
        """The power to reject a smaller model where this one is true, and the families needed.

        null: The smaller model: a Model, a .twin file or a library model's name.
        values: The true value of each parameter.
        families: How many, by group or in all. It also sets the groups' proportions in the sizes needed.

        >>> result = twinlang.load("ace").power("ae", {"mu": 0, "a": 0.6, "c": 0.5, "e": 0.6}, 500)
        >>> round(result.power, 2)
        0.77
        """
        from twinlang.api.power import find_power

        settings: dict[str, Any] = dict(options)
        adjust, covariates = settings.pop("adjust", None), options.get("covariates")
        small, large = (with_stated_levels(each.adjust(adjust), covariates) for each in (as_model(null), self))
        return find_power(large.structure, small.structure, for_sets(large.spec, values), families, **settings)

    @public
    def fit(
        self,
        data: Data | None = None,
        *,
        correlations: Mapping[str, float] | None = None,
        families: Mapping[str, float] | None = None,
        fix: Fixes = None,
        adjust: Adjustments = None,
        start: Mapping[str, float] | None = None,
        estimator: str | None = None,
        **options: Unpack[FitKeywords],
    ) -> Fit:
        """Fits the model, and gives estimates with their intervals.

        data: A DataFrame or the path of a table: raw families, or a summary of their means and covariances.
        correlations: Twin correlations in place of the data, as in {"MZ": 0.8, "DZ": 0.5}.
        families: The numbers of pairs behind them, or behind a table of covariances, as in {"MZ": 100, "DZ": 100}.
        fix: Parameters to hold, as in {"c": 0}, or what follows `fix` in a model file, as in "var(F) = 1".
        adjust: Covariates to add to every mean, as in ["age", "sex"].
        start: Start values, tried besides the automatic ones.
        estimator: "ml", "adf", "dwls" or "uls" (default: the one that suits the model and the sample).

        >>> fit = twinlang.load("ace").fit("examples/bmi.csv", bind={"P": "bmi"})
        >>> fit.converged, round(fit.minus2ll, 1)
        (True, 7891.6)
        """
        from twinlang.api.fit import Fit
        from twinlang.api.observed import for_summary, is_summary, open_data, refuse_resampling
        from twinlang.api.shown import warn
        from twinlang.data.arrange import read_families
        from twinlang.estimators.factory import choose_method
        from twinlang.fitting.data_request import requirements_of
        from twinlang.fitting.estimate import estimate, require_identified

        reading, inference = split_options(options)
        [adjusted], table = open_data([self if adjust is None else self.adjust(adjust)], data, correlations, reading)
        model = adjusted if fix is None else adjusted.fix(fix)
        structure = model.structure
        start = for_sets(structure.spec, start)
        chosen = choose_method(structure, estimator)
        if not structure.spec.ordinal:
            require_identified(chosen.compile(structure))
        observed: Families | Observed
        if table is None or is_summary(table, families):
            refuse_resampling(inference)
            [model], observed = for_summary([model], chosen, table, reading, correlations, families)
        else:
            observed = read_families(
                table, structure.once("requirements", lambda: requirements_of([structure])), reading
            )
        given = {"start": start, "estimator": estimator, "correlations": correlations, "families": families}
        repeating = {**options, **{name: value for name, value in given.items() if value}}
        fit = Fit(estimate(model.structure, observed, chosen, start, real=True), inference, repeating)
        warn(fit.first_warnings)
        return fit

    @public
    def scan(
        self,
        data: Data,
        each: Mapping[str, str],
        *,
        matrix: Matrix | None = None,
        fix: Fixes = None,
        adjust: Adjustments = None,
        null_fix: Fixes = None,
        permutations: int = 0,
        estimator: str | None = None,
        scheduler: str | None = None,
        output: str | os.PathLike[str] | None = None,
        **options: Unpack[FitKeywords],
    ) -> Scan:
        """Fits the model to many traits in turn. The result's `table` has a row for each, equal to what `fit` gives.

        data: A DataFrame or the path of a table.
        each: The variable that takes each trait, and a pattern of their names or stems, as in {"P": "roi*"}.
        matrix: A NumPy array, or a .npy or Parquet file, that holds the traits, with a row for each row of `data`.
        fix: Parameters to hold, as in {"c": 0}.
        adjust: Covariates to add to every mean, as in ["age", "sex"].
        null_fix: What else to hold for a test, as in {"a": 0}. It adds the columns `statistic`, `p` and `q`.
        permutations: How many shuffles of zygosity to make, for `p_familywise`. They depend on `seed`.
        estimator: "ml", "adf", "dwls" or "uls" (default: the one that suits the model and the sample).
        scheduler: The address of a Dask cluster. Without one, `jobs` processes share the traits.
        output: A CSV file for the table. With it, a scan that was stopped resumes.

        >>> scan = twinlang.load("ace").scan("examples/regions.csv", {"P": "roi?"}, adjust="age", null_fix={"a": 0})
        >>> list(scan.table.query("q < 0.01").index)
        ['roi7', 'roi8', 'roi9']
        """
        from twinlang.api.scan import scan

        model = self.adjust(adjust)
        return scan(model, data, each, matrix, fix, null_fix, permutations, estimator, scheduler, output, {**options})


ModelLike: TypeAlias = Model | str | os.PathLike[str]


@public
def load(source: str | os.PathLike[str]) -> Model:
    """A model from a .twin file, or from the library by name."""
    return Model(load_spec(source))


@public
def parse(text: str, name: str = "model") -> Model:
    return Model(parse_spec(text, name))


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else load(model)


@public_like(Model.power)
def power(
    model: ModelLike,
    null: ModelLike,
    values: Mapping[str, float],
    families: Mapping[str, float] | float = 1000,
    **options: Unpack[PowerKeywords],
) -> Power:
    """The power to reject a smaller model, and the families needed. The keywords are those of `Model.power`.

    model: The true model: a Model, a .twin file or a library model's name.

    >>> result = twinlang.power("ace", "ae", {"mu": 0, "a": 0.6, "c": 0.5, "e": 0.6}, power=0.8)
    >>> int(result.needed.families[0.8])
    544
    """
    return as_model(model).power(null, values, families, **options)


def for_sets(spec: Spec, values: Any) -> Any:
    """A value for `a`, where that is declared by sex, goes to each free one of its parameters that has none."""
    if not spec.sets or not hasattr(values, "items"):
        return values
    given = dict(values.items())
    free = {name: [each for each in names if each in spec.parameters] for name, names in spec.sets.items()}
    shared = {each: value for name, value in given.items() for each in free.get(name, ())}
    return shared | {name: value for name, value in given.items() if not free.get(name)}
