"""Factor scores for the families of one group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
from sympy import Expr, S
from sympy.utilities.iterables import connected_components

from twinlang.algebra.atoms import Score
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.family import Family
from twinlang.algebra.functions import Formulas
from twinlang.algebra.generations.existence import no_equilibrium
from twinlang.algebra.generations.heredity import single
from twinlang.algebra.generations.mating import MatingPopulation
from twinlang.arrays import Floats
from twinlang.errors import ModelError
from twinlang.simulation.shapes import Shape, skewed_scores

Evaluate = Callable[[Formulas], Floats]
"""Gives a row for each formula, with one column for all families or one for each."""


class ImpossibleFactorsError(ModelError):
    """No factors have the variances and correlations that these values give them."""


def normal_values(covariance: Floats, size: int, rng: np.random.Generator) -> Floats | None:
    """Variables by families, from a stack of one matrix or of one for each family. None if one is impossible."""
    if not np.isfinite(covariance).all():
        return None
    scales = np.sqrt(np.abs(covariance.diagonal(axis1=1, axis2=2)))[:, :, None]
    safe = np.where(scales > 0, scales, 1.0)
    strengths, axes = np.linalg.eigh(covariance / safe / safe.mT)
    if (strengths < -1e-8).any():
        return None
    # The symmetric root is unique, so a seed gives the same data whichever eigenvectors LAPACK picks.
    root = scales * (axes * np.sqrt(np.where(strengths > 1e-12, strengths, 0.0))[:, None]) @ axes.mT
    noise = rng.standard_normal((covariance.shape[1], size))
    return root[0] @ noise if len(root) == 1 else np.einsum("nij,jn->in", root, noise)


class Linked:
    """Factors that are correlated with each other and with no others."""

    def __init__(self, model: Compiled, family: Family, names: Sequence[str]) -> None:
        self.names, self._family = names, family
        factors, self._members = family.factors, range(len(family.spec.members))
        self.scores = [Score(name, member) for name in names for member in self._members]
        covariances = [S(factors.covariance(i, j)) for i in self.scores for j in self.scores]
        self._covariance = model.formulas(covariances)
        if not set(self._covariance.inputs) <= set(model.structure.inputs):
            # `fix` has left these factors no path, so the covariates in their relatedness are no longer read.
            self._covariance = model.formulas([S(int(i == j)) for i in self.scores for j in self.scores])
        self._shape: Formulas | None = None
        if all(map(factors.is_normal, names)):
            return
        if len(names) > 1:
            raise ModelError(
                f"The factors {' and '.join(names)} are correlated and not all normal, so the model does not say how "
                "they are distributed together. Write them as sums of independent factors."
            )
        own = [each.get(names[0], S.Zero) for each in (factors.skew, factors.kurt, factors.coskew)]
        kind = family.spec.factors[names[0]]
        self._shape = model.formulas(own + [factors.related(kind, i, j) for i in self._members for j in self._members])

    def covariance(self, evaluate: Evaluate) -> Floats:
        return evaluate(self._covariance).T.reshape(-1, len(self.scores), len(self.scores))

    def draw(self, evaluate: Evaluate, size: int, rng: np.random.Generator) -> Floats:
        covariance = self.covariance(evaluate)
        normal = normal_values(covariance, size if self._shape is None or len(covariance) > 1 else 0, rng)
        if normal is None:
            raise ImpossibleFactorsError(self._why_impossible(covariance))
        if self._shape is None:
            return normal
        return np.sqrt(covariance.diagonal(axis1=1, axis2=2).T) * self._skewed(evaluate(self._shape), size, rng)

    def _skewed(self, settings: Floats, size: int, rng: np.random.Generator) -> Floats:
        name, spec, count = self.names[0], self._family.spec, len(self._members)
        if not np.isfinite(settings).all():
            raise ModelError(f"The skewness or kurtosis of {name} is undefined at these values. Choose others.")
        has_kurt, has_coskew = name in spec.kurt or max(spec.orders) > 3, name in self._family.factors.coskew
        distinct, which = (
            (settings, None) if settings.shape[1] == 1 else np.unique(settings, axis=1, return_inverse=True)
        )
        scores = np.empty((count, size))
        for at, (skew, kurt, coskew, *related) in enumerate(distinct.T):
            shape = Shape(skew, kurt if has_kurt else None, coskew if has_coskew else None)
            chosen = np.arange(size) if which is None else (which.ravel() == at).nonzero()[0]
            scores[:, chosen] = skewed_scores(name, shape, np.reshape(related, (count, count)), len(chosen), rng)
        return scores

    def _why_impossible(self, covariance: Floats) -> str:
        spec = self._family.spec
        where = f" in group {self._family.group}" if len(spec.groups) > 1 else ""
        for score, variance in zip(self.scores, covariance.diagonal(axis1=1, axis2=2).min(0), strict=True):
            if variance < 0:
                return f"var({score.factor}) is {variance:.4g}{where}, and no data come from a negative variance."
        return (
            f"These values give {' and '.join(self.names)} impossible correlations{where}. Check relatedness "
            f"{spec.factors[self.names[0]]}, any covariate in it, and the cov and corr lines."
        )


class AtEquilibrium(Linked):
    """The factors that assortment and transmission make covary, the parents' terms among them."""

    def __init__(self, model: Compiled, family: Family, population: MatingPopulation) -> None:
        self.names, self._family, self._shape = population.equilibrium.heredity.factors, family, None
        self.scores = [Score(name, member) for name in self.names for member in range(len(family.spec.members))]
        distinct: dict[Expr, int] = {}
        self._places = np.zeros((len(self.scores), len(self.scores)), dtype=int)
        for (i, one), (j, other) in combinations_with_replacement(enumerate(self.scores), 2):
            value = population.relatives.covariance(one.member, single(one.factor), other.member, single(other.factor))
            self._places[i, j] = self._places[j, i] = distinct.setdefault(value, len(distinct))
        self._covariance = model.formulas([population.equilibrium.program.export(value) for value in distinct])

    def covariance(self, evaluate: Evaluate) -> Floats:
        values = evaluate(self._covariance)
        if not np.isfinite(values).all():
            raise no_equilibrium(self._family)
        return values.T[:, self._places]


def linked_factors(model: Compiled, family: Family) -> list[Linked]:
    population = family.factors.population
    derived = [AtEquilibrium(model, family, population)] if population else []
    names = [name for name in family.spec.factors if not any(name in each.names for each in derived)]
    links = [
        (one, other)
        for one, other in combinations(names, 2)
        if family.factors.covariance(Score(one, 0), Score(other, 0)) != 0
    ]
    sets = connected_components((names, links))
    return [*derived, *(Linked(model, family, sorted(each, key=names.index)) for each in sets)]
