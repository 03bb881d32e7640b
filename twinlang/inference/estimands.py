"""Everything that a fit reports with an interval, as functions of the parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sympy import Expr, exp

from twinlang.algebra.atoms import Datum, Input, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Formulas
from twinlang.algebra.quantities import MIXED, same_function
from twinlang.algebra.terms import roots_in
from twinlang.arrays import Floats
from twinlang.search.problem import Problem

_NUDGE = 1e-5
_FEW = 7


@dataclass(frozen=True)
class Quantity:
    key: tuple[Any, ...]
    formula: Formulas
    inputs: Mapping[Input, Any] = field(default_factory=dict)
    lowest: float = -np.inf
    highest: float = np.inf
    """The range that it cannot leave, as far as is known."""

    def value(self, theta: Floats) -> float:
        return float(self.formula(theta, self.inputs)[0])

    def slopes(self, theta: Floats, directions: Floats) -> Floats:
        return self.formula.slopes(theta, directions, self.inputs)[0]

    def derivatives(self, theta: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian along `directions`, computed in the few that this quantity depends on."""
        reduced, _ = np.linalg.qr(directions[self.formula.involved].T)
        steps = directions @ reduced
        points = theta[:, None] + _NUDGE * np.concatenate([steps, -steps], axis=1)
        slopes = self.formula.slopes(points, steps, self.inputs, (points.shape[1],))[0]
        ahead, behind = np.split(slopes, 2)
        hessian = (ahead - behind + ahead.T - behind.T) / (4 * _NUDGE)
        return self.slopes(theta, directions), reduced @ hessian @ reduced.T


def _formula(model: Compiled, expression: Expr, cse: bool = False) -> Formulas:
    return model.once((_formula, expression), lambda: model.formulas([expression], cse))


def parameters(model: Compiled) -> list[Quantity]:
    bounds = zip(model.names, model.declared.expressions, model.lower, model.upper, strict=True)
    return [Quantity((name,), _formula(model, symbol), {}, lower, upper) for name, symbol, lower, upper in bounds]


def derived(model: Compiled) -> list[Quantity]:
    return [Quantity((name,), _formula(model, value)) for name, value in model.structure.derived.items()]


def _at(problem: Problem, formula: Formulas, moderator: str | None = None, value: float = 0.0) -> dict[Input, Any]:
    """The inputs at their means, except that every member has `value` of `moderator`."""
    families, result = problem.observed.families, {}
    for given in formula.inputs:
        data = {d: families.values[d.name][d.member] for d in data_behind(given)}
        if data and all(datum.name == moderator for datum in data):
            result[given] = np.float64(
                problem.estimator.units.inputs([given], dict.fromkeys(data, np.float64(value)))[given]
            )
        elif isinstance(given, Match) and not isinstance(given.right, Datum):
            everyone = families.values[given.left.name]
            result[given] = problem.estimator.units.inputs([given], {given.left: everyone[everyone == everyone]})[
                given
            ].mean()
        elif isinstance(given, Match):
            known = ~np.isnan(list(data.values())).any(0)
            result[given] = problem.estimator.units.inputs([given], {d: each[known] for d, each in data.items()})[
                given
            ].mean()
        else:
            result[given] = np.float64(problem.estimator.units.centres[given.name])
    return result


def _variances_stay_positive(model: Compiled) -> bool:
    """Whether every factor variance and correlation is possible for all parameter values, as far as bounds show."""

    def is_safe(names: frozenset[str], value: Expr) -> bool:
        if value.is_number or (len(names) == 1 and value.func is exp):
            return True
        if value not in model.theta:
            return False
        lower, upper = model.lower[model.theta.index(value)], model.upper[model.theta.index(value)]
        return lower >= 0 if len(names) == 1 else model.spec.covariances[names].standardised and max(-lower, upper) <= 1

    def decide() -> bool:
        paths = [path for each in model.structure.loadings.values() for path in each.values()]
        variances = [(frozenset([""]), base) for path in paths for base in roots_in(path)]
        declared = [
            (names, value) for each in model.structure.families for (names, _), value in each.factors.within.items()
        ]
        return all(is_safe(*each) for each in (*variances, *declared))

    return model.once(_variances_stay_positive, decide)


def _share(problem: Problem, place: tuple[int, int], variable: str, kind: str) -> tuple[Formulas, float, float]:
    parts = problem.model.structure.decompositions[place]
    formula = _formula(problem.model, parts.variances[variable][kind] / parts.totals[variable], variable in parts.given)
    return (
        (formula, 0.0, 1.0) if kind != MIXED and _variances_stay_positive(problem.model) else (formula, -np.inf, np.inf)
    )


def shares(problem: Problem) -> list[Quantity]:
    """For the first group and member, at the covariates' and moderators' means."""
    result = []
    for variable, by_kind in problem.model.structure.decompositions[0, 0].variances.items():
        for kind in by_kind:
            formula, *limits = _share(problem, (0, 0), variable, kind)
            result.append(Quantity((variable, kind), formula, _at(problem, formula), *limits))
    return result


def broad_shares(problem: Problem) -> list[Quantity]:
    """The sum of the shares whose relatedness is 1 in some groups and less in others: in twins, broad heritability.

    Data that divide it poorly may still determine it well. It is left out where a `derive` line already gives it.
    """
    model, structure, result = problem.model, problem.model.structure, []
    parts, members = structure.decompositions[0, 0], len(model.spec.members)
    for variable, by_kind in parts.variances.items() if members > 1 else ():
        present = [kind for kind, variance in by_kind.items() if kind != MIXED and variance != 0]
        kinds = [k for k in present if {f.factors.related(k, 0, 1) == 1 for f in structure.families} == {True, False}]
        value = sum(by_kind[kind] for kind in kinds) / parts.totals[variable]
        if len(kinds) > 1 and not any(same_function(value, each) for each in structure.derived.values()):
            formula, (_, *limits) = _formula(model, value), _share(problem, (0, 0), variable, kinds[0])
            result.append(Quantity((variable, " + ".join(kinds)), formula, _at(problem, formula), *limits))
    return result


def correlations(problem: Problem) -> list[Quantity]:
    limits = (-1.0, 1.0) if _variances_stay_positive(problem.model) else (-np.inf, np.inf)
    formulas = {
        k: _formula(problem.model, v) for k, v in problem.model.structure.decompositions[0, 0].correlations.items()
    }
    return [Quantity(key, formula, _at(problem, formula), *limits) for key, formula in formulas.items()]


def _grid(problem: Problem, formulas: list[Formulas], points: int) -> list[tuple[str | None, Any, float]]:
    """Each moderator of these formulas over its observed range: its name, and a value as shown and as coded."""
    families = problem.observed.families
    result: list[tuple[str | None, Any, float]] = []
    for name in dict.fromkeys(d.name for formula in formulas for given in formula.inputs for d in data_behind(given)):
        values = np.unique(families.values[name][~np.isnan(families.values[name])])
        if name not in families.levels and len(values) > _FEW:
            values = np.linspace(values[0], values[-1], points)
        labels = [families.levels[name][int(value)] for value in values] if name in families.levels else values.tolist()
        result += [(name, label, value) for label, value in zip(labels, values, strict=True)]
    return result or [(None, None, 0.0)]


def _distinct(model: Compiled, by_place: dict[tuple[int, int], list[Expr]]) -> dict[tuple[int, int], tuple[Any, Any]]:
    """The groups and members to list, with their names: only the first, unnamed, if they make no difference."""
    spec, first = model.spec, by_place[0, 0]

    def differs(one: list[Expr], other: list[Expr]) -> bool:
        return len(one) != len(other) or not all(map(same_function, one, other))

    by_group = any(differs(first, each) for (_, member), each in by_place.items() if member == 0)
    symbols = model.structure.symbols
    shared = {s: symbols[Datum(d.name, 0)] for s, d in symbols.find(sum(by_place.values(), []), Datum).items()}
    alike = {place: [value.xreplace(shared) for value in each] for place, each in by_place.items()}
    by_member = any(differs(alike[group, 0], each) for (group, _), each in alike.items())
    by_group = by_group or (by_member and any(differs(alike[0, member], each) for (_, member), each in alike.items()))
    return {
        (group, member): (spec.groups[group] if by_group else None, spec.members[member] if by_member else None)
        for group, member in by_place
        if (by_group or group == 0) and (by_member or member == 0)
    }


def shares_by(problem: Problem, points: int) -> Iterator[tuple[Quantity, Quantity, Quantity]]:
    """A share, its variance and the total, keyed by variable, group, member, moderator, value and kind."""
    model, parts = problem.model, problem.model.structure.decompositions
    for variable in parts[0, 0].variances:
        by_place = {
            p: list(each.variances[variable].values()) for p, each in parts.items() if variable in each.variances
        }
        places = model.once((shares_by, variable), lambda by_place=by_place: _distinct(model, by_place))  # type: ignore[misc]
        for place, names in places.items():
            cse = variable in parts[place].given
            total = _formula(model, parts[place].totals[variable], cse)
            for moderator, label, value in _grid(problem, [total], points):
                if moderator is None and len(places) == 1:
                    continue
                for kind, variance in parts[place].variances[variable].items():
                    key, (share, lowest, highest) = (
                        (variable, *names, moderator, label, kind),
                        _share(problem, place, variable, kind),
                    )
                    part = _formula(model, variance, cse)
                    yield (
                        Quantity(key, share, _at(problem, share, moderator, value), lowest, highest),
                        Quantity(key, part, _at(problem, part, moderator, value), lowest),
                        Quantity(key, total, _at(problem, total, moderator, value), 0.0),
                    )


def paths_by(problem: Problem, points: int) -> Iterator[Quantity]:
    """Each moderated path as written, keyed by variable, group, member, moderator, value and factor."""
    model = problem.model
    loadings = model.structure.loadings
    for variable, factor in dict.fromkeys(key for each in loadings.values() for key in each):
        by_place = {
            place: [each[variable, factor]] if (variable, factor) in each else [] for place, each in loadings.items()
        }
        for place, names in _distinct(model, by_place).items():
            for formula in (_formula(model, path) for path in by_place[place]):
                for moderator, label, value in _grid(problem, [formula], points) if formula.inputs else ():
                    key = (variable, *names, moderator, label, factor)
                    yield Quantity(key, formula, _at(problem, formula, moderator, value))
