"""Data and parameter values with nothing special about them."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

import numpy as np
from sympy import Float, Pow, S, log

from twinlang.algebra.atoms import Column, Datum, Match, Score
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.elements import equation_elements
from twinlang.algebra.exchange import facts_of
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.estimators.factory import plainest_method
from twinlang.estimators.interface import Implied
from twinlang.observed.raw import RawData
from twinlang.search.problem import Problem


def _has_reference_level(model: Compiled, name: str) -> bool:
    """Whether the model allows for a level that it does not name: with one, every variable still has a factor."""
    symbols, structure = model.structure.symbols, model.structure
    named = [each for each in structure.inputs if isinstance(each, Match) and isinstance(each.right, str)]
    absent = {symbols[match]: S.Zero for match in named if match.left.name == name}
    equations = [value for family in structure.families for value in family.solved.values()]
    return len(model.spec.covariates[name].levels) < 2 or all(
        symbols.find([e.xreplace(absent)], Score) for e in equations
    )


def _fixed_mean(model: Compiled, name: str) -> float:
    parts = equation_elements(model.structure.families[0], Column(name, 0))
    return next((float(value) for part, value in parts if part.role == "mean" and value.is_number), 0.0)


def _in_domain(model: Compiled, name: str, values: Floats) -> Floats:
    """The values, stretched if need be to where terms such as `log(age - 10)` exist."""
    symbols, terms = model.structure.symbols, {}
    for value in (value for family in model.structure.families for value in facts_of(family).values()):
        for term in value.atoms(Pow, log):
            atoms = [symbols.atom(symbol) for symbol in term.free_symbols]
            if len(atoms) == 1 and isinstance(atoms[0], Datum | Column) and atoms[0].name == name:
                terms[term] = next(iter(term.free_symbols))
    middle = (values - values.min()) / np.ptp(values) * 0.3 + 0.7
    for each in (values, *(sign * size * middle for sign in (1, -1) for size in 1.3 ** np.arange(-8, 60))):
        ends = (Float(each.min()), Float(each.max()))
        if all(term.xreplace({symbol: end}).is_real for term, symbol in terms.items() for end in ends):
            return each
    return values


def generic_families(model: Compiled) -> Families:
    """Enough complete families for every parameter to show."""
    spec, random = model.spec, np.random.default_rng(1)
    patterns = int(np.prod(list(model.categories.values()))) ** len(spec.members)
    count = (2 * len(model.names) + 40 + min(8 * patterns, 2000)) * len(spec.groups)
    values: dict[str, Floats] = {}
    levels = {name: tuple(map(str, range(number))) for name, number in model.categories.items()}
    for name in spec.observed:
        shape = (len(spec.members), count)
        values[name] = (
            1.0 * random.integers(len(levels[name]), size=shape)
            if name in levels
            else _in_domain(model, name, random.uniform(0.1, 3.5, shape) + _fixed_mean(model, name))
        )
    for name in model.structure.covariates:
        covariate = spec.covariates[name]
        shape = (1 if covariate.per_family else len(spec.members), count)
        if covariate.numeric:
            matches = [each for each in model.structure.inputs if isinstance(each, Match) and each.left.name == name]
            special = [
                float(m.right) if isinstance(m.right, Fraction) else 0.5
                for m in matches
                if not isinstance(m.right, str)
            ]
            plain = any(isinstance(each, Datum) and each.name == name for each in model.structure.inputs)
            values[name] = _in_domain(model, name, random.uniform(0.1, 0.9, shape))
            if special:
                chosen = random.random(shape) < (0.5 if plain else 0.7)
                values[name][chosen] = random.choice(special, chosen.sum())
        else:
            unnamed = 2 if not covariate.levels else int(_has_reference_level(model, name))
            levels[name] = (*covariate.levels, *("\0" * size for size in range(1, unnamed + 1)))
            values[name] = 1.0 * random.integers(len(levels[name]), size=shape)
    return Families(np.arange(count) % len(spec.groups), values, levels, np.ones(count, dtype=int))


def generic_problem(model: Compiled) -> Problem:
    def make() -> Problem:
        return Problem(plainest_method(model).create(model, RawData(generic_families(model))))

    return model.once(generic_problem, make)


def generic_points(
    problem: Problem, implied: Implied, around: Floats | None = None, reach: float = 0.6
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Random feasible parameters at which the model is defined, with the implied numbers and their Jacobian there."""
    for theta in islice(problem.start_values.scattered(7, around, reach), 25):
        found = implied(theta, problem.space.basis)
        if found is not None and np.isfinite(found[1]).all():
            yield theta, *found
