"""A model, and everything that can be asked of it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from html import escape
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from twinlang.algebra.structure import Structure
from twinlang.api.adjustment import Adjustments, adjustment_lines, with_stated_levels
from twinlang.errors import TwinlangError
from twinlang.language.load import extend_spec, load_spec, parse_spec
from twinlang.language.mistakes import did_you_mean
from twinlang.language.spec import Spec

if TYPE_CHECKING:
    from pandas import DataFrame

    from twinlang.api.bias import Bias
    from twinlang.api.check import Check, CheckAtValues, FamilyCounts
    from twinlang.api.diagram import Diagram
    from twinlang.api.explanation import Explanation
    from twinlang.api.fit import Fit
    from twinlang.api.power import Power
    from twinlang.data.families import Families
    from twinlang.data.options import DataOptions
    from twinlang.data.sources import Data
    from twinlang.inference.intervals import Inference
    from twinlang.observed.interface import Observed

Fixes: TypeAlias = Mapping[str, float | str] | Sequence[str] | str | None
"""`{"c": 0}`, or what follows `fix` in a model file: `"c = 0"`, `["c = 0", "var(F) = 1"]`."""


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

    def extend(self, *statements: str) -> Model:
        """This model with further lines, as if in a file that uses it."""
        if not all(isinstance(each, str) for each in statements):
            raise TwinlangError('`extend` takes lines of a model, as in extend("ordinal P", "fix c = 0").')
        if statements and statements not in self._extended:
            self._extended[statements] = Model(extend_spec(self.spec, statements))
        return self._extended[statements] if statements else self

    def fix(self, fixes: Fixes) -> Model:
        return self.extend(*fix_lines(fixes))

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
        families: FamilyCounts = None,
        *,
        details: bool = False,
        **options: Any,
    ) -> Check | CheckAtValues: ...

    def check(
        self,
        values: Mapping[str, float] | None = None,
        families: FamilyCounts = None,
        *,
        details: bool = False,
        **options: Any,
    ) -> Check | CheckAtValues:
        """Whether the model is identified, and why. `details` prints every equation, count and cure.

        `values` give the verdict there, and `families` the standard errors to expect from such a sample. `options`
        say how it is drawn, as for `simulate`. `check().ridge()` draws the values that fit equally well.
        """
        from twinlang.api.check import Check, CheckAtValues

        if families is not None and values is None:
            raise TwinlangError("Precision depends on the true values. Give them with --set, as in --set a=0.7 e=0.7.")
        if options and values is None:
            raise TwinlangError(f"`{next(iter(options))}` describes a sample. Give its true values too, with --set.")
        model = with_stated_levels(self, options.get("covariates"))
        general = Check(model.structure, details)
        if values is None:
            return general
        return CheckAtValues(general, for_sets(model.spec, by_name("values", values)), families, **options)

    def explain(self, values: Mapping[str, float] | None = None, moment: str | None = None) -> Explanation:
        """The expected moments: as numbers given `values`, and derived term by term for one `moment`."""
        from twinlang.api.explanation import Explanation

        return Explanation(self.structure, for_sets(self.spec, by_name("values", values)), moment)

    def bias(self, truth: ModelLike, values: Mapping[str, float] | None = None, **options: Any) -> Bias:
        """What this model estimates when `truth` made the data."""
        from twinlang.api.bias import Bias

        model, truth = (with_stated_levels(each, options.get("covariates")) for each in (self, as_model(truth)))
        return Bias(model.structure, truth.structure, for_sets(truth.spec, by_name("values", values)), **options)

    def diagram(
        self, values: Mapping[str, float] | None = None, *, one_twin: bool | None = None, means: bool | None = None
    ) -> Diagram:
        """The path diagram, with numbers for the parameters that have `values`.

        `one_twin` draws one member for all, and `means` draws intercepts and covariates. By default the picture has as
        much as fits a page.
        """
        from twinlang.api.diagram import Diagram
        from twinlang.report.diagram.labels import Numbers
        from twinlang.report.diagram.page_fit import View

        numbers = Numbers(for_sets(self.spec, by_name("values", values)) or {})
        return Diagram(self.structure, numbers, View(one_twin, means))

    def simulate(
        self,
        values: Mapping[str, float],
        families: Mapping[str, float] | float = 1000,
        seed: int | None = None,
        **options: Any,
    ) -> DataFrame:
        """A wide table of families drawn at these values. `options`: `covariates`, `covariates_from`, `missing`, and

        limits: the distribution of each person's own limit, by censored trait, as in {"P": "uniform(10, 18)"}.
        sample: each family's chance of being kept, as in "1 if P1 > 1 else 0.25". Adds the column `weight`.
        group_accuracy: how often the likelier zygosity is the true one. Gives `pMZ` in place of the group.
        tabulate: one row for each distinct family, with its frequency `n`.
        """
        from twinlang.api.simulate import simulate

        model = with_stated_levels(self, options.get("covariates"))
        return simulate(model.structure, for_sets(model.spec, values), families, seed, **options)

    def power(
        self, null: ModelLike, values: Mapping[str, float], families: Mapping[str, float] | float = 1000, **options: Any
    ) -> Power:
        """The power to reject `null` where this model is true, and the families needed. See `twinlang.power`."""
        from twinlang.api.power import power

        return power(self, null, values, families, **options)

    @np.errstate(all="ignore")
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
        **options: Any,
    ) -> Fit:
        """`data` is a DataFrame or a path. `options` say how to read it (`bind`, `groups`, ...) and which intervals
        to give (`ci`, `robust`, `replicates`, `seed`, `jobs`). `adjust` names covariates to add to every mean.

        The data may be a summary. Or give twin `correlations` in their place, with the numbers of `families`:
        `fit(correlations={"MZ": 0.8, "DZ": 0.5}, families={"MZ": 100, "DZ": 100})`.
        """
        from twinlang.api.fit import Fit
        from twinlang.api.observed import for_summary, is_summary, open_data, refuse_resampling
        from twinlang.api.shown import warn
        from twinlang.data.arrange import read_families
        from twinlang.estimators.factory import choose_method
        from twinlang.fitting.data_request import requirements_of
        from twinlang.fitting.estimate import estimate, require_identified

        reading, inference = split_options(options)
        [adjusted], table = open_data([self.adjust(adjust)], data, correlations, reading)
        model = adjusted.fix(fix)
        structure = model.structure
        start = for_sets(structure.spec, by_name("start", start))
        chosen = choose_method(structure, estimator)
        if not structure.spec.ordinal:
            require_identified(chosen.compile(structure))
        observed: Families | Observed
        if table is None or is_summary(table, families):
            refuse_resampling(inference)
            [model], observed, chosen = for_summary([model], chosen, table, reading, correlations, families)
        else:
            observed = read_families(table, structure.once("needs", lambda: requirements_of([structure])), reading)
        given = {"start": start, "estimator": estimator}
        given |= {"correlations": by_name("correlations", correlations), "families": by_name("families", families)}
        options |= {name: value for name, value in given.items() if value}
        fit = Fit(estimate(model.structure, observed, chosen, start, real=True), inference, options)
        warn(fit.first_warnings)
        return fit


ModelLike: TypeAlias = Model | str | os.PathLike[str]


def load(source: str | os.PathLike[str]) -> Model:
    """A model from a .twin file, or from the library by name."""
    if not isinstance(source, str | os.PathLike):
        raise TwinlangError(f"A model is a path or a library name here, not a {type(source).__name__}.")
    return Model(load_spec(source))


def parse(text: str, name: str = "model") -> Model:
    return Model(parse_spec(text, name))


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def by_name(keyword: str, values: Any) -> dict[str, float] | None:
    """From a dict, or from a Series such as `fit.parameters.estimate`."""
    if values is not None and not hasattr(values, "items"):
        raise TwinlangError(f'`{keyword}` takes a dict such as {{"a": 0.7}}, not a {type(values).__name__}.')
    return None if values is None else dict(values.items())


def for_sets(spec: Spec, values: Any) -> Any:
    """A value for `a`, where that is declared by sex, goes to each free one of its parameters that has none."""
    if not spec.sets or not hasattr(values, "items"):
        return values
    given = dict(values.items())
    free = {name: [each for each in names if each in spec.parameters] for name, names in spec.sets.items()}
    shared = {each: value for name, value in given.items() for each in free.get(name, ())}
    return shared | {name: value for name, value in given.items() if not free.get(name)}


def fix_lines(fixes: Fixes) -> list[str]:
    if fixes is not None and hasattr(fixes, "items"):
        fixes = [f"{name} = {value}" for name, value in fixes.items()]
    return [f"fix {line}" for line in ([fixes] if isinstance(fixes, str) else fixes or ())]


def split_options(options: Mapping[str, Any]) -> tuple[DataOptions, Inference]:
    from twinlang.data.options import DataOptions
    from twinlang.inference.intervals import Inference

    reading, inference = ({field.name for field in fields(kind)} for kind in (DataOptions, Inference))
    for name in options.keys() - reading - inference:
        raise TwinlangError(f"There is no option `{name}`.{did_you_mean(name, sorted(reading | inference))}")
    if options.get("pedigree") and options.get("ci") == "bootstrap":
        raise TwinlangError("--ci bootstrap cannot resample the families of --pedigree. Use --ci profile.")
    chosen = [{name: value for name, value in options.items() if name in each} for each in (reading, inference)]
    return DataOptions(**chosen[0]), Inference(**{name: v for name, v in chosen[1].items() if v is not None})
