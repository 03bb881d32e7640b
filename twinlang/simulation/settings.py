"""What a user says about data to be drawn, checked against the model: values, sizes, gaps and the seed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from twinlang.algebra.atoms import Column
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.generations.existence import require_equilibrium
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import label_key
from twinlang.errors import ModelError, TwinlangError
from twinlang.language.mistakes import did_you_mean
from twinlang.language.outcomes import threshold_number
from twinlang.language.spec import Spec
from twinlang.optimise.gauss_newton import solve

MAX_SCORES = 100_000_000
_ROUNDING = 1e-3
"""How far values typed to three decimals may miss a constraint, relative to its terms."""


def is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and abs(value) < 1e300


def whole_number(what: str, value: Any, least: int) -> int:
    if not (is_number(value) and value == int(value) and value >= least):
        raise TwinlangError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def require_pedigree_in_model(spec: Spec) -> None:
    if spec.pedigree_in_data:
        raise ModelError(
            f"{spec.name} takes its pedigree from the data, so it does not say what families to draw. Give it "
            "`members` and `parents` lines, such as `parents father, mother of child1, child2`."
        )


def true_values(structure: Structure, values: Mapping[str, float]) -> tuple[Compiled, Floats]:
    """The model with as many categories as there are thresholds in `values`, and its whole parameter vector."""
    if not hasattr(values, "items"):
        raise TwinlangError(f'The values are a dict such as {{"a": 0.7}}, not a {type(values).__name__}.')
    require_pedigree_in_model(structure.spec)
    values = dict(values.items())
    categories = {name: each.categories_in(values) for name, each in structure.spec.thresholds.items()}
    model = Compiled.of(structure, True, categories)
    for name, value in values.items():
        check_value(model, name, value)
    required = [
        at
        for at, name in enumerate(model.names)
        if name in model.spec.parameters or any(threshold_number(trait, name) for trait in categories)
    ]
    theta = np.array([float(values.get(name, 0.0)) for name in model.names])
    if lacking := [at for at in required if model.names[at] not in values]:
        theta = _completed(model, theta, lacking)
    require_equilibrium(structure.families, dict(zip(model.names, theta.tolist(), strict=True)))
    _check_constraints(model, theta)
    return model, theta


def check_value(model: Compiled, name: str, value: Any) -> None:
    if name in model.spec.fixed:
        raise TwinlangError(f"{name} is fixed in {model.spec.name}, so it takes no value. Leave it out.")
    if name not in model.names:
        raise TwinlangError(
            f"{model.spec.name} has no parameter {name}.{did_you_mean(str(name), model.names)} "
            f"Its parameters are {', '.join(model.names)}."
        )
    if not is_number(value):
        raise TwinlangError(f"The value of {name} must be a finite number, not {value!r}.")
    lower, upper = model.lower[model.names.index(name)], model.upper[model.names.index(name)]
    if not lower <= value <= upper:
        raise TwinlangError(f"{name} = {value:g} lies outside its bounds, [{lower:g}, {upper:g}].")


@np.errstate(all="ignore")
def _completed(model: Compiled, theta: Floats, lacking: Sequence[int]) -> Floats:
    """Solves the constraints for the values that are lacking, if they determine them. Of two roots, the positive."""
    constraints, names = model.constraints, ", ".join(model.names[at] for at in lacking)
    if len(lacking) > len(constraints) or not set(lacking) <= set(constraints.involved):
        raise TwinlangError(f"No value is given for {names}. Every parameter of {model.spec.name} needs one.")
    theta[list(lacking)] = 1.0
    solved = np.nan_to_num(constraints.jacobian(theta, {}), nan=1.0)[:, lacking].any(1)
    found = solve(
        lambda point: (constraints(point, {})[solved], constraints.jacobian(point, {})[solved]),
        theta.clip(model.lower, model.upper),
        np.eye(len(theta))[:, lacking],
        model.lower,
        model.upper,
    )
    if found is not None and np.linalg.matrix_rank(constraints.jacobian(found, {})[:, lacking]) == len(lacking):
        return found
    raise TwinlangError(
        f"No value is given for {names}, and with the other values the constraints of {model.spec.name} do not give "
        "one within the bounds. Change the others, or give every value."
    )


@np.errstate(all="ignore")
def _check_constraints(model: Compiled, theta: Floats) -> None:
    constraints, spec = model.constraints, model.spec
    if not len(constraints):
        return
    sizes = np.abs(constraints.jacobian(theta, {}) * theta).sum(1)
    for expression, gap, size in zip(constraints.expressions, constraints(theta, {}), sizes, strict=True):
        if not abs(gap) <= _ROUNDING * np.nan_to_num(size) + 1e-9:
            formula = str(model.structure.symbols.readable(expression, len(spec.members))).replace("**", "^")
            why = " An ordinal trait's liability has mean 0 and variance 1." if spec.ordinal else ""
            raise TwinlangError(
                f"These values break a constraint of {spec.name}: {formula} must be 0, and is {gap:.4g}.{why} "
                "Change them, or leave one out to have it solved for."
            )


def family_counts(spec: Spec, families: Mapping[str, float] | float) -> tuple[int, ...]:
    """By group. One number is a total, divided equally; a group that is not named has no families."""
    groups = spec.groups
    if isinstance(families, Mapping):
        keys, counts = [label_key(group) for group in groups], [0] * len(groups)
        for name, number in families.items():
            if label_key(str(name)) not in keys:
                raise TwinlangError(f"{spec.name} has no group {name}. Its groups are {', '.join(groups)}.")
            at = groups.index(name) if name in groups else keys.index(label_key(name))
            counts[at] += whole_number(f"The number of {name} families", number, 0)
    else:
        each, over = divmod(whole_number("The number of families", families, 1), len(groups))
        counts = [each + (at < over) for at in range(len(groups))]
    most = MAX_SCORES // (len(spec.members) * (len(spec.factors) + len(spec.observed)) + len(spec.parameters))
    if not 0 < sum(counts) <= most:
        raise TwinlangError(f"Ask for between 1 and {most:,} families of {spec.name}, not {sum(counts):,}.")
    return tuple(counts)


def missing_chances(structure: Structure, missing: Mapping[str, float] | float | None) -> dict[Column, float]:
    """One number is for every trait. A key is a trait or covariate, or one member's, as in `P[sib]`."""
    spec, places = structure.spec, {}
    for name in (*spec.observed, *structure.covariates):
        shared = name in spec.covariates and spec.covariates[name].per_family
        places[name] = [Column(name, member) for member in range(1 if shared else len(spec.members))]
        places |= {f"{name}[{spec.members[each.member]}]": [each] for each in places[name] if not shared}
    given = missing if isinstance(missing, Mapping) else dict.fromkeys(spec.observed if missing else (), missing)
    for key, chance in given.items():
        if key not in places:
            raise TwinlangError(f"{spec.name} has no variable {key} to go missing.{did_you_mean(key, list(places))}")
        if chance is None or not (is_number(chance) and 0 <= chance <= 1):
            raise TwinlangError(f"The chance that {key} is missing must lie between 0 and 1, not {chance!r}.")
    return {column: float(given[key] or 0) for key, columns in places.items() if key in given for column in columns}


def probability(what: str, value: Any) -> float:
    if not (is_number(value) and 1e-12 <= value <= 1 - 1e-6):
        raise TwinlangError(f"{what} must lie between 0 and 1, as 0.05 and 0.8 do, not {value!r}.")
    return float(value)
