"""The means and covariances that a description implies, for every family at once.

Axes are named f (family), m and n (member), t and u (trait), and k and l (factor).
"""

import numpy as np

from generated.description import GROUP, MEMBER

SIBLING_RELATEDNESS = {"additive": 0.5, "dominance": 0.25, "shared": 1.0, "unique": 0.0}
GENETIC = ("additive", "dominance")


def coefficient(terms, values, design):
    """By family and member. `design` holds such an array for GROUP, MEMBER and each covariate."""
    total = np.zeros(design[GROUP].shape)
    for term in terms:
        part = 1.0 if term.parameter is None else values[term.parameter]
        if term.by is not None:
            part = part * np.isin(design[term.by], term.levels)
        if term.moderator is not None:
            part = part * np.nan_to_num(design[term.moderator])  # the values that depend on a gap are not used
        total = total + part
    return total


def relatedness(model, kind, values, design):
    n_families, n_members = design[MEMBER].shape
    twins = np.full(n_families, SIBLING_RELATEDNESS[kind])
    if kind == "additive" and model.opposite_sex_relatedness:
        twins[design["sex"][:, 0] != design["sex"][:, 1]] = values[model.opposite_sex_relatedness]
    if kind in GENETIC:
        twins[has_identical_twins(model, design)] = 1
    matrix = np.full((n_families, n_members, n_members), SIBLING_RELATEDNESS[kind])
    matrix[:, 0, 1] = matrix[:, 1, 0] = twins
    matrix[:, range(n_members), range(n_members)] = 1
    return matrix


def has_identical_twins(model, design):
    return np.array(list(model.groups.values()))[design[GROUP][:, 0]]


def total_effects(model, values):
    """The inverse of I - B, where B holds the causal paths between one person's traits."""
    names = list(model.traits)
    direct = np.zeros((len(names), len(names)))
    for row, trait in enumerate(model.traits.values()):
        for cause, parameter in trait.causes.items():
            direct[row, names.index(cause)] = values[parameter]
    return np.linalg.inv(np.eye(len(names)) - direct)


def means(model, values, design):
    """By family, member and trait."""
    own = np.stack([coefficient(trait.mean, values, design) for trait in model.traits.values()], axis=-1)
    return own @ total_effects(model, values).T


def kind_covariance(model, kind, values, design):
    """The part that is due to one kind of factor, with axes f, m, t, n, u."""
    factors = [name for name, its_kind in model.factors.items() if its_kind == kind]
    n_families, n_members = design[MEMBER].shape
    paths = np.zeros((n_families, n_members, len(model.traits), len(factors)))
    for t, trait in enumerate(model.traits.values()):
        for k, factor in enumerate(factors):
            paths[:, :, t, k] = coefficient(trait.paths.get(factor, []), values, design)
    paths = total_effects(model, values) @ paths
    between_factors = np.tile(np.eye(len(factors)), (n_families, 1, 1))
    for (first, second), terms in model.factor_moments.items():
        if first in factors:
            i, j = factors.index(first), factors.index(second)
            between_factors[:, i, j] = between_factors[:, j, i] = coefficient(terms, values, design)[:, 0]
    if_identical = np.einsum("fmtl,fnul->fmtnu", paths @ between_factors[:, None], paths)
    return if_identical * relatedness(model, kind, values, design)[:, :, None, :, None]


def covariances(model, values, design):
    """A matrix for each family, whose rows are the first member's traits, then the second's, and so on."""
    total = sum(kind_covariance(model, kind, values, design) for kind in model.kinds)
    size = len(model.members) * len(model.traits)
    return total.reshape(-1, size, size)
