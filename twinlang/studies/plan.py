"""What is worked out once for a cell: the true value of each quantity, and which fitted models are nested."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sympy import Expr, S

from twinlang.algebra.atoms import Centre, Datum, Match
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Formulas
from twinlang.algebra.structure import Structure
from twinlang.algebra.translate import Translator
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.errors import ModelError, NotConvergedError, NotIdentifiedError
from twinlang.fitting.common_sample import common_families, common_method
from twinlang.fitting.estimate import Estimated, estimate, require_identified
from twinlang.inference.nesting import Nesting, find_nestings
from twinlang.observed.interface import Observed
from twinlang.observed.raw import RawData
from twinlang.search.sign_choice import symmetries_in
from twinlang.studies.design import Candidate, Cell
from twinlang.studies.population import Population

_PILOT = 2000

Nestings = Mapping[tuple[str, str], Nesting]
"""By the names of the null and the alternative."""


@dataclass(frozen=True)
class Plan:
    """With a cell's records, this is all that its tables need."""

    fingerprint: str
    name: str
    size: str
    families: int
    truth: Mapping[str, float]
    quantities: Mapping[str, Sequence[str]]
    """For each model, what the numbers in its records stand for."""
    comparable: Sequence[Sequence[str]]
    nestings: Nestings


def share_name(variable: str, kind: str) -> str:
    return f"share({variable}, {kind})"


def scored(model: Compiled) -> tuple[list[str], Formulas]:
    """The parameters, the derived quantities, and the variance shares that are the same for everyone."""

    def make() -> tuple[list[str], Formulas]:
        structure = model.structure
        found: dict[str, Expr] = dict(zip(model.names, model.declared.expressions, strict=True)) | structure.derived
        found |= _steady_shares(structure)
        return list(found), model.formulas(list(found.values()))

    return model.once(scored, make)


def _steady_shares(structure: Structure) -> dict[str, Expr]:
    try:
        parts, *others = structure.decompositions.values()
    except ModelError:  # a true model need not say enough to have a variance
        return {}
    return {
        share_name(variable, kind): by_kind.get(kind, S.Zero) / parts.totals[variable]
        for variable, by_kind in parts.variances.items()
        if not structure.symbols.find([parts.totals[variable], *by_kind.values()], Datum, Match, Centre)
        and all(each.variances.get(variable) == by_kind for each in others)
        for kind in dict.fromkeys([*structure.spec.factors.values(), *by_kind])
    }


def true_quantities(source: Population, sample: Families) -> dict[str, float]:
    """With the signs that a fit would report, and with the parameters that the true model fixes."""
    model, theta = source.model, source.theta.copy()
    for flips in map(list, symmetries_in(model, RawData(sample))):
        theta[flips] *= np.sign(next((value for value in theta[flips] if value), 1.0))
    names, formulas = scored(model)
    return _fixed_values(model, theta) | dict(zip(names, formulas(theta, {}).tolist(), strict=True))


def _fixed_values(model: Compiled, theta: Floats) -> dict[str, float]:
    spec = model.spec
    translate = Translator(spec, model.structure.symbols, spec.groups[0], lambda *_: S.NaN)
    point = dict(zip(model.theta, map(S, theta.tolist()), strict=True))
    values = {name: translate(node, 0).xreplace(point) for name, (_, node) in spec.fixed.items()}
    return {name: float(value) + 0.0 for name, value in values.items() if value.is_number and value.is_real}


def comparable_sets(candidates: Sequence[Candidate]) -> list[list[str]]:
    """The models whose fits are on one scale, so that likelihood ratios and BIC mean something."""
    sets: list[list[Candidate]] = []
    for each in candidates:
        if each.method.is_efficient:
            home = next((found for found in sets if _are_comparable(found[0], each)), None)
            sets.append([each]) if home is None else home.append(each)
    return [[each.name for each in found] for found in sets if len(found) > 1]


def _are_comparable(one: Candidate, other: Candidate) -> bool:
    if one.method is not other.method:
        return False
    try:
        common_method([one.structure, other.structure], [one.name, other.name], one.method.name)
    except ModelError:
        return False
    same_means = one.structure.covariates == other.structure.covariates
    same_moments = same_means and one.structure.spec.observed == other.structure.spec.observed
    return same_moments or not one.method.fitted_orders(one.structure)


def shared_families(candidates: Sequence[Candidate], families: Families) -> Families:
    """Models that are compared must see the same values, whatever is missing."""
    return common_families([each.structure for each in candidates], families, candidates[0].method)[0]


def fitted_alike(candidates: Sequence[Candidate], data: Families | Observed) -> list[Estimated]:
    """To the same statistics, where a method fits statistics."""
    peers = [each.structure for each in candidates]
    return [estimate(each.structure, data, each.method, peers=peers) for each in candidates]


def scaled(counts: Sequence[int], total: int, least: int) -> list[int]:
    """In the same proportions. An empty group stays empty."""
    return [count and max(round(count * total / sum(counts)), least) for count in counts]


def pilot_fits(source: Population, counts: Sequence[int], candidates: Sequence[Candidate]) -> list[Estimated]:
    """The models fitted to one sample of a fair size. Nesting belongs to the models, so any sample will do."""
    sizes = scaled(counts, _PILOT, _PILOT // 10)

    def fits(seed: int) -> list[Estimated]:
        return fitted_alike(candidates, shared_families(candidates, source.draw(sizes, np.random.default_rng(seed))))

    for seed in range(4):
        try:
            return fits(seed)
        except (NotConvergedError, NotIdentifiedError):
            continue
    return fits(4)


class Planner:
    def __init__(self) -> None:
        self._nestings: dict[object, Nestings] = {}

    def plan(self, cell: Cell) -> Plan:
        source = cell.population
        sample = source.draw([min(count, 200) for count in cell.counts], np.random.default_rng(0))
        models = {each.name: each.method.compile(each.structure, source.model.categories) for each in cell.candidates}
        for name, model in models.items():
            require_identified(model, name)
        sets = comparable_sets(cell.candidates)
        nestings = {pair: found for names in sets if cell.tests for pair, found in self.nested(cell, names).items()}
        quantities = {name: scored(model)[0] for name, model in models.items()}
        truth = true_quantities(source, sample)
        return Plan(cell.fingerprint, cell.name, cell.size, sum(cell.counts), truth, quantities, sets, nestings)

    def nested(self, cell: Cell, names: Sequence[str]) -> Nestings:
        source = cell.population
        key = (
            tuple(names),
            tuple(source.model.categories.values()),
            tuple(map(bool, cell.counts)),
            repr(source.covariates),
        )
        if key not in self._nestings:
            chosen = [each for each in cell.candidates if each.name in names]
            found = find_nestings(pilot_fits(source, cell.counts, chosen))
            self._nestings[key] = {(names[i], names[j]): nesting for (i, j), nesting in found.items()}
        return self._nestings[key]
