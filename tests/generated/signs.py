"""Which sets of parameters can change sign without changing the fit to a sample.

Such a set is a flip. Two flips in a row are their symmetric difference, so flips form a vector space over GF(2), and
Gaussian elimination settles the sign rule without listing all 2^n solutions.
"""

from itertools import combinations

import numpy as np

from generated import implied
from generated.sample import usable


def flips(model, sample):
    """Flips that generate all those found, each within the model's bounds and constraints."""
    used = usable(model, sample).reshape(len(sample.traits), -1)
    observed_pairs = used[:, :, None] & used[:, None, :]
    truth = model.true_values()
    for name in truth:  # a flip must hold at any values, which a path of zero would not show
        if truth[name] == 0 and name not in model.fixed:
            truth[name] = 0.3

    def observed_covariances(values):
        return implied.covariances(model, values, sample.design)[observed_pairs]

    before = observed_covariances(truth)
    found = [
        flip for flip in _candidates(model) if np.allclose(observed_covariances(flipped(truth, flip)), before, 0, 1e-12)
    ]
    for name, parameter in model.parameters.items():
        is_one_sided = parameter.lower != (None if parameter.upper is None else -parameter.upper)
        if is_one_sided or (name in model.fixed and parameter.value != 0):
            _, found = _eliminate(found, {name})
    for pair in model.equal.items():
        _, found = _eliminate(found, set(pair))
    return found


def flipped(values, flip):
    return {name: -value if name in flip else value for name, value in values.items()}


def leaders(all_flips, order):
    """Each parameter whose sign is still free once those before it are settled, with a flip that changes it."""
    found = {}
    for name in order:
        flip, all_flips = _eliminate(all_flips, {name})
        if flip is not None:
            found[name] = flip
    return found


def _eliminate(all_flips, names):
    """One flip that changes the sign of the product of `names`, and generators of the flips that keep it."""
    changing = [flip for flip in all_flips if len(flip & names) % 2]
    if not changing:
        return None, all_flips
    keeping = [flip for flip in all_flips if flip not in changing]
    return changing[0], keeping + [flip ^ changing[0] for flip in changing[1:]]


def _candidates(model):
    """Reverse some factors of one kind, for everyone or for the people at one level."""
    found = []
    for kind in model.kinds:
        factors = [name for name, its_kind in model.factors.items() if its_kind == kind]
        for size in range(1, len(factors) + 1):
            for chosen in combinations(factors, size):
                terms = [
                    term for trait in model.traits.values() for name in chosen for term in trait.paths.get(name, [])
                ]
                crossing = [
                    term
                    for (first, second), moment in model.factor_moments.items()
                    for term in moment
                    if (first in chosen) != (second in chosen)
                ]
                found.append(frozenset(term.parameter for term in terms + crossing))
                for level in dict.fromkeys((term.by, term.levels) for term in terms if term.by is not None):
                    at_level = frozenset(term.parameter for term in terms if (term.by, term.levels) == level)
                    found.append(at_level)
                    if model.opposite_sex_relatedness:
                        found.append(at_level | {model.opposite_sex_relatedness})
    return [flip for flip in dict.fromkeys(found) if None not in flip]
