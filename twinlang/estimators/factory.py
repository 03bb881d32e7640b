"""Which estimator a model gets. Only this module chooses between them."""

from collections.abc import Sequence
from pkgutil import resolve_name

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import LikelihoodLayout
from twinlang.algebra.structure import Structure
from twinlang.errors import TwinlangError
from twinlang.estimators.densities import MAX_LIMITS
from twinlang.estimators.interface import Estimator
from twinlang.estimators.interpolation import OrdinalLikelihood
from twinlang.estimators.least_squares import DiagonallyWeighted, Unweighted, WeightedToSuit
from twinlang.estimators.likelihood import MaximumLikelihood, ordinal_values
from twinlang.estimators.pedigree_likelihood import PedigreeLikelihood
from twinlang.estimators.registry import ESTIMATORS
from twinlang.estimators.summary_likelihood import on_summaries
from twinlang.estimators.wlsmv.estimator import CategoricalLeastSquares
from twinlang.observed.interface import Observed

Method = type[Estimator]

_FOR_ORDINAL: dict[Method, Method] = {MaximumLikelihood: OrdinalLikelihood, DiagonallyWeighted: CategoricalLeastSquares}


def method_named(name: object) -> Method:
    place = ESTIMATORS.get(str(name).lower())
    if place is None:
        raise TwinlangError(f"The estimator is one of {', '.join(ESTIMATORS)}, not {name}.")
    return resolve_name(f"twinlang.estimators.{place}")


def default_method(structure: Structure) -> Method:
    if ordinal_values(structure.spec) > MAX_LIMITS:
        return CategoricalLeastSquares
    if structure.spec.ordinal:
        return OrdinalLikelihood
    return WeightedToSuit if structure.has_higher_moments else MaximumLikelihood


def choose_method(structure: Structure, asked: str | None) -> Method:
    """The one that was asked for, or the default. An error if it cannot fit the model."""
    method = default_method(structure) if asked is None else method_named(asked)
    if structure.spec.pedigree_in_data:
        if asked is not None and method is not MaximumLikelihood:
            raise TwinlangError(f"Pedigrees in the data are fitted by ml only, not by {method.name}.")
        method = PedigreeLikelihood
    elif structure.spec.ordinal:
        method = _FOR_ORDINAL.get(method, method)
    method.compile(structure)
    return method


def estimator_for(method: Method, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
    """The method at work on this model and these data, be they families or a summary."""
    return (method if observed.has_families else on_summaries(method)).create(model, observed, peers)


def plainest_method(model: Compiled) -> Method:
    """For questions about the model itself, where no weights are wanted."""
    if ordinal_values(model.spec) > MAX_LIMITS:
        CategoricalLeastSquares.compile(model.structure, model.categories)  # which says if no method can fit it
        return CategoricalLeastSquares
    return MaximumLikelihood if isinstance(model.layout, LikelihoodLayout) else Unweighted
