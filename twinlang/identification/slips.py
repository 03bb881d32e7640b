"""Models that compile, but that probably do not say what their author meant."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from twinlang.algebra.atoms import Column, Score
from twinlang.algebra.structure import Structure
from twinlang.language.mistakes import listed
from twinlang.language.spec import UNRELATED
from twinlang.language.traversal import names_in

_USUAL_KINDS = {"A": "additive", "C": "shared", "D": "dominance"}


def likely_slips(structure: Structure) -> list[str]:
    if len(structure.spec.members) < 2:
        return []
    return [*_factors_without_kinds(structure), *_a_variable_for_each_member(structure), *_no_unique_factor(structure)]


def _factors_without_kinds(structure: Structure) -> Iterator[str]:
    """A kindless factor is right for an error, so only a name such as A or C, or several in one equation, tell."""
    spec = structure.spec
    kindless = [name for name, kind in spec.factors.items() if kind == UNRELATED]
    named = [name for name in kindless if name in _USUAL_KINDS and _USUAL_KINDS[name] not in spec.factors.values()]
    crowded = any(len(set(names_in(equation)).intersection(kindless)) > 1 for equation in spec.equations.values())
    suspects = kindless if crowded and len(kindless) == len(spec.factors) else named
    if suspects:
        lines = [f"latent {name} ~ {_USUAL_KINDS[name]}" for name in named] or [f"latent {suspects[0]} ~ additive"]
        yield (
            f"No kind is given for {listed(suspects)}, and relatives share nothing of such a factor, whatever its "
            f"name. Give each kind a line of its own, as in {listed(lines)}."
        )


def _a_variable_for_each_member(structure: Structure) -> Iterator[str]:
    """Repeated measures have such names too, but then seldom have the same paths."""
    spec = structure.spec
    by_stem = defaultdict(list)
    for name in spec.observed:
        match = re.fullmatch(r"(.+?)(_?(?:twin|tw)_?|_T|_?)[0-9]", name)
        if match:
            by_stem[match.groups()].append(name)
    for (stem, joint), names in by_stem.items():
        if len(names) == len(spec.members) and (joint.strip("_").startswith("tw") or _share_paths(structure, names)):
            yield (
                f"{listed(names)} look like the columns of one trait, as OpenMx lists them. A model describes one "
                f"person, so this gives each member all of them. For one trait write `observed {stem}` and one "
                "equation: twinlang finds each member's column."
            )


def _share_paths(structure: Structure, variables: list[str]) -> bool:
    paths = structure.loadings[0, 0]
    first, *others = ({path for (variable, _), path in paths.items() if variable == name} for name in variables)
    return all(first == other for other in others)


def _no_unique_factor(structure: Structure) -> Iterator[str]:
    for name in structure.spec.observed:
        groups = list(dict.fromkeys(_groups_with_copies(structure, name)))
        if groups:
            yield (
                f"`{name}` has no unique factor, so the model says that two members of a family in {listed(groups)} "
                f"have exactly the same {name}, and no likelihood exists. Add a term such as `e*E`, with "
                "`latent E ~ unique`. A predictor that identical twins do share, such as a polygenic score, is "
                f"declared with `covariate {name}` and needs no equation."
            )


def _groups_with_copies(structure: Structure, name: str) -> Iterator[str]:
    spec = structure.spec
    for family in structure.families:
        for first, second in combinations(range(len(spec.members)), 2):
            values = [family.solved[Column(name, member)] for member in (first, second)]
            scores = structure.symbols.find(values, Score).values()
            own, other = ({score.factor for score in scores if score.member == each} for each in (first, second))
            if own == other and all(family.factors.related(spec.factors[each], first, second) == 1 for each in own):
                yield family.group
