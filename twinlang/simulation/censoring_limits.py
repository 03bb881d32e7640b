"""Censoring drawn values: at a floor or ceiling, or at each person's own limit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from twinlang.data.families import Families
from twinlang.errors import ModelError, TwinlangError
from twinlang.language import expressions as ex
from twinlang.language.outcomes import Censoring
from twinlang.language.spec import Spec
from twinlang.simulation.distributions import Distribution, number_in, parse_distribution


def own_limits(spec: Spec, stated: Mapping[str, object] | None) -> dict[str, Distribution]:
    """From what the user says of each trait's limits, as in {"P": "uniform(10, 18)"}."""
    wanted = [rule.trait for rule in spec.censoring if rule.condition]
    if not isinstance(stated, Mapping | None):
        raise TwinlangError('`limits` takes a dict such as {"P": "uniform(10, 18)"}.')
    for trait in (trait for trait in stated or () if trait not in wanted):
        raise TwinlangError(f"{spec.name} has no line `censored {trait} ... if (...)`, so {trait} takes no --limit.")
    for trait in (trait for trait in wanted if trait not in (stated or ())):
        raise TwinlangError(f"Say where each person's limit of {trait} lies, as in --limit '{trait}=uniform(10, 18)'.")
    statuses = [rule.covariate for rule in spec.censoring if rule.condition]
    if len(set(wanted)) < len(wanted) or len(set(statuses)) < len(statuses):
        raise ModelError("To be simulated, a trait may have one `censored ... if` line, with a covariate of its own.")
    limits = {trait: parse_distribution(f"limit of {trait}", each) for trait, each in (stated or {}).items()}
    if any(each.kind == "choice" and np.isnan(list(map(number_in, each.labels))).any() for each in limits.values()):
        raise TwinlangError("A limit is a number, so its choices must be numbers.")
    return limits


def censored(spec: Spec, families: Families, limits: Mapping[str, Distribution], rng: np.random.Generator) -> Families:
    for rule in sorted(spec.censoring, key=lambda rule: rule.limit is None):
        values = families.values[rule.trait]
        if rule.limit is not None:
            bounded = np.minimum(values, rule.limit) if rule.is_above else np.maximum(values, rule.limit)
            families = replace(families, values={**families.values, rule.trait: bounded})
        elif rule.trait in limits and rule.covariate not in families.values:
            families = _at_own_limits(spec, rule, families, limits[rule.trait], rng)
        else:
            raise ModelError(
                f"New values of {rule.trait} cannot be drawn, since the data do not hold the limits of those who were "
                "not censored."
                if rule.trait not in limits
                else f"{rule.covariate} says who is censored, so it cannot also be drawn as a covariate."
            )
    return families


def _at_own_limits(
    spec: Spec, rule: Censoring, families: Families, distribution: Distribution, rng: np.random.Generator
) -> Families:
    assert rule.condition and rule.covariate
    values, right = families.values[rule.trait], rule.condition.right
    limit = distribution.draw((1 if distribution.per == "family" else len(values), len(families)), rng)
    if distribution.kind == "choice":
        limit = np.array(list(map(number_in, distribution.labels)))[limit.astype(int)]
    is_beyond = values > limit if rule.is_above else values < limit
    is_named, levels = is_beyond == rule.condition.equal, dict(families.levels)
    if isinstance(right, ex.Number):
        status = np.where(is_named, float(right.value), 1.0 * (right.value == 0))
    else:
        assert isinstance(right, ex.Text)
        known = (*spec.covariates[rule.covariate].levels, f"not {right.value}")
        levels[rule.covariate] = (right.value, next(each for each in known if each != right.value))
        status = 1.0 * ~is_named
    drawn = {rule.trait: np.where(is_beyond, limit, values), rule.covariate: np.where(np.isnan(values), np.nan, status)}
    return replace(families, values={**families.values, **drawn}, levels=levels)
