"""A random twin model without covariates or constraints. Each trait's factors give it a variance of 1."""

from itertools import combinations

import numpy as np
from scipy.special import ndtri

from generated.description import Model, Term, Trait

GROUPS = {"MZ": True, "DZ": False, "DZlate": False, "MZlate": True, "DZabroad": False}
SIBLINGS = ["sib" + letter for letter in "cdefghijklmn"]
LETTERS = {"additive": "a", "shared": "c", "dominance": "d", "unique": "e"}


def pick(rng, chances):
    """One key of a dict, with probability in proportion to its value."""
    weights = np.array(list(chances.values()), dtype=float)
    return list(chances)[rng.choice(len(chances), p=weights / weights.sum())]


def core_model(rng):
    n_traits = pick(rng, {1: 76, 2: 21, 3: 3})
    n_members = pick(rng, {2: 66, 3: 20, 4: 10, int(rng.integers(6, 15)): 4 if n_traits == 1 else 0})
    several = n_traits > 1
    form = pick(
        rng, {"cholesky": 5, "direct variances": 1.5, "correlated factors": 3 * several, "causal path": 2 * several}
    )
    model = Model(
        form=form,
        members=["twin1", "twin2", *SIBLINGS][:n_members],
        groups=dict(list(GROUPS.items())[: pick(rng, {2: 70, 3: 12, 4: 8, 5: 10})]),
        families=int(rng.integers(100, 301)),
        kinds=["additive", *pick(rng, {(): 4, ("shared",): 5, ("dominance",): 1}), "unique"],
        traits={name: Trait() for name in "XYZ"[:n_traits]},
    )
    members = n_members if n_members <= 4 else "6 to 14"
    model.tags += [form, f"traits: {n_traits}", f"members: {members}", f"groups: {len(model.groups)}"]
    shares = {name: random_shares(model, rng) for name in model.traits}
    for kind in model.kinds:
        _add_factors(model, kind, {name: shares[name][kind] for name in model.traits}, rng)
    if form == "causal path":
        for cause, effect in zip(model.traits, list(model.traits)[1:], strict=False):
            size = rng.uniform(-0.6, 0.6)
            model.traits[effect].causes[cause] = model.declare(
                f"b_{effect}{cause}", size, {effect: 1, cause: -1}, "effect"
            )
    _add_means_or_thresholds(model, rng)
    return model


def random_shares(model, rng):
    """Variance shares by kind, none so small that it is usually estimated at zero."""
    weights = rng.uniform(1, 3, len(model.kinds))
    return dict(zip(model.kinds, weights / weights.sum(), strict=True))


def _add_factors(model, kind, variances, rng):
    letter = LETTERS[kind]
    names = list(model.traits)
    factor = {name: letter.upper() + name.lower() for name in names}
    model.factors |= dict.fromkeys(factor.values(), kind)
    correlation = np.eye(len(names))
    for i, j in combinations(range(len(names)), 2):
        correlation[i, j] = correlation[j, i] = rng.uniform(-0.4, 0.6)
    sd = np.sqrt(list(variances.values()))
    covariance = correlation * np.outer(sd, sd)
    root = np.linalg.cholesky(covariance)
    for i, row in enumerate(names):
        paths = model.traits[row].paths
        for j, column in enumerate(names[: i + 1]):
            pair = (factor[column], factor[row])
            suffix = f"{letter}_{row}{column}"
            if model.form == "cholesky":
                paths[factor[column]] = [Term(model.declare(suffix, root[i, j], {row: 1}, "path"))]
            elif model.form == "direct variances":
                paths[factor[row]] = [Term(None)]
                units = {row: 2} if i == j else {row: 1, column: 1}
                model.factor_moments[pair] = [Term(model.declare("v" + suffix, covariance[i, j], units, "moment"))]
            elif i == j:
                paths[factor[row]] = [Term(model.declare(suffix, sd[i], {row: 1}, "path"))]
            elif model.form == "correlated factors":
                model.factor_moments[pair] = [Term(model.declare("r" + suffix, correlation[i, j], {}, "moment"))]
                model.parameters["r" + suffix].lower = -1
                model.parameters["r" + suffix].upper = 1


def _add_means_or_thresholds(model, rng):
    """At most four ordinal values in a family, which is the limit of maximum likelihood."""
    n_ordinal = 0
    if model.form != "causal path" and len(model.members) <= 3 and len(model.traits) <= 2:
        both = len(model.traits) == 2 and len(model.members) == 2
        n_ordinal = pick(rng, {0: 86, 1: 14 if len(model.members) == 2 else 4, 2: 2 * both})
    ordinal = list(rng.permutation(list(model.traits))[:n_ordinal])
    for name, trait in model.traits.items():
        if name not in ordinal:
            trait.mean.append(Term(model.declare(f"mu_{name}", rng.normal(0, 3), {name: 1}, "intercept")))
            continue
        weights = rng.uniform(1, 2.5, pick(rng, {2: 5, 3: 3, 4: 2}))
        for number, below in enumerate(np.cumsum(weights)[:-1] / weights.sum(), start=1):
            trait.thresholds.append(model.declare(f"{name}_t{number}", ndtri(below), {}, "threshold"))
        model.scale_constraints += 1
        model.families = 300  # categories carry less information
        model.tags.append("binary" if len(weights) == 2 else "ordinal")
