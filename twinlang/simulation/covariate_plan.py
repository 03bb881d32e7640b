"""Where simulated covariates come from: stated distributions, or real families drawn with replacement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from twinlang.algebra.atoms import Match
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families, label_key
from twinlang.errors import DataError, TwinlangError
from twinlang.language.mistakes import did_you_mean
from twinlang.language.spec import Covariate
from twinlang.simulation.distributions import FORMS, Distribution, number_in, parse_distribution


@dataclass(frozen=True)
class _Source:
    """One covariate in one group."""

    distribution: Distribution
    copies: tuple[int, ...]
    """For each row of values, the row that it repeats."""
    codes: tuple[float, ...]
    """What stands for each of a choice's labels."""

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        values = self.distribution.draw((len(self.copies), size), rng)[list(self.copies)]
        return np.array(self.codes)[values.astype(int)] if self.codes else values


@dataclass(frozen=True)
class Covariates:
    groups: tuple[str, ...]
    stated: Mapping[str, tuple[_Source, ...]]
    pool: Families | None
    levels: Mapping[str, tuple[str, ...]]
    warnings: tuple[str, ...]

    def draw(self, sizes: Sequence[int], rng: np.random.Generator) -> dict[str, Floats]:
        values = {
            name: np.concatenate([each.draw(size, rng) for each, size in zip(sources, sizes, strict=True)], axis=1)
            for name, sources in self.stated.items()
        }
        if self.pool is None:
            return values
        chosen = []
        for index, size in enumerate(sizes):
            if not len(own := (self.pool.group == index).nonzero()[0]) and size:
                raise DataError(
                    f"{self.pool.account.source} has no {self.groups[index]} family with every covariate to draw from."
                )
            chosen.append(rng.choice(own, size))
        return values | dict(self.pool.take(np.concatenate(chosen)).values)


def plan_covariates(
    structures: Sequence[Structure], stated: Mapping[str, object] | None = None, pool: Families | None = None
) -> Covariates:
    """For the covariates of all these models. A key of `stated` is a name, or a name and group as in `rG[DZ]`."""
    groups, stated = structures[0].spec.groups, stated or {}
    wanted: dict[str, Covariate] = {}
    for each in structures:
        for name in each.covariates:
            first, own = wanted.get(name, each.spec.covariates[name]), each.spec.covariates[name]
            wanted[name] = replace(first, levels=tuple(dict.fromkeys(first.levels + own.levels)))
    declared = [name for each in structures for name in each.spec.covariates]
    keys = [key for name in declared for key in (name, *(f"{name}[{group}]" for group in groups))]
    for key in stated.keys() - keys:
        raise TwinlangError(f"The model has no covariate {key}.{did_you_mean(key, keys)}")
    sources, levels, warnings = {}, dict(pool.levels if pool else {}), []
    for name, covariate in wanted.items():
        if pool is not None and name in pool.values:
            continue
        texts = [stated.get(f"{name}[{group}]", stated.get(name)) for group in groups]
        if all(text is None for text in texts):
            distributions = [_default(covariate, structures)] * len(groups)
            warnings.append(_default_warning(covariate, distributions[0]))
        elif any(text is None for text in texts):
            raise TwinlangError(f"The covariate {name} has no distribution in group {groups[texts.index(None)]}.")
        else:
            distributions = [parse_distribution(name, text) for text in texts]
        if labels := _levels(covariate, distributions):
            levels[name] = labels
        sources[name] = tuple(
            _Source(each, _copies(structures[0], index, covariate, each), _codes(each, labels))
            for index, each in enumerate(distributions)
        )
    return Covariates(groups, sources, pool, levels, tuple(warnings))


def _default(covariate: Covariate, structures: Sequence[Structure]) -> Distribution:
    matches = [each for structure in structures for each in structure.inputs if isinstance(each, Match)]
    if covariate.levels:
        labels = covariate.levels + ("other",) * (len(covariate.levels) == 1 and not covariate.closed)
        return Distribution("choice", (1 / len(labels),) * len(labels), labels)
    if not covariate.numeric or any(m.left.name == covariate.name and isinstance(m.right, Fraction) for m in matches):
        raise TwinlangError(f"Say how {covariate.name} is distributed, with --covariate. It may be {FORMS}.")
    return Distribution("normal", (0.0, 1.0))


def _default_warning(covariate: Covariate, default: Distribution) -> str:
    form = f"choice({', '.join(default.labels)})" if default.labels else "normal(0, 1)"
    return f"No distribution is stated for the covariate {covariate.name}, so it is drawn from {form}."


def _levels(covariate: Covariate, distributions: Sequence[Distribution]) -> tuple[str, ...]:
    """The labels of a text covariate, and none for a number."""
    labels = {label_key(label): label for each in distributions for label in each.labels}
    if covariate.closed:
        if not all(each.labels for each in distributions) or labels.keys() - set(map(label_key, covariate.levels)):
            raise TwinlangError(
                f"The distribution of {covariate.name} gives values that are not among its levels. "
                f"Write it as choice({', '.join(covariate.levels)})."
            )
        return covariate.levels
    words = [label for label in labels.values() if np.isnan(number_in(label))]
    if words and (covariate.numeric or not all(each.labels for each in distributions)):
        raise TwinlangError(f"The covariate {covariate.name} is a number, so it cannot be `{words[0]}`.")
    for level in covariate.levels:
        if label_key(level) not in labels:
            raise TwinlangError(
                f'The model compares {covariate.name} with "{level}", which its distribution never gives. '
                f"Write it as choice({level}, ...)."
            )
    return tuple(labels.values()) if words or covariate.levels else ()


def _codes(distribution: Distribution, levels: Sequence[str]) -> tuple[float, ...]:
    keys = [label_key(level) for level in levels]
    return tuple(1.0 * keys.index(label_key(label)) if levels else float(label) for label in distribution.labels)


def _copies(structure: Structure, group: int, covariate: Covariate, distribution: Distribution) -> tuple[int, ...]:
    members = range(len(structure.spec.members))
    if covariate.per_family:
        if distribution.per == "person":
            raise TwinlangError(f"The model has {covariate.name} per family, so it cannot be drawn per person.")
        return (0,)
    if distribution.per == "family":
        return (0,) * len(members)
    if distribution.labels and distribution.per is None:
        return structure.possible.identical(structure.families[group])
    return tuple(members)
