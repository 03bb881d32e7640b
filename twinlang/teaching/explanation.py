"""Everything that `explain` says of a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sympy import Expr

from twinlang.algebra.atoms import Datum
from twinlang.algebra.family import Family
from twinlang.algebra.generations.existence import require_equilibrium
from twinlang.algebra.structure import Structure
from twinlang.teaching.by_level import AtLevels, by_level
from twinlang.teaching.conditioning import MAX_MODERATORS, Conditional, conditionals
from twinlang.teaching.derivation import Derivation, derivations
from twinlang.teaching.expectations import Moment, expected_moments, polynomial_columns
from twinlang.teaching.given_values import constraint_gaps, settings, with_numbers
from twinlang.teaching.kinships import Relationship, definitions, relationships

_ROUNDING = 0.005


@dataclass(frozen=True)
class Explained:
    name: str
    moments: Mapping[str, Mapping[Moment, Expr]]
    conditionals: Mapping[str, list[Conditional]]
    derivations: tuple[Derivation, ...]
    constraints: tuple[Expr, ...]
    """Expressions that the model holds at zero."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    members: tuple[str, ...]
    relationships: Mapping[str, list[Relationship]]
    """For the groups that have a pedigree."""
    equilibrium: Mapping[str, Mapping[str, Expr]]
    """By group: what each name such as `cov(A, P)` equals."""
    where: Mapping[str, Expr]
    """The same for the covariances between relatives that longer formulas name."""
    by_level: Mapping[str, Mapping[Expr, list[AtLevels]]]
    """By group: each formula that holds comparisons, written out for each possible combination of levels."""


def explain(structure: Structure, values: Mapping[str, float] | None, moment: str | None) -> Explained:
    put = partial(with_numbers, numbers=settings(structure, values or {}))
    require_equilibrium(structure.families, values or {})
    moments: dict[str, dict[Moment, Expr]] = {}
    kinds: dict[str, list[Relationship]] = {}
    given: dict[str, list[Conditional | None]] = {}
    derived = [_derivation_at(each, put) for each in derivations(structure, moment)] if moment is not None else []
    for each in derived:
        moments[each.group] = {each.moment: each.total}
    for family in () if derived else structure.families:
        formulas = expected_moments(family, structure.spec.orders)
        moments[family.group] = _all(formulas, put)
        if structure.spec.pedigrees[family.group].couples:
            kinds[family.group] = [replace(each, covariance=put(each.covariance)) for each in relationships(formulas)]
        given[family.group] = conditionals(family, list(dict.fromkeys(structure.alike)))
    found = {
        group: [replace(c, moments=_all(c.in_full(), put), where={}) if values else c for c in each if c]
        for group, each in given.items()
    }
    gaps = [(gap, put(gap)) for gap in constraint_gaps(structure)]
    warnings = [
        f"These values miss a constraint of the model by {abs(float(value)):.3g}, so no fit could give them."
        for _, value in gaps
        if value.is_number and abs(value) > _ROUNDING
    ]
    warnings += [
        f"At these values the covariance matrix of group {group} has a negative eigenvalue, so no data can have it."
        for group, each in moments.items()
        if not derived and _is_impossible(each)
    ]
    levels = {
        family.group: _by_level(structure, family, moments[family.group], found[family.group])
        for family in structure.families
        if family.group in found
    }
    unsplit = not levels or any([] in each.values() for each in levels.values())
    notes = _notes(structure, any(None in each for each in given.values()), unsplit)
    constraints = tuple(gap for gap, _ in gaps)
    terms = [term.expectation for each in derived for term in each.terms]
    equilibrium: dict[str, dict[str, Expr]] = {}
    where: dict[str, Expr] = {}
    for family in (each for each in structure.families if each.factors.population and each.group in moments):
        named = definitions(family, [*moments[family.group].values(), *terms])
        equilibrium[family.group] = {each.label: put(value) for each, value in named.items() if each.is_of_equilibrium}
        where |= {each.label: put(value) for each, value in named.items() if not each.is_of_equilibrium}
    spec = structure.spec
    return Explained(
        spec.name,
        moments,
        found,
        tuple(derived),
        constraints,
        tuple(notes),
        tuple(warnings),
        spec.members,
        kinds,
        equilibrium,
        where,
        levels,
    )


def _by_level(
    structure: Structure, family: Family, moments: Mapping[Moment, Expr], given: list[Conditional]
) -> dict[Expr, list[AtLevels]]:
    formulas = dict.fromkeys([*moments.values(), *(value for each in given for value in each.moments.values())])
    compared = [each for each in formulas if any(" == " in symbol.name for symbol in each.free_symbols)]
    return {formula: by_level(structure, family, formula) for formula in compared}


def _all(moments: Mapping[Moment, Expr], put: Callable[[Expr], Expr]) -> dict[Moment, Expr]:
    return {moment: put(value) for moment, value in moments.items()}


def _derivation_at(derivation: Derivation, put: Callable[[Expr], Expr]) -> Derivation:
    terms = (replace(t, coefficient=put(t.coefficient), expectation=put(t.expectation)) for t in derivation.terms)
    deviations = {column: put(value) for column, value in derivation.deviations.items()}
    return replace(derivation, deviations=deviations, terms=tuple(terms), total=put(derivation.total))


def _is_impossible(moments: Mapping[Moment, Expr]) -> bool:
    entries = [value for moment, value in moments.items() if len(moment) == 2]
    if not entries or not all(entry.is_number for entry in entries):
        return False
    matrix = np.zeros((int(np.sqrt(2 * len(entries))),) * 2)
    matrix[np.triu_indices(len(matrix))] = [float(entry) for entry in entries]
    strengths = np.linalg.eigvalsh(matrix, "U")
    return bool(np.isfinite(strengths).all() and strengths[0] < -1e-9 * abs(strengths[-1]))


def _notes(structure: Structure, unconditioned: bool, unsplit: bool) -> Iterator[str]:
    spec = structure.spec
    if structure.covariates:
        compares = not all(isinstance(each, Datum) for each in structure.inputs)
        matched = " A comparison counts as 0 or 1." if compares and unsplit else ""
        yield f"All moments are given the covariates ({', '.join(structure.covariates)}).{matched}"
    for name in spec.ordinal:
        yield f"{name} is ordinal: these are the moments of its liability, which thresholds cut into categories."
    lacking = {c.name for family in structure.families for c in family.solved.keys() - set(polynomial_columns(family))}
    if lacking:
        names = ", ".join(name for name in spec.observed if name in lacking)
        yield f"The overall moments of {names} have no formula: a factor lies under exp, log, sqrt or a division."
    if unconditioned:
        yield (
            f"Moments given the moderators are shown only for at most {MAX_MODERATORS} normal moderator values, and "
            "for variables that are then linear in the factors."
        )
