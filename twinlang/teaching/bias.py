"""What one model estimates when another is true: by formula where there is one, and by number at given values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, Symbol

from twinlang.algebra.atoms import Param
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.quantities import Decomposition
from twinlang.algebra.structure import Structure
from twinlang.errors import ModelError, NotIdentifiedError, TwinlangError
from twinlang.estimators.factory import default_method
from twinlang.fitting.estimate import require_identified
from twinlang.inference.diagnose import needing_higher_moments
from twinlang.language.outcomes import threshold_number
from twinlang.simulation.settings import family_counts, true_values
from twinlang.teaching.closed_form import ClosedForm, closed_form, simplified
from twinlang.teaching.expectations import readable
from twinlang.teaching.large_sample import NumericLimit, numeric_limit

Variances = Mapping[str, Mapping[str, Expr]]


@dataclass(frozen=True)
class BiasLimits:
    """Formulas in the true parameters, or numbers. Variances are those of the first group and member."""

    parameters: Mapping[str, Expr]
    variances: Variances
    derived: Mapping[str, Expr]
    true_variances: Variances
    """Only of the variables whose variances mean the same in both models."""


@dataclass(frozen=True)
class Biased:
    fitted: Structure
    truth: Structure
    formulas: BiasLimits | None = None
    powers: tuple[tuple[Expr, Expr], ...] = ()
    """The same limits of the parameters without their roots: `a^2` and its limit."""
    valid_when: tuple[sympy.Rel, ...] = ()
    numbers: BiasLimits | None = None
    broken: tuple[sympy.Rel, ...] = ()
    """The conditions that fail at the given values."""
    fit: NumericLimit | None = None
    """None where the numbers come from the formulas."""
    sizes: tuple[int, ...] = ()


def bias(
    fitted: Structure,
    truth: Structure,
    values: Mapping[str, float] | None = None,
    families: Mapping[str, float] | float | None = None,
    covariates: Mapping[str, object] | None = None,
) -> Biased:
    _check_comparable(fitted, truth)
    categories = true_values(truth, values)[0].categories if values else {}
    require_identified(model := default_method(fitted).compile(fitted, categories))
    if (loose := needing_higher_moments(model)) and _is_normal(truth, values or {}):
        raise NotIdentifiedError(
            f"{fitted.spec.name} has no limit here: {', '.join(loose)} are not identified without higher moments, "
            f"and {truth.spec.name} gives normal data. Give it a skewed factor, or fit a model of the covariances."
        )
    result = Biased(fitted, truth, sizes=family_counts(fitted.spec, families or len(fitted.spec.groups)))
    form = closed_form(fitted, truth) if _is_seen_whole(fitted) and _is_seen_whole(truth) else None
    if form:
        result = _with_formulas(result, form)
    if values or not truth.spec.parameters:
        return _with_numbers(result, values or {}, covariates)
    if form is None:
        example = " ".join(f"{name}=..." for name in Compiled.of(truth, likelihood=True).names if name.isidentifier())
        raise TwinlangError(
            f"No formula was found for what {fitted.spec.name} estimates when {truth.spec.name} is true: it cannot "
            f"match the true moments exactly, or its equations are too hard to solve. Give true values: --set {example}"
        )
    return result


def _is_seen_whole(structure: Structure) -> bool:
    """Whether the data show the moments that the equations give, with any liability on its usual scale."""
    spec = structure.spec
    return not (spec.censoring or spec.ascertainment or any(each.known or each.by for each in spec.thresholds.values()))


def _is_normal(truth: Structure, values: Mapping[str, float]) -> bool:
    point = {truth.symbols[Param(name)]: sympy.S(float(value)) for name, value in values.items()}
    return all(
        all(family.is_linear(value.xreplace(point)) for value in family.solved.values())
        and not any(v.xreplace(point) for shape in (f.skew, f.kurt, f.coskew) for v in shape.values())
        for family in truth.families
        for f in [family.factors]
    )


def _check_comparable(fitted: Structure, truth: Structure) -> None:
    spec, true = fitted.spec, truth.spec
    for what, wanted, present in (
        ("group", spec.groups, true.groups),
        ("member", spec.members, true.members),
        ("variable", spec.observed, true.observed),
        ("ordinal variable", spec.ordinal, true.ordinal),
    ):
        if lacking := [name for name in wanted if name not in present]:
            raise ModelError(
                f"{spec.name} needs the {what} {lacking[0]}, and data from {true.name} would have "
                f"{', '.join(present) or 'none'}. Use the same names in both models."
            )


def _true_parts(fitted: Structure, truth: Structure) -> Decomposition:
    member = truth.alike[truth.spec.members.index(fitted.spec.members[0])]
    return truth.decompositions[truth.spec.groups.index(fitted.spec.groups[0]), member]


def _limits(biased: Biased, limit: Callable[[Expr], Expr], true: Callable[[Expr], Expr]) -> BiasLimits:
    """`limit` takes an expression of the fitted model, and `true` a readable one of the true model."""
    fitted, truth = biased.fitted, biased.truth
    own, other = fitted.decompositions[0, 0], _true_parts(fitted, truth)
    alike = [
        name
        for name in own.variances.keys() & other.variances.keys()
        if own.given.get(name) == other.given.get(name)
        and (name in fitted.spec.ordinal) == (name in truth.spec.ordinal)
    ]
    return BiasLimits(
        {name: limit(fitted.symbols[Param(name)]) for name in fitted.spec.parameters},
        {name: {kind: limit(value) for kind, value in parts.items()} for name, parts in own.variances.items()},
        {name: limit(value) for name, value in fitted.derived.items()},
        {
            name: {kind: true(readable(truth.families[0], value)) for kind, value in other.variances[name].items()}
            for name in sorted(alike)
        },
    )


def _with_formulas(biased: Biased, form: ClosedForm) -> Biased:
    family, steps = biased.fitted.families[0], sorted(form.steps, key=lambda step: step.symbol.name)
    powers = tuple((readable(family, each), form.limit(each)) for each in (s.symbol**s.power for s in steps))
    limits = _limits(biased, form.limit, simplified)
    return replace(biased, formulas=limits, powers=powers, valid_when=tuple(form.conditions()))


def _with_numbers(biased: Biased, values: Mapping[str, float], covariates: Mapping[str, object] | None) -> Biased:
    fitted = biased.fitted
    model, theta = true_values(biased.truth, values)
    point = {Symbol(name): sympy.Rational(repr(x)) for name, x in zip(model.names, theta.tolist(), strict=True)}
    found = (
        {name: value.xreplace(point) for name, value in biased.formulas.parameters.items()} if biased.formulas else {}
    )
    broken = tuple(each for each in biased.valid_when if not each.lhs.xreplace(point).is_nonnegative)
    found |= {
        name: point[Symbol(name)]
        for name in model.names
        if any(threshold_number(trait, name) for trait in fitted.spec.ordinal)
    }
    fit = None
    if broken or not biased.formulas or not all(value.is_real for value in found.values()):
        fit = numeric_limit(fitted, model, theta, biased.sizes, covariates)
        found = {name: sympy.Float(value, 17) for name, value in fit.estimates.items()}
    estimates = {Symbol(name): value for name, value in found.items()}
    limits = _limits(
        biased,
        lambda expression: _decimal(readable(fitted.families[0], expression).xreplace(estimates)),
        lambda expression: _decimal(expression.xreplace(point)),
    )
    limits = replace(limits, parameters={name: _decimal(value) for name, value in found.items()})
    return replace(biased, numbers=limits, broken=broken, fit=fit)


def _decimal(value: Expr) -> Expr:
    """A variance that changes with a moderator stays a formula in it."""
    return sympy.Float(value.evalf(17), 17) if value.is_number and value.is_real else simplified(value).evalf(17)
