"""A model expanded to families: everything that follows from its text alone."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from sympy import Expr, exp

from twinlang.algebra import quantities
from twinlang.algebra.atoms import Column, Datum, Match, Param, Score, data_behind
from twinlang.algebra.caching import Caching
from twinlang.algebra.derived import constraint_gaps, derived_quantities
from twinlang.algebra.exchange import facts_of, is_symmetric
from twinlang.algebra.family import expand_family
from twinlang.algebra.generations.mating import at_equilibrium
from twinlang.algebra.parameter_table import TableRow, parameter_table
from twinlang.algebra.possible import PossibleFamilies
from twinlang.algebra.rescaling import at_origins, exponents
from twinlang.algebra.symbols import Symbols
from twinlang.algebra.validity import check_family
from twinlang.arrays import Floats
from twinlang.errors import ModelError
from twinlang.language.spec import Spec

MAX_VALUES = 64


class Structure(Caching):
    """`origins` are central values of variables under exp: see `rescaling`."""

    def __init__(self, spec: Spec, origins: Mapping[str, float] | None = None) -> None:
        size = len(spec.observed) * len(spec.members)
        if size > MAX_VALUES:
            raise ModelError(f"A family has {size} observed values, and the limit is {MAX_VALUES}. Model fewer.")
        self.spec, self.symbols, self._origins = spec, Symbols(), origins
        for name in spec.parameters:
            self.symbols[Param(name)]
        self.families = tuple(expand_family(spec, self.symbols, group) for group in spec.groups)
        if origins:
            self.symbols.origins = origins
            for name, exponent in self._exponents.items():
                self.symbols.rescaled[name] = self.symbols[Param(name)] * exp(-at_origins(self.symbols, exponent))
            self.families = tuple(expand_family(spec, self.symbols, group) for group in spec.groups)
        declared = PossibleFamilies(self.families)
        for family in self.families:
            check_family(family, declared)
        self.families = at_equilibrium(self.families)
        self.possible = PossibleFamilies(self.families)
        if spec.ordinal and self.skewed:
            raise ModelError(
                f"{self.skewed[0]} is skewed, but an ordinal trait is a normal liability cut at thresholds: its "
                "categories show nothing of the liability's shape. Drop the skew and kurt lines, or the ordinal line."
            )
        if (spec.censoring or spec.ascertainment) and (self.skewed or max(spec.orders) > 2):
            raise ModelError(
                f"`{spec.ascertainment or spec.censoring[0]}` needs a normal distribution, to say what lies beyond the "
                "limit. Drop the skew, kurt and moments lines."
            )
        derived = derived_quantities(self.families)
        self.derived, self.undefined_derived = derived.formulas, derived.undefined
        self.constraints = constraint_gaps(self.families)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process compiles the model once, however many tasks carry it."""
        return _restore, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.spec, self._origins))

    @cached_property
    def _exponents(self) -> dict[str, Expr]:
        if not any(equation.has(exp) for family in self.families for equation in family.equations.values()):
            return {}
        rows = (row for family in self.families for row in parameter_table(family) if row.element.variable)
        return exponents(self.spec, self.symbols, (row.formula for row in rows))

    @cached_property
    def tables(self) -> tuple[list[TableRow], ...]:
        """Each group's parameter table."""
        return tuple(map(parameter_table, self.families))

    @cached_property
    def as_written(self) -> Structure:
        """In the parameters that the user declared."""
        return Structure(self.spec) if self._origins else self

    def centred_on(self, values: Mapping[str, Floats]) -> Structure:
        """The same model, in parameters that suit these data where the declared ones do not."""
        origins = {}
        for name in dict.fromkeys(datum.name for datum in self.symbols.find(self._exponents.values(), Datum).values()):
            if name in self.spec.ordinal:
                continue
            centre, spread = np.nanmean(values[name]), np.nanstd(values[name])
            if spread > 0 and abs(centre) > 2 * spread:
                unit = 2.0 ** np.floor(np.log2(spread))
                origins[name] = float(np.round(centre / unit) * unit)
        return self.once(tuple(origins.items()), lambda: Structure(self.spec, origins)) if origins else self

    @cached_property
    def skewed(self) -> tuple[str, ...]:
        """The factors that are not normal."""
        return tuple(f for f in self.spec.factors if not all(each.factors.is_normal(f) for each in self.families))

    @cached_property
    def has_feedback(self) -> bool:
        return any(len(loop) > 1 for family in self.families for loop in family.loops)

    @property
    def has_higher_moments(self) -> bool:
        """Whether the model is about more than a normal distribution can describe."""
        return bool(self.skewed or max(self.spec.orders) > 2) and not self.spec.ordinal

    @cached_property
    def inputs(self) -> list[Datum | Match]:
        """The covariates, and comparisons of them, that still matter after `fix`."""
        everything = [value for family in self.families for value in facts_of(family).values()]
        return list(self.symbols.find(everything, Datum, Match).values())  # type: ignore[arg-type]

    @cached_property
    def covariates(self) -> tuple[str, ...]:
        used = {datum.name for each in self.inputs for datum in data_behind(each)}
        return tuple(name for name in self.spec.covariates if name in used)

    @cached_property
    def alike(self) -> tuple[int, ...]:
        """For each member, the first with whom they can trade places without changing the model."""
        labels = list(range(len(self.spec.members)))
        for first, second in combinations(range(len(labels)), 2):
            unsettled = labels[first] == first and labels[second] == second
            if unsettled and all(is_symmetric(family, first, second) for family in self.families):
                labels[second] = first
        return tuple(labels)

    @cached_property
    def closeness(self) -> dict[str, tuple[float, ...]]:
        """For each group, the first two members' relatedness, for the kinds where it is always a plain number."""
        kinds = dict.fromkeys(self.spec.factors.values() if len(self.spec.members) > 1 else ())
        plain = [kind for kind in kinds if all(each.factors.related(kind, 0, 1).is_number for each in self.families)]
        return {each.group: tuple(float(each.factors.related(kind, 0, 1)) for kind in plain) for each in self.families}

    @cached_property
    def loadings(self) -> dict[tuple[int, int], dict[tuple[str, str], Expr]]:
        """By group and member: each path from a factor to a variable, as the equations write it."""
        return {
            (group, member): {
                (row.element.variable, row.element.factors[0]): row.formula
                for row in table
                if row.member == member and row.element.role == "loading"
            }
            for group, table in enumerate(self.tables)
            for member in dict.fromkeys(self.alike)
        }

    @cached_property
    def moderated(self) -> tuple[str, ...]:
        """The variables with a path that changes with a number in the data, or with a product of factors."""
        family = self.families[0]
        paths = [item for each in self.loadings.values() for item in each.items()]
        varying = {name for (name, _), path in paths if self.symbols.find([path], Datum)}
        return tuple(n for n in self.spec.observed if n in varying or not family.is_linear(family.solved[Column(n, 0)]))

    @cached_property
    def decompositions(self) -> dict[tuple[int, int], quantities.Decomposition]:
        """By group and member, for one member of each set that are alike."""
        known: dict[object, quantities.Decomposition] = {}
        result = {}
        for group, family in enumerate(self.families):
            for member in dict.fromkeys(self.alike):
                own = tuple(family.solved[Column(name, member)] for name in self.spec.observed)
                alone = all(score.member == member for score in self.symbols.find(own, Score).values())
                factors = family.factors
                key = (
                    own,
                    *(tuple(each.items()) for each in (factors.within, factors.skew, factors.kurt)),
                    (alone and not self.spec.pedigrees[family.group].couples) or group,
                )
                if key not in known:
                    known[key] = quantities.decompose(family, member)
                result[group, member] = known[key]
        return result


@lru_cache(maxsize=256)
def _restore(pickled: bytes) -> Structure:
    return Structure(*pickle.loads(pickled))
