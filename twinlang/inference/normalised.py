"""Whether a test of moderation survives a change of scale.

A skewed trait varies more where its mean is high. So a moderator that only shifts the mean seems to change the paths
too, though on the normalised scale it does not (Eaves 2006). Neither scale is the true one, but a finding that holds on
only one of them is a finding about the scale. The same test is therefore made on the trait's normal scores.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twinlang.algebra.atoms import Datum, Param
from twinlang.algebra.structure import Structure
from twinlang.data.normal_scores import normal_scores
from twinlang.errors import TwinlangError
from twinlang.fitting.common_sample import never_worse
from twinlang.fitting.estimate import Estimated, estimate
from twinlang.language.load import extend_spec

_SKEWED = 0.25
"""Below this, a shift of one SD in the mean changes the SD by under a tenth."""
_STANDARD_ERRORS = 3.5
"""Of the skewness, for independent people. Relatives make it about a quarter larger, which leaves a 1% test."""


def skewed_moderated_traits(estimated: Estimated) -> list[str]:
    model, observed = estimated.problem.model, estimated.problem.observed
    found = []
    limited = {*model.spec.ordinal, *(rule.trait for rule in (*model.spec.censoring, model.spec.ascertainment) if rule)}
    for name in (name for name in model.structure.moderated if name not in limited):
        people = np.count_nonzero(~np.isnan(observed.values_of(name)))
        if abs(observed.skewness(name)) > max(_SKEWED, _STANDARD_ERRORS * np.sqrt(6 / people)):
            found.append(name)
    return found


def refitted(estimated: Estimated, traits: Sequence[str] = (), structure: Structure | None = None) -> Estimated:
    """The same or another model of the same families, with these traits as normal scores."""
    problem, families = estimated.problem, estimated.problem.observed.families
    scores = {name: normal_scores(families.values[name]) for name in traits}
    structure = structure or problem.model.structure.as_written
    return estimate(structure, replace(families, values={**families.values, **scores}), type(problem.estimator))


def _without_moderation(structure: Structure) -> Structure | None:
    """With every parameter at zero that a path's slope in a moderator depends on, if the paths survive that."""
    symbols, slopes = structure.symbols, dict[str, None]()
    for path in (path for each in structure.loadings.values() for path in each.values()):
        data = symbols.find([path], Datum)
        for symbol, parameter in symbols.find([path], Param).items() if data else ():
            without = path.xreplace({symbol: 0})
            if without != 0 and not path.diff(symbol).free_symbols.isdisjoint(data):
                slopes[parameter.name] = None
    return Structure(extend_spec(structure.spec, [f"fix {', '.join(slopes)} = 0"])) if slopes else None


def moderation_pairs(estimated: Estimated, traits: Sequence[str]) -> list[list[Estimated]]:
    """The model without moderation and with it: on the traits' own scale, then on normal scores. Empty if there is
    none."""
    try:
        null = _without_moderation(estimated.problem.model.structure.as_written)
        if null is None:
            return []
        own = [refitted(estimated, (), null), estimated]
        return [own, never_worse([refitted(estimated, traits, null), refitted(estimated, traits)], [(0, 1)])]
    except TwinlangError:
        return []


def about_scale(traits: Sequence[str], own: float, on_scores: float) -> str | None:
    """A warning, if the two p-values lie on different sides of 5%."""
    if (own < 0.05) == (on_scores < 0.05) or np.isnan(own + on_scores):
        return None
    return (
        f"The test of moderation depends on the scale of {' and '.join(traits)}, which is skewed: p = {own:.2g} as "
        f"measured, and p = {on_scores:.2g} on normal scores. Report both."
    )
