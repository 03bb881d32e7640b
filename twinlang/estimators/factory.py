"""Which estimator a model gets. This is the only place that names them all."""

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import LikelihoodLayout
from twinlang.algebra.structure import Structure
from twinlang.errors import TwinlangError
from twinlang.estimators.densities import MAX_LIMITS
from twinlang.estimators.interface import Estimator
from twinlang.estimators.least_squares import DiagonallyWeighted, DistributionFree, Unweighted, WeightedToSuit
from twinlang.estimators.likelihood import MaximumLikelihood, ordinal_values
from twinlang.estimators.pedigree_likelihood import PedigreeLikelihood
from twinlang.estimators.wlsmv.estimator import CategoricalLeastSquares

Method = type[Estimator]

METHODS: tuple[Method, ...] = (
    MaximumLikelihood,
    DistributionFree,
    DiagonallyWeighted,
    Unweighted,
)


def method_named(name: object) -> Method:
    for method in METHODS:
        if method.name == str(name).lower():
            return method
    raise TwinlangError(f"The estimator is one of {', '.join(method.name for method in METHODS)}, not {name}.")


def default_method(structure: Structure) -> Method:
    if ordinal_values(structure.spec) > MAX_LIMITS:
        return CategoricalLeastSquares
    return WeightedToSuit if structure.has_higher_moments else MaximumLikelihood


def choose_method(structure: Structure, asked: str | None) -> Method:
    """The one that was asked for, or the default. An error if it cannot fit the model."""
    method = default_method(structure) if asked is None else method_named(asked)
    if method is DiagonallyWeighted and structure.spec.ordinal:
        method = CategoricalLeastSquares
    if structure.spec.pedigree_in_data:
        if asked is not None and method is not MaximumLikelihood:
            raise TwinlangError(f"Pedigrees in the data are fitted by ml only, not by {method.name}.")
        method = PedigreeLikelihood
    method.compile(structure)
    return method


def plainest_method(model: Compiled) -> Method:
    """For questions about the model itself, where no weights are wanted."""
    if ordinal_values(model.spec) > MAX_LIMITS:
        CategoricalLeastSquares.compile(model.structure, model.categories)  # which says if no method can fit it
        return CategoricalLeastSquares
    return MaximumLikelihood if isinstance(model.layout, LikelihoodLayout) else Unweighted
